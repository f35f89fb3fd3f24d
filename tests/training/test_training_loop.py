import errno
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from loopdraw import InputError, InputWarning
from loopdraw.training.folder import read_config, read_weights, write_model
from loopdraw.training.loop import train_task
from loopdraw.training.optim import muon_and_adamw, orthogonalise
from loopdraw.training.prepare import prepare
from loopdraw.training.run import Run
from loopdraw.training.task import Task

TRUTH = torch.tensor([[1.0, -0.5], [0.25, 2.0]])


class Regression(Task):
    examples, batch_size = 160, 16

    def __init__(self, on_step=lambda step: None):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.on_step = torch.nn.Linear(2, 2), on_step

    def batch(self, rng):
        return {"x": torch.tensor(rng.normal(size=(16, 2)), dtype=torch.float32)}

    def forward(self, batch, clock):
        x = batch["x"] + 0.01 * torch.randn(16, 2)
        loss = (self.layer(x) - x @ TRUTH.T).float().square().mean()
        return {"loss": loss * (self.on_step(clock.step) or 1)}

    def optimizers(self):
        return muon_and_adamw(self, 0.2, lambda name: True)

    def validate(self):
        return {"error": (self.layer.weight - TRUTH).abs().max().item()}

    def save(self, folder):
        write_model(folder, {"kind": "test"}, self.state_dict())


def test_it_learns_and_logs(tmp_path):
    task = Regression()
    train_task(task, Run(tmp_path, epochs=20))
    history = json.loads((tmp_path / "history.json").read_text())
    assert history[-1]["step"] == 200
    assert history[-1]["val error"] < 0.1
    assert torch.equal(read_weights(tmp_path)["layer.weight"], task.layer.weight)
    assert (tmp_path / "losses.png").stat().st_size


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_and_resumed_run_ends_where_an_unbroken_one_does(tmp_path, number):
    whole, resumed = Regression(), Regression()
    train_task(whole, Run(tmp_path / "whole", epochs=4))
    stopped = Regression(lambda step: os.kill(os.getpid(), number) if step == 17 else None)
    with pytest.raises(KeyboardInterrupt):
        train_task(stopped, Run(tmp_path / "broken", epochs=4))
    assert torch.equal(read_weights(tmp_path / "broken")["layer.weight"], stopped.layer.weight)
    train_task(resumed, Run(tmp_path / "broken", epochs=4, resume=True))
    torch.testing.assert_close(resumed.layer.weight, whole.layer.weight)


def test_divergence_keeps_the_last_good_model(tmp_path):
    with pytest.raises(InputError, match="diverged at step 5"):
        train_task(Regression(lambda step: np.nan if step == 5 else 1), Run(tmp_path, epochs=2))
    assert read_weights(tmp_path)["layer.weight"].isfinite().all()


