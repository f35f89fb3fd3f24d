"""Correspondence between sections: where each should look for matches on the next plane."""

from typing import NamedTuple

import numpy as np
import shapely

from loopdraw.geometry.indexing import connect
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.vectors import common_shift, length
from loopdraw.geometry.section_graph import DOWN, UP, SectionGraph, Sections

LOOK_AHEAD = 1.5  # in slabs: how far a loose end is extrapolated to meet another section
SUDDEN_RATIO = 4.0  # a section that slants this many times more than its neighbours is a step


class Links(NamedTuple):
    """Arrays indexed by [side, section]. Sections that continue one another share a label."""

    label: np.ndarray
    wanted: np.ndarray  # the label to look for across the slab; a loose end takes its target's
    span: np.ndarray  # (first, end) of the edges to look among
    shift: np.ndarray  # how far the section moves across the slab
    overlaps: np.ndarray  # whether it overlaps what it continues
    loop_pairs: np.ndarray  # (n, 2) lower and upper loops that plainly continue each other


def link_sections(boundary: Boundary) -> Links:
    """Build the section graph, and give each loose end (an unlinked side) a section to meet."""
    first_loops = np.append(boundary.loop[boundary.first_edges[:-1]], boundary.loop[-1] + 1)
    sections = Sections(boundary.points, boundary.loop_starts, first_loops, boundary.section_plane)
    graph = SectionGraph.by_overlap(sections)
    overlaps, count = graph.degrees > 0, len(sections.planes)
    graph = graph.with_slanted_links(boundary.gaps)

    label = connect(2 * count, graph.links[0] + count, graph.links[1])[0].reshape(2, count)
    wanted = label.copy()
    span = np.tile([len(boundary.points), 0], (2, count, 1))
    for side, (own, other) in ((UP, graph.links), (DOWN, graph.links[::-1])):
        loose, target = _loose_end_targets(boundary, graph, side)
        wanted[side, loose] = label[1 - side, target]
        own, other = np.append(own, loose), np.append(other, target)
        np.minimum.at(span[side, :, 0], own, boundary.first_edges[other])
        np.maximum.at(span[side, :, 1], own, boundary.first_edges[other + 1])
    shift = _shifts(graph, boundary.gaps, overlaps)
    return Links(label, wanted, span, shift, overlaps, _loop_pairs(graph))


def _loop_pairs(graph: SectionGraph) -> np.ndarray:
    """The loops of sections that are linked at no fork, and have one hole each or none."""
    links, starts = graph.chain_links().T, graph.sections.section_starts
    below, above = np.diff(starts)[links].T
    outlines = starts[links[(below == above) & (below <= 2)]]
    return np.vstack([outlines, starts[links[(below == 2) & (above == 2)]] + 1])


def _loose_end_targets(boundary: Boundary, graph: SectionGraph, side: int) -> np.ndarray:
    """(2, m) pairs: a section with no link on `side`, and the one that it is heading for."""
    polygons, slopes = boundary.polygons, graph.slopes(boundary.gaps)
    gaps = boundary.gaps[boundary.section_plane + side]
    travel = np.zeros((len(polygons), 2))
    travel[graph.links[side]] = common_shift(slopes[:, :2], slopes[:, 2:]) * (2 * side - 1)
    travel *= LOOK_AHEAD * gaps[:, None]
    # A section with no link at all has no direction, so it takes whatever is within one gap.
    isolated = graph.degrees[1 - side] == 0
    reach = np.where(isolated, gaps, length(travel))
    ends = np.flatnonzero((graph.degrees[side] == 0) & (reach > gaps / 4))
    if not len(ends):
        return np.empty((2, 0), np.int64)
    own, other = graph.sections.near(ends, 2 * side - 1, reach[ends])
    lines = shapely.get_coordinates(shapely.shortest_line(polygons[own], polygons[other]))
    way = lines[1::2] - lines[::2]
    closing = np.where(isolated[own], gaps[own] * length(way), (travel[own] * way).sum(axis=1))
    order = np.argsort(length(way), kind="stable")
    order = order[(closing > length(way) ** 2)[order]]
    order = order[np.unique(own[order], return_index=True)[1]]
    return np.array([own[order], other[order]])


def _shifts(graph: SectionGraph, gaps: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """[side, section]: its (u, v) translation across the slab, or zero at a step."""
    boxes, slants = graph.sections.boxes, graph.least_slants(gaps)
    lower, upper = graph.chain_links()
    moves = boxes[upper] - boxes[lower]
    move = common_shift(moves[:, :2], moves[:, 2:])
    sudden = np.fmax(slants[DOWN, lower], slants[UP, upper]) < slants[UP, lower] / SUDDEN_RATIO
    move[sudden & overlaps[UP, lower]] = 0
    shift = np.zeros((2, len(boxes), 2))
    shift[UP, lower], shift[DOWN, upper] = move, -move
    return shift
