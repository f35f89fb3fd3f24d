"""`loopdraw sample`"""

from loopdraw.cli.options import Count, Force, MeshFormat, Model, Output, PriorName, Seed
from loopdraw.errors import check_count
from loopdraw.limits import MAX_SHAPES_PER_CALL


def run(
    model: Model,
    /,
    *,
    out: Output,
    count: Count = 16,
    seed: Seed = 0,
    format: MeshFormat = "obj",
    prior: PriorName | None = None,
    force: Force = False,
) -> None:
    """Make new shapes: a mesh, a stack and a latent for each, and a contact sheet.

    Example: `loopdraw sample vases -n 16 -o samples`

    Args:
        prior: Draw from the prior fitted to the training shapes, or from N(0, I).
            The first is the default, except for the paper's presets.
    """
    check_count("count", count, 1, MAX_SHAPES_PER_CALL)
    from loopdraw.cli.outputs import ShapeFolder, counted, numbered
    from loopdraw.cli.warming import compiling_ahead

    folder = ShapeFolder(out, numbered("sample", count), format, "samples.png", force)
    with compiling_ahead("loft", "render"):
        from loopdraw.loading import load_loop_model

        loaded = load_loop_model(model)
        latents = loaded.sample_latents(count, seed, prior)
        folder.write_all(loaded.decode(latents), latents)
    print(f"Wrote {counted(count)} and {folder.picture}")
