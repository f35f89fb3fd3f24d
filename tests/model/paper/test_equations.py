"""The paper's definitions, against values worked out by hand or by torch's stock layers."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from loopdraw.geometry.polygons import signed_area
from loopdraw.model.paper import PRESETS, PaperModel, network, tokens
from loopdraw.model.paper.presets import Settings

VASES = Settings(**PRESETS["paper-vases"].network)
SQUARE = np.array([[1.0, 1], [-1, 1], [-1, -1], [1, -1]])


@pytest.mark.parametrize(
    ("name", "count"), [("paper-vases", 12_889_346), ("paper-sofas", 29_761_154)]
)
def test_presets_have_the_published_number_of_parameters(name, count):
    with torch.device("meta"):
        made = network.PaperNetwork(Settings(**PRESETS[name].network), 32, 64)
    assert sum(parameter.numel() for parameter in made.parameters()) == count


def test_the_vases_planes_are_the_authors():
    heights = PaperModel(PRESETS["paper-vases"]).heights
    assert (len(heights), heights[0], heights[-1]) == pytest.approx((40, -0.4875, 0.4875))


def test_a_loop_runs_clockwise_from_its_least_sum():
    expected = [[-1, -1], [-1, 0], [-1, 1], [0, 1], [1, 1], [1, 0], [1, -1], [0, -1]]
    np.testing.assert_allclose(tokens.canonical(SQUARE, 8), expected)


@settings(deadline=None, max_examples=30, derandomize=True)
@given(st.integers(0, 999), st.integers(0, 11), st.sampled_from([1, -1]))
def test_the_canonical_form_ignores_start_and_winding(seed, start, turn):
    radii, angles = np.random.default_rng(seed).uniform(0.2, 1, 12), np.arange(12) * np.pi / 6
    star = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    loop = tokens.canonical(np.roll(star, start, axis=0)[::turn], 32)
    np.testing.assert_allclose(loop, tokens.canonical(star, 32), atol=1e-12)
    assert signed_area(loop) < 0
    assert len(np.unique(loop, axis=0)) == 32


def test_flags_open_planes_whose_loops_go_by_decreasing_area():
    planes = [[0.1 * SQUARE], [0.1 * SQUARE[::-1], 0.3 * SQUARE, 0.2 * SQUARE]]
    sequence = tokens.to_tokens(planes, 32, "count")
    assert sequence.shape == (5, 65)
    assert sequence[:, 64].tolist() == [1, 1, 0, 0, 1]
    assert sequence[:, 0] == pytest.approx([-0.1, -0.3, -0.2, -0.1, 0])
    assert not sequence[-1, :64].any()
    assert tokens.is_end(sequence).tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(("stop", "empties"), [("count", [1, 0, 1, 0]), ("end", [1, 0, 0])])
def test_a_missed_plane_has_a_token(stop, empties):
    assert tokens.is_empty(tokens.to_tokens([[], [SQUARE], []], 32, stop)).tolist() == empties


def test_sinusoids():
    expected = [[math.sin(t), math.cos(t), math.sin(t / 100), math.cos(t / 100)] for t in (3, 4)]
    np.testing.assert_allclose(network.sinusoids(torch.tensor([3, 4]), 4), expected, atol=1e-6)


def test_reconstruction_loss_is_a_mean_over_real_tokens():
    true = torch.tensor([[[0.0, 0, 1], [1, 1, 0], [0, 0, 0]]])
    predicted = torch.tensor([[[3.0, 4, 0], [1, 2, math.log(3)], [99, 99, 99]]])
    squared, flags = network.reconstruction_losses(
        predicted, true, torch.tensor([[True, True, False]])
    )
    assert squared.item() == pytest.approx((9 + 16 + 0 + 1) / 4)
    assert flags.item() == pytest.approx((-math.log(1 / 2) - math.log(1 - 3 / 4)) / 2)


def test_kl_is_a_mean_over_the_latent_and_a_sum_over_the_batch():
    mean, log_variance = torch.randn(2, 4, 64, generator=torch.manual_seed(0))
    normal = torch.distributions.Normal
    each = torch.distributions.kl_divergence(normal(mean, (log_variance / 2).exp()), normal(0, 1))
    assert network.kl_divergence(mean, log_variance).item() == pytest.approx(each.sum().item() / 64)


@pytest.mark.parametrize(
    ("divergence", "step", "loss"),
    [
        (2.0, 0, 0.1 * 0.2 * 2),
        (0.03, 0, 0.1 * 0.2 * 0.1),
        (2.0, 10_000, 0.267570),
        (2.0, 10**6, 0.4),
    ],
)
def test_kl_is_floored_weighted_and_annealed(divergence, step, loss):
    assert network.kl_loss(torch.tensor(divergence), VASES, step).item() == pytest.approx(
        loss, 1e-5
    )


@pytest.mark.parametrize(("epoch", "rate"), [(0, 7e-5), (70, 7e-5), (3_685, 3.5e-5), (7_300, 0)])
def test_learning_rate_schedule(epoch, rate):
    assert VASES.learning_rate * network.learning_rate_factor(epoch / 7_300) == pytest.approx(rate)


def stock(transformer, x, mask=None):
    """`x` through `nn.TransformerEncoderLayer`s that have the same weights."""
    names = {"qkv.": "self_attn.in_proj_", "mix.": "self_attn.out_proj."}
    names |= {"widen.": "linear1.", "narrow.": "linear2.", "norm1.": "norm1.", "norm2.": "norm2."}
    for block in transformer.blocks:
        layer = nn.TransformerEncoderLayer(16, 2, 24, dropout=0.0, batch_first=True)
        weights = block.state_dict()
        layer.load_state_dict(
            {new + p: weights[old + p] for old, new in names.items() for p in ("weight", "bias")}
        )
        x = layer(x, src_mask=mask)
    return x


def test_both_halves_are_stock_layers_around_a_summary_and_a_start_token():
    torch.manual_seed(0)
    sizes = vars(VASES) | {"layers": 2, "heads": 2, "width": 16, "hidden": 24}
    made = network.PaperNetwork(Settings(**sizes), 32, 8)
    sequence, z = torch.randn(1, 5, 65), 50 * torch.randn(1, 8)
    positions = network.sinusoids(torch.arange(6), 16)

    inputs = made.encoder_input(torch.cat([torch.zeros(1, 1, 65), sequence], dim=1)) + positions
    summary = stock(made.encoder, inputs)[:, 0]
    padded, real = torch.cat([sequence, torch.randn(1, 3, 65)], dim=1), torch.arange(8)[None] < 5
    torch.testing.assert_close(
        made.encode(padded, real), (made.mean(summary), made.log_variance(summary))
    )

    start = made.start(z)
    assert 0.99 < start.abs().max() <= 1
    inputs = made.decoder_input(torch.cat([start[:, None], sequence[:, :4]], dim=1)) + positions[:5]
    states = stock(made.decoder, inputs, nn.Transformer.generate_square_subsequent_mask(5))
    torch.testing.assert_close(made.teacher_forced(z, sequence), made.output(states))
