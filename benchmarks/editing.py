"""How well real meshes are edited, and how fast.

    python benchmarks/editing.py DATA [--only speed --only vases] [--limit 40] [--sheet FOLDER]

DATA has the folders `vases` (with `val` in it), `chairs/val` (Z up) and `scans`. Shapes are
centred, with longest side 1. The parts are laws, vases, planted (which trains two models), chairs
and speed (which needs libigl). Laws, vases and chairs are measured on the meshes, and on their
stacks of 40 planes; `--kind` chooses one of the two.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal, get_args

import cyclopts
import numpy as np
import trimesh

import loopdraw as ld
from loopdraw.editing.places import loop_at, plane_at
from loopdraw.geometry.frames import Frame
from loopdraw.geometry.polygons import centroid, circle, equivalent_radius, is_hole, signed_area
from loopdraw.geometry.section_graph import SectionGraph, Sections
from loopdraw.io.shapes import shape_files
from loopdraw.metrics import genus, is_single_solid

Kind = Literal["meshes", "stacks"]
Report = Iterator[tuple[str, str]]
RADIUS, GAP = 0.025, 0.08  # of a ring, and from the wall to its centre
pictured: list[Any] = []


def meshes(folder: Path, limit: int, up: str = "y") -> Iterator[trimesh.Trimesh]:
    for path in shape_files(folder)[:limit]:
        mesh = ld.load_mesh(path, up="z" if path.stem == "nefertiti" else up)
        yield trimesh.Trimesh(
            Frame.around(mesh.bounds).to_unit(mesh.vertices), mesh.faces, process=False
        )


def as_kind(mesh: trimesh.Trimesh, kind: Kind) -> Any:
    return mesh if kind == "meshes" else ld.slice_mesh(mesh)


def as_mesh(shape: Any) -> trimesh.Trimesh:
    return shape.to_mesh() if isinstance(shape, ld.LoopStack) else shape


def section(mesh: Any, height: float) -> tuple[np.ndarray, ...]:
    if isinstance(mesh, ld.LoopStack):
        return mesh.loops[plane_at(mesh, height)]
    return ld.slice_mesh(mesh, heights=[height], points=None).loops[0]


def girth(mesh: Any, height: float, at: Any = None) -> float:
    loops = section(mesh, height)
    return equivalent_radius(loops[0 if at is None else loop_at(loops, at)])


def plane_height(mesh: Any, plane: int) -> float:
    return float(np.interp(plane + 0.5, (0, 40), mesh.bounds[:, 1]))


def ring_centre(mesh: Any, plane: int, outwards: np.ndarray) -> np.ndarray:
    wall = max(section(mesh, plane_height(mesh, plane)), key=signed_area)
    return centroid(wall) + (((wall - centroid(wall)) @ outwards).max() + GAP) * outwards


def loose_ends(mesh: Any) -> int:
    """Branches of the graph of 150 sections' outlines that are on no cycle and span 4%."""
    stack = ld.slice_mesh(mesh, planes=150, points=None)
    found = [(k, x) for k, loops in enumerate(stack.loops) for x in loops if not is_hole(x)]
    planes = np.array([k for k, _ in found])
    links = SectionGraph.by_overlap(Sections.of_loops([x for _, x in found], planes)).links
    radii = np.array([equivalent_radius(x) for _, x in found])
    outer = [np.flatnonzero(planes == k) for k in (*range(6), *range(144, 150))]
    trunk = [nodes[radii[nodes].argmax()] for nodes in outer if len(nodes)]  # at its two ends
    lengths, spans = np.zeros(len(planes)), []
    while True:  # peel leaves, and note the branches that end at a fork or a cycle
        degrees = np.bincount(links.ravel(), minlength=len(planes))
        peeled = (degrees[links] == 1).any(axis=0) & ~np.isin(links, trunk).any(axis=0)
        if not peeled.any():
            return int(np.sum(np.array(spans) >= 6))
        for pair in links[:, peeled].T:
            leaf, other = pair[np.argsort(degrees[pair])]
            lengths[other] = lengths[leaf] + 1
            spans += [lengths[other]] * int(degrees[other] > 2)
        links = links[:, ~peeled]


def is_whole(shape: Any, handles: int) -> bool:
    mesh = as_mesh(shape)
    return is_single_solid(mesh) and genus(mesh) == handles and not loose_ends(mesh)


