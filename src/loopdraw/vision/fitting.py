"""Optimise a shape's own numbers towards a target mesh, with no network: a test of the losses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import trimesh
from torch import Tensor

from loopdraw.errors import check_choice, check_count, check_seed
from loopdraw.geometry.resample import resample_stack
from loopdraw.geometry.slicing import slice_mesh
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_loops, sample_surface
from loopdraw.geometry.surface.voxels import voxelise
from loopdraw.limits import MAX_VOXELS_PER_SIDE
from loopdraw.losses import chamfer_distance, voxel_loss
from loopdraw.model.inputs import check_shape
from loopdraw.progress import track
from loopdraw.vision.config import HEADS, LOSSES, check_between
from loopdraw.vision.data.variants import normalised
from loopdraw.vision.heads.icosphere import Icosphere
from loopdraw.vision.shapes import Prediction, to_user_frame

SAMPLES = 5_000  # of each surface, in a step
POOL = 20  # steps' worth of target points
POINT_RATE = 0.02  # Adam's first learning rate for points and vertices; it halves at each level
LOGIT_RATE_SUM, LOOP_RATE_SUM = 16, 0.03  # the first learning rate times the number of steps


def fit(
    mesh: trimesh.Trimesh | LoopStack,
    as_: str = "points",
    *,
    steps: int = 300,
    points: int | None = None,
    resolution: int = 32,
    level: int = 4,
    smoothness: float = 0.1,
    loss: str = "f1",
    planes: int = 40,
    axis: str = "y",
    seed: int = 0,
) -> Prediction:
    """Optimise a shape towards `mesh` by gradient descent (Adam).

    Args:
        as_: "voxels", "points", "loops", or "mesh" for a deformed icosphere.
        steps: Steps of descent; for a mesh, at each level from 2 up.
        points: Points in the cloud (5,000), or in each loop (32).
        resolution: Voxels along each side.
        level: Subdivisions of the icosphere.
        smoothness: The weight of a mesh's Laplacian loss.
        loss: For a mesh: "f1", which also shrinks faces that span gaps, or "chamfer".
        planes: Planes of loops, across `axis`.

    Returns:
        Points, a mesh or loops in the target's position and units; or a grid of occupancies over
            the cube that has the target's centre, and its box diagonal as a side.
    """
    check_choice("as", as_, HEADS)
    check_choice("loss", loss, LOSSES)
    check_shape(mesh)
    check_between("smoothness", smoothness, 0, np.inf)
    target = mesh.to_mesh() if isinstance(mesh, LoopStack) else mesh
    fitter = _Fitter(normalised(target), check_count("steps", steps, 1, 10**6), check_seed(seed))
    shape: Prediction
    if as_ == "voxels":
        return fitter.voxels(check_count("resolution", resolution, 2, MAX_VOXELS_PER_SIDE))
    if as_ == "points":
        shape = fitter.points(check_count("points", 5_000 if points is None else points, 1, 10**6))
    elif as_ == "mesh":
        shape = fitter.mesh(check_count("level", level, 0, 7), smoothness, loss)
    else:
        shape = fitter.loops(axis, planes, 32 if points is None else points)
    return to_user_frame(shape, target)


@dataclass(frozen=True)
class _Fitter:
    target: trimesh.Trimesh
    steps: int
    seed: int

    def descend(self, start: Tensor, loss: Callable[[Tensor], Tensor], rate: float) -> Tensor:
        """`start` after Adam on `loss`, at a rate that falls to zero."""
        with torch.enable_grad(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            values = start.clone().requires_grad_()
            optimizer = torch.optim.Adam([values], rate, betas=(0.8, 0.95), eps=1e-14)
            for step in track(range(self.steps), "Fitting"):
                optimizer.zero_grad()
                loss(values).backward()
                optimizer.param_groups[0]["lr"] = rate * (1 - step / self.steps)
                optimizer.step()
        return values.detach()

    @cached_property
    def surface(self) -> Tensor:
        return torch.tensor(sample_surface(self.target, POOL * SAMPLES, self.seed)).float()

    def voxels(self, resolution: int) -> np.ndarray:
        occupied = torch.from_numpy(voxelise(self.target, resolution))
        logits = self.descend(
            torch.zeros(occupied.shape),
            lambda x: voxel_loss(x, occupied),
            LOGIT_RATE_SUM / self.steps,
        )
        return logits.sigmoid().numpy()

    def points(self, count: int) -> np.ndarray:
        def loss(cloud: Tensor) -> Tensor:
            return chamfer_distance(cloud, _random_points(self.surface, max(2 * count, SAMPLES)))

        start = np.random.default_rng(self.seed).normal(0, 0.15, (1, count, 3))
        return self.descend(torch.tensor(start).float(), loss, POINT_RATE)[0].double().numpy()

    def mesh(self, level: int, smoothness: float, loss: str) -> trimesh.Trimesh:
        """Coarse to fine, since a fine sphere tangles on its way to a far shape."""
        spheres = [Icosphere(each) for each in range(min(level, 2), level + 1)]
        vertices = spheres[0].vertices[None] * torch.tensor(self.target.extents / 2).float()
        for index, sphere in enumerate(spheres):

            def total(vertices: Tensor, sphere: Icosphere = sphere) -> Tensor:
                terms = sphere.loss(
                    vertices, _random_points(self.surface, SAMPLES), loss, smoothness, level
                )
                return terms["mesh"] + terms["roughness"]

            start = sphere.subdivide(vertices) if index else vertices
            vertices = self.descend(start, total, POINT_RATE / 2**index)
        return spheres[-1].mesh(vertices[0])

    def loops(self, axis: str, planes: int, points: int) -> LoopStack:
        """The slicer settles how many loops each plane has; their vertices then descend."""
        exact = slice_mesh(self.target, axis, planes, None)
        stack = resample_stack(exact, points)
        # With the planes a unit apart, each point's nearest neighbour is in its own plane.
        apart = {"axis": "z", "heights": np.arange(planes, dtype=float)}
        outlines = torch.tensor(sample_loops(exact.replace(**apart), POOL * SAMPLES, self.seed))
        start, heights = torch.tensor(stack.replace(**apart).vertices).split([2, 1], dim=1)

        def loss(uv: Tensor) -> Tensor:
            loops = torch.cat([uv, heights], dim=1).view(-1, points, 3)
            along = torch.rand(4, *loops.shape[:2], 1, dtype=loops.dtype)
            samples = loops.lerp(loops.roll(-1, dims=1), along).view(1, -1, 3)
            return chamfer_distance(samples, _random_points(outlines, 4 * SAMPLES))

        fitted = self.descend(start, loss, LOOP_RATE_SUM / max(self.steps, 100)).numpy()
        return stack.replace(loops=stack.packed._replace(points=fitted))


def _random_points(pool: Tensor, count: int) -> Tensor:
    return pool[torch.randint(len(pool), (1, count))]
