"""Contours: filling, sections in any direction, and writing back, beside ITK.

    python benchmarks/contours.py DATA CONTOURS [--only parallel oblique heart masks speed]

DATA holds the folders scans, formats and sections; CONTOURS holds rtss.dcm and label volumes.
The peer needs `pip install itk-morphologicalcontourinterpolation`. What is written is checked by
SimpleITK, by DCMTK's drtdump and by dicom3tools' dciodvfy, where they are installed. ITK 5.4's
interpolator corrupts its own heap on some of these masks, so the process may abort as it exits.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import loopdraw as ld
from loopdraw.geometry.filling.masks import mask_of
from loopdraw.geometry.filling.rasters import covers
from loopdraw.geometry.regions import plane_region
from loopdraw.geometry.surface.triangles import Triangles

# File, and the axis of its 16 sections.
MODELS = {
    "scans/cow.obj": "y",
    "scans/nefertiti.obj": "z",
    "scans/fandisk.obj": "y",
    "formats/trimesh_bunny.ply": "y",
    "formats/common_spot.obj": "y",
    "sections/balloondog.ply": "z",
    "sections/hand.ply": "y",
}
TRUE_MESHES = ("balloondog", "eight_15", "hand")
BETWEEN = 7  # planes on which each gap is compared
HAS_ITK = find_spec("itk") is not None


def iou(a: np.ndarray, b: np.ndarray) -> float:
    return (a & b).sum() / (a | b).sum()


def dice(a: np.ndarray, b: np.ndarray) -> float:
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def images(planes: Sequence[Sequence[np.ndarray]], like: ld.LoopStack) -> np.ndarray:
    """(planes, u, v) masks, 200 pixels across the stack `like`."""
    low, high = like.packed.points.min(axis=0), like.packed.points.max(axis=0)
    pitch = (high - low).max() / 200
    u, v = (np.arange(a - 10.3 * pitch, b + 10 * pitch, pitch) for a, b in zip(low, high))
    return np.array([covers(plane_region(loops), u[:, None], v) for loops in planes])


def itk_filled(masks: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """ITK's morphological contour interpolation of the planes `drawn`; empty without ITK."""
    if not HAS_ITK:
        return np.zeros_like(masks)
    import itk

    image = itk.image_from_array(np.pad(masks * drawn[:, None, None], 1).astype(np.uint8))
    filled = itk.array_from_image(itk.morphological_contour_interpolator(image, axis=2))
    return filled[1:-1, 1:-1, 1:-1] > 0


def peer(value: float) -> str:
    return f"{value:.3f}" if HAS_ITK else "not installed"


def parallel(data: Path, _: Path) -> None:
    print("16 parallel sections, 1 - IoU between the outer planes: smooth, loft, ITK")
    rows = []
    for file, axis in MODELS.items():
        true = ld.load_mesh(data / file)
        stack = ld.slice_mesh(true, axis, 16, points=None)
        heights = np.linspace(*stack.heights[[0, -1]], 15 * (BETWEEN + 1) + 1)
        drawn = np.arange(len(heights)) % (BETWEEN + 1) == 0
        truth, *made = (
            images(ld.slice_mesh(mesh, axis, points=None, heights=heights).loops, stack)
            for mesh in (true, stack.to_mesh("smooth"), stack.to_mesh("loft"))
        )
        rows.append([1 - iou(m[~drawn], truth[~drawn]) for m in (*made, itk_filled(truth, drawn))])
        print(f"  {Path(file).stem}: {rows[-1][0]:.3f}, {rows[-1][1]:.3f}, {peer(rows[-1][2])}")
    smooth, loft, other = np.mean(rows, axis=0)
    print(f"  mean: {smooth:.3f}, {loft:.3f}, {peer(other)}")


def solid_iou(made: Triangles, true: Triangles) -> float:
    """On a grid of 160 cells a side, round both shapes."""
    points = np.vstack([made.vertices, true.vertices])
    affine = np.diag([*np.ptp(points, axis=0) / 159.3, 1])
    affine[:3, 3] = points.min(axis=0)
    meshes = (Triangles(mesh.vertices, mesh.faces, {}) for mesh in (made, true))
    return iou(*(mask_of(mesh, (160, 160, 160), affine) for mesh in meshes))


