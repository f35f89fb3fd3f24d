"""`loopdraw train-image`"""

import time
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from loopdraw.cli.options import Axis, Flag, Force, HeadName, Output, Seed, Up


def run(
    data: Path,
    /,
    *,
    out: Output,
    as_: Annotated[HeadName | None, Parameter(name="--as")] = None,
    minutes: float | None = None,
    epochs: int | None = None,
    up: Up = None,
    seed: Seed = 0,
    preset: Literal["report"] | None = None,
    photos: Annotated[bool | None, Parameter(negative="")] = None,
    views: int | None = None,
    synset: str | None = None,
    encoder: str | None = None,
    finetune: bool | None = None,
    size: int | None = None,
    decoder: Literal["parts", "graph", "mlp"] | None = None,
    depth: int | None = None,
    width: int | None = None,
    mirror: Literal["x", "z", "none"] | None = None,
    points: int | None = None,
    resolution: int | None = None,
    isovalue: float | None = None,
    level: int | None = None,
    smoothness: float | None = None,
    loop_model: str | None = None,
    axis: Axis | None = None,
    loss: Literal["f1", "chamfer"] | None = None,
    learning_rate: Annotated[float | None, Parameter(name=["--learning-rate", "--lr"])] = None,
    batch_size: int | None = None,
    resume: Flag = False,
    force: Force = False,
) -> None:
    """Learn to make a 3D shape from one picture, from a folder of meshes or the R2N2 dataset.

    Example: `loopdraw train-image my-chairs --as points -o model --minutes 20`

    Args:
        data: Meshes that all face one way, with or without train/ and val/, or the R2N2 layout.
        as_: What the model predicts; points by default.
        minutes: The time for the whole command; 20 unless --epochs is given.
        epochs: Stop after this many passes over the pictures.
        preset: The course report's settings: a fine-tuned ResNet-18 and a plain decoder.
        photos: Train for photographs: any height of camera, any lens, and more clutter.
        views: The most pictures of each shape; 96, as far as the time allows.
        synset: The one category of R2N2 to use, such as 03001627 for chairs.
        encoder: dinov2 (the default), resnet18, a name on Hugging Face or a folder.
        finetune: Train the encoder too; for ResNet-18.
        size: Pixels along the side of the crop that the encoder sees.
        decoder: parts by default, and graph for a mesh; mlp is the report's.
        depth: Layers of the mlp decoder, which this option selects; 7 by default.
        width: Features of each part; 128, or 160 when starting from a bundled model.
        mirror: The axis across which predictions are symmetric; by default as the data is.
        points: Points in a cloud; 5,000.
        resolution: Voxels along each side; 32.
        isovalue: The logit at a grid's surface; by default the best on held-out shapes.
        level: Subdivisions of the icosphere; 4.
        smoothness: The weight of the Laplacian loss on a mesh; 0.1.
        loop_model: A loop model to predict latents of; by default one is trained first.
        axis: The axis that a newly trained loop model slices along; y.
        loss: f1 (the default) also counts the points that miss; chamfer is the report's.
        learning_rate: The highest learning rate.
        batch_size: Pictures in a step, for each process.
        resume: Go on from where an earlier run into the same folder stopped.
    """
    options = dict(locals())
    started = time.monotonic()
    from loopdraw.vision.training.train import train_image

    train_image(**options, started=started)
    print(f"Wrote the model to {out}; losses.png in it shows how it went.")
