"""Where each section's walls should look for their partners on the next plane."""

from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.geometry.indexing import connect
from loopdraw.geometry.meshing.outlines import Outlines, common_shift, length
from loopdraw.geometry.section_graph import DOWN, UP, SectionGraph, Sections

LOOK_AHEAD = 1.5  # in slabs: how far a loose end is carried on to meet another section
SUDDEN_RATIO = 4.0  # a section that slants this many times more than its neighbours is a step


class Links(NamedTuple):
    """Arrays indexed by [side, section]. Sections that continue one another share a label."""

    label: np.ndarray
    wanted: np.ndarray  # the label to look for across the slab; a loose end takes its target's
    span: np.ndarray  # (first, end) of the edges to look among
    shift: np.ndarray  # how far the section moves across the slab
    overlaps: np.ndarray  # whether it overlaps what it continues


def link_sections(outlines: Outlines) -> Links:
    """Read the section graph of `outlines`, and aim its loose ends at what they run into."""
    first_loops = np.append(outlines.loop[outlines.part_starts[:-1]], outlines.loop[-1] + 1)
    sections = Sections(outlines.points, outlines.loop_starts, first_loops, outlines.part_plane)
    graph = SectionGraph.by_overlap(sections)
    overlaps, count = graph.degrees > 0, len(sections.planes)
    graph = graph.with_slanted_links(outlines.gaps)

    label = connect(2 * count, graph.links[0] + count, graph.links[1])[0].reshape(2, count)
    wanted = label.copy()
    span = np.tile([len(outlines.points), 0], (2, count, 1))
    for side, (own, other) in ((UP, graph.links), (DOWN, graph.links[::-1])):
        loose, target = _loose_end_targets(outlines, graph, side)
        wanted[side, loose] = label[1 - side, target]
        own, other = np.r_[own, loose], np.r_[other, target]
        np.minimum.at(span[side, :, 0], own, outlines.part_starts[other])
        np.maximum.at(span[side, :, 1], own, outlines.part_starts[other + 1])
    return Links(label, wanted, span, _shifts(graph, outlines.gaps, overlaps), overlaps)


def _loose_end_targets(outlines: Outlines, graph: SectionGraph, side: int) -> np.ndarray:
    """(2, m) pairs: a section with no link on `side`, and the one there that it leans into."""
    polygons, slopes = outlines.polygons, graph.slopes(outlines.gaps)
    gaps = outlines.gaps[outlines.part_plane + side]
    travel = np.zeros((len(polygons), 2))
    travel[graph.links[side]] = common_shift(slopes[:, :2], slopes[:, 2:]) * (2 * side - 1)
    travel *= LOOK_AHEAD * gaps[:, None]
    # A section with no link at all leans no way, so it takes whatever is within one gap.
    isolated = graph.degrees[1 - side] == 0
    reach = np.where(isolated, gaps, length(travel))
    ends = np.flatnonzero((graph.degrees[side] == 0) & (reach > gaps / 4))
    own, other = graph.sections.near(ends, 2 * side - 1, reach[ends])
    lines = shapely.get_coordinates(shapely.shortest_line(polygons[own], polygons[other]))
    way = lines[1::2] - lines[::2]
    closing = np.where(isolated[own], gaps[own] * length(way), (travel[own] * way).sum(axis=1))
    order = np.argsort(length(way), kind="stable")
    order = order[(closing > length(way) ** 2)[order]]
    order = order[np.unique(own[order], return_index=True)[1]]
    return np.array([own[order], other[order]])


def _shifts(graph: SectionGraph, gaps: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """[side, section]: the (u, v) move of one that slides as a whole, rather than stepping."""
    boxes, slants = graph.sections.boxes, graph.least_slants(gaps)
    lower, upper = graph.chain_links()
    moves = boxes[upper] - boxes[lower]
    move = common_shift(moves[:, :2], moves[:, 2:])
    sudden = np.fmax(slants[DOWN, lower], slants[UP, upper]) < slants[UP, lower] / SUDDEN_RATIO
    move[sudden & overlaps[UP, lower]] = 0
    shift = np.zeros((2, len(boxes), 2))
    shift[UP, lower], shift[DOWN, upper] = move, -move
    return shift
