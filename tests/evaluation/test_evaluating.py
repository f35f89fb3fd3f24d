import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.evaluation.figures import DEFINITIONS, Evaluator
from loopdraw.evaluation.pointnet import FOLDER, bundled_pointnet
from loopdraw.evaluation.reference import read_reference
from loopdraw.evaluation.report import Report
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.model.paper import PRESETS, PaperModel
from loopdraw.training.folder import read_config


def box(width, depth):
    """Ten units tall, and far from the origin."""
    return trimesh.creation.box([10 * width, 10, 10 * depth]).apply_translation([100, 5, 0])


def unit_stacks(meshes):
    return [ld.slice_mesh(m, planes=8).transformed(0.1, (-10, -0.5, 0)) for m in meshes]


TRAINING = [box(0.2, 0.2), box(0.5, 0.3), box(0.9, 0.9)]
HELD_OUT = [box(0.3, 0.2), box(0.5, 0.6), box(0.8, 0.9)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for split, meshes in (("train", TRAINING), ("val", HELD_OUT)):
        for i, mesh in enumerate(meshes):
            ld.save_mesh(mesh, folder / split / f"{i}.obj")
    (folder / "val" / "broken.obj").write_text("v 0 0 0\n")
    return folder


@pytest.fixture(scope="module")
def reference(data):
    return read_reference(data, None, 10, 10, seed=0)


def examined(reference, reconstructions=None, samples=None):
    examiner = Evaluator("Boxes", reference, ("y", 8))
    if reconstructions:
        examiner.reconstructions(reconstructions)
    if samples:
        examiner.samples(samples)
    return examiner.report


def test_true_shapes_get_the_best_figures(reference):
    stacks = [ld.slice_mesh(mesh, planes=8) for mesh in HELD_OUT]
    report = examined(reference, stacks, unit_stacks(HELD_OUT))
    assert list(report) == list(DEFINITIONS)
    assert report["held_out_shapes"] == report["samples"] == 3
    assert report["chamfer_loops"] < report["chamfer"] < 3e-4 < report["nearest_training_chamfer"]
    assert min(report["f_score_0.01"], report["f_score_0.02_loops"]) > 0.98
    assert (report["coverage"], report["single_solids"], report["one_nna"]) == (1, 1, 0)
    assert report["mmd"] == pytest.approx(report["chamfer"], rel=0.1)
    assert report["novelty"] == pytest.approx(1, rel=0.1)
    assert report["best_single_chamfer"] > 2 * report["nearest_training_chamfer"]
    assert report["whole"] == report["held_out_whole"] == 1
    assert report["frechet"] < 0.5 * report["frechet_training"]
    assert "1 of the held-out files could not be used." in report.notes


def test_nothing_is_aligned_and_an_empty_shape_is_a_failure(reference):
    moved = examined(reference, [mesh.copy().apply_translation([20, 0, 0]) for mesh in HELD_OUT])
    assert moved["chamfer"] > 5
    assert "chamfer_loops" not in moved
    empty = [ld.LoopStack("y", [0], [[]])] * 3
    report = examined(reference, empty, empty)
    assert report["chamfer"] > 0.1
    assert report["f_score_0.02"] == report["single_solids"] == 0


def test_copies_of_one_training_shape_are_not_novel_and_cover_little(reference):
    report = examined(reference, samples=unit_stacks(TRAINING[:1]) * 3)
    assert max(report["novelty"], report["spacing"]) < 0.1
    assert report["coverage"] == pytest.approx(1 / 3)


def test_each_direction_tells_what_is_added_from_what_is_missed(reference):
    spare = trimesh.creation.box([4, 4, 4]).apply_translation([120, 5, 0])
    report = examined(reference, [mesh + spare for mesh in HELD_OUT])
    assert report["chamfer_to_true"] > 100 * report["chamfer_from_true"]
    assert report["chamfer_to_true"] + report["chamfer_from_true"] == pytest.approx(
        report["chamfer"]
    )


def test_one_nna_never_stands_without_novelty(data):
    report = examined(read_reference(data, None, 10, 0, seed=0), samples=unit_stacks(TRAINING))
    names = list(report)
    assert names[names.index("one_nna") + 1] == "novelty"
    assert report["novelty"] is None
    assert "cannot tell new shapes from copies" in " ".join(report.notes)


def test_which_shapes_are_held_out(data):
    def counts(folder, **options):
        found = read_reference(
            folder, None, **{"limit": 9, "training_limit": 9, "seed": 0} | options
        )
        return len(found.training), len(found.held_out)

    assert counts(data / "val") == (3, 3)
    assert counts(data, unseen=True) == (0, 6)
    assert counts(data / "train") == (0, 3)
    assert counts(data / "train", limit=2) == (0, 2)
    assert counts(data, training_limit=1) == (1, 3)


def test_the_command_prints_definitions_or_json(data, tmp_path, capsys):
    torch.manual_seed(0)
    preset = PRESETS["paper-vases"]
    network = preset.network | {"layers": 1, "width": 8, "hidden": 8, "longest": 1}
    PaperModel(replace(preset, planes=4, network=network)).save(tmp_path)
    assert main(["evaluate", tmp_path, data, "--json", "-n", 2]) == 0
    printed = capsys.readouterr()
    assert "broken.obj" in printed.err
    report = ld.evaluate(tmp_path, data, samples=2)
    assert json.loads(printed.out)["figures"] == report
    assert "do not compare with the paper's" in " ".join(str(report).split())
    assert main(["evaluate", tmp_path, tmp_path / "missing"]) == 1
    assert "no such folder" in capsys.readouterr().err


def test_a_report_is_plain_json_even_where_a_figure_is_missing():
    report = Report("Title")
    report.add("a", np.float32(0.5), "Half of it.")
    report.add("b", np.nan, "Not measured.")
    assert json.dumps(report) == '{"a": 0.5, "b": null}'
    assert str(report).split() == [
        "Title",
        "a",
        "0.5000",
        "Half",
        "of",
        "it.",
        "b",
        "-",
        "Not",
        "measured.",
    ]


def test_the_bundled_pointnet_is_small_and_knows_the_families():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 2**20
    families = ["vases", "sofas", "chairs"] * 3
    clouds = [sample_surface(ld.make_shape(f, 10**6 + i), 1_024) for i, f in enumerate(families)]
    guesses = bundled_pointnet()(torch.tensor(np.array(clouds)).float()).argmax(dim=1)
    classes = read_config(FOLDER)["classes"]
    assert sum(classes[g].startswith(f) for g, f in zip(guesses, families)) >= 8
