"""The four kinds of predicted shape, as surfaces, points and files."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import trimesh

from loopdraw.geometry.frames import conventions
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.geometry.surface.voxels import voxels_to_mesh
from loopdraw.io.meshes.writing import save_mesh, save_points
from loopdraw.vision.data.variants import unit_frame

# An array is (n, 3) points, or a grid of occupancies over [-0.5, 0.5]³ that is solid above 0.5.
Prediction: TypeAlias = np.ndarray | trimesh.Trimesh | LoopStack

# Frames a typical shape of box diagonal 1, so that pictures of several share a scale.
PREVIEW_BOUNDS = np.array([[-0.3, -0.36, -0.3], [0.3, 0.36, 0.3]])


def as_surface(shape: Prediction) -> trimesh.Trimesh | np.ndarray:
    """Voxels and loops as a mesh; meshes and points as they are."""
    if isinstance(shape, LoopStack):
        return shape.to_mesh()
    if isinstance(shape, np.ndarray) and shape.ndim == 3:
        return voxels_to_mesh(shape)
    return shape


def shape_points(shape: Prediction, count: int, seed: int = 0) -> np.ndarray:
    """`count` points of a surface, or at most that many of a cloud."""
    surface = as_surface(shape)
    if not isinstance(surface, np.ndarray):
        return sample_surface(surface, count, seed)
    return surface[np.random.default_rng(seed).permutation(len(surface))[:count]]


def to_user_frame(shape: Prediction, target: trimesh.Trimesh) -> Prediction:
    """A shape in the unit frame, given the place and units of `target`. A grid becomes a mesh."""
    frame = unit_frame(target)
    if isinstance(shape, LoopStack):
        return shape.from_unit(frame).replace(**conventions(target))
    surface = as_surface(shape)
    if isinstance(surface, np.ndarray):
        return frame.from_unit(surface)
    vertices = frame.from_unit(surface.vertices)
    return trimesh.Trimesh(vertices, surface.faces, process=False, metadata=conventions(target))


def save_surface(
    surface: trimesh.Trimesh | np.ndarray, path: Path, up: str, force: bool = False
) -> None:
    """Write a mesh or (n, 3) points with this `up` axis; `force` replaces the file."""
    if isinstance(surface, np.ndarray):
        save_points(surface, path, up=up, force=force)
    else:
        save_mesh(surface, path, up=up, force=force)
