"""Files with known answers; `tests/cases/expected.json` says what is special about each."""

import json
from pathlib import Path

import numpy as np
import pytest

from loopdraw import InputError, load_mesh, slice_mesh
from loopdraw.geometry.polygons import signed_area

CASES = Path(__file__).parents[2] / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
GOOD = [name for name, case in EXPECTED.items() if "error" not in case]


def check_sections(mesh, case, scale=1.0, offset=0.0):
    heights = [section["y"] * scale + offset for section in case["sections"]]
    stack = slice_mesh(mesh, heights=heights, points=None)
    for loops, section in zip(stack.loops, case["sections"]):
        found = len(loops), sum(map(signed_area, loops)) / scale**2
        assert found in [
            (answer["loops"], pytest.approx(answer["area"], rel=case.get("rtol", 1e-4)))
            for answer in (section, section.get("or", section))
        ]


def load(name):
    return load_mesh(CASES / name, up=EXPECTED[name].get("up"))


@pytest.mark.parametrize("name", GOOD)
def test_known_answer(name):
    mesh, case = load(name), EXPECTED[name]
    assert mesh.bounds == pytest.approx(np.array(case["bounds"]), abs=2e-4)
    check_sections(mesh, case)
    stack = slice_mesh(mesh, planes=600, points=None)
    area = sum(signed_area(loop) for plane in stack.loops for loop in plane)
    assert area * np.ptp(stack.extent) / 600 == pytest.approx(case["volume"], rel=0.005)


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - GOOD))
def test_known_error(name):
    with pytest.raises(InputError, match=name) as caught:
        slice_mesh(load(name))
    cause = str(caught.value).split(name)[-1].lower()
    assert any(word in cause for word in EXPECTED[name]["error_any_of"])


def reverse_some(vertices, faces, random):
    return vertices, np.where(random.random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])


def reverse_one(vertices, faces, random):
    return vertices, np.vstack([faces[:1, ::-1], faces[1:]])


def inside_out(vertices, faces, random):
    return vertices, faces[:, ::-1]


def double_all(vertices, faces, random):
    return vertices, np.vstack([faces, faces])


def double_some(vertices, faces, random):
    return vertices, np.vstack([faces, faces[::5], faces[1::11, ::-1]])


def two_sided(vertices, faces, random):
    return vertices, np.vstack([faces, faces[:, ::-1]])


def add_degenerate(vertices, faces, random):
    n, (a, b, _) = len(vertices), faces[0]
    extra = [(vertices[a] + vertices[b]) / 2, vertices.max(axis=0) + 50]
    return np.vstack([vertices, extra]), np.vstack([faces, [[a, a, b], [a, n, b], [a, n + 1, a]]])


def unweld(vertices, faces, random):
    return vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)


def drop_one(vertices, faces, random):
    return vertices, np.delete(faces, random.integers(len(faces)), axis=0)


def split_one(vertices, faces, random):
    """Leaves a T-junction."""
    n, (a, b, c) = len(vertices), faces[2]
    point = vertices[a] + 0.3 * (vertices[b] - vertices[a])
    return np.vstack([vertices, point]), np.vstack([np.delete(faces, 2, 0), [[a, n, c], [n, b, c]]])


def crack(vertices, faces, random):
    vertices, faces = unweld(vertices, faces, random)
    return vertices + random.uniform(-1e-4, 1e-4, vertices.shape), faces


FAULTS = [reverse_some, reverse_one, inside_out, double_all, double_some, two_sided]
FAULTS += [add_degenerate, unweld, drop_one, split_one, crack]
SOLIDS = ["box_quads", "u_concave_faces", "tube", "cup", "cup_thin_wall", "torus_flat"]
SOLIDS += ["two_bodies_gap", "mug_overlapping_handle", "chair_overlapping_boxes"]
SOLIDS += ["buried_part", "sealed_void", "box_missing_bottom"]
# With its winding gone, a void cannot be told from a buried part.
UNKNOWABLE = [("sealed_void", reverse_some), ("sealed_void", two_sided)]


@pytest.mark.parametrize(
    ("name", "fault"),
    [(name, fault) for name in SOLIDS for fault in FAULTS if (name, fault) not in UNKNOWABLE],
)
def test_faults_change_nothing_at_any_scale(name, fault):
    mesh, case = load(f"{name}.obj"), EXPECTED[f"{name}.obj"]
    if fault is crack:
        case = {**case, "rtol": 0.005}
    for seed, (scale, offset) in enumerate([(1, 0), (1e-6, 0), (1e4, 3e7)]):
        vertices, faces = fault(mesh.vertices, mesh.faces, np.random.default_rng(seed))
        check_sections((vertices * scale + offset, faces), case, scale, offset)
