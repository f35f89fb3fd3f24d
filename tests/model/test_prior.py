import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import loopdraw as ld
from loopdraw.geometry.surface.sampling import sample_loops
from loopdraw.metrics import directed_chamfers, spacing
from loopdraw.model.blending import blend
from loopdraw.model.prior import Prior
from loopdraw.model.prior.fitting import Schedule, fit_prior

CENTRES = np.array([[3, 0, 1], [-3, 0, 1], [0, 4, 1]], np.float32)


def clusters(count):
    rng = np.random.default_rng(0)
    return (CENTRES[rng.integers(3, size=count)] + rng.normal(0, 0.2, (count, 3))).astype("f")


@pytest.fixture(scope="module", params=["learned", "around"])
def prior(request):
    steps = 400 if request.param == "learned" else 0
    found = fit_prior(clusters(600), Schedule(steps, batch_size=128, learning_rate=1e-2, width=32))
    assert found.is_learned == bool(steps)
    return found


def test_samples_fall_in_every_cluster_and_not_between_them(prior):
    samples = prior.sample(600, np.random.default_rng(1))
    distances = np.linalg.norm(samples[:, None] - CENTRES, axis=2)
    assert np.mean(distances.min(axis=1) < 0.9) > 0.9
    assert np.bincount(distances.argmin(axis=1)).min() > 120
    assert len(np.unique(samples.round(3), axis=0)) == 600


@pytest.mark.parametrize("prior", ["learned"], indirect=True)
def test_truncation_draws_nearer_to_each_cluster_loses_none_and_is_stored(prior):
    truncated = Prior.from_tensors(replace(prior, truncation=1.0).to_tensors(), 3)
    plain, near = (
        np.linalg.norm(each.sample(600, np.random.default_rng(1))[:, None] - CENTRES, axis=2)
        for each in (prior, truncated)
    )
    assert np.median(near.min(axis=1)) < 0.9 * np.median(plain.min(axis=1))
    assert np.bincount(near.argmin(axis=1)).min() > 120


def test_the_flow_runs_both_ways(prior):
    latents = clusters(50)
    misses = np.linalg.norm(prior.from_noise(prior.to_noise(latents)) - latents, axis=1)
    assert np.median(misses) < 0.15


def test_storing_changes_nothing(prior):
    opened = Prior.from_tensors(prior.to_tensors(), 3)
    noise = np.random.default_rng(0).standard_normal((5, 3))
    np.testing.assert_allclose(opened.from_noise(noise), prior.from_noise(noise), atol=1e-3)


def test_directions_are_the_covariances_root_with_the_longest_first(prior):
    directions = prior.directions
    np.testing.assert_allclose(directions.T @ directions, np.cov(clusters(600).T), atol=0.02)
    assert (np.diff(np.linalg.norm(directions, axis=1)) < 0).all()


def test_a_family_of_one_shape_gives_that_shape():
    samples = Prior.around(CENTRES[:1]).sample(4, np.random.default_rng(0))
    np.testing.assert_allclose(samples, CENTRES[[0] * 4], atol=0.01)


def test_fitting_stops_when_asked_and_leaves_the_global_seed_alone():
    before = torch.get_rng_state()
    assert not fit_prior(clusters(9), Schedule(10**9, stop=lambda: True)).is_learned
    assert torch.equal(torch.get_rng_state(), before)


def test_bundled_samples_are_no_repeats(vase_model):
    clouds = [sample_loops(stack, 4000, i) for i, stack in enumerate(vase_model.sample(60))]
    assert spacing(clouds) > 1e-3
    again = [sample_loops(stack, 4000, i) for i, stack in enumerate(vase_model.sample(10) * 2)]
    assert spacing(again) < 1e-4


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_model_of_the_first_release_samples_blends_and_saves(name, tmp_path):
    model = ld.load_model(Path(__file__).parent.parent / "stored" / name)
    stacks = model.sample(6, prior="fitted")
    assert all(
        stack.to_mesh().is_watertight for stack in stacks + model.interpolate(*stacks[:2], 3)
    )
    model.save(tmp_path)
    again = ld.load_model(tmp_path).sample_latents(6, prior="fitted")
    np.testing.assert_allclose(again, model.sample_latents(6, prior="fitted"), atol=0.01)


@pytest.mark.parametrize("name", ["vases", "sofas", "chairs", "general"])
def test_latents_of_the_first_releases_bundled_models_keep_their_shapes(name):
    """Each was sampled by 0.1.0, and is stored with points on the loops that it decoded to."""
    stored = np.load(Path(__file__).parent.parent / "stored" / "bundled-latents.npz")
    stacks = ld.load_model(name).decode(stored[f"{name} latents"])
    for stack, points in zip(stacks, stored[f"{name} points"].astype(np.float32), strict=True):
        assert directed_chamfers(points, sample_loops(stack, 20_000))[0] < 2e-4
        bounds = [points.min(axis=0), points.max(axis=0)]
        np.testing.assert_allclose(stack.bounds, bounds, atol=0.05)


def test_a_prior_that_is_not_learned_blends_along_the_straight_line():
    model = ld.load_model("vases")
    a, b, *others = model.sample_latents(30)
    model.fit_prior(others, steps=0)
    (middle,), _ = blend(model, a, b, 0.5)
    share = (middle - a) @ (b - a) / np.square(b - a).sum()
    assert 0.1 < share < 0.9
    np.testing.assert_allclose(middle, a + share * (b - a), atol=1e-4)


def test_a_saved_model_has_a_card_and_an_edited_card_is_kept(vase_model, tmp_path):
    vase_model.save(tmp_path)
    card = tmp_path / "README.md"
    assert card.read_text().startswith("---\nlibrary_name: loopdraw\n")
    ld.load_model("sofas").save(tmp_path, force=True)
    assert "planes along x" in card.read_text()
    card.write_text(mine := card.read_text().replace("# A LoopDraw model", "# Mine"))
    vase_model.save(tmp_path, force=True)
    assert card.read_text() == mine
    assert json.loads((tmp_path / "config.json").read_text())["axis"] == "y"
