"""Find the faces of a part on a surface, right down to its *roots*, where it meets the rest.

Sections show a part only where it stands free. From its last loops, a front spreads over the
surface. It keeps its width along the part, whichever way that turns, and flares out on whatever the
part runs into. The root is the minimum cut through that stretch of faces, where concave edges
are cheap (Katz and Tal 2003).
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra, maximum_flow

from loopdraw.editing.outlines import enclosed
from loopdraw.editing.parts import Part, thickness
from loopdraw.editing.patching import patched
from loopdraw.editing.surface import Surface, meets, mutual_twins
from loopdraw.geometry.indexing import connect
from loopdraw.geometry.spatial.distances import FaceSearch
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import area_vectors, norms

# Lengths are in widths of the part.
EDGE = 0.3  # of the triangles that a front crosses
BAND = 0.5  # of the strips in which a front is measured
STEADY, FLARE = 0.25, 1.2  # how much a front widens while it is on the part, and once it is off
PAST_FLARE = 1.0  # how much farther a slanting root may go on
SURROUNDINGS = 2.5  # how far round a front the triangles are made small
STRIDE = 12.0  # the farthest that a front is followed before a cut is tried
MAX_ADVANCES = 12  # of those surroundings
LIMIT_MARGIN = 0.02  # between a limit and the level cut before it
WIDTHS = 0.01, 0.125  # of the shape's size: the least and the most that a width counts as

CREASE = np.radians(8)  # at a concave edge of this angle, half of the saving is made
CREASE_COST = 0.2  # of cutting along the sharpest one, beside 1 for a flat edge
ACROSS = 1.5  # a cut that is no wider than this may be across the part, so its front goes on
MAX_CUTS = 8
FILLET = 0.9  # of the part's radius: how far it may flare beyond the cut
RIDGE = np.radians(35)  # a fillet does not go on over an edge that is more convex
STEP = 0.02  # of the part's radius: unless a face beside it is as narrow as this


class End(NamedTuple):
    """The last free loop of a part."""

    loop: np.ndarray
    height: float
    width: float  # the part's usual one
    radius: float
    blur: float  # how far its roots may be smeared over the wall
    bounds: np.ndarray  # (2, 3) of all the part's loops, as far as the next planes

    def box(self, margin: float) -> np.ndarray:
        """The (2, 3) corners of all that is within `margin` widths."""
        corners = np.c_[[self.loop.min(axis=0), self.loop.max(axis=0)], [self.height] * 2]
        return corners + np.c_[[-margin, margin]] * self.width


class Depths:
    """How much nearer (n, 3) points are to a part than to the rest: negative off the part."""

    def __init__(self, surface: Surface, own: np.ndarray) -> None:
        vertices, faces = surface.vertices, surface.faces
        corners = vertices[faces[own]].reshape(-1, 3)
        self.box = np.array([corners.min(axis=0), corners.max(axis=0)])
        rest = patched(surface, own)
        self._sides = FaceSearch(rest.vertices, rest.faces), FaceSearch(vertices, faces[own])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        to_rest, to_part = (side.nearest(points).distances for side in self._sides)
        return to_rest - to_part


def part_ends(stack: LoopStack, part: Part, blur: float = 0.0) -> list[End]:
    """The loops at which `part` stops, or enters a rail. The `blur` is for a part on a wall."""
    loops = [loop for own in part.loops.values() for loop in own]
    width = np.median([_width(loop) for loop in loops])
    width = float(np.clip(width, *np.multiply(WIDTHS, np.ptp(stack.bounds, axis=0).max())))
    radius = min(float(np.median([thickness(enclosed(loop)) for loop in loops])), width / 2)
    points, levels = np.vstack(loops), np.r_[-np.inf, stack.heights, np.inf]
    corners = [points.min(axis=0) - width, points.max(axis=0) + width]
    bounds = np.c_[corners, levels[[min(part.loops), max(part.loops) + 2]]]
    return [
        End(loop, float(stack.heights[k]), width, radius, blur * part.is_rooted, bounds)
        for k, own in part.loops.items()
        for loop in own
        if any(len(part.loops.get(k + way, ())) != len(own) for way in (-1, 1))
    ]


def is_one_skin(surface: Surface, ends: Sequence[End]) -> bool:
    """Whether a surface is one closed sheet round the `ends`, as a soup is not."""
    graph = _FaceGraph(surface)
    near = np.concatenate([surface.faces_in(end.box(SURROUNDINGS)) for end in ends])
    return bool(graph.is_inner[near].all()) and len(np.unique(graph.shells[near])) == 1


def traced(
    surface: Surface, ends: Sequence[End], limits: tuple[float, float]
) -> tuple[Surface, np.ndarray]:
    """The faces of the parts with these `ends`, and of all that only they hold up.

    Args:
        surface: Closed and consistently wound near the ends.
        limits: The heights that the parts stop at.

    Returns:
        The surface with smaller triangles near the roots, and which of them are the parts'.
    """
    pending = [(end.box(SURROUNDINGS), end.width) for end in ends]
    for _ in range(MAX_ADVANCES):
        for box, width in pending:
            surface = surface.subdivided(box, EDGE * width)
            if np.isfinite(limits).any():  # a part that stops at a limit gets a level end
                free = np.add(limits, LIMIT_MARGIN * width * np.array([1, -1]))
                surface = surface.parted(partial(is_between, free), box, width)[0]
        graph = _FaceGraph(surface)
        fixed = (graph.lows <= limits[0]) | (graph.highs >= limits[1])
        rings = np.full(len(surface.faces), -1)
        for number, end in enumerate(ends):
            rings[graph.shells_within(end.bounds, graph.ring(end))] = number
        if not len(seeds := np.flatnonzero(rings >= 0)):
            return surface, rings >= 0
        nearest = rings[dijkstra(graph.steps(), False, seeds, True, min_only=True)[2].clip(0)]
        widths, radii, blurs = np.array([(x.width, x.radius, x.blur) for x in ends])[nearest].T
        own = graph.with_loose(rings >= 0, fixed)
        fronts, rest = graph.fronts(own), graph.areas[~own].sum()
        for _ in range(MAX_CUTS):
            sure, unsure, pending = _spread(graph, fronts, own, fixed, widths)
            more = graph.with_loose(graph.minimum_cut(sure, unsure, radii), fixed)
            # A front goes all over a shape that is hardly wider than the part.
            if graph.areas[~more].sum() < rest / 2 or np.array_equal(more, own):
                break
            own = more
            fronts = [x for x in graph.fronts(own) if graph.is_narrow(x, ACROSS * widths)]
            if pending or not fronts:
                break
        if not pending:
            break
    own |= graph.fillets(own, radii, blurs) & ~fixed
    return surface, graph.with_loose(own, fixed)


def is_between(heights: tuple[float, float] | np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each of (n, 3) `points` lies strictly between two `heights`."""
    return (heights[0] < points[:, 2]) & (points[:, 2] < heights[1])


