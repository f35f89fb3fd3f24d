from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh

import loopdraw as ld
from loopdraw.geometry.polygons import circle, signed_area
from loopdraw.geometry.surface.sampling import sample_loops
from loopdraw.metrics import chamfer
from loopdraw.model.paper import PRESETS, PaperModel, tokens

PLANES = 6
HEIGHTS = (np.arange(PLANES) + 0.5) / PLANES - 0.5


def stack_of(*planes):
    return ld.LoopStack(
        "y", HEIGHTS, [[circle((0, 0), abs(r))[:: int(np.sign(r))] for r in p] for p in planes]
    )


SHAPES = {
    "cone": stack_of([0.3], [0.27], [0.24], [0.21], [0.18], [0.15]),
    "tube": stack_of(*[[0.4, -0.1]] * 6),
    "gap": stack_of([0.08], [0.08], [], [], [0.08], [0.08]),
    "short": stack_of([], [], [0.5], [0.5], [], []),
}


@pytest.fixture(scope="module", params=["paper-vases", "paper-sofas"])
def trained(request, tmp_path_factory):
    """A small model of each stopping rule that has learned `SHAPES`, and its folder."""
    root = tmp_path_factory.mktemp("paper")
    for name, stack in SHAPES.items():
        stack.save(root / "data" / f"{name}.loops.json")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOOPDRAW_CACHE", str(root / "cache"))
        sizes = {"layers": 2, "width": 96, "heads": 4, "learning_rate": 8e-4}
        options = {
            "preset": request.param,
            "axis": "y",
            "planes": PLANES,
            "kl_weight": 1e-3,
            **sizes,
        }
        ld.train(root / "data", root / "model", epochs=600, **options)
    return ld.load_model(root / "model"), root


def untrained(stop, **settings):
    torch.manual_seed(1)
    preset = PRESETS["paper-vases"]
    network = preset.network | {"layers": 2, "width": 32, "hidden": 32, "stop": stop, "longest": 20}
    network |= settings
    return PaperModel(replace(preset, planes=PLANES, latent=8, network=network))


def uncached(model, z, given=()):
    """The paper's algorithm as written: a pass over the whole sequence for each new token."""
    network, drawn = model.network, list(given)
    while True:
        sequence = torch.tensor(np.array([*drawn, np.zeros(65)]), dtype=torch.float32)
        with torch.no_grad():
            outputs = network.teacher_forced(
                torch.tensor(z)[None], network.standardise(sequence)[None]
            )
        token = (outputs[0, -1] * network.spread + network.centre).numpy()
        token[-1] = token[-1] > 0 or len(drawn) == len(given) or tokens.is_empty(drawn[-1])
        if model.settings.stop == "end" and tokens.is_end(token):
            return np.array(drawn)
        if sum(t[-1] for t in drawn) + token[-1] > model.planes:
            return np.array(drawn)
        drawn.append(tokens.empty_token(32) if tokens.is_empty(token) else token)


def assert_drawn(stack, sequence):
    real = ~tokens.is_empty(sequence)
    planes = [k for k, loops in enumerate(stack.loops) for _ in loops]
    assert planes == (sequence[:, -1].cumsum() - 1)[real].tolist()
    for loop, token in zip(
        [x for loops in stack.loops for x in loops], tokens.as_loops(sequence[real])
    ):
        assert min(np.abs(loop - token).max(), np.abs(loop[::-1] - token).max()) < 1e-4


@pytest.mark.parametrize("name", SHAPES)
def test_a_small_model_overfits_and_missed_planes_slide_nothing(trained, name):
    true, made = SHAPES[name], trained[0].reconstruct(SHAPES[name])
    kinds = [[[signed_area(x) > 0 for x in plane] for plane in s.loops] for s in (true, made)]
    assert kinds[0] == kinds[1]
    np.testing.assert_allclose(made.heights, true.heights, atol=1e-6)
    assert chamfer(sample_loops(true, 5_000), sample_loops(made, 5_000)) < 1e-3


def test_cached_batched_decoding_equals_uncached(trained):
    model = trained[0]
    latents = np.stack([model.encode(stack) for stack in SHAPES.values()])
    for z, stack in zip(latents, model.decode(latents)):
        assert_drawn(stack, uncached(model, z))


def test_decoding_that_counts_planes_equals_uncached():
    model = untrained("count", positions="planes", longest=1_000)
    model.network.output.bias.data[-1] = 0.1  # so that planes get different numbers of loops
    latents = 3 * model.sample_latents(3, prior="normal")
    stacks = model.decode(latents)
    assert len({len(plane) for stack in stacks for plane in stack.loops}) > 1
    for z, stack in zip(latents, stacks):
        assert_drawn(stack, uncached(model, z))


