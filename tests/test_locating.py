"""Names on the Hugging Face Hub, served from a cache that the tests fill themselves."""

import shutil

import pytest
from huggingface_hub import constants

import loopdraw as ld
from loopdraw.locating import BUNDLED

COMMIT = "1" * 40


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    repository = tmp_path / "hub" / "models--someone--sofas"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(COMMIT)
    return shutil.copytree(BUNDLED / "sofas", repository / "snapshots" / COMMIT)


@pytest.mark.parametrize("name", ["someone/sofas", "hf://someone/sofas", f"someone/sofas@{COMMIT}"])
def test_a_model_loads_by_its_name(snapshot, name):
    assert ld.load_model(name).axis == "x"


def test_a_local_folder_comes_first(snapshot, tmp_path):
    (tmp_path / "someone").mkdir()
    with pytest.raises(ld.InputError, match="neither a model folder"):
        ld.load_model("someone/sofas")
    assert ld.load_model("hf://someone/sofas").axis == "x"


def test_missing_and_foreign_models_are_named(snapshot):
    with pytest.raises(ld.InputError, match="someone/else: is no folder here, and could not be"):
        ld.load_model("someone/else")
    (snapshot / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ld.InputError, match="not a LoopDraw model"):
        ld.load_model("someone/sofas")
