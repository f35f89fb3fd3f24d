import numpy as np
import pytest

import loopdraw as ld
from loopdraw.editing import apply_edits, edits_by_plane
from loopdraw.geometry.polygons import centroid, circle, equivalent_radius, is_hole
from loopdraw.geometry.regions import plane_region

HEIGHTS = (np.arange(20) + 0.5) / 20
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
SEAT = np.array([(0, 0), (0.3, 0), (0.3, 0.1), (0.15, 0.1), (0.15, 0.35), (0, 0.35)])


def stack_of(plane_of, axis="y"):
    return ld.LoopStack(axis, HEIGHTS, [plane_of(k) for k in range(20)])


def transplanted(stack, edit):
    return {k: apply_edits(stack.loops[k], own) for k, own in edits_by_plane([edit], stack).items()}


def amphora(k):
    handles = [circle((0.3, 0), 0.02), circle((-0.3, 0), 0.02)] * (5 <= k < 15)
    return [circle((0, 0), 0.2), *handles[:: (-1) ** k]]  # the handles swap numbers


@pytest.mark.parametrize("options", [{}, {"parts_only": True}])
def test_handles_land_as_far_from_the_new_wall_in_the_new_units(options):
    cup = stack_of(lambda k: [circle((0, 0), 0.4), circle((0, 0), 0.37)[::-1]])
    cup = cup.transformed(100, (7, 0, 5))
    planes = transplanted(cup, ld.Transplant(stack_of(amphora), range(8, 12), **options))
    assert list(planes) == [8, 9, 10, 11]
    for k, (outline, hole, *handles) in planes.items():
        assert np.array_equal([outline, hole], cup.loops[k])
        assert sorted(centroid(handle)[0] for handle in handles) == pytest.approx([-45, 55])
        assert equivalent_radius(handles[0]) == pytest.approx(2, 0.01)


def test_one_loop_is_followed_through_the_planes_whatever_its_number():
    vase = stack_of(lambda k: [circle((0, 0), 0.1)])
    planes = transplanted(vase, ld.Transplant(stack_of(amphora), height=(0.41, 0.59), loop=1))
    sides = {round(centroid(handle)[0], 6) for _, handle in planes.values()}
    assert len(planes) == 4
    assert sides in ({0.2}, {-0.2})


def test_an_l_shaped_section_extends_a_sofa_and_keeps_its_back():
    donor = stack_of(lambda k: [np.where(SEAT == 0.35, 0.7, SEAT) if k < 7 else SEAT], "x")
    sofa = stack_of(lambda k: [SEAT * (3, 2) + 5], "x")
    (loops,) = transplanted(sofa, ld.Transplant(donor, plane=3)).values()
    assert plane_region(loops).bounds == pytest.approx((5, 5, 5.9, 6.4))
    assert plane_region(loops).buffer(1e-9).covers(plane_region(sofa.loops[3]))


def test_another_section_is_scaled_and_keeps_the_cavity_open():
    cup = stack_of(lambda k: [circle((0, 0), 0.4), circle((0, 0), 0.37)[::-1]])
    ((outline, hole),) = transplanted(
        cup, ld.Transplant(stack_of(lambda k: [SQUARE]), [9])
    ).values()
    assert outline == pytest.approx(SQUARE * 0.8 - 0.4)
    assert is_hole(hole)
    assert np.abs(hole).max() == pytest.approx(0.37, 0.01)


def test_donor_planes_say_where_the_loops_come_from():
    vase = stack_of(lambda k: [circle((0, 0), 0.2)])
    planes = transplanted(vase, ld.Transplant(stack_of(amphora), [1, 2], donor_planes=[9, 10]))
    assert list(map(len, planes.values())) == [3, 3]
    with pytest.raises(ld.InputError, match="no side parts"):
        transplanted(vase, ld.Transplant(stack_of(amphora), [1, 2], parts_only=True))


def test_a_thin_neck_is_not_taken_for_part_of_the_handles_that_join_it():
    def donor(k):
        if k == 15:
            return [(SQUARE - 0.5) * (0.46, 0.08)]
        handles = [circle((0.2, 0), 0.03), circle((-0.2, 0), 0.03)] * (5 <= k < 15)
        return [circle((0, 0), max(0.25 - 0.02 * k, 0.043)), *handles]

    vase = stack_of(lambda k: [circle((0, 0), 0.2)])
    planes = transplanted(vase, ld.Transplant(stack_of(donor), range(11, 14)))
    for k, (outline, *handles) in planes.items():
        assert outline is vase.loops[k][0]
        assert len(handles) == 2


def test_a_post_within_the_donors_cavity_is_no_side_part():
    tin = stack_of(lambda k: [SQUARE - 0.5, circle((0, 0), 0.4)[::-1], circle((0, 0), 0.05)])
    vase = stack_of(lambda k: [circle((0, 0), 0.2)])
    ((outline,),) = transplanted(vase, ld.Transplant(tin, [9])).values()
    assert outline == pytest.approx(SQUARE * 0.4 - 0.2)
    with pytest.raises(ld.InputError, match="no side parts"):
        transplanted(vase, ld.Transplant(tin, [9], parts_only=True))
