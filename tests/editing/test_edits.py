import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopdraw as ld
from loopdraw.editing import (
    apply_edits,
    edits_by_plane,
    edits_from_document,
    edits_to_document,
)
from loopdraw.geometry.polygons import centroid, circle, equivalent_radius, is_hole

MUG = [circle((1, 2), 1), circle((1, 2), 0.8)[::-1], circle((3, 2), 0.2)]
STACK = ld.LoopStack("y", [10, 20, 30], [MUG, MUG, []])


def test_a_loop_scales_about_the_centre_of_its_area_however_its_points_are_spread():
    square = np.array([(0, 0), (0.1, 0), (0.2, 0), (2, 0), (2, 2), (0, 2)])
    (scaled,) = apply_edits([square], [ld.Scale(0, (2, 3), loop=0)])
    assert scaled.min(axis=0) == pytest.approx((-1, -2))
    assert scaled.max(axis=0) == pytest.approx((3, 4))


def test_an_outline_takes_its_hole_along_and_leaves_the_handle():
    outline, hole, handle = apply_edits(MUG, [ld.Shift(0, (0, 1), loop=0)])
    assert [*centroid(outline), *centroid(hole)] == pytest.approx([1, 3, 1, 3])
    assert handle is MUG[2]
    assert apply_edits(MUG, [ld.Delete(0, loop=0)]) == [MUG[2]]


def test_a_whole_plane_turns_as_one_from_u_towards_v():
    outline, _, handle = apply_edits(MUG, [ld.Rotate(0, 90)])
    assert centroid(handle) - centroid(outline) == pytest.approx((0, 2))


@settings(deadline=None, max_examples=30)
@given(st.floats(0.1, 10), st.floats(-720, 720), st.floats(-5, 5), st.sampled_from([None, 0, 2]))
def test_moves_are_undone_by_their_inverses(factor, degrees, offset, loop):
    edits = [ld.Scale(0, factor, loop), ld.Rotate(0, degrees, loop), ld.Shift(0, (offset, 1), loop)]
    edits += [ld.Shift(0, (-offset, -1), loop), ld.Rotate(0, -degrees, loop)]
    plane = MUG if loop is None else [MUG[0], MUG[1], circle((99, 2), 0.2)]
    back = apply_edits(plane, [*edits, ld.Scale(0, 1 / factor, loop)])
    assert np.allclose(back, plane, atol=1e-9)


@pytest.mark.parametrize("way", [1, -1])
def test_place_and_not_winding_makes_a_hole(way):
    for centre, radius, hole in [
        ((5, 5), 0.1, False),
        ((1.9, 2), 0.05, True),
        ((1, 2), 0.1, False),
    ]:
        assert is_hole(apply_edits(MUG, [ld.Insert(0, circle(centre, radius)[::way])])[-1]) == hole
    drawn = [circle((0, 0), radius)[::way] for radius in (2, 3, 1)]
    assert list(map(is_hole, apply_edits([], [ld.Replace(0, drawn)]))) == [True, False, False]


