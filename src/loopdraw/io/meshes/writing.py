"""Write meshes as OBJ, STL, PLY, glTF or 3MF, and point clouds as PLY, OBJ or XYZ.

docs/formats.md says why trimesh's writers are not used.
"""

import io
import re
import zipfile
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.errors import InputError, check_choice, warn
from loopdraw.files import PathLike, check_free, number_text, write_bytes
from loopdraw.geometry.frames import check_axis, conventions, turn_from_y_up, unit_scale
from loopdraw.geometry.indexing import weld
from loopdraw.geometry.stack import as_numbers
from loopdraw.geometry.surface.appearance import Appearance
from loopdraw.geometry.surface.triangles import Triangles, area_vectors, norms
from loopdraw.geometry.surface.welding import keep_apart
from loopdraw.io.meshes.contents import frame_note
from loopdraw.io.meshes.gltf_writing import GltfWriter

if TYPE_CHECKING:
    import trimesh

MESH_FORMATS = ("obj", "stl", "ply", "glb", "gltf", "3mf")
POINT_FORMATS = ("ply", "obj", "xyz")
FIXED_UP = {"glb": "y", "gltf": "y", "3mf": "z"}  # by their specifications
FIXED_UNITS = {"glb": "m", "gltf": "m", "3mf": "mm", "stl": "mm"}  # print slicers read STL as mm

SideFiles = dict[str, bytes]  # materials and textures, by name
_PLY_TYPES = {"<f8": "double", "|u1": "uchar", "<i4": "int"}
_RGBA = ("red", "green", "blue", "alpha")
_FAR_FROM_ORIGIN = 10  # in lengths of the shape; past it, float32 positions lose detail

_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_3MF_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types">'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="model" '
    'ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_PACKAGE}/relationships">'
    '<Relationship Id="model" Target="/3D/3dmodel.model" '
    'Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/></Relationships>',
}


