"""Write meshes as OBJ, STL, PLY, GLB or 3MF, and point clouds as PLY, OBJ or XYZ.

docs/formats.md says why only GLB is left to trimesh.
"""

import io
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.errors import InputError, check_choice
from loopdraw.files import PathLike, write_bytes
from loopdraw.geometry.frames import check_axis, conventions, turn_from_y_up, unit_scale
from loopdraw.geometry.stack import as_numbers
from loopdraw.geometry.surface.triangles import Triangles, area_vectors, norms
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh

MESH_FORMATS = ("obj", "stl", "ply", "glb", "3mf")
POINT_FORMATS = ("ply", "obj", "xyz")
FIXED_UP = {"glb": "y", "3mf": "z"}  # by their specifications
FIXED_UNITS = {"glb": "m", "3mf": "mm", "stl": "mm"}  # STL has none, but print slicers assume mm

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
    """The file that `save_mesh` would write, in one of the `MESH_FORMATS`."""
    format = check_choice("format", format.lower().removeprefix("."), MESH_FORMATS)
    if not hasattr(mesh, "faces"):
        raise InputError(
            f"a mesh is needed, not {type(mesh).__name__}; export_stack writes a stack"
        )
    own = conventions(mesh)
    if own["patient"] and up is None:
        up = "y"  # no turn
    else:
        up = FIXED_UP.get(format, check_axis(up or own["up"], "up"))
    if not len(mesh.faces):
        raise InputError("the mesh has no faces to write")
    vertices = turn_from_y_up(as_numbers(mesh.vertices, "the mesh's vertices"), up)
    vertices *= unit_scale(own["units"], FIXED_UNITS.get(format))
    writer = {"obj": _obj, "stl": _stl, "ply": _ply, "glb": _glb, "3mf": _3mf}[format]
    return writer(vertices, np.asarray(mesh.faces))


def save_mesh(
    mesh: "trimesh.Trimesh", path: PathLike, *, up: str | None = None, force: bool = False
) -> None:
    """Write the vertices and faces of a mesh, in its own units.

    Args:
        mesh: A mesh with Y up.
        path: Its suffix picks the format: .obj, .stl, .ply, .glb or .3mf.
        up: The up axis in the file; by default, that of the file which the mesh came from.
            GLB is always Y up, and 3MF always Z up.
        force: Replace a file that exists.
    """
    write_bytes(path, mesh_bytes(mesh, format_of(path), up), force=force)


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
        data = _ply(np.hstack(columns))
    elif format == "obj":
        data = "".join(map(_lines, ("v %r %r %r\n", "vn %r %r %r\n"), columns)).encode()
    else:
        data = _lines(" ".join(["%r %r %r"] * len(columns)) + "\n", np.hstack(columns)).encode()
    write_bytes(path, data, force=force)


def _lines(template: str, rows: np.ndarray) -> str:
    """`template` filled in with each row. One `%` for all rows is far faster than a loop."""
    return (template * len(rows)) % tuple(rows.ravel().tolist())


def _single_precision(vertices: np.ndarray) -> np.ndarray:
    """`vertices` as float32, moved apart where rounding would merge distinct ones."""
    distinct, index = np.unique(vertices, axis=0, return_inverse=True)
    if np.abs(distinct).max() > np.finfo(np.float32).max / 2:
        raise InputError("the shape is too large for this format's 32-bit numbers")
    return keep_apart(distinct, np.float32)[index.ravel()]


def _obj(vertices: np.ndarray, faces: np.ndarray) -> bytes:
    return (_lines("v %r %r %r\n", vertices) + _lines("f %d %d %d\n", faces + 1)).encode()


def _stl(vertices: np.ndarray, faces: np.ndarray) -> bytes:
    stored = _single_precision(vertices)
    normals = area_vectors(stored.astype(np.float64), faces)
    rows = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")])
    rows["normal"] = normals / np.maximum(norms(normals), 1e-300)[:, None]
    rows["corners"] = stored[faces]
    return bytes(80) + len(faces).to_bytes(4, "little") + rows.tobytes()


def _ply(columns: np.ndarray, faces: np.ndarray | None = None) -> bytes:
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(columns)}"]
    names = ("x", "y", "z", "nx", "ny", "nz")[: columns.shape[1]]
    header += [f"property double {name}" for name in names]
    body = columns.astype("<f8").tobytes()
    if faces is not None:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        rows = np.empty(len(faces), dtype=[("count", "u1"), ("corners", "<i4", 3)])
        rows["count"], rows["corners"] = 3, faces
        body += rows.tobytes()
    return "\n".join([*header, "end_header\n"]).encode() + body


def _glb(vertices: np.ndarray, faces: np.ndarray) -> bytes:
    import trimesh

    # Positions are float32 but a node's placement is not, so it carries any large offset.
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    offset = centre * (np.abs(centre).max() > _FAR_FROM_ORIGIN * np.ptp(vertices, axis=0).max())
    scene = trimesh.Scene()
    scene.add_geometry(
        trimesh.Trimesh(_single_precision(vertices - offset), faces, process=False),
        geom_name="shape",
        transform=trimesh.transformations.translation_matrix(offset),
    )
    return trimesh.exchange.gltf.export_glb(scene)


def _3mf(vertices: np.ndarray, faces: np.ndarray) -> bytes:
    model = (
        '<model unit="millimeter" '
        'xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">'
        '<resources><object id="1" type="model"><mesh><vertices>\n'
        + _lines('<vertex x="%r" y="%r" z="%r"/>\n', vertices)
        + "</vertices><triangles>\n"
        + _lines('<triangle v1="%d" v2="%d" v3="%d"/>\n', faces)
        + '</triangles></mesh></object></resources><build><item objectid="1"/></build></model>'
    )
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for name, xml in {**_3MF_PARTS, "3D/3dmodel.model": model}.items():
            text = f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'
            # A bare ZipInfo has a fixed date, so the same mesh gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return package.getvalue()
