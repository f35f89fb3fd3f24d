"""Train image models for equal time, and score them on pictures from another renderer.

    python benchmarks/single_view.py CHAIRS --up z --minutes 8             the four heads
    python benchmarks/single_view.py CHAIRS --up z --minutes 5 --table     level x depth
    python benchmarks/single_view.py CHAIRS --up z --model FOLDER          a trained model

Each run starts from an empty cache, so that its minutes include its preparation.
`photos.py` scores the bundled models.
"""

import argparse
import itertools
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from numba import njit

import loopdraw as ld
from loopdraw.evaluation.single_view import retrieve
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.metrics import f_score
from loopdraw.vision.config import HEADS
from loopdraw.vision.data.sources import open_view_source, usable_meshes
from loopdraw.vision.model import ImageModel
from loopdraw.vision.shapes import shape_points

SIDE, FOV, POINTS, VIEWS = 137, 49.1, 5_000, 3
THRESHOLDS = (0.01, 0.02, 0.05)
Case = tuple[np.ndarray, np.ndarray]  # a picture, and points on the shape in it
PUBLISHED = """\
The report has F1@0.05 88.4 for meshes and about 80 for voxels. The best other course reports
have 96.4 for points, 94.0 for meshes and 88.2 for voxels. They trained on about 6,100 ShapeNet
chairs, eleven times the 546 ModelNet chairs, and were tested on their training renderer."""


@njit(cache=True)
def _nearest_faces(corners: np.ndarray, side: int) -> np.ndarray:
    faces, nearness = np.full((side, side), -1), np.zeros((side, side))
    for face in range(len(corners)):
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = corners[face]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        for y in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, side)):
            for x in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, side)):
                b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                near = az + b * (bz - az) + c * (cz - az)
                if b >= 0 and c >= 0 and b + c <= 1 and near > nearness[y, x]:
                    faces[y, x], nearness[y, x] = face, near
    return faces


def other_renderer(triangles: np.ndarray, rng: np.random.Generator, side: int = SIDE) -> np.ndarray:
    """RGBA by the course's camera. It shares no code or look with the training renderer:
    flat two-sided shading, two lamps fixed in the world, and no gamma."""
    azimuth, elevation = np.radians([rng.uniform(0, 360), rng.uniform(25, 30)])
    back = np.array([np.cos(azimuth), np.tan(elevation), np.sin(azimuth)]) * np.cos(elevation)
    right = np.cross([0, 1, 0], back) / np.cos(elevation)
    x, y, z = np.moveaxis(triangles @ np.array([right, np.cross(back, right), back]).T, 2, 0)
    near = 1 / (1.75 * rng.uniform(0.65, 0.95) - z)
    focal, middle = side / np.tan(np.radians(FOV / 2)), side - 0.5
    screen = np.stack([middle + focal * x * near, middle - focal * y * near, near], axis=2)
    faces = _nearest_faces(screen, 2 * side)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    light = 0.25 + np.abs(normals @ np.array([[0.2, 0.45, 0.15], [-0.1, 0.1, 0.25]]).T).sum(axis=1)
    colours = np.column_stack([light[:, None] * rng.uniform(0.2, 1, 3), np.ones(len(light))])
    samples = colours.clip(0, 1)[faces] * (faces >= 0)[..., None]
    pixels = samples.reshape(side, 2, side, 2, 4).mean(axis=(1, 3))
    pixels[..., :3] /= np.maximum(pixels[..., 3:], 0.25)
    return (255 * pixels).round().astype(np.uint8)


def held_out_pictures(data: Path, up: str | None) -> list[Case]:
    source, rng = open_view_source(data, up), np.random.default_rng(1)
    return [
        (other_renderer(mesh.triangles, rng), sample_surface(mesh, POINTS, seed=view + 1))
        for mesh in usable_meshes(source, source.held_out)
        for view in range(VIEWS)
    ]


def figures(clouds: list[np.ndarray], cases: list[Case]) -> str:
    scores = [f_score(cloud, truth, THRESHOLDS) for cloud, (_, truth) in zip(clouds, cases)]
    return " | ".join(f"{100 * score:.1f}" for score in np.mean(scores, axis=0))


def print_row(name: str, model: ImageModel, cases: list[Case]) -> None:
    clouds, seconds = [], []
    for picture, _ in cases:
        began = time.perf_counter()
        shape = model.predict(picture)
        seconds.append(time.perf_counter() - began)
        clouds.append(shape_points(shape, POINTS))
    print(f"| {name} | {figures(clouds, cases)} | {1000 * np.median(seconds):.0f} ms |", flush=True)


def print_retrieval(data: Path, up: str | None, model: ImageModel, cases: list[Case]) -> None:
    source, seen = open_view_source(data, up), [model.see(picture) for picture, _ in cases]
    print(f"| retrieval | {figures(retrieve(model, source, source.training, seen), cases)} | |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--up")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--heads", nargs="+", choices=HEADS, default=HEADS)
    parser.add_argument("--table", action="store_true", help="the report's mesh settings")
    parser.add_argument("--model", nargs="+", help="score these and train nothing")
    parser.add_argument("--retrieval", action="store_true", help="add that baseline")
    parser.add_argument("--keep", type=Path, help="a folder for the trained models")
    given = parser.parse_args()

    cases = held_out_pictures(given.data, given.up)
    print(f"| {len(cases)} pictures | {' | '.join(f'F1@{t}' for t in THRESHOLDS)} | predict |")
    print("|---" * (len(THRESHOLDS) + 2) + "|")
    runs: dict[str, dict] = {head: {"as_": head} for head in given.heads}
    if given.table:
        runs = {
            f"level-{n}-depth-{d}": {"as_": "mesh", "preset": "report", "level": n, "depth": d}
            for n, d in itertools.product((4, 5), (1, 7))
        }
    for name in given.model or runs:
        with tempfile.TemporaryDirectory() as scratch:
            if given.model:
                model = ld.load_model(name)
            else:
                os.environ["LOOPDRAW_CACHE"] = f"{scratch}/cache"
                out = (given.keep or Path(scratch)) / name
                model = ld.train_image(given.data, out, given.minutes, up=given.up, **runs[name])
            print_row(name, model, cases)
    if given.retrieval:
        print_retrieval(given.data, given.up, model, cases)
    print(f"\n{PUBLISHED}")


if __name__ == "__main__":
    main()