def format_of(path: PathLike, formats: tuple[str, ...] = MESH_FORMATS) -> str:
    """The suffix of `path`, in lower case and without its dot, if it is one of `formats`."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in formats:
        raise InputError(f"{path}: the name must end in one of .{', .'.join(formats)}")
    return format


def mesh_bytes(mesh: "trimesh.Trimesh | Triangles", format: str, up: str | None = None) -> bytes:
    """The file that `save_mesh` would write, in one of the `MESH_FORMATS`.

    OBJ and PLY then name no material or texture, since those would be other files.
    """
    format = check_choice("format", format.lower().removeprefix("."), MESH_FORMATS)
    return _encode(mesh, format, up, stem=None)[0]


def save_mesh(
    mesh: "trimesh.Trimesh | Triangles",
    path: PathLike,
    *,
    up: str | None = None,
    force: bool = False,
) -> None:
    """Write a mesh. OBJ, PLY and glTF also get the colours, UVs and textures of its `visual`.

    If its units are known, STL and 3MF are converted to mm, and glTF to metres.

    Args:
        mesh: A mesh with Y up.
        path: Its suffix picks the format: .obj, .stl, .ply, .glb, .gltf or .3mf. The materials
            and textures of OBJ and PLY go beside it, as NAME.mtl and NAME_texture0.png.
        up: The up axis in the file; by default, that of the file which the mesh came from.
            glTF is always Y up, and 3MF always Z up. Patient coordinates are not turned.
        force: Replace files that exist.
    """
    path, format = Path(path), format_of(path)
    data, beside = _encode(mesh, format, up, stem=re.sub(r"[\s#]|^-", "_", path.stem))
    check_free(path, *(path.with_name(name) for name in beside), force=force)
    for name, content in beside.items():
        write_bytes(path.with_name(name), content, force=force)
    write_bytes(path, data, force=force)
    if format not in ("stl", "3mf"):
        for cause in dict.fromkeys(mesh.metadata.get("unread", ())):
            warn(f"{path}: lacks some of its source's colours or textures: {cause}")


def _encode(mesh: Any, format: str, up: str | None, stem: str | None) -> tuple[bytes, SideFiles]:
    """The file, and those that go beside it if `stem` gives them a name."""
    if not hasattr(mesh, "faces"):
        raise InputError(
            f"a mesh is needed, not {type(mesh).__name__}; export_stack writes a stack"
        )
    own = conventions(mesh)
    patient = own["patient"] and up is None
    up = "y" if patient else FIXED_UP.get(format, check_axis(up or own["up"], "up"))
    if not len(mesh.faces):
        raise InputError("the mesh has no faces to write")
    units = own["units"] and FIXED_UNITS.get(format, own["units"])
    vertices = turn_from_y_up(as_numbers(mesh.vertices, "the mesh's vertices"), up)
    vertices *= unit_scale(own["units"], units)
    faces, note = np.asarray(mesh.faces, np.int64), frame_note(up, units, patient)
    has_visual = getattr(getattr(mesh, "visual", None), "kind", None) is not None
    if format == "stl":
        return _stl(vertices, faces, note), {}
    if format == "3mf":
        return _3mf(*weld(vertices, faces) if has_visual else (vertices, faces)), {}
    appearance = Appearance()
    if has_visual:
        from loopdraw.geometry.surface.materials import appearance_of

        appearance = appearance_of(mesh)
    if format == "ply":
        return _ply_mesh(vertices, faces, appearance, note, stem)
    if appearance.face_colours is not None:  # the other formats colour only vertices
        from loopdraw.io.meshes.visuals import split_at_seams

        source, colours, faces = split_at_seams(faces, appearance.face_colours.repeat(3, axis=0))
        vertices, appearance = vertices[source], Appearance(vertex_colours=colours)
    if format == "obj":
        return _obj(vertices, faces, appearance, note, stem)
    writer = _gltf(vertices, faces, appearance)
    return writer.glb() if format == "glb" else writer.gltf(), {}


def save_points(
    points: ArrayLike,
    path: PathLike,
    *,
    normals: ArrayLike | None = None,
    up: str | None = None,
    force: bool = False,
) -> None:
    """Write (n, 3) `points` with Y up, and their (n, 3) `normals` if given.

    The suffix of `path` is .ply, .obj or .xyz. `up` is the up axis in the file, by default y.
    """
    format, up = format_of(path, POINT_FORMATS), check_axis(up or "y", "up")
    columns = [as_numbers(points, "points")]
    if normals is not None:
        columns.append(as_numbers(normals, "normals"))
    if any(column.shape != (*columns[0].shape[:1], 3) for column in columns):
        raise InputError("points, and their normals, must have shape (n, 3)")
    columns = [turn_from_y_up(column, up) for column in columns]
    if format == "ply":
        data = _ply(dict(zip(("x", "y", "z", "nx", "ny", "nz"), np.hstack(columns).T)))
    elif format == "obj":
        data = "".join(map(_lines, ("v %s %s %s\n", "vn %s %s %s\n"), columns)).encode()
    else:
        data = _lines(" ".join(["%s %s %s"] * len(columns)) + "\n", np.hstack(columns)).encode()
    write_bytes(path, data, force=force)


def _lines(template: str, rows: np.ndarray) -> str:
    """`template` filled in with each row. One `%` for all rows is far faster than a loop."""
    numbers = number_text(rows.ravel())[1:-1].replace("null", "nan").split(",") if rows.size else ()
    return (template * len(rows)) % tuple(numbers)


def _single_precision(vertices: np.ndarray) -> np.ndarray:
    """`vertices` as float32, moved apart where rounding would merge distinct ones."""
    distinct, index = weld(vertices, np.arange(len(vertices)))
    if np.abs(distinct).max() > np.finfo(np.float32).max / 2:
        raise InputError("the shape is too large for this format's 32-bit numbers")
    return keep_apart(distinct, np.float32)[index]


def _obj(
    vertices: np.ndarray, faces: np.ndarray, appearance: Appearance, note: str, stem: str | None
) -> tuple[bytes, SideFiles]:
    table, vertex, face, uv_lines = vertices, "v %s %s %s", "f %s %s %s\n", ""
    if appearance.vertex_colours is not None:
        table = np.hstack([vertices, (appearance.vertex_colours[:, :3] / 255).round(6)])
        vertex += " %s %s %s"
    if appearance.corner_uv is not None:
        corners = np.arange(faces.size).reshape(-1, 3)
        uv, uv_faces = weld(appearance.corner_uv.reshape(-1, 2), corners)
        table, faces = weld(table, faces)
        faces, face = np.stack([faces, uv_faces], axis=2), "f %s/%s %s/%s %s/%s\n"
        uv_lines = _lines("vt %s %s\n", uv)
    head, body = f"# {note}\n" if note else "", [_lines(vertex + "\n", table), uv_lines]
    if stem is None or (groups := appearance.face_materials) is None:
        return "".join([head, *body, _lines(face, faces + 1)]).encode(), {}
    from loopdraw.io.meshes.mtl import library_files

    names, beside = library_files(appearance.materials, stem)
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(groups)) + 1), len(faces)]):
        body += [f"usemtl {names[groups[start]]}\n", _lines(face, faces[start:end] + 1)]
    return "".join([head, f"mtllib {stem}.mtl\n", *body]).encode(errors="surrogateescape"), beside


def _stl(vertices: np.ndarray, faces: np.ndarray, note: str) -> bytes:
    stored = _single_precision(vertices)
    normals = area_vectors(stored.astype(np.float64), faces)
    rows = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")])
    rows["normal"] = normals / np.maximum(norms(normals), 1e-300)[:, None]
    rows["corners"] = stored[faces]
    return note.encode().ljust(80, b"\0") + len(faces).to_bytes(4, "little") + rows.tobytes()


def _ply_mesh(
    vertices: np.ndarray, faces: np.ndarray, appearance: Appearance, note: str, stem: str | None
) -> tuple[bytes, SideFiles]:
    vertex, face = dict(zip("xyz", vertices.T)), {"vertex_indices": faces.astype("<i4")}
    comments, beside, face_colours = [note] if note else [], {}, appearance.face_colours
    if appearance.vertex_colours is not None:
        vertex |= zip(_RGBA, appearance.vertex_colours.T)
    if appearance.corner_uv is not None:
        uv = np.zeros((len(vertices), 2))
        uv[faces] = appearance.corner_uv
        vertex |= zip("st", uv.T)
    if (groups := appearance.face_materials) is not None:
        from loopdraw.geometry.surface.materials import base_colour, base_texture
        from loopdraw.io.meshes.textures import TextureFiles

        # PLY has no materials, so faces get their colours, and textures are named as MeshLab does.
        textures, images = TextureFiles(stem or ""), map(base_texture, appearance.materials)
        names = [textures.add(image) if image and stem else None for image in images]
        beside = textures.files
        comments += [f"TextureFile {name}" for name in beside]
        if beside and len(set(names)) > 1:
            numbers = [list(beside).index(name) if name else -1 for name in names]
            face["texnumber"] = np.array(numbers, "<i4")[groups]
        if not all(names):
            face_colours = np.array(list(map(base_colour, appearance.materials)))[groups]
    if face_colours is not None:
        face |= zip(_RGBA, face_colours.T)
    return _ply(vertex, face, comments), beside


def _ply(
    vertex: dict[str, np.ndarray],
    face: dict[str, np.ndarray] | None = None,
    comments: list[str] | None = None,
) -> bytes:
    """A binary file of these properties. One with several columns is a list."""
    header = ["ply", "format binary_little_endian 1.0", *(f"comment {c}" for c in comments or ())]
    body = b""
    for element, properties in ("vertex", vertex), ("face", face):
        if not properties:
            continue
        header.append(f"element {element} {len(next(iter(properties.values())))}")
        fields = {}
        for name, values in properties.items():
            listed = "list uchar " if values.ndim > 1 else ""
            header.append(f"property {listed}{_PLY_TYPES[values.dtype.str]} {name}")
            if listed:
                fields["count"] = np.full(len(values), values.shape[1], np.uint8)
            fields[name] = values
        rows = np.empty(len(values), [(name, a.dtype, a.shape[1:]) for name, a in fields.items()])
        for name, values in fields.items():
            rows[name] = values
        body += rows.tobytes()
    return "\n".join([*header, "end_header\n"]).encode(errors="surrogateescape") + body


def _gltf(vertices: np.ndarray, faces: np.ndarray, appearance: Appearance) -> GltfWriter:
    # Positions are float32 but a node's placement is not, so it carries any large offset.
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    offset = centre * (np.abs(centre).max() > _FAR_FROM_ORIGIN * np.ptp(vertices, axis=0).max())
    writer = GltfWriter(offset)
    writer.add_mesh(_single_precision(vertices - offset), faces, appearance)
    return writer


def _3mf(vertices: np.ndarray, faces: np.ndarray) -> bytes:
    # Print slicers read float32, so vertices that would then merge are moved apart, as in STL.
    stored = _single_precision(vertices)
    moved = (stored != vertices.astype(np.float32)).any(axis=1, keepdims=True)
    vertices = np.where(moved, stored, vertices)
    model = (
        '<model unit="millimeter" '
        'xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">'
        '<resources><object id="1" type="model"><mesh><vertices>\n'
        + _lines('<vertex x="%s" y="%s" z="%s"/>\n', vertices)
        + "</vertices><triangles>\n"
        + _lines('<triangle v1="%s" v2="%s" v3="%s"/>\n', faces)
        + '</triangles></mesh></object></resources><build><item objectid="1"/></build></model>'
    )
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for name, xml in {**_3MF_PARTS, "3D/3dmodel.model": model}.items():
            text = f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'
            # A bare ZipInfo has a fixed date, so the same mesh gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return package.getvalue()
