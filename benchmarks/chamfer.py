"""Time Chamfer, forward and backward, beside scipy's k-d tree doing only the search.

python benchmarks/chamfer.py [FOLDER OF MESHES]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree

import loopdraw as ld
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.io.shapes import shape_files
from loopdraw.losses import chamfer_distance
from loopdraw.parallel import cores
from loopdraw.vision.data.variants import normalised

SIZES = ((1, 500), (16, 5_000), (4, 100_000))
REPEATS = 7


def ours(a: np.ndarray, b: np.ndarray, device: str) -> None:
    first, second = (torch.tensor(x, device=device, requires_grad=True) for x in (a, b))
    chamfer_distance(first, second).backward()
    first.grad.sum().item()  # waits for a GPU


def scipy_search(a: np.ndarray, b: np.ndarray) -> None:
    for first, second in zip(a, b):
        KDTree(second).query(first, workers=cores())
        KDTree(first).query(second, workers=cores())


def median_ms(work: Callable[..., None], inputs: list[np.ndarray]) -> float:
    times = []
    for pair in inputs:
        began = time.perf_counter()
        work(*pair)
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times[1:]))


def main() -> None:
    if len(sys.argv) > 1:
        meshes = [ld.load_mesh(path) for path in shape_files(Path(sys.argv[1]))[:32]]
    else:
        meshes = [ld.make_shape("chairs", seed) for seed in range(32)]
    meshes, rng = [normalised(mesh) for mesh in meshes], np.random.default_rng(0)

    def clouds(kind: str, batch: int, count: int) -> np.ndarray:
        if kind == "uniform":
            return rng.random((2, batch, count, 3), np.float32)
        picks = rng.integers(2**31, size=2 * batch).tolist()
        surfaces = [sample_surface(meshes[pick % len(meshes)], count, pick) for pick in picks]
        return np.array(surfaces, np.float32).reshape(2, batch, count, 3)

    print(f"| {cores()} cores | Device | Ours, ms | scipy, ms | Ratio |\n|---|---|---|---|---|")
    for kind in ("surfaces", "uniform"):
        for batch, count in SIZES:
            inputs = [clouds(kind, batch, count) for _ in range(REPEATS if count < 10**5 else 2)]
            peer = median_ms(scipy_search, inputs)
            for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
                taken = median_ms(partial(ours, device=device), inputs)
                figures = f"{taken:.1f} | {peer:.1f} | {peer / taken:.1f}x"
                print(f"| {batch} x {count:,}, {kind} | {device} | {figures} |")


if __name__ == "__main__":
    main()
