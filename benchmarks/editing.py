"""How well edits are followed on the vases without handles in a folder, and how fast.

    python benchmarks/editing.py DATA [--model vases] [--limit 40] [--sheet edits.png]

Vases are centred with longest side 1. A vase has no handles if its genus is 0.
"""

import time
from pathlib import Path

import cyclopts
import numpy as np
import trimesh

import loopdraw as ld
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.polygons import centroid, circle, signed_area
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.io.shapes import shape_files
from loopdraw.metrics import f_score, genus, is_single_solid
from loopdraw.progress import track

FACTOR, RADIUS, GAP, LEVEL = 1.3, 0.025, 0.08, 0.4


def plain_vases(data: Path, limit: int) -> list[trimesh.Trimesh]:
    vases = []
    for path in shape_files(data):
        mesh = ld.load_mesh(path)
        mesh = trimesh.Trimesh(Frame.around(mesh.bounds).to_unit(mesh.vertices), mesh.faces)
        if genus(mesh) == 0:
            vases.append(mesh)
        if len(vases) == limit:
            break
    return vases


def follows(before: ld.LoopStack, after: ld.LoopStack, plane: int) -> float:
    was, now = (max(map(signed_area, stack.loops[plane])) for stack in (before, after))
    return (np.sqrt(now / was) - 1) / (FACTOR - 1)


def ring_beside(stack: ld.LoopStack, angle: float) -> ld.Insert:
    plane = int(LEVEL * len(stack.heights))
    wall = max(stack.loops[plane], key=signed_area)
    centre, outwards = centroid(wall), np.array([np.cos(angle), np.sin(angle)])
    reach = ((wall - centre) @ outwards).max()
    return ld.Insert(plane, circle(centre + (reach + GAP) * outwards, RADIUS))


def is_closed_handle(before: trimesh.Trimesh, after: trimesh.Trimesh) -> bool:
    return is_single_solid(after) and genus(after) > genus(before)


def main(data: Path, model: str = "vases", limit: int = 40, sheet: Path | None = None) -> None:
    editor, rng = ld.load_model(model), np.random.default_rng(0)
    rows, handles = [], []
    for number, vase in enumerate(track(plain_vases(data, limit), "Editing")):
        base = editor.edit(vase)
        middle, cut = len(base.heights) // 2, [k for k, plane in enumerate(base.loops) if plane]
        edits = [ld.Scale(middle, FACTOR)], [ring_beside(base, rng.uniform(0, 2 * np.pi))]
        if not number:
            editor.edit(base, [*edits[0], *edits[1]])  # compiles
        results, seconds = [], []
        for edit in edits:
            began = time.perf_counter()
            results.append(editor.edit(base, edit))
            seconds.append(time.perf_counter() - began)
        planes = middle, middle - 1, middle + 1, cut[0], cut[-1]
        shares = [follows(base, results[0], k) for k in planes]
        solid = base.to_mesh()
        handles.append(results[1])
        closed = is_closed_handle(solid, results[1].to_mesh())
        score = f_score(sample_surface(solid, 100_000), sample_surface(vase, 100_000, 1), 0.01)
        row = abs(shares[0] - 1), min(shares[1:3]), max(np.abs(shares[3:])), score
        rows.append([*row, closed, *seconds])
    error, neighbours, far, score, closed, *seconds = np.array(rows).T
    report = {
        "Vases without handles": len(rows),
        "Scaled plane, largest error": f"{error.max():.1e}",
        "Its neighbours follow, mean / least": f"{neighbours.mean():.0%} / {neighbours.min():.0%}",
        "The far ends follow, mean / most": f"{far.mean():.0%} / {far.max():.0%}",
        "No edits, F@0.01 against the mesh": f"{score.mean():.4f}",
        "A ring becomes a closed handle": f"{closed.mean():.1%}",
    }
    for name, ms in zip(("scale", "ring"), 1000 * np.array(seconds)):
        report[f"One {name} edit, median / slowest"] = f"{np.median(ms):.1f} / {ms.max():.1f} ms"
    for name, value in report.items():
        print(f"{name:40}{value}")
    if sheet:
        ld.contact_sheet(handles, show="solid").save(sheet)


if __name__ == "__main__":
    cyclopts.run(main)
