import json
import shutil

import numpy as np
import pytest
import torch

import loopdraw as ld
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.locating import BUNDLED
from loopdraw.metrics import chamfer, is_single_solid

UNSEEN = 10**8  # a seed that no bundled model was trained on


def distance(a, b):
    meshes = (shape.to_mesh() if isinstance(shape, ld.LoopStack) else shape for shape in (a, b))
    return chamfer(*(sample_surface(mesh, 5000) for mesh in meshes))


@pytest.mark.parametrize("name", ["vases", "sofas", "chairs"])
def test_bundled_models_sample_distinct_solids_and_redraw_unseen_shapes(name):
    model = ld.load_model(name)
    stacks = model.sample(6, seed=1)
    assert stacks == model.sample(6, seed=1)
    assert sum(is_single_solid(stack.to_mesh()) for stack in stacks) >= 5
    assert np.median([distance(stacks[0], other) for other in stacks[1:]]) > 1e-3
    for stack in stacks:
        assert np.ptp(stack.bounds, axis=0).max() == pytest.approx(1, abs=0.1)
    mesh = ld.make_shape(name, UNSEEN)
    assert distance(model.reconstruct(mesh), mesh) < 1e-3
    assert model.prior.is_learned
    assert all(file.stat().st_size < 8e6 for file in (BUNDLED / name).iterdir())


def test_reconstruction_is_the_decoded_latent_in_the_users_frame(vase_model):
    mesh = ld.make_shape("vases", UNSEEN).apply_scale(80).apply_translation((500, -20, 7))
    mesh.metadata["up"] = "z"
    decoded, placed = vase_model.decode(vase_model.encode(mesh)), vase_model.reconstruct(mesh)
    np.testing.assert_allclose(placed.vertices, decoded.vertices * 80 + (500, -20, 7), atol=1e-6)
    assert placed.up == "z"


def test_refining_brings_a_foreign_shape_closer(vase_model):
    chair = ld.make_shape("chairs", UNSEEN)
    rough, refined = (distance(vase_model.reconstruct(chair, refine=n), chair) for n in (0, None))
    assert refined < rough


def test_a_stack_on_other_planes_encodes_like_its_mesh(vase_model):
    mesh = ld.make_shape("vases", UNSEEN + 1)
    stack = ld.slice_mesh(mesh, axis="x", planes=90, points=None)
    assert distance(vase_model.reconstruct(stack), mesh) < 1e-3


def test_batches_and_single_decodings_agree(vase_model):
    a, b = vase_model.sample_latents(2, seed=3)
    for together, z in zip(vase_model.decode([a, b]), (a, b), strict=True):
        np.testing.assert_allclose(together.vertices, vase_model.decode(z).vertices, atol=1e-4)
    assert vase_model.decode(np.empty((0, 128))) == []


def test_any_latent_gives_a_watertight_mesh(vase_model):
    latents = vase_model.sample_latents(4, prior="normal") * np.array([[0], [1], [3], [1000]])
    assert all(stack.to_mesh().is_watertight for stack in vase_model.decode(latents))


def test_surface_points_lie_on_the_solid_and_carry_gradients():
    model = ld.load_model("sofas")
    z = torch.tensor(model.sample_latents(2), requires_grad=True)
    points = model.surface_points(z, 5000)
    for cloud, stack in zip(points.detach().numpy(), model.decode(z.detach().numpy())):
        assert chamfer(cloud, sample_surface(stack.to_mesh(), 5000)) < 6e-4
    assert torch.autograd.grad(points.square().mean(), z)[0].abs().sum(dim=1).min() > 0


@pytest.mark.parametrize(
    ("z", "cause"),
    [
        ([np.nan] * 128, "finite"),
        ([0] * 5, "128 numbers"),
        ("vase", "numbers"),
        ([1e30] * 128, "within"),
    ],
)
def test_bad_latents_are_refused(vase_model, z, cause):
    with pytest.raises(ld.InputError, match=cause):
        vase_model.decode(z)


def test_edits_may_be_one_or_none_but_nothing_else(vase_model):
    z, edit = vase_model.sample_latents(1)[0], ld.Scale(plane=20, factor=1.2)
    plain = vase_model.decode(z, None)
    assert vase_model.decode(z, edit) == vase_model.edit(plain, [edit]) != plain
    with pytest.raises(ld.InputError, match="not a str"):
        vase_model.edit(plain, "edits.json")
    with pytest.raises(ld.InputError, match="direction"):
        vase_model.decode(z, direction="up")


def change_config(**changes):
    def damage(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return damage


def cut_weights(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:100_000])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (change_config(version=99), "version 99, newer"),
        (change_config(kind="other"), "kind must be"),
        (change_config(latent=64), "damaged"),
        (change_config(network={"width": 10**9}), "width"),
        (change_config(network={"layers": 10**9}), "layers"),
        (change_config(network={"heads": 5}), "heads"),
        (change_config(planes=10**9), "planes must be"),
        (cut_weights, "cut short"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no such file"),
        (lambda folder: (folder / "prior.safetensors").unlink(), "no such file"),
        (lambda folder: (folder / "config.json").unlink(), "not a model folder"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(tmp_path, damage, cause):
    folder = shutil.copytree(BUNDLED / "vases", tmp_path / "mine")
    damage(folder)
    with pytest.raises(ld.InputError, match=f"mine.*{cause}"):
        ld.load_model(folder)


def test_a_folder_with_a_bundled_name_must_be_asked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sofas").mkdir()  # only data, so the name is still clear
    assert ld.load_model("sofas").axis == "x"
    ld.load_model("vases").save("sofas")
    with pytest.raises(ld.InputError, match=r"\./sofas"):
        ld.load_model("sofas")
    assert ld.load_model("./sofas").axis == "y"
