import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import loopdraw as ld
from loopdraw.geometry.frames import Frame, from_planes, to_planes, turn_from_y_up, turn_to_y_up
from loopdraw.geometry.polygons import signed_area

SQUARE = [(0, 0), (2, 0), (2, 2), (0, 2)]


def random_stack(seed):
    rng = np.random.default_rng(seed)
    heights = np.cumsum(rng.uniform(0.1, 1, rng.integers(1, 6)))
    counts = [1, *rng.integers(0, 3, len(heights) - 1)]
    loops = [[rng.normal(size=(rng.integers(3, 9), 2)) for _ in range(n)] for n in counts]
    return ld.LoopStack(
        str(rng.choice(list("xyz"))), heights, loops, up=str(rng.choice(list("yz")))
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6))
def test_json_and_the_unit_frame_give_a_stack_back(seed):
    stack = random_stack(seed)
    assert ld.LoopStack.from_document(json.loads(json.dumps(stack.to_document()))) == stack
    assert pickle.loads(pickle.dumps(stack)) == stack
    frame = Frame.around(stack.bounds)
    unit = stack.to_unit(frame)
    assert np.ptp(unit.bounds, axis=0).max() == pytest.approx(1)
    np.testing.assert_allclose(unit.bounds.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(unit.from_unit(frame).vertices, stack.vertices, atol=1e-12)


def test_a_stack_is_immutable_and_does_not_share_its_input():
    square = np.array(SQUARE, float)
    stack = ld.LoopStack("y", [0, 1], [[square], []])
    square[0] = 9
    assert stack.loops[0][0][0].tolist() == [0, 0]
    assert stack.loops[1] == ()
    with pytest.raises(AttributeError):
        stack.axis = "x"
    for array in (stack.heights, stack.loops[0][0]):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_a_repeated_first_vertex_is_dropped():
    loop = ld.LoopStack("z", [0], [[[*SQUARE, SQUARE[0]]]]).loops[0][0]
    assert len(loop) == 4
    assert signed_area(loop) == 4
    assert signed_area(loop[::-1] + 1e9) == -4


def test_frames_follow_the_conventions():
    point = np.array([1.0, 2, 3])
    assert [to_planes(point, axis).tolist() for axis in "xyz"] == [[2, 3, 1], [3, 1, 2], [1, 2, 3]]
    assert turn_to_y_up(point, "z").tolist() == [1, 3, -2]
    for axis in "xyz":
        assert (from_planes(to_planes(point, axis), axis) == point).all()
        assert (turn_from_y_up(turn_to_y_up(point, axis), axis) == point).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "version 3, newer"),
        ({"format": "other"}, "not a loopdraw-stack"),
        ({"axis": "w"}, "axis must be"),
        ({"heights": [1, 0]}, "must rise"),
        ({"heights": [0]}, "1 heights but loops for 2"),
        ({"heights": [0, float("nan")]}, "finite"),
        ({"loops": [[[[0, 0], [1, 1]]], []]}, "loop 0 of plane 0"),
        ({"loops": 3}, "one list of loops"),
        ({"extent": [0.5, 2]}, "extent"),
        ({"hieghts": []}, "no field 'hieghts'"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, change, cause):
    path = tmp_path / "bad.loops.json"
    path.write_text(json.dumps(ld.LoopStack("y", [0, 1], [[SQUARE], []]).to_document() | change))
    with pytest.raises(ld.InputError, match=f"bad.loops.json.*{cause}"):
        ld.load_stack(path)


def test_a_notebook_gets_a_picture():
    assert ld.LoopStack("y", [0, 1], [[SQUARE]] * 2)._repr_png_().startswith(b"\x89PNG")
