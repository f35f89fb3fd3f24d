import json
import os
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import loopdraw as ld
from loopdraw.geometry.polygons import circle, equivalent_radius
from loopdraw.model.planner.task import PlannerTask
from loopdraw.model.prior import fitting

TINY = {"width": 32, "layers": 1, "latent": 8, "planes": 12, "batch_size": 4}
COMMAND = ["-m", "loopdraw", "train", *(f"--{k.replace('_', '-')}={v}" for k, v in TINY.items())]


def history_of(folder):
    return json.loads((folder / "history.json").read_text())


def test_training_learns_skips_bad_files_and_needs_only_its_folder(vase_folder, tmp_path, capsys):
    data = shutil.copytree(vase_folder, tmp_path / "data")
    (data / "broken.obj").write_text("v 0 0 0\n")
    model = ld.train(data, tmp_path / "m", epochs=40, **TINY)
    assert "broken.obj" in capsys.readouterr().err
    losses = [row["loss"] for row in history_of(tmp_path / "m") if "loss" in row]
    scores = [row["val chamfer"] for row in history_of(tmp_path / "m") if "val chamfer" in row]
    assert losses
    assert scores[-1] < scores[0]
    assert (tmp_path / "m" / "samples.png").is_file()
    shutil.rmtree(data)
    (tmp_path / "m" / "training.safetensors").unlink()
    assert ld.load_model(tmp_path / "m").sample(2) == model.sample(2)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_family_edit_follows_the_shapes_that_were_trained_on(tmp_path, sign):
    heights = np.linspace(-0.4875, 0.4875, 40)
    belly, neck = (np.exp(-(((heights - at) / 0.17) ** 2)) for at in (-0.2, 0.35))

    def vase(t):
        radii = 0.13 + (0.12 + 0.08 * t) * belly + 0.04 * sign * t * neck
        return ld.LoopStack("y", heights, [[circle((0, 0), radius)] for radius in radii])

    def radius(stack, plane):
        return equivalent_radius(stack.loops[plane][0])

    for i, t in enumerate(np.linspace(-1, 1, 12)):
        vase(t).save(tmp_path / f"data/{i}.loops.json")
    ld.train(tmp_path / "data", tmp_path / "model", epochs=1)
    before, truth = vase(-0.2), vase(0.4)
    edit = ld.Scale(12, radius(truth, 12) / radius(before, 12), follow="family")
    after = ld.edit(before, edit, ld.load_model(tmp_path / "model"))
    got, wanted = (radius(stack, 33) - radius(before, 33) for stack in (after, truth))
    assert got == pytest.approx(wanted, rel=0.35)


def test_the_same_seed_gives_the_same_weights(vase_folder, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        ld.train(vase_folder, tmp_path / name, epochs=1, seed=seed, **TINY)
    a, b, c = ((tmp_path / name / "model.safetensors").read_bytes() for name in "abc")
    assert a == b != c


def test_stacks_set_the_axis_and_fine_tune_the_general_model(tmp_path):
    for seed in range(3):
        stack = ld.slice_mesh(ld.make_shape("sofas", seed), axis="x", planes=32)
        stack.save(tmp_path / "data" / f"{seed}.loops.json")
    model = ld.train(tmp_path / "data", tmp_path / "m", epochs=1, planes=32, batch_size=3)
    assert (model.axis, model.planes) == ("x", 32)
    assert model.reconstruct(stack).bounds == pytest.approx(stack.bounds, abs=0.05)


def test_a_long_enough_run_learns_a_prior_and_stores_it(vase_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "MIN_STEPS", 3)
    model = ld.train(vase_folder, tmp_path, epochs=3, **TINY)
    opened = ld.load_model(tmp_path)
    assert opened.prior.is_learned
    assert np.array_equal(opened.sample_latents(3), model.sample_latents(3))
    assert "11 shapes" in (tmp_path / "README.md").read_text()


def test_the_prior_gets_a_share_of_the_minutes(vase_folder, tmp_path, monkeypatch):
    given = []
    monkeypatch.setattr(PlannerTask, "finish", lambda _, allowance: given.append(allowance))
    monkeypatch.setattr(PlannerTask, "finishing_seconds", lambda _, seconds: seconds)
    ld.train(vase_folder, tmp_path, minutes=10, **TINY)
    assert 400 < given[0].seconds < 600
    assert history_of(tmp_path)[-1]["step"] <= 2


def test_weights_that_overfit_give_way_to_the_best_ones(vase_folder, tmp_path, monkeypatch):
    data = shutil.copytree(vase_folder, tmp_path / "data" / "train").parent
    shutil.copytree(vase_folder, data / "val")
    seen = []

    def rising_loss(task):
        seen.append(task.network.decoder.slots.weight.clone())
        return float(len(seen))

    monkeypatch.setattr(PlannerTask, "held_out_loss", rising_loss)
    kept = ld.train(data, tmp_path / "m", epochs=2, **TINY).network.decoder.slots.weight
    assert torch.equal(kept, seen[0])
    assert not torch.equal(kept, seen[1])


def test_a_killed_run_leaves_a_model_and_resumes(vase_folder, tmp_path):
    out = tmp_path / "m"
    with subprocess.Popen([sys.executable, *COMMAND, vase_folder, "-o", out]) as process:
        while not (out / "history.json").exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert len(ld.load_model(out).sample(1)) == 1
    with pytest.raises(ld.InputError, match="was started with planes 12, not 20"):
        ld.train(vase_folder, out, epochs=2, planes=20, resume=True)
    killed = history_of(out)
    assert ld.train(vase_folder, out, epochs=2, batch_size=4, resume=True).planes == 12
    assert history_of(out)[: len(killed)] == killed
    assert history_of(out)[-1]["step"] > killed[-1]["step"]


def test_two_processes_share_the_epochs(vase_folder, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes=2",
    ]
    launch += ["--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
    subprocess.run(
        [*launch, *COMMAND, vase_folder, "-o", tmp_path / "m", "--epochs=3"],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=300,
    )
    assert history_of(tmp_path / "m")[-1]["step"] == 3 * 2  # 11 shapes, 8 in a step
    assert len(ld.load_model(tmp_path / "m").sample(2)) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"planes": 10**6}, "planes"),
        ({"epoch": 1}, "no option"),
        ({"learning_rate": -1}, "learning_rate"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(vase_folder, tmp_path, options, cause):
    with pytest.raises(ld.InputError, match=cause):
        ld.train(vase_folder, tmp_path / "m", **options)
    assert not (tmp_path / "m").exists()
