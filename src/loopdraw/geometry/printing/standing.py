"""Tell which way up a mesh stands, for files that do not say."""

import numpy as np

from loopdraw.geometry.surface.triangles import area_vectors, norms

_LEVEL = 2e-3  # of the shape's size: a face this near the lowest point lies on the bed
_MIN_FOOT = 1e-3  # of the surface
_CLEARLY = 20  # one foot is this many times larger than the other


def stands_on_z(vertices: np.ndarray, faces: np.ndarray) -> bool:
    """Whether a mesh has a flat foot at its lowest z, and none at its lowest y.

    Where it has both, as a box does, the one that lies at 0 is its foot.
    """
    corners, areas = vertices[faces], norms(area_vectors(vertices, faces))
    low, level = corners.min(axis=(0, 1)), _LEVEL * np.ptp(corners, axis=(0, 1)).max()
    _, foot_y, foot_z = areas @ (corners.max(axis=1) < low + level)
    on_bed = abs(low[2]) < level < abs(low[1])
    return bool(foot_z > _MIN_FOOT * areas.sum() and (foot_z > _CLEARLY * foot_y or on_bed))
