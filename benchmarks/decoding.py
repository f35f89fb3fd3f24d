"""Time decoding, beside our stand-in for the cost of the authors' decoder.

    python benchmarks/decoding.py [MODEL ...]      `vases`, unless names or folders are given

The stand-in is not their code. It is stock torch layers of the published sizes, run as theirs are:
with no cache and no early stop. To time our own version of their system, give the folder of a model
that was trained with `--preset paper-vases`.
"""

import statistics
import time
from collections.abc import Callable

import cyclopts
import numpy as np
import torch
from torch import nn

import loopdraw as ld
from loopdraw.model.base import LoopModel

TOKENS, WIDTH, BATCH = 135, 512, 256


def median_seconds(work: Callable[[int], object], repeats: int) -> float:
    """`work` gets another seed each time, and its first run only warms up."""
    seconds = []
    for seed in range(repeats + 1):
        began = time.perf_counter()
        work(seed)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds[1:])


@torch.inference_mode()
def stand_in_seconds(device: str, repeats: int) -> float:
    """One vase: for each token, a pass of the whole decoder over the whole sequence."""
    layer = nn.TransformerEncoderLayer(WIDTH, nhead=1, dim_feedforward=WIDTH, dropout=0.0)
    decoder = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False).to(device).eval()
    mask = nn.Transformer.generate_square_subsequent_mask(TOKENS, device=torch.device(device))

    def draw(seed: int) -> None:
        tokens = torch.randn(TOKENS, 1, WIDTH, device=device)
        for _ in range(TOKENS if seed else 2):
            decoder(tokens, mask=mask)[-1].cpu()

    return median_seconds(draw, repeats)


def decoding_seconds(model: LoopModel, count: int, repeats: int) -> float:
    """From latents to stacks, for each of `count` shapes that are decoded together."""
    latents = model.sample_latents(2 * BATCH, seed=0)
    total = median_seconds(
        lambda seed: model.decode(np.roll(latents, 37 * seed, 0)[:count]), repeats
    )
    return total / count


def main(*models: str, device: str = "cpu", repeats: int = 3) -> None:
    """Print the time of one shape, and of each of a batch of 256."""
    rows = {"The stand-in": (peer := stand_in_seconds(device, repeats))}
    for name in models or ("vases",):
        model = ld.load_model(name, device)
        rows[f"{name}, one shape"] = decoding_seconds(model, 1, 10 * repeats)
        rows[f"{name}, each of {BATCH}"] = decoding_seconds(model, BATCH, repeats)
    print(f"| On {device}, {torch.get_num_threads()} threads | ms a shape | Times faster |")
    print("|---|---|---|")
    for name, seconds in rows.items():
        print(f"| {name} | {1e3 * seconds:,.2f} | {peer / seconds:,.0f} |")


if __name__ == "__main__":
    cyclopts.run(main)