def laws(data: Path, limit: int, kind: Kind) -> Report:
    kept, same, grooves = [], [], []
    for mesh in [*meshes(data / "scans", limit), *meshes(data / "vases/val", limit)]:
        mesh = as_kind(mesh, kind)
        height, length = plane_height(mesh, 14), np.ptp(mesh.bounds[:, 1])
        edits = [ld.Scale(14, 1.35), ld.Rotate(19, 3)]
        scaled = ld.edit(mesh, edits[0])
        far = np.abs(mesh.vertices[:, 1] - height) >= 0.25 * length
        kept.append(np.array_equal(scaled.vertices[: len(far)][far], mesh.vertices[far]))
        turned, level = ld.edit(scaled, edits[1]), plane_height(mesh, 19)
        grooves.append(abs(girth(turned, level) / girth(scaled, level) - 1))
        more = [ld.Insert(20, circle(ring_centre(turned, 20, np.array([0, 1])), RADIUS))]
        same.append(
            np.array_equal(ld.edit(mesh, edits + more).vertices, ld.edit(turned, more).vertices)
        )
    yield f"Vertices beyond reach are kept exactly, of {len(kept)}", f"{np.mean(kept):.0%}"
    yield "A list equals one call at a time", f"{np.mean(same):.0%}"
    yield "Change of girth from a 3° turn beside a 35% scale, most", f"{max(grooves):.3%}"


def vases(data: Path, limit: int, kind: Kind) -> Report:
    rng, added, deleted = np.random.default_rng(0), [], []
    shapes = (as_kind(mesh, kind) for mesh in meshes(data / "vases", 10_000))
    for mesh in islice((shape for shape in shapes if is_whole(shape, 0)), limit):
        angle, plane = rng.uniform(0, 2 * np.pi), int(rng.integers(14, 27))
        outwards = np.array([np.cos(angle), np.sin(angle)])
        moves = [ld.Scale(14, 1.34), ld.Rotate(19, 10), ld.Shift(28, rng.uniform(-0.04, 0.04, 2))]
        mesh = ld.edit(mesh, moves)
        first, second = (ring_centre(mesh, plane, side * outwards) for side in (1, -1))
        mesh = ld.edit(mesh, [ld.Insert(plane, circle(x, RADIUS)) for x in (first, second)])
        added.append(is_whole(mesh, 2))
        pulled = ld.edit(mesh, ld.Shift(plane, 0.05 * outwards, at=first))
        other = plane + int(rng.choice([-2, 2]))
        bare = ld.edit(pulled, ld.Delete(other, at=first + 0.05 * outwards))
        deleted.append(is_whole(pulled, 2) and is_whole(bare, 1))
        pictured.extend([mesh, bare] * (not (added[-1] and deleted[-1]) or len(added) < 4))
    yield (
        f"Scale, turn, shift and two rings give two handles, of {len(added)}",
        f"{np.mean(added):.0%}",
    )
    yield "Then one is pulled and deleted, and it is still whole", f"{np.mean(deleted):.0%}"


def planted_vase(belly: float, neck: float, foot: float) -> ld.LoopStack:
    heights = (np.arange(40) + 0.5) / 40 - 0.5
    bumps = np.exp(-(((heights[:, None] - [-0.2, 0.35, -0.5]) / [0.17, 0.17, 0.08]) ** 2))
    radii = 0.13 + bumps @ [belly - 0.13, neck - 0.13, foot - 0.13]
    return ld.LoopStack("y", heights, [[circle((0, 0), radius)] for radius in radii])


def planted(data: Path, limit: int, minutes: float = 1.0) -> Report:
    """Two families that differ only in whether a wide belly goes with a wide neck."""
    for sign in (1, -1):
        rng = np.random.default_rng(0)

        def vase(t: float, foot: float = 0.13, sign: int = sign) -> ld.LoopStack:
            return planted_vase(0.25 + 0.08 * t, 0.11 + 0.04 * sign * t, foot)

        with tempfile.TemporaryDirectory() as folder:
            for i in range(200):
                vase(rng.uniform(-1, 1), rng.uniform(0.1, 0.16)).save(
                    Path(folder, f"data/{i}.loops.json")
                )
            model = ld.train(Path(folder, "data"), Path(folder, "model"), minutes=minutes)
        before, truth = vase(-0.2).to_mesh(), vase(0.4).to_mesh()
        factor = girth(truth, -0.2) / girth(before, -0.2)
        after = ld.edit(before, ld.Scale(height=-0.2, factor=factor, follow="family"), model)
        got, wanted = (girth(mesh, 0.35) - girth(before, 0.35) for mesh in (after, truth))
        yield (
            f"The neck's answer, of the truth, for a correlation of {sign:+}",
            f"{got / wanted:.0%}",
        )


