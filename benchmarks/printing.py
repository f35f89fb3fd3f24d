"""Hollowing: sound vessels, walls, crossing faces, speed, and what a print slicer says.

    python benchmarks/printing.py DATA [--limit 40] [--cpu-time] [--only vessels|slicer|speed]

DATA holds the folders vases, sofas and chairs. Crossing faces need `pip install pymeshlab`, and
the print slicer is `prusa-slicer` on the PATH.
"""

import argparse
import io
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import trimesh
from meshing import some_files

import loopdraw as ld
from loopdraw.errors import collecting_warnings
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.spatial.distances import FaceSearch
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.io.export import shape_bytes

SIZES = (120, 2), (200, 1.2)  # height and wall, in mm
REPAIRS = "degenerate_facets|edges_fixed|facets_removed|facets_reversed|backwards_edges|open_edges"


def printed(shape: object, height: float, wall: float | None = None) -> trimesh.Trimesh:
    """The exported STL, reloaded."""
    with collecting_warnings():
        data = shape_bytes(shape, "stl", height_mm=height, wall_mm=wall)
    return trimesh.load_mesh(io.BytesIO(data), file_type="stl")


def crosses_itself(mesh: trimesh.Trimesh) -> float:
    if find_spec("pymeshlab") is None:
        return np.nan
    import pymeshlab

    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(mesh.vertices, mesh.faces))
    meshes.compute_selection_by_self_intersections_per_face()
    return meshes.current_mesh().selected_face_number() > 0


def is_sound(vessel: trimesh.Trimesh, solid: trimesh.Trimesh) -> bool:
    """Watertight, with the solid's shells and genus, and under 70% of its volume."""
    same = (vessel.body_count, vessel.euler_number) == (solid.body_count, solid.euler_number)
    return bool(vessel.is_watertight and same and vessel.volume < 0.7 * solid.volume)


def has_walls_as_asked(vessel: trimesh.Trimesh, solid: trimesh.Trimesh, wall: float) -> bool:
    """Over the lower 60% of the inside: 99% are 0.9 walls or more, and the median at most 1.1."""
    points = sample_surface(vessel, 10_000)
    depths = FaceSearch(solid.vertices, solid.faces).nearest(points).distances / wall
    heights, depths = points[depths > 0.01, 2], depths[depths > 0.01]
    depths = depths[heights < heights.min() + 0.6 * np.ptp(heights)]
    return bool(np.quantile(depths, 0.01) >= 0.9 and np.median(depths) <= 1.1)


def solid_vases(data: Path, limit: int) -> Iterator[tuple[Path, trimesh.Trimesh, ld.LoopStack]]:
    """Of `limit` vases, those that are not hollow already."""
    for path in some_files(data / "vases", limit):
        stack = ld.slice_mesh(mesh := ld.load_mesh(path))
        if sum(any(signed_area(loop) < 0 for loop in loops) for loops in stack.loops) < 4:
            yield path, mesh, stack


def vessels(data: Path, limit: int) -> None:
    vases = list(solid_vases(data, limit))
    for kind, column in ("stacks", 2), ("meshes", 1):
        for height, wall in SIZES:
            rows, failed = [], []
            for vase in vases:
                solid, vessel = printed(vase[column], height), printed(vase[column], height, wall)
                good = is_sound(vessel, solid), has_walls_as_asked(vessel, solid, wall)
                crossing = crosses_itself(vessel)
                rows.append([*good, crossing, crossing and not crosses_itself(solid)])
                failed += [vase[0].stem] * (not all(good))
            sound, walls, crossing, newly = np.mean(rows, axis=0)
            print(
                f"{len(rows)} solid vases as {kind}, {height} mm / {wall}: sound {sound:.1%}, "
                f"walls as asked {walls:.1%}, crossing faces {crossing:.1%} "
                f"({newly:.1%} where the solid has none)",
                *failed,
                flush=True,
            )


def exports(data: Path) -> Iterator[tuple[object, float | None]]:
    """Shapes to print, each with its wall."""
    for path in some_files(data / "vases", 3):
        mesh = ld.load_mesh(path)
        yield from ((ld.slice_mesh(mesh), None), (ld.slice_mesh(mesh), 2), (mesh, 1.2))
    for folder in "sofas", "chairs":
        for path in some_files(data / folder, 2):
            yield ld.slice_mesh(ld.load_mesh(path, up="z")), None
    yield from ((stack, 2) for stack in ld.load_model("vases").sample(3, seed=0))


def slicer(data: Path) -> None:
    if not (program := shutil.which("prusa-slicer")):
        print("PrusaSlicer: not measured, as prusa-slicer is not installed")
        return
    rows = []
    with tempfile.TemporaryDirectory() as folder, collecting_warnings():
        for i, (shape, wall) in enumerate(exports(data)):
            path, code = Path(folder, f"{i}.{('stl', '3mf')[i % 2]}"), Path(folder, f"{i}.gcode")
            ld.export_shape(shape, path, height_mm=60, wall_mm=wall)
            run = [program, "--datadir", folder, path]
            info = subprocess.run([*run, "--info"], capture_output=True, text=True).stdout
            clean = "manifold = yes" in info and not re.search(rf"({REPAIRS}) = [1-9]", info)
            bed = "--bed-shape", "0x0,400x0,400x400,0x400", "--center", "200,200"
            run += [*bed, "--export-gcode", "-o", code]
            subprocess.run(run, capture_output=True)
            rows.append([clean, code.exists()])
    clean, sliced = np.sum(rows, axis=0)
    print(f"PrusaSlicer, {len(rows)} STL and 3MF files: {clean} need no repair, {sliced} slice")


def detailed_vase(seed: int) -> trimesh.Trimesh:
    """A fluted vase of 200,000 faces."""
    heights = np.linspace(0, 120, 250)
    profile = np.column_stack([28 + 14 * np.sin(heights / 22 + seed / 9), heights])
    upright = trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0])
    mesh = trimesh.creation.revolve([[0, 0], *profile, [0, 120]], sections=400, transform=upright)
    x, y, z = mesh.vertices.T
    flutes = 1 + 0.03 * np.sin(16 * np.arctan2(x, z) + y / 9)
    return trimesh.Trimesh(np.column_stack([x * flutes, y, z * flutes]), mesh.faces, process=False)


def speed(data: Path, clock: Callable[[], float]) -> None:
    def report(label: str, shapes: list, height: float, wall: float | None) -> None:
        times = []
        for shape in shapes:
            start = clock()
            with collecting_warnings():
                shape_bytes(shape, "stl", height_mm=height, wall_mm=wall)
            times.append(clock() - start)
        print(f"{label}: {np.median(times[1:]):.2f} s to an STL, in the median")

    stacks = [stack for _, _, stack in solid_vases(data, 12)]
    report("A smooth vase, 120 mm", stacks, 120, None)
    for height, wall in SIZES:
        report(f"A hollow one, {height} mm / {wall}", stacks, height, wall)
    report("Hollowing 200,000 faces, 120 mm / 2", [*map(detailed_vase, range(4))], 120, 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, default=40, help="vases to try")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--only", choices=["vessels", "slicer", "speed"])
    options = parser.parse_args()
    if options.only in (None, "vessels"):
        vessels(options.data, options.limit)
    if options.only in (None, "slicer"):
        slicer(options.data)
    if options.only in (None, "speed"):
        speed(options.data, time.process_time if options.cpu_time else time.perf_counter)
