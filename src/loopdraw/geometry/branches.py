"""Loose branches of a section graph: parts that leave the trunk and never join anything again.

A spout is one, and so is half a handle. A whole handle is not, since it lies on a cycle.
"""

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.indexing import connect
from loopdraw.geometry.polygons import signed_area
from loopdraw.geometry.section_graph import SectionGraph, Sections
from loopdraw.geometry.stack import LoopStack


def outline_graph(stack: LoopStack) -> tuple[SectionGraph, np.ndarray]:
    """The graph of a stack's outlines, linked by overlap, and their areas. Holes are left out."""
    found = [(k, loop, signed_area(loop)) for k, plane in enumerate(stack.loops) for loop in plane]
    planes, loops, areas = [*zip(*(row for row in found if row[2] > 0))] or ((), (), ())
    return SectionGraph.by_overlap(Sections.of_loops(loops, np.array(planes))), np.array(areas)


def loose_branches(graph: SectionGraph, areas: np.ndarray) -> np.ndarray:
    """For each section, a label that it shares with the rest of its loose branch, or -1.

    The trunk runs up and down from the largest section, always to the largest next one. Leaves
    are pruned until only the trunk, the cycles and what joins them remain.

    Args:
        graph: Of at least one section. Sections that overlap on one plane are joined too.
        areas: (sections,)
    """
    links = np.hstack([graph.links, graph.sections.overlapping(step=0)])
    loose, counts = np.zeros(len(areas), bool), np.zeros((3, len(areas)), np.int64)
    rising, largest_next = graph.links.shape[1], np.full((2, len(areas)), -1)
    _prune(
        np.ascontiguousarray(links), rising, areas, int(areas.argmax()), largest_next, counts, loose
    )
    labels = connect(len(areas), *links[:, loose[links].all(axis=0)])[0]
    return np.where(loose, labels, -1)


@kernel()
def _prune(
    links: np.ndarray,
    rising: int,
    areas: np.ndarray,
    start: int,
    largest_next: np.ndarray,
    counts: np.ndarray,
    pruned: np.ndarray,
) -> None:
    """Mark the loose sections. The first `rising` of the `links` lead up to the next plane."""
    degrees, neighbours, trunk = counts[0], counts[1], counts[2]
    for link in range(links.shape[1]):
        for side in range(2):
            own, other = links[side, link], links[1 - side, link]
            degrees[own] += 1
            neighbours[own] ^= other  # so a leaf's entry is its one remaining neighbour
            best = largest_next[side, own]
            if link < rising and (best < 0 or areas[other] > areas[best]):
                largest_next[side, own] = other
    for side in range(2):
        section = start
        while section >= 0:
            trunk[section], section = 1, largest_next[side, section]
    for section in range(len(areas)):
        while degrees[section] <= 1 and not (trunk[section] or pruned[section]):
            pruned[section] = True
            if degrees[section]:
                leaf, section = section, neighbours[section]
                degrees[section] -= 1
                neighbours[section] ^= leaf


def longest_loose_branch(stack: LoopStack) -> int:
    """The most planes that one loose branch of `stack` spans."""
    graph, areas = outline_graph(stack)
    if not len(areas):
        return 0
    labels, planes = loose_branches(graph, areas), graph.sections.planes
    spans = (np.ptp(planes[labels == label]) + 1 for label in np.unique(labels[labels >= 0]))
    return int(max(spans, default=0))
