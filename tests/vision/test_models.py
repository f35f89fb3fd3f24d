import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import trimesh

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.errors import InputError
from loopdraw.metrics import f_score
from loopdraw.vision.explain import explain, principal_axes
from loopdraw.vision.networks.encoders import DINO, load_encoder
from loopdraw.vision.networks.resnet import ResNet18
from loopdraw.vision.shapes import as_surface, shape_points


def test_a_point_model_learns_and_is_symmetric(point_model, seats, picture):
    points = ld.load_model(point_model).predict(picture)
    assert points.shape == (5_000, 3)
    assert np.array_equal(points[:2_500] * [-1, 1, 1], points[2_500:])
    truth = shape_points(ld.load_mesh(seats / "val/seat_3.0.obj"), 5_000)
    assert f_score(points, truth, 0.05) > 0.7


@pytest.mark.parametrize("depth", [None, 1])
@pytest.mark.parametrize("head", ["voxels", "mesh", "loops"])
def test_each_head_gives_a_closed_surface_and_reopens_the_same(
    head, depth, seats, tiny, picture, tmp_path
):
    options = {"loop_model": "vases"} if head == "loops" else {}
    trained = ld.train_image(seats, tmp_path, as_=head, epochs=1, depth=depth, **tiny, **options)
    first, again = (as_surface(m.predict(picture)) for m in (trained, ld.load_model(tmp_path)))
    assert first.is_watertight
    assert np.array_equal(first.vertices, again.vertices)
    assert (tmp_path / "loop-model/config.json").is_file() == (head == "loops")


@pytest.mark.parametrize("head", ["voxels", "mesh", "loops"])
def test_each_head_learns_to_tell_a_high_back_from_a_low_one(head, seats, tiny, tmp_path):
    options = {"voxels": {"resolution": 24}, "mesh": {"level": 2}, "loops": {"loop_model": "sofas"}}
    model = ld.train_image(
        seats, tmp_path, as_=head, epochs=30, learning_rate=0.01, **tiny, **options[head]
    )
    meshes = [ld.load_mesh(seats / f"val/seat_{height}.obj") for height in (1.0, 3.0)]
    pictures = [ld.render(mesh, 137, 40, background=None, shadow=False) for mesh in meshes]
    shapes = [shape_points(model.decode(model.encode(each)), 3_000) for each in pictures]
    scores = np.array([[f_score(a, shape_points(b, 3_000), 0.05) for b in meshes] for a in shapes])
    assert scores.diagonal().min() > 0.6 > np.fliplr(scores).diagonal().max()


@pytest.mark.parametrize("gated", [False, True])
def test_our_dinov2_gives_the_tokens_of_transformers(gated, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 70}
    theirs = transformers.Dinov2Model(transformers.Dinov2Config(use_swiglu_ffn=gated, **sizes))
    torch.manual_seed(0)
    with torch.no_grad():
        for weights in theirs.eval().parameters():
            weights.normal_(0, 0.3)
        theirs.save_pretrained(tmp_path)
        pixels = torch.randn(2, 3, 42, 42)
        ours = load_encoder(str(tmp_path)).tokens(pixels)
        assert torch.allclose(ours, theirs(pixels).last_hidden_state, atol=1e-4)


def test_a_loops_model_trains_its_own_loop_model_and_its_output_can_be_edited(
    r2n2, tiny, picture, tmp_path
):
    ld.train_image(r2n2, tmp_path, as_="loops", epochs=1, **tiny)
    model = ld.load_model(tmp_path)
    stack = model.predict(picture)
    assert np.linalg.norm(np.ptp(stack.bounds, axis=0)) == pytest.approx(1)
    assert model.loop_latent(picture).shape == (model.loop_model.latent,)
    assert model.loop_model.edit(stack, [ld.Scale(plane=20, factor=1.2)]) != stack
    assert not list(tmp_path.glob(".*"))


def test_the_report_preset_fine_tunes_and_stores_its_encoder(seats, picture, tmp_path):
    (encoder := tmp_path / "resnet").mkdir()
    (encoder / "config.json").write_text('{"architecture": "resnet18"}')
    start = ResNet18().state_dict()
    safetensors.torch.save_file({**start, "fc.bias": torch.zeros(9)}, encoder / "model.safetensors")
    options = {
        "encoder": encoder,
        "size": 32,
        "views": 4,
        "batch_size": 16,
        "depth": 1,
        "points": 200,
    }
    ld.train_image(seats, tmp_path / "m", preset="report", epochs=2, **options)
    shutil.rmtree(encoder)
    model = ld.load_model(tmp_path / "m")
    assert model.predict(picture).shape == (200, 3)
    assert not torch.equal(model.encoder.network.conv1.weight, start["conv1.weight"])


