import numpy as np
import pytest

import loopdraw as ld
from loopdraw.geometry.polygons import circle
from loopdraw.model.config import ModelConfig
from loopdraw.model.planner import orientation, variety
from loopdraw.model.planner.bridging import largest_piece_share
from loopdraw.model.planner.examples import from_record, record_of
from loopdraw.model.planner.preparing import training_records
from loopdraw.training.run import Run

CONFIG = ModelConfig("loops")


@pytest.fixture(scope="module")
def chairs():
    return [ld.make_shape("chairs", seed, "solid") for seed in range(16)]


@pytest.fixture(scope="module")
def records(chairs):
    return [record_of(chair, CONFIG) for chair in chairs]


def test_a_chair_gets_anothers_base_and_stays_in_one_piece(records):
    office = record_of(ld.make_shape("chairs", 0, "office"), CONFIG)
    swapper, rng = variety.BaseSwapper([office, *records]), np.random.default_rng(0)
    hybrid = from_record(swapper.swapped(0, np.arange(17), rng), "y")
    assert len(hybrid.loops[15]) == 4 != len(from_record(office, "y").loops[15])
    assert largest_piece_share(hybrid) == 1


def test_procedural_shapes_are_of_the_family_and_face_its_way(chairs):
    sideways = [record_of(orientation.turned(c, orientation.TURNS[1]), CONFIG) for c in chairs]
    own, added = (
        np.mean([orientation.occupancy(record, "y") for record in each], axis=0)
        for each in (sideways, variety.procedural_records(sideways, CONFIG, 6))
    )
    assert (orientation.turned_grids(added[None], orientation.TURNS) @ own.ravel()).argmax() == 0


def test_a_family_that_stands_alike_is_left_alone(records):
    assert not orientation.find_turns(records, "y")[0].any()


def test_odd_shapes_are_turned_or_reported(chairs, records, tmp_path):
    backwards, lying = np.diag([-1.0, 1, -1]), np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    paths = [tmp_path / f"chair{i}.ply" for i in range(len(chairs))]
    for i, (chair, path) in enumerate(zip(chairs, paths)):
        ld.save_mesh(orientation.turned(chair, {3: backwards, 7: lying}.get(i, np.eye(3))), path)
    with pytest.warns(ld.InputWarning) as caught:
        found = training_records(paths, CONFIG, Run(tmp_path / "model"))
    said = " ".join(str(warning.message) for warning in caught)
    assert [i for i in range(16) if f"chair{i}.ply" in said] == [3, 7]
    grids = [orientation.occupancy(each[3], "y") for each in (found, records)]
    np.testing.assert_allclose(*grids, atol=0.01)


def test_loops_beyond_the_slots_are_reported(vase_model, tmp_path):
    rods = [circle((u, v), 0.2) for u in range(6) for v in range(3)]
    brush = ld.LoopStack("y", np.arange(40) / 8, [rods] * 40)
    with pytest.warns(ld.InputWarning, match="80 small loops were left out"):
        vase_model.encode(brush, refine=0)
    brush.save(tmp_path / "brush.loops.json")
    with pytest.warns(ld.InputWarning, match=r"1 of 1 shapes lose .* brush\.loops\.json"):
        training_records([tmp_path / "brush.loops.json"], CONFIG, Run(tmp_path / "model"))
