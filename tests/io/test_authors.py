import numpy as np
import pytest
import trimesh

from loopdraw.errors import InputError
from loopdraw.geometry.polygons import signed_area
from loopdraw.io.authors import PlaneSpec, is_authors_layout
from loopdraw.io.datasets import read_dataset

HEIGHTS = [-0.25, 0.0, 0.25]
END = np.eye(1, 65, 64)


def token(radius, flag, centre=(0.1, 0.0)):
    """A clockwise circle of 31 distinct points."""
    angles = -np.insert(np.arange(31), 5, 5) * 2 * np.pi / 31
    return np.append(radius * np.column_stack([np.cos(angles), np.sin(angles)]) + centre, flag)


CUP = np.vstack([token(0.3, 1), token(0.3, 1), token(0.2, 0), token(0.3, 1), END, 0 * END])
SHORT = np.vstack([token(0.3, 1), token(0.3, 1), END, *[0 * END] * 3])


def write_split(folder, sequences=(CUP,), spec="y\n3\n-0.25\n0.25\n", **arrays):
    folder.mkdir()
    (folder / "planespec.txt").write_bytes(spec.encode())
    planes = [[[0, 1, 0], [0, y, 0], [1, 0, 0], [0, 0, 1]] for y in HEIGHTS]  # left-handed
    arrays = {"planes": planes, "meshes_reprs": sequences, "loop_repr_type": 3} | arrays
    np.savez(folder / "preprocessed_cache.npz", **arrays)


def test_a_cache_gives_stacks_in_our_frame_with_holes(tmp_path):
    assert not is_authors_layout(tmp_path)
    write_split(tmp_path / "train", [CUP, CUP])
    write_split(tmp_path / "test")
    assert is_authors_layout(tmp_path)
    data = read_dataset(tmp_path)
    assert (data.spec, len(data.train), len(data.held_out)) == (
        PlaneSpec("y", 3, -0.25, 0.25),
        2,
        1,
    )
    stack = data.train[0]
    assert stack.heights.tolist() == HEIGHTS
    assert [[np.sign(signed_area(loop)) for loop in p] for p in stack.loops] == [[1], [1, -1], [1]]
    assert len(stack.loops[0][0]) == 31
    np.testing.assert_allclose(stack.vertices.mean(axis=0), [0.1, 0, 0], atol=1e-12)


def test_a_shape_that_misses_planes_is_reported_and_left_out(tmp_path, capsys):
    write_split(tmp_path / "train", [SHORT, CUP], loaded_obj_filenames=["short.obj", "cup.obj"])
    assert len(read_dataset(tmp_path).train) == 1
    message = capsys.readouterr().err
    assert "short.obj" in message
    assert "true heights are unknown" in message


def test_meshes_are_preferred_to_the_cache(tmp_path):
    write_split(tmp_path / "train")
    trimesh.creation.box().export(tmp_path / "train" / "box.obj")
    assert read_dataset(tmp_path).train == [tmp_path / "train" / "box.obj"]


def test_a_plane_spec_as_an_editor_may_save_it(tmp_path):
    write_split(tmp_path / "train", spec="\ufeffY \r\n3\r\n-2.5e-1\r\n.25\r\n\r\n")
    assert read_dataset(tmp_path).spec == PlaneSpec("y", 3, -0.25, 0.25)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"spec": "y\n3\n0\n"}, "planespec.txt: must be four lines"),
        ({"spec": "w\n3\n0\n1\n"}, "planespec.txt: axis"),
        ({"spec": "y\n3\n1\nnan\n"}, "must be below"),
        ({"loop_repr_type": 1}, "npz: loop_repr_type is 1"),
        ({"planes": np.zeros((3, 3))}, "planes must have shape"),
        ({"sequences": np.array([{}], object)}, "plain arrays"),
        ({"sequences": [CUP * np.nan]}, "finite"),
        ({"sequences": [SHORT]}, "no usable shape"),
    ],
)
def test_bad_datasets_are_refused_by_name(tmp_path, changes, message):
    write_split(tmp_path / "train", **changes)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)


def test_a_truncated_cache_is_refused(tmp_path):
    write_split(tmp_path / "train")
    cache = tmp_path / "train" / "preprocessed_cache.npz"
    cache.write_bytes(cache.read_bytes()[:900])
    with pytest.raises(InputError, match="not a readable cache"):
        read_dataset(tmp_path)
