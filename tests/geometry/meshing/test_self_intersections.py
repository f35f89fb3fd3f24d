import numpy as np
import pytest

import loopdraw as ld
from loopdraw.geometry.meshing import mesh_triangles
from loopdraw.geometry.meshing.self_intersections import crossing_faces
from loopdraw.geometry.polygons import circle

UPRIGHT = [[0, 0, 0], [1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("more", "face", "crosses"),
    [
        ([[0.2, -1, 0.2], [0.2, 1, 0.2], [0.2, 0, 2]], [3, 4, 5], True),
        ([[2, -1, 0.2], [2, 1, 0.2], [2, 0, 2]], [3, 4, 5], False),
        ([[0.3, -1, 0.3], [0.3, 1, 0.3]], [0, 3, 4], True),
        ([[-1, 0, 0], [-1, 0, 1]], [0, 4, 3], False),
        ([[0.1, 0, 0.1], [2, 0, 0.1], [0.1, 0, 2]], [3, 4, 5], True),
        ([[1, 0, 1]], [2, 1, 3], False),
        ([[0.1, 0, 0.1]], [2, 1, 3], True),
    ],
)
def test_two_faces(more, face, crosses):
    vertices = np.array(UPRIGHT + more, float)
    assert len(crossing_faces(vertices, np.array([[0, 1, 2], face]), np.empty(0))) == crosses


def tangled(random):
    """Overlapping lobed loops that wander, so that parts meet and part on every plane."""
    centres = random.normal(0, 0.15, (3, 2)) + random.normal(0, 0.04, (8, 3, 2)).cumsum(axis=0)
    turns = np.arange(24) * np.pi / 12

    def loop(centre):
        lobes = 1 + 0.4 * np.sin(random.integers(2, 5) * turns + random.uniform(0, 6))
        return centre + circle((0, 0), random.uniform(0.05, 0.15), 24) * lobes[:, None]

    return [[loop(centre) for centre in plane] for plane in centres]


def thin_cone(random):
    """A wall thinner than the gap between its two sides' differently placed points."""
    shares = [random.uniform(0, 1) for _ in range(8)]
    planes = []
    for k, share in enumerate(shares):
        turn = np.exp(1j * share)
        outer = ((circle((0, 0), 0.2 + 0.03 * k, 16) @ [1, 1j]) * turn)[:, None].view(float)
        planes.append([outer, outer[::-1] * 0.995])
    return planes


@pytest.mark.parametrize("method", ["loft", "ruled", "smooth"])
@pytest.mark.parametrize("loops", [tangled, thin_cone])
@pytest.mark.parametrize("seed", range(3))
def test_a_mesh_does_not_cross_itself(method, loops, seed):
    stack = ld.LoopStack("z", np.arange(8) / 30, loops(np.random.default_rng(seed)))
    coarse = {"tolerance": 0.001} if method == "smooth" else {}
    vertices, faces, _ = mesh_triangles(stack.replace(method="smooth"), method, **coarse)
    assert not len(crossing_faces(vertices, faces, stack.heights))
