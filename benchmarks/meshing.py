"""Meshing: round trips, contour volumes, and speed beside screened Poisson.

    python benchmarks/meshing.py DATA [--rtstruct rtss.dcm] [--limit 40]

DATA holds the folders vases, sofas and chairs. The peer needs `pip install pymeshlab`.
"""

import argparse
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import trimesh

import loopdraw as ld
from loopdraw import metrics
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.meshing import oriented_points
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.io.shapes import shape_files

# Folder, up axis, slicing axis, method, threshold, points.
TRIPS = [
    ("vases", None, "y", "loft", 0.01, 100_000),
    ("vases", None, "y", "poisson", 0.01, 100_000),
    ("sofas", "z", "z", "loft", 0.02, 20_000),
    ("chairs", "z", "y", "loft", 0.02, 20_000),
]


def some_files(folder: Path, limit: int) -> list[Path]:
    files = shape_files(folder)
    return [files[i] for i in np.random.default_rng(0).permutation(len(files))[:limit]]


def is_watertight(mesh: trimesh.Trimesh) -> bool:
    return trimesh.Trimesh(mesh.vertices, mesh.faces).is_volume


def round_trips(data: Path, limit: int) -> None:
    for folder, up, axis, method, threshold, count in TRIPS:
        rows = []
        for path in some_files(data / folder, limit):
            true = ld.load_mesh(path, up=up)
            mesh = ld.slice_mesh(true, axis=axis, planes=40, points=32).to_mesh(method)
            frame = Frame.around(true.bounds)
            soup = not metrics.is_single_solid(true)
            clouds = [frame.to_unit(sample_surface(m, count, visible=soup)) for m in (mesh, true)]
            score = metrics.f_score(*clouds, threshold)
            same = metrics.genus(mesh) == metrics.genus(true)
            rows.append([score, is_watertight(mesh), same, len(mesh.faces)])
        score, watertight, same, faces = np.mean(rows, axis=0)
        genus = f", same genus {same:.1%}" if folder == "vases" else ""
        print(
            f"{len(rows)} {folder}, {method}: F@{threshold} {score:.4f}, "
            f"watertight {watertight:.1%}{genus}, {faces:,.0f} triangles on average"
        )


def contour_volumes(path: Path) -> None:
    for name in ("Heart", "Lt Lung", "Tumor Bed", "BODY"):
        stack = ld.load_stack(path, name=name)
        area = sum(plane_region(loops).area for loops in stack.loops)
        slabs, mesh = area * np.median(np.diff(stack.heights)), stack.to_mesh()
        print(
            f"{name}: {mesh.volume / 1000:,.1f} cm3, {mesh.volume / slabs - 1:+.2%} from section "
            f"area times spacing, watertight {is_watertight(mesh)}"
        )


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def screened_poisson(points: np.ndarray, normals: np.ndarray) -> None:
    import pymeshlab

    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(vertex_matrix=points, v_normals_matrix=normals))
    meshes.generate_surface_reconstruction_screened_poisson(depth=8)


def speed(data: Path) -> None:
    warm, *stacks = (ld.slice_mesh(ld.load_mesh(path)) for path in some_files(data / "vases", 9))
    times = {}
    for method in ("loft", "poisson"):
        warm.to_mesh(method)
        times[method] = np.median([seconds(stack.to_mesh, method) for stack in stacks])
        print(f"A vase, {method}: {1000 * times[method]:.1f} ms")
    if find_spec("pymeshlab") is None:
        print("Screened Poisson: not measured, as pymeshlab is not installed")
        return
    peer = np.median([seconds(screened_poisson, *oriented_points(stack)) for stack in stacks])
    print(f"Screened Poisson, depth 8: {1000 * peer:.0f} ms, {peer / times['loft']:.0f}x the loft")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rtstruct", type=Path)
    parser.add_argument("--limit", type=int, default=40, help="shapes from each folder")
    options = parser.parse_args()
    round_trips(options.data, options.limit)
    if options.rtstruct:
        contour_volumes(options.rtstruct)
    speed(options.data)