def test_a_used_folder_needs_resume_or_force(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for options in ({}, {"resume": True}):
        with pytest.raises(InputError, match="already exists"):
            Run(tmp_path, **options)
    assert not Run(tmp_path, force=True).resuming


@pytest.mark.parametrize("bad", [{"minutes": 0}, {"minutes": np.nan}, {"epochs": 0}, {"seed": -1}])
def test_bad_budgets_are_refused(tmp_path, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Run(tmp_path, **bad)


@pytest.mark.parametrize("shape", [(3, 8, 20), (3, 20, 8)])
def test_orthogonalising_evens_out_singular_values(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(shape)))
    assert values.min() > 0.6
    assert values.max() < 1.3


def test_preparation_is_cached_by_content_and_settings(tmp_path, capsys):
    made = []

    def make(path):
        made.append(path.name)
        if path.read_text() == "bad":
            raise InputError("is no number")
        return np.array([float(path.read_text())])

    files = [tmp_path / name for name in ("a.txt", "b.txt", "c.txt")]
    for path, text in zip(files, ("1", "bad", "3")):
        path.write_text(text)
    run = Run(tmp_path / "model", epochs=1)
    first = prepare(files, make, "one", run)
    assert [array.item() for array in first] == [1, 3]
    assert "b.txt: is no number" in capsys.readouterr().err
    made.clear()
    files[1].write_text("2")
    first.entries[1].write_bytes(first.entries[1].read_bytes()[:-3])
    assert [array.item() for array in prepare(files, make, "one", run)] == [1, 2, 3]
    assert sorted(made) == ["b.txt", "c.txt"]
    prepare(files, make, "two", run)
    assert len(made) == 5


@pytest.mark.parametrize("done", range(7))
def test_a_run_that_dies_replacing_a_model_never_mixes_the_two(tmp_path, monkeypatch, done):
    write_model(tmp_path, {"kind": "old"}, {"old": torch.ones(1)})
    (tmp_path / "training.safetensors").write_text("old")
    moves, replace = iter(range(done)), Path.replace

    def die_in_time(draft, target):
        if next(moves, None) is None:
            raise OSError(errno.ENOSPC, "No space left")
        return replace(draft, target)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(Path, "replace", die_in_time)
        train_task(Regression(), Run(tmp_path, epochs=1, force=True))
    run = Run(tmp_path, epochs=1, resume=True)
    if run.resuming:
        old = read_config(tmp_path)["kind"] == "old"
        assert ("old" in read_weights(tmp_path)) == old
        assert ((tmp_path / "training.safetensors").read_bytes() == b"old") == old
    assert run.resuming == (done not in (3, 4, 5))  # only while whole files move is there no model
    assert not list(tmp_path.glob(".*"))


GLTF = '{"asset": {}, "buffers": [{"uri": "the%20data"}]}'


@pytest.mark.parametrize(
    ("name", "text"), [("a.gltf", GLTF), ("a.nhdr", "NRRD0004\r\ndata file: the data\r\n")]
)
def test_the_cache_key_covers_the_files_that_a_file_refers_to(tmp_path, name, text):
    files = [tmp_path / digit / name for digit in "12"]
    for path in files:
        path.parent.mkdir()
        path.write_bytes(text.encode())
        path.with_name("the data").write_text(path.parent.name)
    made = prepare(
        files, lambda path: np.loadtxt(path.with_name("the data")), "", Run(tmp_path / "m")
    )
    assert [array.item() for array in made] == [1, 2]


def test_resuming_a_forced_run_that_never_saved_does_not_go_on_with_the_old_model(tmp_path):
    train_task(Regression(), Run(tmp_path, epochs=3))
    with pytest.raises(InputError), Run(tmp_path, force=True).holding_folder():
        raise InputError("no such data")
    assert Run(tmp_path, resume=True).resuming
    with pytest.raises(KeyboardInterrupt), Run(tmp_path, force=True).holding_folder():
        raise KeyboardInterrupt
    with pytest.warns(InputWarning, match="starts again"):
        train_task(Regression(), Run(tmp_path, epochs=1, resume=True))
    assert json.loads((tmp_path / "history.json").read_text())[-1]["step"] == 10
    assert Run(tmp_path, resume=True).resuming


def test_two_runs_cannot_share_a_folder(tmp_path):
    first, second = Run(tmp_path / "m", epochs=1), Run(tmp_path / "m", epochs=1)
    with first.holding_folder():
        with pytest.raises(InputError, match="another run"):
            train_task(Regression(), Run(tmp_path / "m", epochs=1, force=True))
        train_task(Regression(), first)
    with pytest.raises(InputError, match="already exists"):
        train_task(Regression(), second)


def test_a_refused_run_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), Run(tmp_path / "a" / "b").holding_folder():
        raise InputError("no such data")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("checksum", "zeroed"), [(True, 0.001), (True, 0.5), (False, 0.5)])
def test_zeroed_weights_are_refused(tmp_path, checksum, zeroed):
    tensors = {"bias": torch.zeros(512), "scalar": torch.tensor(1), "weight": torch.rand(64, 64)}
    write_model(tmp_path, {}, tensors)
    path = tmp_path / "model.safetensors"
    if not checksum:
        save_file(tensors, path)
    assert torch.equal(read_weights(tmp_path)["weight"], tensors["weight"])
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * (1 - zeroed))].ljust(len(data), b"\0"))
    with pytest.raises(InputError, match=r"model\.safetensors: is damaged"):
        read_weights(tmp_path)
