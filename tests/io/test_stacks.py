import numpy as np
import pytest

from loopdraw import InputError, LoopStack, load_stack
from loopdraw.geometry.regions import plane_region
from loopdraw.io.stacks import STACK_SUFFIXES, save_stack

WEDGE = np.array([(10.0, 5), (40, 5), (10, 25)])
HOLE = np.array([(12.0, 7), (12, 12), (18, 7)])


def wedges(axis, scale=1):
    return LoopStack(axis, [1, 3, 5, 7], [[WEDGE, HOLE], [WEDGE], [], [WEDGE]]).transformed(scale)


@pytest.mark.parametrize("name", ["a.loops.json", "a.svg", "planes"])
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_outlines_come_back_exactly(tmp_path, name, scale):
    stack = wedges("x", scale).replace(up="z")
    save_stack(stack, tmp_path / name)
    back = load_stack(tmp_path / name)
    assert (back.axis, back.up, back.extent) == ("x", "z", stack.extent)
    assert np.array_equal(back.heights, stack.heights)
    for ours, theirs in zip(stack.loops, back.loops):
        assert plane_region(ours).equals(plane_region(theirs))
    with pytest.raises(InputError, match="already exists"):
        save_stack(stack, tmp_path / name)


@pytest.mark.filterwarnings("ignore:.*skips slices")
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("axis", ["y", "z"])
def test_volumes_come_back_in_place(tmp_path, name, axis):
    pytest.importorskip("nrrd" if name == "a.nrrd" else "nibabel")
    save_stack(wedges(axis), tmp_path / name)
    back = load_stack(tmp_path / name)
    assert back.bounds == pytest.approx(wedges(axis).bounds, abs=0.3)
    if axis == "z":
        assert [plane_region(p).area for p in back.loops] == pytest.approx(
            [285, 300, 0, 300], rel=0.01
        )


@pytest.mark.parametrize("suffix", [*STACK_SUFFIXES, ".txt"])
def test_rubbish_is_refused_by_name(tmp_path, suffix):
    (tmp_path / f"junk{suffix}").write_text("not what its name says\n" * 30)
    with pytest.raises(InputError, match="junk"):
        load_stack(tmp_path / f"junk{suffix}")