def _width(points: np.ndarray) -> float:
    arms = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return 2 * float(np.sqrt((arms * arms).sum(axis=1).max()))


def _lengths(steps: csr_array, starts: np.ndarray, limit: float) -> np.ndarray:
    """The way to each face from the nearest of `starts`; infinite beyond `limit`."""
    return dijkstra(steps, False, np.unique(starts), limit=limit, min_only=True)


def _spread(
    graph: "_FaceGraph",
    fronts: list[np.ndarray],
    own: np.ndarray,
    fixed: np.ndarray,
    widths: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, list[tuple[np.ndarray, float]]]:
    """Follow some `fronts` of the `own` faces until they flare, or meet a `fixed` face.

    Returns:
        The faces that are surely the part's; those that may be; and the boxes, with a width, in
        which a front met triangles that were too large.
    """
    steps = graph.steps(~own[graph.pairs].any(axis=0))
    sure, unsure, pending = own.copy(), np.zeros_like(own), []
    for front in fronts:
        start = (pairs := graph.pairs[:, front])[~own[pairs]]
        lengths = _lengths(steps, start, STRIDE * (width := widths[start[0]]))
        faces = np.flatnonzero(np.isfinite(lengths))
        faces = faces[np.argsort(lengths[faces])]
        bands = np.split(faces, np.flatnonzero(np.diff(lengths[faces] // (BAND * width))) + 1)
        narrowest, steady = np.inf, 0
        for flared, band in enumerate(bands):
            across = _width(graph.centres[band])
            if across > narrowest + FLARE * width or fixed[band].any():
                break
            narrowest = min(narrowest, max(across, width))
            steady = flared if across < narrowest + STEADY * width else steady
        bands = bands[: flared + 1 + round(PAST_FLARE / BAND)]
        unsure[np.concatenate(bands)] = True
        sure[np.concatenate([faces[:0], *bands[: max(steady - 1, 0)]])] = True
        for before, band in zip([bands[0], *bands], bands):
            if graph.sizes[band].max() > 4 * EDGE * width:
                points, margin = graph.centres[before], SURROUNDINGS * width
                pending.append((np.array([points.min(0) - margin, points.max(0) + margin]), width))
                break
    return sure, unsure & ~sure & ~fixed, pending


class _FaceGraph:
    """A surface's faces, and the (2, e) `pairs` of them that share an edge."""

    def __init__(self, surface: Surface) -> None:
        self.surface, (faces, firsts) = surface, surface.welded_faces()
        twins = mutual_twins(faces)
        self.is_inner = twins.reshape(-1, 3).min(axis=1) >= 0
        edges = np.flatnonzero(twins > np.arange(len(twins)))
        self.pairs = np.array([edges, twins[edges]]) // 3
        self.edges = firsts[faces.ravel()[[edges, twins[edges]]]]  # as the first face runs
        a, b, c = (surface.vertices[column] for column in surface.faces.T)
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        self.centres, self.sizes = (a + b + c) / 3, (high - low).max(axis=1)
        self.lows, self.highs = low[:, 2], high[:, 2]
        self.area_vectors = area_vectors(surface.vertices, surface.faces)
        self.areas = norms(self.area_vectors)
        self.shells = self.pieces()

    @cached_property
    def _facing(self) -> float:
        """-1 if the faces look inwards."""
        return np.sign(((self.centres - self.centres.mean(axis=0)) * self.area_vectors).sum())

    def concavities(self, edges: np.ndarray) -> np.ndarray:
        """The dihedral angles at some edges, positive in a valley."""
        (first, second), along = self.area_vectors[self.pairs[:, edges]], self._along(edges)
        sines = (np.cross(second, first) * along).sum(axis=1) / (norms(along) + 1e-300)
        return self._facing * np.arctan2(sines, (first * second).sum(axis=1))

    def _along(self, edges: np.ndarray) -> np.ndarray:
        start, end = self.surface.vertices[self.edges[:, edges]]
        return end - start

    def pieces(self, edges: np.ndarray | slice = slice(None)) -> np.ndarray:
        """For each face, the lowest one that some edges connect it to."""
        return connect(len(self.areas), *self.pairs[:, edges])[0]

    def fronts(self, own: np.ndarray) -> list[np.ndarray]:
        """The edges between `own` faces and others, in connected sets."""
        edges = np.flatnonzero(own[self.pairs[0]] != own[self.pairs[1]])
        labels = connect(len(self.surface.vertices), *self.edges[:, edges])[0][self.edges[0, edges]]
        return [edges[labels == label] for label in np.unique(labels)]

    def costs(self, edges: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Of cutting along `edges`, for a part with these `radii` by face."""
        lengths, pairs = norms(self._along(edges)), self.pairs[:, edges]
        # A fine mesh spreads a crease over many edges.
        breadths = self.areas[pairs].sum(axis=0) / (lengths + 1e-300)
        fineness = np.clip(0.3 * radii[pairs[0]] / (breadths + 1e-300), 1, 4)
        angles = self.concavities(edges).clip(0) * fineness
        return lengths * (CREASE_COST + (1 - CREASE_COST) / (1 + (angles / CREASE) ** 2))

    def is_narrow(self, front: np.ndarray, limits: np.ndarray) -> bool:
        """Whether a front's width is within the `limits` by face."""
        return _width(self.surface.vertices[self.edges[0, front]]) < limits[self.pairs[0, front[0]]]

    def ring(self, end: End) -> np.ndarray:
        """The faces that the loop of `end` runs over, and those of any holes in it."""
        first, second = self.surface.vertices[:, 2][self.edges] - end.height
        edges = np.flatnonzero((first < 0) != (second < 0))
        shares = (first[edges] / (first - second)[edges])[:, None]
        points = self.surface.vertices[self.edges[0, edges]] + shares * self._along(edges)
        gaps = shapely.distance(enclosed(end.loop), shapely.points(points[:, :2]))
        loops = self.pieces(edges)[self.pairs[0, edges]]
        astray = np.bincount(loops, (gaps > 0.25 * end.width) - 0.1)[loops] > 0
        return self.pairs[:, edges[~astray]].ravel()

    def shells_within(self, bounds: np.ndarray, faces: np.ndarray) -> np.ndarray:
        """`faces`, and all of any of their shells that lies within the (2, 3) `bounds`."""
        beyond = self.shells[~meets(bounds, self.centres, self.centres)]
        whole = np.isin(self.shells, self.shells[faces]) & ~np.isin(self.shells, beyond)
        return np.r_[faces, np.flatnonzero(whole)]

    def with_loose(self, own: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """`own`, and the pieces that it cuts off from the largest, unless they are `fixed`."""
        shells, pieces = self.shells, self.pieces(~own[self.pairs].any(axis=0))
        areas = np.bincount(pieces, self.areas * ~own, len(own))
        largest = np.zeros(len(own))
        np.maximum.at(largest, shells, areas)
        held = np.bincount(pieces, fixed, len(own)) > 0
        return own | ((areas < largest[shells]) & ~held)[pieces]

    def steps(self, edges: np.ndarray | slice = slice(None)) -> csr_array:
        """The distances between the faces on either side of some edges."""
        first, second = self.pairs[:, edges]
        lengths = norms(self.centres[first] - self.centres[second]) + 1e-300
        return csr_array((lengths, (first, second)), (len(self.areas),) * 2)

    def minimum_cut(self, own: np.ndarray, unsure: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """`own`, and the `unsure` faces on its side of the cheapest cut."""
        if not len(edges := np.flatnonzero(unsure[self.pairs].any(axis=0))):
            return own
        pairs, costs = self.pairs[:, edges], self.costs(edges, radii)
        nodes = np.where(unsure, np.cumsum(unsure) + 1, own)  # the rest is node 0, and the part 1
        links, capacities = nodes[pairs], np.ceil(costs * (1e8 / costs.sum())).astype(np.int32)
        network = coo_array((capacities, tuple(links)), (nodes.max() + 1,) * 2)
        network = (network + network.T).tocsr()
        spare = network - maximum_flow(network, 0, 1).flow
        rest = breadth_first_order(spare > 0, 0, return_predecessors=False)
        return ~np.isin(nodes, rest)

    def fillets(self, own: np.ndarray, radii: np.ndarray, blurs: np.ndarray) -> np.ndarray:
        """`own`, and the faces just beyond those of its edges that lie in a valley."""
        sides, angles = own[self.pairs], self.concavities(np.arange(self.pairs.shape[1]))
        starts = self.pairs[~sides & (sides[0] != sides[1]) & (angles > CREASE / 2)]
        if not len(starts):
            return own
        breadths = (self.areas / (self.sizes + 1e-300))[self.pairs].min(axis=0)
        ridges = (angles < -RIDGE) & (breadths > STEP * radii[self.pairs[0]] + blurs[self.pairs[0]])
        reaches = FILLET * radii + blurs
        passable = ~sides.any(axis=0) & ~ridges
        own = own | (_lengths(self.steps(passable), starts, reaches.max()) < reaches)
        for _ in range(3):  # a jagged rim would crumple its patch
            own |= np.bincount(self.pairs.ravel(), own[self.pairs[::-1]].ravel(), len(own)) > 1
        return own
