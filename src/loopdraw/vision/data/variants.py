"""Shape augmentation: each mesh in other proportions, keeping the dataset's symmetry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import trimesh

from loopdraw.geometry.frames import Frame
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.metrics import f_score

MIRRORS = {"x": 0, "z": 2}  # the coordinate that changes sign

# A dataset has a mirror if this share of its shapes match their image by this F-score.
MIRRORED_SHARE, MIRROR_F_SCORE, MIRROR_THRESHOLD = 0.85, 0.9, 0.04
ROUND_ASPECT = 0.98  # the median ratio of width and depth above which shapes count as round


def unit_frame(mesh: trimesh.Trimesh) -> Frame:
    """The frame of single-view work: centred, with box diagonal 1."""
    return Frame.around(mesh.bounds, diagonal=True)


def normalised(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """A copy of `mesh` that is centred, with box diagonal 1."""
    return trimesh.Trimesh(unit_frame(mesh).to_unit(mesh.vertices), mesh.faces, process=False)


@dataclass(frozen=True)
class Symmetry:
    """The symmetry that nearly all the shapes of a dataset have."""

    mirror: str = "none"  # "x" or "z" if they are symmetric across that axis
    round: bool = False  # whether they are as deep as they are wide

    @classmethod
    def of(cls, meshes: Sequence[trimesh.Trimesh]) -> "Symmetry":
        """Detect it in normalised `meshes`, by the F-score of each against its mirror image."""
        clouds = [sample_surface(mesh, 4_000) for mesh in meshes]
        shares = {}
        for name, column in MIRRORS.items():
            flip = np.where(np.arange(3) == column, -1, 1)
            scores = [f_score(cloud, cloud * flip, MIRROR_THRESHOLD) for cloud in clouds]
            shares[name] = np.mean(np.array(scores) > MIRROR_F_SCORE)
        best = max(shares, key=shares.__getitem__)
        aspect = np.median([min(m.extents[::2]) / (max(m.extents[::2]) or 1) for m in meshes])
        return cls(best if shares[best] >= MIRRORED_SHARE else "none", bool(aspect > ROUND_ASPECT))

    def vary(self, mesh: trimesh.Trimesh, rng: np.random.Generator) -> trimesh.Trimesh:
        """A normalised mesh stretched, tapered and leant, with its middle raised or lowered."""
        vertices = np.array(mesh.vertices)
        height = np.ptp(vertices[:, 1]) or 1.0
        level = vertices[:, 1:2] / height  # from -0.5 to 0.5
        stretch, taper = rng.normal(0, [[0.1], [0.14]], (2, 1 if self.round else 2))
        vertices[:, ::2] *= np.exp(stretch + taper * level)
        vertices[:, 1:2] += (
            height * np.clip(rng.normal(0, 0.045), -0.15, 0.15) * np.cos(np.pi * level)
        )
        vertices[:, 1] *= np.exp(rng.normal(0, 0.07))
        if self.mirror in MIRRORS and not self.round:
            lean = rng.normal(0, 0.1) * height * np.maximum(level[:, 0], 0)
            vertices[:, 2 - MIRRORS[self.mirror]] += lean
        return normalised(trimesh.Trimesh(vertices, mesh.faces, process=False))
