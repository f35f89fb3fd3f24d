"""`loopdraw evaluate`"""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from loopdraw.cli.options import Flag, Force, Method, Model, PriorName, Seed, Up
from loopdraw.cli.warming import compiling_ahead


@compiling_ahead("loft", "resample")
def run(
    model: Model,
    data: Path,
    /,
    *,
    json: Flag = False,
    up: Up = None,
    samples: Annotated[int, Parameter(name=["--samples", "-n"])] = 250,
    limit: int | None = None,
    training_limit: int = 1_000,
    unseen: Flag = False,
    prior: PriorName | None = None,
    refine: int | None = None,
    method: Method = "loft",
    seed: Seed = 0,
    out: Annotated[Path | None, Parameter(name=["--out", "-o"])] = None,
    force: Force = False,
) -> None:
    """Measure a model on held-out shapes, and print each figure with its definition.

    Example: `loopdraw evaluate ./my-model my-vases --json`

    Args:
        data: A dataset. Its val/ or test/ folder is held out, or else every tenth shape.
        json: Print the figures, definitions and notes as JSON.
        samples: New shapes to draw from a loop model; 0 measures reconstruction only.
        limit: The most held-out shapes to use; 500 for a loop model.
        training_limit: The most training shapes to search for the nearest one; 0 reads none.
        unseen: Treat every shape in DATA as held out.
        prior: Where a loop model's samples come from; by default its own prior.
        refine: Steps that fit each latent to its shape; 0 is one pass of the encoder.
        method: How loops become meshes; poisson is the paper's way.
        out: A folder for an image model's plot and turntables.
    """
    from loopdraw.evaluation import evaluate

    report = evaluate(
        model,
        data,
        up=up,
        samples=samples,
        limit=limit,
        training_limit=training_limit,
        unseen=unseen,
        prior=prior,
        refine=refine,
        method=method,
        seed=seed,
        out=out,
        force=force,
    )
    print(dumps(report.to_document(), indent=2) if json else report)
