"""`loopdraw explain`"""

from pathlib import Path

from loopdraw.cli.options import Force, Model, Output, Seed, Up
from loopdraw.cli.warming import compiling_ahead


@compiling_ahead("resample", "loft", "render")
def run(
    model: Model,
    data: Path,
    /,
    *,
    out: Output,
    steps: int = 10,
    limit: int = 1_000,
    up: Up = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Map a model's latents by PCA, and decode a walk along each of the map's two axes.

    Example: `loopdraw explain vases my-vases -o map`

    Args:
        data: The shapes to put on the map. An image model is shown one picture of each.
        steps: Shapes on each walk.
        limit: The most shapes to encode.
    """
    from loopdraw.loading import load_model
    from loopdraw.vision.explain import PICTURES, explain

    found = explain(
        load_model(model), data, out, steps=steps, limit=limit, up=up, seed=seed, force=force
    )
    print(
        f"The two axes hold {found.shares.sum():.0%} of the variance of {len(found.files)} latents"
    )
    print(f"Wrote {', '.join(PICTURES)} to {out}")