def test_a_height_names_the_nearest_plane():
    found = edits_by_plane(
        [ld.Scale(height=24, factor=2), ld.Delete(0), ld.Delete(height=16)], STACK
    )
    assert found == {0: [ld.Delete(0)], 1: [ld.Scale(1, 2), ld.Delete(1)]}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (ld.Scale(3, 2), "plane 3 does not exist: the shape has planes 0 to 2"),
        (ld.Scale(-1, 2), "planes 0 to 2"),
        (ld.Delete(1, loop=3), "plane 1 has loops 0 to 2"),
        (ld.Delete(1, loop=-1), "plane 1 has loops 0 to 2"),
        (ld.Scale(2, 2), "plane 2 has no loops"),
        (ld.Scale(height=99, factor=2), "runs from 5 to 35 along y"),
        (ld.Transplant(STACK, range(2, 9)), "planes 0 to 2"),
        (ld.Transplant(STACK, [0], loop=7), "the donor's plane 0 has loops 0 to 2"),
        ("scale", "not a str"),
    ],
)
def test_what_does_not_exist_gets_the_valid_range(edit, message):
    with pytest.raises(ld.InputError, match=message):
        for k, edits in edits_by_plane([edit], STACK).items():
            apply_edits(STACK.loops[k], edits)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"edit": "scale", "factor": 2}, "either a plane or a height"),
        ({"edit": "scale", "plane": 1, "height": 2, "factor": 2}, "either a plane or a height"),
        ({"edit": "scale", "plane": 1.5, "factor": 2}, "plane must be a whole number"),
        ({"edit": "scale", "plane": 1, "factor": 0}, "factor must be positive"),
        ({"edit": "scale", "plane": 1, "factor": "1,3"}, "factor must be a number"),
        ({"edit": "scale", "plane": 1, "factor": float("nan")}, "finite"),
        ({"edit": "scale", "plane": 1, "facter": 2}, "no field 'facter'; it takes at, factor"),
        ({"edit": "shift", "plane": 1, "offset": [1, 2, 3]}, "two numbers"),
        ({"edit": "insert", "plane": 1}, "3 or more"),
        ({"edit": "insert", "plane": 1, "outline": [[0, 0], [1, 1], [2, 2]]}, "no area"),
        ({"edit": "insert", "plane": 1, "outline": "ring.svg"}, "names the file"),
        ({"edit": "transplant", "planes": [1], "donor": "mug.obj"}, "names the file"),
        ({"edit": "scale", "plane": 1, "factor": 2, "loop": 0, "at": [0, 0]}, "either loop or at"),
        ({"edit": "scale", "plane": 1, "factor": 2, "follow": "far"}, "near, part, family"),
        ({"edit": "scale", "plane": 1, "factor": 2, "reach": 0}, "reach must be a positive"),
        ({"edit": "scale", "plane": 1, "factor": 2, "keep": 3}, "list of Pins"),
        ({"edit": "stretch", "height": [1, 1], "factor": 2}, "two different"),
        ({"edit": "tube", "path": [[0, 0, 0], [0, 0, 0]]}, "two or more different"),
        ({"edit": "grow", "plane": 1}, "one of scale"),
        (7, "object in braces"),
    ],
)
def test_a_bad_entry_is_named_with_its_cause(entry, message):
    with pytest.raises(ld.InputError, match=f"edit 2 of 2: .*{message}"):
        edits_from_document([{"edit": "delete", "plane": 0}, entry])


def test_every_edit_comes_back_from_json():
    edits = [
        ld.Scale(np.int64(1), (1.5, 2), loop=0),
        ld.Shift(height=12.5, offset=np.array([0.1, 0])),
        ld.Rotate(0, 30),
        ld.Insert(1, circle((0, 0), 1 / 3)),
        ld.Replace(2, MUG),
        ld.Delete(1, 2),
        ld.Transplant(STACK, range(2), loop=2, donor_planes=[1]),
        ld.Transplant(STACK, height=(10, 20), parts_only=True),
        ld.Switch(1, np.float32([0.1, 0.2])),
        ld.Scale(1, 2, at=(1, 2), follow="part", reach=0.5, keep=[ld.Pin(0), ld.Pin(height=30)]),
        ld.Stretch((10, 20), 1.5),
        ld.Pin(2),
        ld.Tube([(0, 0, 0), (1, 2, 3)], [0.1, 0.2], hollow=True),
    ]
    again = edits_from_document(json.loads(json.dumps(edits_to_document(edits))))
    assert again == edits
    assert len({*edits, *again}) == len(edits)


def test_a_newer_version_is_refused_by_name():
    with pytest.raises(ld.InputError, match="loopdraw-edits version 3"):
        edits_from_document({"format": "loopdraw-edits", "version": 3, "edits": [], "new": 1})


def test_typed_shorthands():
    circle = {"center": [3, 4], "radius": 2}
    (insert,) = edits_from_document({"type": "Insert", "plane": 1, "outline": circle})
    assert [*centroid(insert.outline), equivalent_radius(insert.outline)] == pytest.approx(
        [3, 4, 2], 0.01
    )
    entry = {"edit": "transplant", "planes": "14-16", "donor": STACK.to_document()}
    assert edits_from_document({"edits": [entry]})[0].planes == (14, 15, 16)
