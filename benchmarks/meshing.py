"""Meshing: accuracy on known surfaces, round trips, crossing faces, and speed.

    python benchmarks/meshing.py DATA [--rtstruct rtss.dcm] [--limit 40] [--only crossings]

DATA holds the folders vases, sofas and chairs. Crossing faces and the peer, screened Poisson, need
`pip install pymeshlab`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import trimesh

import loopdraw as ld
from loopdraw import metrics
from loopdraw.geometry.filling.masks import outline_mask
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.meshing import oriented_points
from loopdraw.geometry.polygons import circle
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.resample import resample_loop
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.io.export import export_stack
from loopdraw.io.shapes import shape_files

# Folder, up axis, slicing axis, method, threshold, points.
TRIPS = [
    ("vases", None, "y", "loft", 0.01, 100_000),
    ("vases", None, "y", "smooth", 0.01, 100_000),
    ("vases", None, "y", "poisson", 0.01, 100_000),
    ("sofas", "z", "z", "loft", 0.02, 20_000),
    ("sofas", "z", "z", "smooth", 0.02, 20_000),
    ("chairs", "z", "y", "loft", 0.02, 20_000),
    ("chairs", "z", "y", "smooth", 0.02, 20_000),
]

# Vases 200 mm tall, whose walls are where a section's gauge of (x, y) equals the profile of z.
GAUGES = {
    "round": np.hypot,
    "oval": lambda x, y: np.hypot(x, y / 0.6),
    "six-sided": lambda x, y: np.maximum(np.abs(y), np.abs(y) / 2 + np.abs(x) * 3**0.5 / 2),
}
PROFILES = [
    lambda z: 45 + 15 * np.sin(z / 29 + 0.3),
    lambda z: 18 + 42 * np.exp(-(((z - 70) / 50) ** 2)) + 12 * np.exp(-(((z - 205) / 20) ** 2)),
    lambda z: 40 + 12 * np.sin(z / 16) + 4 * np.cos(z / 9),
]


def some_files(folder: Path, limit: int) -> list[Path]:
    files = shape_files(folder)
    return [files[i] for i in np.random.default_rng(0).permutation(len(files))[:limit]]


def is_watertight(mesh: trimesh.Trimesh) -> bool:
    return trimesh.Trimesh(mesh.vertices, mesh.faces).is_volume


def wall_errors(gauge: Callable, profile: Callable, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The angles, in degrees, and the distances between a vase's mesh and its true wall."""
    heights, turns = np.arange(2.5, 200, 5), np.arange(720) * np.pi / 360
    section = np.column_stack([np.cos(turns), np.sin(turns)])
    section = resample_loop(section / gauge(*section.T)[:, None], 32)
    mesh = ld.LoopStack("z", heights, [[section * r] for r in profile(heights)]).to_mesh(method)
    points, faces = trimesh.sample.sample_surface(mesh, 50_000, seed=0)
    on_wall = np.abs(mesh.face_normals[faces, 2]) < 0.9999
    points, normals = points[on_wall], mesh.face_normals[faces[on_wall]]

    def level(at: np.ndarray) -> np.ndarray:
        return gauge(at[:, 0], at[:, 1]) - profile(at[:, 2])

    gradient = np.column_stack([level(points + e) - level(points - e) for e in np.eye(3) * 1e-4])
    steepness = np.linalg.norm(gradient, axis=1)
    cosines = (gradient * normals).sum(axis=1) / steepness
    return np.degrees(np.arccos(cosines.clip(-1, 1))), np.abs(level(points)) / steepness * 2e-4


def known_surfaces() -> None:
    for (name, gauge), method in product(GAUGES.items(), ("loft", "smooth")):
        errors = [wall_errors(gauge, profile, method) for profile in PROFILES]
        angles = ", ".join(f"{angles.mean():.2f}" for angles, _ in errors)
        distances = ", ".join(f"{np.quantile(away, 0.99):.3f}" for _, away in errors)
        print(f"Three {name} vases, {method}: normals {angles}°; 99% within {distances} mm")
    mask = (np.square(np.indices((45,) * 3) - 22).sum(axis=0)) < 20.3**2
    ball = outline_mask(mask, np.eye(4)).stack.to_mesh("smooth")
    print(
        f"A ball of voxels: area {ball.area / (4 * np.pi * 20.3**2) - 1:+.2%} from the sphere's, "
        f"volume {ball.volume / mask.sum() - 1:+.2%} from the voxels'"
    )


def crosses_itself(stack: ld.LoopStack, method: str) -> bool:
    import pymeshlab

    with tempfile.TemporaryDirectory() as folder:
        export_stack(stack, path := f"{folder}/solid.stl", method=method)
        meshes = pymeshlab.MeshSet()
        meshes.load_new_mesh(path)
    meshes.compute_selection_by_self_intersections_per_face()
    return meshes.current_mesh().selected_face_number() > 0


def crossings(data: Path, limit: int) -> None:
    groups = {
        folder: [
            ld.slice_mesh(ld.load_mesh(path, up=up), axis=axis)
            for path in some_files(data / folder, limit)
        ]
        for folder, up, axis in dict.fromkeys(trip[:3] for trip in TRIPS)
    }
    groups["samples"] = ld.load_model("vases").sample(limit, seed=0)
    for (name, stacks), method in product(groups.items(), ("loft", "smooth")):
        crossing = sum(crosses_itself(stack, method) for stack in stacks)
        print(f"{len(stacks)} {name}, {method}: {crossing} STL files with crossing faces")


def large_loops() -> None:
    def loop(count: int, radius: float) -> np.ndarray:
        flutes = 1 + 0.1 * np.sin(np.arange(count) * 80 * np.pi / count)
        return circle((0, 0), radius, count) * flutes[:, None]

    for method in ("loft", "smooth"):
        times = []
        for count in (1_000, 10_000, 100_000, 1_000_000):
            stack = ld.LoopStack("z", [0, 0.2, 0.4], [[loop(count, r)] for r in (1, 0.95, 0.97)])
            times.append(f"{count:,} points {seconds(stack.to_mesh, method):.2f} s")
        print(f"Three fluted loops, {method}: {', '.join(times[1:])}")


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
    for method in ("loft", "smooth", "poisson"):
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
    parts: dict[str, Callable[[], None]] = {
        "surfaces": known_surfaces,
        "trips": lambda: round_trips(options.data, options.limit),
        "crossings": lambda: crossings(options.data, options.limit),
        "speed": lambda: speed(options.data),
        "large": large_loops,
    }
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for part in options.only:
        parts[part]()
    if options.rtstruct:
        contour_volumes(options.rtstruct)