def chairs(data: Path, limit: int, kind: Kind) -> Report:
    model, rng = ld.load_model("chairs"), np.random.default_rng(0)
    own, others, wrecked = [], [], []
    for mesh in meshes(data / "chairs/val", limit, up="z"):
        mesh = as_kind(mesh, kind)
        foot, knee = plane_height(mesh, 1), plane_height(mesh, 11)
        feet, knees = section(mesh, foot), section(mesh, knee)
        if len(feet) == len(knees) == 4 and not any(map(is_hole, feet + knees)):
            at = centroid(feet[rng.integers(4)])
            mine = np.arange(4) == loop_at(knees, at)
            for follow, shares, chosen in (("part", own, mine), ("family", others, ~mine)):
                edited = ld.edit(mesh, ld.Scale(1, 1.4, at=at, follow=follow), model)
                growths = [girth(edited, knee, centroid(x)) / equivalent_radius(x) for x in knees]
                shares.append((np.mean(growths, where=chosen) - 1) / 0.4)
            pictured.append(edited)
        plane, angle = int(rng.integers(40)), rng.uniform(0, 2 * np.pi)
        if loops := section(mesh, plane_height(mesh, plane)):
            offset, at = (
                0.05 * np.array([np.cos(angle), np.sin(angle)]),
                centroid(loops[rng.integers(len(loops))]),
            )
            edited = ld.edit(mesh, ld.Shift(plane, offset, at=at, follow="family"), model)
            moves = np.linalg.norm(edited.vertices[: len(mesh.vertices)] - mesh.vertices, axis=1)
            growth = as_mesh(edited).area / as_mesh(mesh).area
            wrecked.append(moves.max() > 0.125 or not 0.8 < growth < 1.35)
            pictured.append(edited)
    for name, shares in ("part: that leg", own), ("family: the other three", others):
        spread = f"{np.median(shares):.0%} / {np.mean(shares):.0%} / {min(shares):.0%}"
        yield f"A foot scaled, at the knee of {len(shares)}; {name}, median / mean / least", spread
    yield f"Wrecked by a family drag of 0.05, of {len(wrecked)}", f"{np.mean(wrecked):.1%}"


def seconds(action: Callable[[int], Any], repeats: int) -> float:
    action(0)
    times = []
    for repeat in range(1, repeats + 1):
        began = time.process_time()
        action(repeat)
        times.append(time.process_time() - began)
    return float(np.median(times))


def speed(data: Path, limit: int) -> Report:
    import igl

    heights = np.linspace(-0.5, 0.5, 318)
    profile = np.c_[0.1 + 0.15 * np.cos(np.pi * heights) ** 2, heights]
    mesh = trimesh.creation.revolve(np.vstack([(0, -0.5), profile, (0, 0.5)]), sections=315)
    mesh = trimesh.Trimesh(mesh.vertices[:, [1, 2, 0]], mesh.faces, process=False)
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    levels = np.abs(vertices[:, 1])
    fixed = np.flatnonzero((levels < 0.002) | (levels > 0.25))
    moves = vertices[fixed] * (0.3, 0, 0.3) * (levels[fixed, None] < 0.002)
    peer = seconds(lambda i: igl.harmonic(vertices, faces, fixed, moves * (1 + i), 2), 2)
    ours = seconds(lambda i: ld.edit(mesh, ld.Scale(20, 1.3 + i / 100)), 7)
    yield (
        f"One edit of {len(faces):,} faces / libigl",
        f"{1000 * ours:.0f} / {1000 * peer:.0f} ms: {peer / ours:.0f}x",
    )
    model = ld.load_model("vases")
    for follow in ("near", "part", "family"):
        edit = ld.Scale(20, 1.3, at=(0, 0), follow=follow)
        first = seconds(lambda i, edit=edit: ld.Drag(mesh, edit, model), 1)
        drag = ld.Drag(mesh, edit, model)
        step = seconds(lambda i, drag=drag: drag.vertices(ld.Scale(20, 1 + i / 50)), 9)
        yield (
            f"A drag by {follow}: its start / each step",
            f"{1000 * first:.0f} / {1000 * step:.1f} ms",
        )


def main(
    data: Path,
    only: list[str] | None = None,
    kind: Kind | None = None,
    limit: int = 100,
    sheet: Path | None = None,
) -> None:
    kinds = [kind] if kind else get_args(Kind)
    runs: list[Any] = [(part, [each]) for part in (laws, vases, chairs) for each in kinds]
    for part, options in [*runs, (planted, []), (speed, [])]:
        if only is None or part.__name__ in only:
            title = "-".join([part.__name__, *options])
            for name, value in part(data, limit, *options):
                print(f"{title:15}{name:90}{value}", flush=True)
            if sheet and pictured:
                tiles = ld.contact_sheet(pictured[:40], 8, 240, shading="flat", shadow=False)
                tiles.save(sheet / f"{title}.png")
            pictured.clear()


if __name__ == "__main__":
    cyclopts.run(main)
