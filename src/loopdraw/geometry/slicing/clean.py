"""The fast path of slicing, for cuts that chain end to start and need no repair."""

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import cycles, label_rows
from loopdraw.geometry.slicing.cutting import Cuts
from loopdraw.geometry.slicing.loop_table import STRAIGHT, LoopTable, gather_loops
from loopdraw.geometry.spatial.segments import crossing, lines_below, near_pairs, project_onto_row

TOUCHING = 1e-6  # of the shape's size: shells this close are one


def clean_loops(cuts: Cuts, size: float) -> LoopTable | None:
    """The loops of `cuts`; None unless they close, keep apart, and nest as outline and hole."""
    lines, planes = np.empty_like(cuts.lines), np.empty_like(cuts.planes)
    ends = np.empty((2 * len(lines), 3))
    count = _list_ends(cuts.lines, cuts.planes, lines, planes, ends)
    labels, firsts = label_rows(ends[: 2 * count])
    following = np.empty(count, np.int64)
    if len(firsts) != count or not _link(labels, following, np.full(count, -1)):
        return None
    loops = gather_loops(lines, planes, *cycles(following), size)
    if (np.abs(loops.areas) <= STRAIGHT * size * loops.lengths / 4).any():
        return None
    if loops.areas.sum() < 0:
        loops = loops.pick(np.arange(len(loops.areas)), reverse=True)
    lines, owner = loops.lines()
    planes = loops.planes[owner]
    if _touch(lines, owner, near_pairs(lines, planes, TOUCHING * size), (TOUCHING * size) ** 2):
        return None
    in_solid = np.zeros(len(loops.areas), bool)
    if (loops.planes[1:] == loops.planes[:-1]).any():
        _, in_solid = lines_below(lines, planes, owner, len(loops.areas), size)
    return loops if (in_solid == (loops.areas < 0)).all() else None


@kernel()
def _list_ends(
    cuts: np.ndarray, levels: np.ndarray, lines: np.ndarray, planes: np.ndarray, ends: np.ndarray
) -> int:
    """Keep the cuts that have length, and list their ends as (u, v, plane)."""
    count = 0
    for i in range(len(cuts)):
        if cuts[i, 0] != cuts[i, 2] or cuts[i, 1] != cuts[i, 3]:
            planes[count] = ends[2 * count, 2] = ends[2 * count + 1, 2] = levels[i]
            for column in range(4):
                lines[count, column] = ends[2 * count + column // 2, column % 2] = cuts[i, column]
            count += 1
    return count


@kernel()
def _link(labels: np.ndarray, following: np.ndarray, leaving: np.ndarray) -> bool:
    """Find the line that starts where each ends; False unless that pairs them one to one."""
    for i in range(len(following)):
        leaving[labels[2 * i]] = i
    for i in range(len(following)):
        following[i] = leaving[labels[2 * i + 1]]
        if following[i] < 0:
            return False
        leaving[labels[2 * i + 1]] = -1
    return True


@kernel()
def _touch(lines: np.ndarray, owner: np.ndarray, pairs: np.ndarray, slack: float) -> bool:
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        if owner[i] == owner[j]:
            if (lines[i, 0] == lines[j, 2] and lines[i, 1] == lines[j, 3]) or (
                lines[j, 0] == lines[i, 2] and lines[j, 1] == lines[i, 3]
            ):
                continue
            limit = slack * 1e-4  # a loop may have edges shorter than the slack
        else:
            limit = slack
        if crossing(lines, i, lines, j) >= 0:
            return True
        for _ in range(2):
            u, v = lines[i, 0], lines[i, 1]
            if project_onto_row(lines, j, u, v)[1] < limit:
                return True
            i, j = j, i
    return False