def test_paper_quick_reads_its_latent_and_its_last_loops(tmp_path):
    """The cones begin alike, so only the latent can tell where each is going."""
    ends = 0.06, 0.2, 0.34, 0.48
    cones = [stack_of(*np.r_[0.2, np.linspace(0.2, end, PLANES - 1)][:, None]) for end in ends]
    for i, cone in enumerate(cones):
        cone.save(tmp_path / "data" / f"{i}.loops.json")
    sizes = {"planes": PLANES, "layers": 1, "width": 48, "augmentation": 0}
    model = ld.train(tmp_path / "data", tmp_path / "m", epochs=250, preset="paper-quick", **sizes)
    tops = [np.abs(model.reconstruct(cone).loops[-1][0]).max() for cone in cones]
    assert tops == pytest.approx(ends, abs=0.1)
    assert np.diff(tops).min() > 0.05
    z = model.encode(cones[1])
    plain, edited = model.decode(z), model.decode(z, [ld.Scale(2, 1.5)])
    assert np.abs(edited.loops[3][0]).max() > 1.1 * np.abs(plain.loops[3][0]).max()
    assert model.default_prior == "fitted"


def test_an_edit_is_held_and_fed_to_the_decoder(trained):
    model = trained[0]
    z = model.encode(SHAPES["cone"])
    plain, edited = model.decode(z), model.decode(z, [ld.Shift(2, (0.1, 0))])
    assert np.array_equal(edited.loops[:2], plain.loops[:2])
    np.testing.assert_allclose(edited.loops[2][0], plain.loops[2][0] + (0.1, 0), atol=1e-12)
    assert np.abs(edited.loops[3][0] - plain.loops[3][0]).max() > 1e-4
    given = uncached(model, z)[:3]
    given[2, 0:64:2] += 0.1
    assert_drawn(edited, uncached(model, z, given))


def test_an_edit_that_changes_nothing_changes_nothing(trained):
    model = trained[0]
    z = model.encode(SHAPES["tube"])
    same = model.decode(z, [ld.Scale(3, 1.0), ld.Scale(5, 1.0)])
    np.testing.assert_allclose(same.vertices, model.decode(z).vertices, atol=1e-5)


def test_a_drawn_loop_is_exact_even_past_the_end_of_the_shape(trained):
    model, triangle = trained[0], [[2.0, 0], [2.2, 0], [2, 0.2]]
    edited = model.decode(model.encode(SHAPES["short"]), [ld.Insert(5, triangle), ld.Delete(2)])
    assert edited.loops[5][-1].tolist() == triangle
    assert not edited.loops[2]


def test_switching_latents(trained):
    model = trained[0]
    cone, tube = model.encode(SHAPES["cone"]), model.encode(SHAPES["tube"])
    assert model.decode(cone, [ld.Switch(0, tube)]) == model.decode(tube)
    switched = model.decode(cone, [ld.Switch(3, tube)])
    assert_drawn(switched, uncached(model, tube, uncached(model, cone)[:3]))


def test_a_mesh_is_cut_at_the_fixed_planes_and_comes_back_in_its_own_units(trained):
    model, upright = trained[0], trimesh.transformations.rotation_matrix(np.pi / 2, [1, 0, 0])
    disc = trimesh.creation.cylinder(50, 100 / 3, transform=upright).apply_translation([7, 80, 9])
    made = model.reconstruct(disc)
    assert [len(plane) for plane in made.loops] == [0, 0, 1, 1, 0, 0]
    np.testing.assert_allclose(made.heights, 80 + 100 * HEIGHTS)


def test_resuming_keeps_the_folders_settings(trained, monkeypatch, tmp_path):
    model, root = trained
    monkeypatch.setenv("LOOPDRAW_CACHE", str(root / "cache"))
    for file in (root / "model").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    with pytest.raises(ld.InputError, match="was started with width 96"):
        ld.train(root / "data", tmp_path, epochs=1, resume=True, width=32)
    assert ld.train(root / "data", tmp_path, epochs=1, resume=True).config == model.config


@pytest.mark.parametrize("stop", ["count", "end"])
def test_a_decoder_that_never_levels_up_still_stops(stop):
    model = untrained(stop)
    model.network.output.bias.data[-1] = -100
    assert len(model.sample(1)[0].packed.loop_starts) <= 30 + PLANES + 1


def test_only_the_end_rule_stops_at_an_end_token():
    for stop, loops in (("end", 0), ("count", PLANES)):
        model = untrained(stop)
        model.network.output.weight.data.zero_()
        model.network.output.bias.data = torch.eye(65)[64]
        assert sum(map(len, model.sample(1)[0].loops)) == loops


def test_bad_edits_and_options_are_refused(trained, tmp_path):
    model, root = trained
    z = model.encode(SHAPES["cone"])
    with pytest.raises(ld.InputError, match="planes 0 to 5"):
        model.decode(z, [ld.Scale(6, 2.0)])
    with pytest.raises(ld.InputError, match="64 numbers"):
        model.decode(z, [ld.Switch(2, [0.0])])
    with pytest.raises(ld.InputError, match="multiple of the 8 heads"):
        ld.train(root / "data", tmp_path, preset="paper-sofas", width=100)
