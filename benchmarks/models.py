"""Train the default model, the paper's and an occupancy network for equal time, and compare them.

    python benchmarks/models.py VASES out/vases --minutes 20
    python benchmarks/models.py SOFAS out/sofas --category sofas --up z --axis z --planes 32

Each contender trains into its own folder under OUT, on a GPU if there is one, and a folder that
is already there is used as it is. So `--only paper --no-report` trains one of them now, and a
later run reports on all. OUT also gets `results.json`, and `samples.png`: the first random
samples of each contender, as in the paper's figures 9 and 10.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

import cyclopts
import torch
from occupancy import OccupancyModel, train_occupancy
from PIL import Image

import loopdraw as ld
from loopdraw.evaluation.evaluating import DEFAULT_LIMIT, evaluate_against
from loopdraw.evaluation.figures import Evaluator
from loopdraw.evaluation.reference import Reference, read_reference
from loopdraw.evaluation.report import Report, format_figure
from loopdraw.files import read_json, write_json
from loopdraw.io.pictures import save_picture
from loopdraw.progress import console
from loopdraw.training.run import Run

Contender = Literal["default", "scratch", "paper", "quick", "occupancy"]
LABELS = {
    "default": "Default",
    "scratch": "Default, on equal terms",
    "paper": "Paper preset",
    "quick": "paper-quick",
    "occupancy": "Occupancy VAE",
}
COLUMNS = {
    "chamfer": "Chamfer",
    "chamfer_to_true": "Added",
    "chamfer_from_true": "Missed",
    "chamfer_loops": "Loops only",
    "f_score_0.02": "F@0.02",
    "frechet": "Fréchet",
    "frechet_loops": "Loops only",
    "mmd": "MMD",
    "coverage": "Coverage",
    "one_nna": "1-NNA",
    "novelty": "Novelty",
    "single_solids": "Single solids",
    "whole": "Whole",
}
# Reconstruction Chamfer in the paper's Table 2. Its Fréchet distances use another PointNet.
PUBLISHED = {
    "vases": {
        "LoopDraw": 0.0149,
        "Occupancy Networks": 0.0187,
        "ShapeGAN": 0.0048,
        "TetGAN": 0.0055,
    },
    "sofas": {
        "LoopDraw": 0.0109,
        "Occupancy Networks": 0.0118,
        "ShapeGAN": 0.0018,
        "TetGAN": 0.0024,
    },
}
PUBLISHED_LOOPS_ONLY = {"vases": 0.0145, "sofas": 0.0112}
PICTURED = 8
BUDGET = "budget.json"  # written when a contender has had all of its time


def train(name: str, data: Path, folder: Path, minutes: float, category: str, **frame: Any) -> None:
    if name == "occupancy":
        train_occupancy(data, Run(folder, minutes, force=True), frame["up"])
    else:
        options: dict[str, dict[str, Any]] = {
            "paper": {"preset": f"paper-{category}"},
            "quick": {"preset": "paper-quick"},
            "scratch": {"start_from": "scratch", "variety": False},
        }
        ld.train(data, folder, minutes, force=True, **frame, **options.get(name, {}))
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    write_json(folder / BUDGET, {"minutes": minutes, "device": device}, force=True)


def measure(name: str, folder: Path, reference: Reference, count: int) -> tuple[Report, list[Any]]:
    """A contender's report, and its samples."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "occupancy":
        model = ld.load_model(folder, device)
        samples = model.sample(count, seed=0)
        refine = 0 if name == "scratch" else None
        return evaluate_against(model, samples, reference, LABELS[name], refine=refine), samples
    baseline, examiner = OccupancyModel(folder, device), Evaluator(LABELS[name], reference)
    examiner.reconstructions([baseline.reconstruct(real.shape) for real in reference.held_out])
    examiner.samples(samples := baseline.sample(count, seed=0))
    return examiner.report, samples


def picture(shape: Any) -> Image.Image | None:
    """An empty sample leaves its cell empty."""
    try:
        return ld.render(shape.to_mesh() if isinstance(shape, ld.LoopStack) else shape, 256)
    except ld.InputError:
        return None


def table(reports: list[Report], category: str) -> str:
    rows: dict[str, Any] = {report.title: report for report in reports}
    rows["Training shapes (Chamfer: the nearest)"] = {
        "chamfer": reports[0].get("nearest_training_chamfer"),
        "frechet": reports[0].get("frechet_training"),
    }
    rows["The best single training shape"] = {"chamfer": reports[0].get("best_single_chamfer")}
    rows |= {f"Published: {name}": {"chamfer": v} for name, v in PUBLISHED[category].items()}
    rows["Published: LoopDraw"]["chamfer_loops"] = PUBLISHED_LOOPS_ONLY[category]
    lines = [["", *COLUMNS.values()], ["---"] * (1 + len(COLUMNS))]
    lines += [[name, *(format_figure(row.get(c)) for c in COLUMNS)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(
    data: Path,
    out: Path,
    *,
    minutes: float = 20,
    category: Literal["vases", "sofas"] = "vases",
    only: Annotated[tuple[Contender, ...], cyclopts.Parameter(consume_multiple=True)] = (
        "default",
        "scratch",
        "paper",
        "occupancy",
    ),
    report: bool = True,
    samples: int = 250,
    limit: int = DEFAULT_LIMIT,
    up: str = "y",
    axis: str | None = None,
    planes: int | None = None,
) -> None:
    """Train the contenders that OUT lacks, then measure them all on DATA's held-out shapes.

    Parameters
    ----------
    category
        Chooses the paper's preset and its published rows.
    only
        The contenders. The default model starts from the bundled procedural weights, as it does
        for any user; `scratch` is the same model on the paper's terms: from nothing, on DATA
        alone, and with one pass of the encoder.
    """
    for name in only:
        if not (out / name / BUDGET).exists():
            console.print(f"Training {LABELS[name]} for {minutes:g} minutes")
            train(name, data, out / name, minutes, category, up=up, axis=axis, planes=planes)
    if not report:
        return

    reference = read_reference(data, up, limit, training_limit=1_000, seed=0)
    reports, tiles, labels, results = [], [], [], {}
    for name in only:
        console.print(f"Measuring {LABELS[name]}")
        figures, drawn = measure(name, out / name, reference, max(samples, PICTURED))
        reports.append(figures)
        tiles += map(picture, drawn[:PICTURED])
        labels += [LABELS[name]] + [""] * (PICTURED - 1)
        results[name] = read_json(out / name / BUDGET) | figures
    save_picture(ld.contact_sheet(tiles, PICTURED, 256, labels), out / "samples.png", force=True)
    write_json(out / "results.json", results, force=True, indent=2)

    print(f"{table(reports, category)}\n")
    for name, result in results.items():
        print(f"{LABELS[name]}: {result['minutes']:g} minutes on {result['device']}.")
    print(
        f"{len(reference.held_out)} held-out shapes. The published rows come from other splits "
        "(for sofas, from ShapeNet), and the paper does not state its Chamfer convention."
    )


if __name__ == "__main__":
    cyclopts.run(main)