def oblique(data: Path, _: Path) -> None:
    print("OReX's parallel sets, IoU with the true mesh")
    for name in TRUE_MESHES:
        true = ld.load_mesh(data / "sections" / f"{name}.ply")
        made = ld.load_stack(data / "sections" / f"{name}.csl").to_mesh()
        print(f"  {name}: {solid_iou(made, true):.3f}")
    print("25 sections in random directions, IoU with the true mesh")
    scores = []
    for file in MODELS:
        true, curves = ld.load_mesh(data / file), []
        shares = np.random.default_rng(0).uniform(0.1, 0.9, 25)
        for turn, share in zip(Rotation.random(25, random_state=0).as_matrix(), shares):
            turned = true.vertices @ turn.T
            height = np.quantile(turned[:, 2], share)
            cut = ld.slice_mesh((turned, true.faces), "z", points=None, heights=[height])
            curves += [np.insert(loop, 2, height, axis=1) @ turn for loop in cut.loops[0]]
        scores.append(solid_iou(ld.mesh_contours(curves), true))
        print(f"  {Path(file).stem}: {scores[-1]:.3f}")
    print(f"  mean: {np.mean(scores):.3f}")


def every_fourth(stack: ld.LoopStack, first: int = 0) -> ld.LoopStack:
    return stack.replace(loops=[p if k % 4 == first else [] for k, p in enumerate(stack.loops)])


def heart(_: Path, contours: Path) -> None:
    print("Every fourth slice, Dice on those between: fill, ITK")
    for name, first in [*(("Heart", k) for k in range(4)), ("Lt Lung", 0), ("Breast", 0)]:
        stack = ld.load_stack(contours / "rtss.dcm", name)
        truth, k = images(stack.loops, stack), np.arange(len(stack.heights))
        drawn = k % 4 == first
        rest = ~drawn & (first < k) & (k < k[drawn][-1])
        made = images(ld.fill_stack(every_fourth(stack, first)).loops, stack)
        ours, other = (dice(m[rest], truth[rest]) for m in (made, itk_filled(truth, drawn)))
        print(f"  {name}, from slice {first}: {ours:.3f}, {peer(other)}")


def masks(_: Path, contours: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        check_structure_set(contours / "rtss.dcm", Path(folder) / "out.dcm")
        if find_spec("SimpleITK") is None:
            print("Masks: not checked, as SimpleITK is not installed")
            return
        import SimpleITK as sitk

        for path in sorted(contours.glob("*.nrrd")):
            image, tilted = sitk.ReadImage(path), Path(folder) / f"tilted_{path.stem}.nii.gz"
            image.SetDirection(Rotation.from_euler("xy", [0.3, 0.2]).as_matrix().ravel().tolist())
            sitk.WriteImage(image, tilted)
            for source in path, tilted:
                for out in Path(folder) / "out.nii.gz", Path(folder) / "out.nrrd":
                    ld.save_stack(ld.load_stack(source), out, force=True, like=source)
                    # SimpleITK refuses to compare images that are on different grids.
                    differing = sitk.NotEqual(
                        *(sitk.ReadImage(p, sitk.sitkInt32) for p in (source, out))
                    )
                    count = sitk.GetArrayFromImage(differing).sum()
                    print(f"{source.name} to {out.name}: {count} voxels differ")


def check_structure_set(like: Path, out: Path) -> None:
    filled = ld.fill_stack(every_fourth(ld.load_stack(like, "Heart")))
    ld.save_stack(filled, out, like=like, name="Filled heart")
    for tool, mark in ("dciodvfy", "Error"), ("drtdump", "E: "), ("drtdump", "W: "):
        if shutil.which(tool) is None:
            print(f"RTSTRUCT: not checked by {tool}, which is not installed")
            continue
        runs = (subprocess.run([tool, p], capture_output=True, text=True) for p in (like, out))
        before, after = ({x for x in run.stderr.splitlines() if x.startswith(mark)} for run in runs)
        print(
            f"RTSTRUCT: {len(after - before)} new {mark.strip()!r} lines from {tool}",
            *after - before,
        )


def seconds(work: Callable[[], object]) -> float:
    """The best of three runs, after one to warm up."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def speed(data: Path, contours: Path) -> None:
    def command(*words: object) -> float:
        line = [sys.executable, "-m", "loopdraw", *map(str, words), "--force"]
        return seconds(lambda: subprocess.run(line, check=True))

    stack = ld.load_stack(contours / "rtss.dcm", "Heart")
    sparse, truth = every_fourth(stack), images(stack.loops, stack)
    other = seconds(lambda: itk_filled(truth, np.arange(len(truth)) % 4 == 0))
    spine = data / "sections" / "Vetebrae.csl"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sparse.save(folder / "a.json")
        whole = command("slice", folder / "a.json", "--fill", "-o", folder / "b.json")
        ours = seconds(lambda: ld.fill_stack(sparse))
        print(f"Filling the heart, s: {ours:.2f}, as a command {whole:.2f}; ITK {peer(other)}")
        whole = command("mesh", spine, "-o", folder / "a.stl")
        ours = seconds(lambda: ld.load_shape(spine))
        print(f"Meshing 36 sections in any direction, s: {ours:.2f}, as a command {whole:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (parallel, oblique, heart, masks, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("contours", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    for chosen in options.only:
        parts[chosen](options.data, options.contours)