def test_training_is_seeded_and_resumes_only_as_it_began(seats, tiny, picture, tmp_path):
    a, b = (ld.train_image(seats, tmp_path / name, epochs=1, **tiny) for name in "ab")
    assert np.array_equal(a.predict(picture), b.predict(picture))
    with pytest.raises(InputError, match="was started with head points, not mesh"):
        ld.train_image(seats, tmp_path / "a", as_="mesh", epochs=1, resume=True)
    ld.train_image(seats, tmp_path / "a", epochs=1, resume=True, views=8, batch_size=8)
    assert json.loads((tmp_path / "a/history.json").read_text())[-1]["step"] == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_": "splines"}, "as must be one of"),
        ({"decoder": "graph"}, "decoder of points"),
        ({"decoder": "parts", "depth": 7}, "option of the mlp decoder"),
        ({"level": 9}, "level must be"),
        ({"loop_model": "vases"}, "for loops"),
        ({"colour": 1}, "no option 'colour'"),
    ],
)
def test_bad_options_are_refused_before_any_work(seats, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        ld.train_image(seats, tmp_path / "m", **options)
    assert not (tmp_path / "m").exists()


def test_a_damaged_folder_is_named(point_model, tmp_path):
    config = shutil.copytree(point_model, tmp_path / "m") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"width": 64}))
    with pytest.raises(InputError, match="is damaged"):
        ld.load_model(tmp_path / "m")


def test_with_no_network_the_message_names_the_encoder(monkeypatch):
    def unreachable(*_):
        raise ConnectionError

    monkeypatch.delenv("LOOPDRAW_ENCODERS", raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(InputError, match=f"hf download {DINO}"):
        load_encoder(DINO)


def test_predict_goes_on_past_a_bad_picture(point_model, picture, tmp_path, capsys):
    (tmp_path / "a.png").write_text("not a picture")
    picture.save(tmp_path / "b.png")
    assert main(["predict", point_model, tmp_path, "-o", tmp_path / "out"]) == 1
    assert "a.png" in capsys.readouterr().err
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == [
        "b.ply",
        "b.preview.png",
        "b.seen.png",
    ]
    expected = ld.load_model(point_model).predict(picture)
    assert trimesh.load(tmp_path / "out/b.ply").vertices == pytest.approx(expected)


def test_evaluation_has_curves_a_baseline_and_pictures(point_model, seats, tmp_path, monkeypatch):
    monkeypatch.setattr("loopdraw.evaluation.single_view.FRAMES", 2)
    report = ld.evaluate(point_model, seats, out=tmp_path)
    curve = [report[f"F1@0.0{n}"] for n in range(1, 6)]
    assert curve == sorted(curve) and 60 < curve[-1] <= 100
    assert 0 < report["retrieval F1@0.05"] <= 100 and report["shapes"] == 2
    assert {path.name for path in tmp_path.iterdir()} == {
        "f1.png",
        "turntable-1.gif",
        "turntable-2.gif",
    }


def test_principal_axes_are_the_widest_directions():
    rows = np.random.default_rng(0).normal(5, [0.1, 3, 0.1, 1], (2_000, 4))
    _, axes, shares = principal_axes(rows)
    assert np.abs(axes).argmax(axis=1).tolist() == [1, 3]
    assert shares == pytest.approx([0.9, 0.1], abs=0.02)


def test_explain_maps_image_and_loop_models(point_model, vase_model, seats, tmp_path):
    found = explain(ld.load_model(point_model), seats, tmp_path, steps=2)
    assert found.places.shape == (6, 2) and len(list(tmp_path.glob("*.png"))) == 3
    assert not np.allclose(*found.walks[0])
    assert isinstance(explain(vase_model, seats, steps=2).walks[1][0], ld.LoopStack)


def test_a_loops_model_says_when_it_meets_another_loop_model(seats, tiny, picture, tmp_path):
    model = ld.train_image(seats, tmp_path / "m", as_="loops", epochs=1, loop_model="vases", **tiny)
    model.save(tmp_path / "half", half=True)
    assert ld.load_model(tmp_path / "half").config == model.config

    config = tmp_path / "m/config.json"
    stored = json.loads(config.read_text())
    new = {"loop_fingerprint", "latent_spread"}
    config.write_text(json.dumps({k: stored[k] for k in stored.keys() - new} | {"version": 1}))
    assert ld.load_model(tmp_path / "m").predict(picture) == model.predict(picture)

    ld.load_model("sofas").save(tmp_path / "half/loop-model", force=True)
    with pytest.raises(InputError, match="trained for another loop model"):
        ld.load_model(tmp_path / "half")
