import numpy as np
import pytest
import shapely

from loopdraw import InputError, LoopStack, fill_stack
from loopdraw.geometry.polygons import circle
from loopdraw.geometry.regions import plane_region

SQUARE = np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])


def filled(section, heights, drawn):
    """The stack that is filled from the planes `drawn`, and its regions."""
    stack = LoopStack(
        "z", heights, [section(z) if k in drawn else [] for k, z in enumerate(heights)]
    )
    result = fill_stack(stack)
    assert (result.extent, result.method) == (stack.extent, "smooth")
    for k in drawn:
        assert all(map(np.array_equal, result.loops[k], stack.loops[k]))
    return [plane_region(loops) if loops else shapely.Polygon() for loops in result.loops]


def iou(a, b):
    return a.intersection(b).area / a.union(b).area


def ring(outer, inner):
    return [circle((0, 0), outer, 64), circle((0, 0), inner, 64)[::-1]]


@pytest.mark.parametrize(
    ("section", "least"),
    [
        (lambda z: [5 * SQUARE], 0.999),
        (lambda z: [circle((0, 0), 2 + z / 3)], 0.99),
        (lambda z: [circle((0, 0), np.sqrt(100 - (z - 8) ** 2))], 0.97),
        (lambda z: [circle((2 * z, 0), 1)], 0.97),
        (lambda z: ring(6 + z, 5 + z), 0.9),
        (lambda z: [circle((0, 0), 0.3), circle((30, z), 0.5)], 0.95),
    ],
    ids=["prism", "cone", "ball", "slanted rod", "thin bowl", "two thin rods"],
)
@pytest.mark.parametrize("drawn", [(0, 4, 8, 12, 16), (0, 3, 4, 9, 13, 16)])
def test_the_missing_sections_are_found(section, least, drawn):
    for z, region in enumerate(filled(section, np.arange(17.0), drawn)):
        assert iou(region, plane_region(section(z))) > least


def test_a_fork_stays_one_body():
    def section(z):
        return [SQUARE * (5, 2)] if z < 4 else [circle((-3, 0), 1.5), circle((3, 0), 1.5)]

    regions = filled(section, np.arange(9.0), (0, 8))
    assert [shapely.get_num_geometries(r) for r in regions[::7]] == [1, 2]
    assert all(region.contains(shapely.MultiPoint([(-3, 0), (3, 0)])) for region in regions)


def test_a_side_part_and_a_cavity_end_about_half_way():
    def section(z):
        return [*ring(10, 4), circle((20, 0), 2)] if z < 4 else [circle((0, 0), 10, 64)]

    regions = filled(section, np.arange(9.0), (0, 8))
    for z, goes_on in (2, True), (6, False):
        assert regions[z].contains(shapely.Point(20, 0)) == goes_on
        assert regions[z].contains(shapely.Point(0, 0)) != goes_on


def test_sections_that_do_not_overlap_are_still_joined():
    regions = filled(lambda z: [circle((5 * z, 0), 1 + z)], np.arange(5.0), (0, 4))
    assert regions[2].centroid.x == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize("seed", range(6))
def test_random_sections_fill_alike_wherever_they_are(seed):
    rng = np.random.default_rng(seed)

    def discs():
        made = [
            circle(rng.uniform(-6, 6, 2), rng.uniform(0.5, 6)) for _ in range(rng.integers(1, 5))
        ]
        return [*made, 0.5 * made[0][::-1] + 0.5 * made[0].mean(axis=0)]

    stack = LoopStack("x", np.cumsum(rng.uniform(1, 5, 4)), [discs() for _ in range(4)])
    here = fill_stack(stack, spacing=1)
    there = fill_stack(stack.transformed(1e-3, (5, 5, 5)), spacing=1e-3)
    assert np.diff(here.heights).max() <= 1
    areas = [[plane_region(loops).area for loops in s.loops] for s in (here, there)]
    assert np.multiply(areas[1], 1e6) == pytest.approx(areas[0], rel=0.02)


def test_bad_input():
    with pytest.raises(InputError, match="no loops"):
        fill_stack(LoopStack("z", [0, 1], [[], []]))
    with pytest.raises(InputError, match="past the limit"):
        fill_stack(LoopStack("z", [0, 1], [[SQUARE], [SQUARE]]), spacing=1e-9)
