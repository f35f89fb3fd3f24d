"""Write meshes, point clouds and meshed stacks as OBJ, STL, PLY, GLB or 3MF."""

import io
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from loopdraw.errors import InputError, check_choice
from loopdraw.files import PathLike, check_free, write_bytes
from loopdraw.geometry.frames import check_axis, turn_from_y_up
from loopdraw.geometry.stack import LoopStack, as_numbers, check_stack
from loopdraw.geometry.surface.triangles import Triangles, area_vectors, norms
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh

MESH_FORMATS = ("obj", "stl", "ply", "glb", "3mf")
POINT_FORMATS = ("ply", "obj", "xyz")
FIXED_UP = {"glb": "y", "3mf": "z"}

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
    """The format that `path`'s suffix names."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in formats:
        raise InputError(f"{path}: the name must end in one of .{', .'.join(formats)}")
    return format


def mesh_bytes(mesh: "trimesh.Trimesh | Triangles", format: str, up: str | None = None) -> bytes:
    """The file for a Y-up `mesh`, turned so that `up` is up: by default the up it came with.

    GLB is always Y up and 3MF always Z up, as their specifications say.
    """
    format = check_choice("format", format.lower().removeprefix("."), MESH_FORMATS)
    if not hasattr(mesh, "faces"):
        raise InputError(
            f"a mesh is needed, not {type(mesh).__name__}; export_stack writes a stack"
        )
    up = FIXED_UP.get(format, check_axis(up or mesh.metadata.get("up", "y"), "up"))
    if not len(mesh.faces):
        raise InputError("the mesh has no faces to write")
    vertices = turn_from_y_up(as_numbers(mesh.vertices, "the mesh's vertices"), up)
    writer = {"obj": _obj, "stl": _stl, "ply": _ply, "glb": _glb, "3mf": _3mf}[format]
    return writer(vertices, np.asarray(mesh.faces))


def save_mesh(
    mesh: "trimesh.Trimesh", path: PathLike, *, up: str | None = None, force: bool = False
) -> None:
    """Write `mesh` in the format that `path`'s suffix names; see `mesh_bytes`."""
    write_bytes(path, mesh_bytes(mesh, format_of(path), up), force=force)


def save_points(
    points: ArrayLike,
    path: PathLike,
    *,
    normals: ArrayLike | None = None,
    up: str | None = None,
    force: bool = False,
) -> None:
    """Write Y-up (n, 3) `points`, and their `normals` if given, as PLY, OBJ or XYZ."""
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


def stack_bytes(
    stack: LoopStack,
    format: str,
    *,
    method: str = "loft",
    height_mm: float | None = None,
    wall_mm: float | None = None,
) -> bytes:
    """The file for `stack` as a solid. With `height_mm`, STL and 3MF stand on a Z-up print bed."""
    from loopdraw.geometry.meshing.printing import printable

    check_stack(stack)
    mesh = printable(stack, height_mm, wall_mm, method)
    for_printer = height_mm is not None and format.lower().removeprefix(".") == "stl"
    return mesh_bytes(mesh, format, "z" if for_printer else None)


def export_stack(
    stack: LoopStack,
    path: PathLike,
    *,
    method: str = "loft",
    height_mm: float | None = None,
    wall_mm: float | None = None,
    force: bool = False,
) -> None:
    """Write `stack` as a solid in the format that `path`'s suffix names; see `stack_bytes`."""
    format = format_of(path)
    check_free(path, force=force)
    data = stack_bytes(stack, format, method=method, height_mm=height_mm, wall_mm=wall_mm)
    write_bytes(path, data, force=force)


def _lines(template: str, rows: np.ndarray) -> str:
    return (template * len(rows)) % tuple(rows.ravel().tolist())


def _single_precision(vertices: np.ndarray) -> np.ndarray:
    """`vertices` as float32, where exactly those coincide that did before."""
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
    # trimesh writes only float32, which ruins a shape far from the origin.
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
    offset = centre * (np.abs(centre).max() > 10 * np.ptp(vertices, axis=0).max())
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
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)  # undated
    return package.getvalue()
