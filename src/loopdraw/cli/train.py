"""`loopdraw train`"""

import time
from pathlib import Path
from typing import Literal

from loopdraw.cli.options import Axis, Flag, Force, Output, Seed, Up
from loopdraw.cli.warming import compiling_ahead


@compiling_ahead("resample", "render")
def run(
    data: Path,
    /,
    *,
    out: Output,
    minutes: float | None = None,
    epochs: int | None = None,
    axis: Axis | None = None,
    up: Up = None,
    planes: int | None = None,
    seed: Seed = 0,
    preset: Literal["paper-vases", "paper-sofas", "paper-quick"] | None = None,
    start_from: str | None = None,
    variety: bool | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    latent: int | None = None,
    width: int | None = None,
    layers: int | None = None,
    resume: Flag = False,
    force: Force = False,
) -> None:
    """Learn a family of shapes from a folder of meshes or stacks.

    Example: `loopdraw train my-vases -o model --minutes 20`

    Args:
        data: A folder of shapes, with or without train/ and val/ inside.
        minutes: The time for the whole command; 20 unless --epochs is given.
        epochs: Stop after this many passes over the data.
        axis: The axis to slice along, once the shapes are Y up; y by default.
        planes: The number of planes; 40 by default.
        preset: Train the published system in place of the default model; paper-quick is its
            design at a size that a laptop can finish.
        start_from: A model to fine-tune, or "scratch"; the bundled general model by default.
        variety: Swap parts between the shapes of a small family and, in a long run, mix in
            procedural shapes like them. On by default.
        batch_size: Shapes in a step, for each process.
        learning_rate: The highest learning rate.
        latent: The numbers in a latent, at most 128.
        width: The width of the transformer.
        layers: The depth of the transformer's decoder.
        resume: Go on from where an earlier run into the same folder stopped.
    """
    options = dict(locals())
    started = time.monotonic()
    from loopdraw.model.train import train

    train(**options, started=started)
    print(f"Wrote the model to {out}; samples.png and losses.png in it show how it went.")
