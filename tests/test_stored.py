"""The files in `stored/` were written by the release that named their version. Never remake them.

Its models learned two cones by heart, from eight planes each.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import loopdraw as ld
from loopdraw.files import read_json
from loopdraw.geometry.polygons import circle, equivalent_radius
from loopdraw.model.planner.examples import from_record
from loopdraw.studio.work import work_from_document

STORED = Path(__file__).parent / "stored"
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
CUP = ld.LoopStack(
    "y", [0.5, 1.5, 2.5], [[2 * SQUARE], [2 * SQUARE, SQUARE[::-1]], []], extent=(0, 3), up="z"
)
NARROWING = np.linspace(0.4, 0.1, 8)
CONES = NARROWING, NARROWING[::-1]


def cone(radii):
    return ld.LoopStack("y", np.arange(-3.5, 4) / 8, [[circle((0, 0), r)] for r in radii])


def radii_of(stack):
    return [equivalent_radius(loop) for (loop,) in stack.loops]


def test_stack():
    assert ld.load_stack(STORED / "cup.loops.json") == CUP


def test_edit_list():
    switch, scale, shift, rotate, insert, replace, delete, transplant = ld.load_edits(
        STORED / "edits.json"
    )
    assert (scale.plane, scale.factor, scale.loop) == (0, 1.5, None)
    assert (shift.height, tuple(shift.offset), shift.loop) == (1.5, (0.25, 0), 1)
    assert (rotate.plane, rotate.degrees) == (1, 30)
    np.testing.assert_array_equal([insert.outline, *replace.loops], [SQUARE, SQUARE])
    assert (type(delete), delete.plane, delete.loop) == (ld.Delete, 1, 1)
    assert (transplant.donor, list(transplant.planes)) == (CUP, [0, 1])
    assert (switch.plane, list(switch.latent)) == (1, [0.5, -0.5])


def test_studio_work():
    work = work_from_document(read_json(STORED / "cup.studio.json"))
    assert (work["model"], work["title"], work["pins"]) == ("vases", "Café cup", [1.5])
    assert ld.LoopStack.from_document(work["base"]) == CUP
    ((label, planes, (edit,)),) = (step.values() for step in work["steps"])
    assert (label, planes, edit["edit"], edit["factor"]) == ("Scale", [0], "scale", 1.5)


def test_prepared_record():
    stack = from_record(np.load(STORED / "prepared.npy"), "y")
    assert radii_of(stack) == pytest.approx(NARROWING, abs=0.005)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_loop_model(name):
    model = ld.load_model(STORED / name)
    for radii in CONES:
        made = model.decode(model.encode(cone(radii), refine=0))
        assert radii_of(made) == pytest.approx(radii, abs=0.05)
    wider = radii_of(model.edit(cone(NARROWING), [ld.Scale(plane=3, factor=1.5)])) / NARROWING
    assert 1.02 < wider[4] < wider[3] == pytest.approx(1.5, abs=0.01)


def test_image_model(monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setenv("LOOPDRAW_ENCODERS", str(STORED))
    model = ld.load_model(STORED / "image")
    for radii, heavy_end in zip(CONES, (-1, 1)):
        points = model.predict(ld.render(cone(radii).to_mesh(), 137, background=None, shadow=False))
        reach = np.hypot(points[:, 0], points[:, 2])
        assert points.shape == (256, 3)
        assert heavy_end * np.corrcoef(points[:, 1], reach)[0, 1] > 0.3


@pytest.mark.parametrize("encoder", [None, "wider"])
def test_an_image_model_refuses_another_encoder(tmp_path, monkeypatch, encoder):
    transformers = pytest.importorskip("transformers")
    sizes = transformers.Dinov2Config(hidden_size=24, num_hidden_layers=1, image_size=56)
    transformers.Dinov2Model(sizes).save_pretrained(tmp_path / "wider")
    monkeypatch.chdir(tmp_path)
    config = shutil.copytree(STORED / "image", tmp_path / "model") / "config.json"
    config.write_text(json.dumps(read_json(config) | {"encoder": encoder}))
    with pytest.raises(ld.InputError, match=r"encoder must be|is not the encoder"):
        ld.load_model("model").warm_up()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "default", tmp_path / "model")


def resume(folder):
    for i, radii in enumerate(CONES):
        cone(radii).save(folder.parent / "data" / f"{i}.loops.json")
    return ld.train(folder.parent / "data", folder, epochs=1, resume=True)


def test_checkpoint(folder):
    model = resume(folder)
    assert read_json(folder / "history.json")[-1]["step"] == 501
    made = model.reconstruct(cone(NARROWING), refine=0)
    assert radii_of(made) == pytest.approx(NARROWING, abs=0.08)


@pytest.mark.parametrize("damage", ["shape", "missing", "step", "version"])
def test_a_damaged_checkpoint_is_refused_before_a_step(folder, damage):
    path = folder / "training.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    with safe_open(path, "pt") as stored:
        header = json.loads(stored.metadata()["loopdraw"])
    if damage == "shape":
        tensors["optimizer1.0.exp_avg"] = torch.zeros(1)
    elif damage == "missing":
        del tensors["optimizer1.0.exp_avg"]
    else:
        header |= {"position": {"step": "x"}} if damage == "step" else {"version": 99}
    save_file(tensors, path, {"loopdraw": json.dumps(header)})
    with pytest.raises(ld.InputError, match=r"training\.safetensors: "):
        resume(folder)


@pytest.mark.parametrize("anchors", [torch.zeros(0, 4), torch.full((2, 4), 1e38)])
def test_damaged_weights_are_refused_on_loading(folder, anchors):
    path = folder / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors | {"prior.anchors": anchors}, path)
    with pytest.raises(ld.InputError, match="is damaged"):
        ld.load_model(folder)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_weights_in_another_precision_still_work(folder, dtype):
    path = folder / "model.safetensors"
    save_file({name: tensor.to(dtype) for name, tensor in load_file(path).items()}, path)
    made = ld.load_model(folder).reconstruct(cone(NARROWING), refine=0)
    assert radii_of(made) == pytest.approx(NARROWING, abs=0.05)
