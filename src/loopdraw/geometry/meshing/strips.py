"""Triangle strips between neighbouring planes.

A *span* is an edge from a lower vertex to an upper one (Fuchs, Kedem and Uselton 1977). Each
triangle of a strip lies between two spans, and has an edge of a loop as its base. A strip is a
closed *ring*, or an *arc* with a first and a last span.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loopdraw.geometry.indexing import connect, label_rows, marked
from loopdraw.geometry.meshing.boundary import Boundary
from loopdraw.geometry.meshing.vectors import cross


@dataclass(frozen=True)
class Strips:
    """The triangles of all strips. An arc has at least one base on each of its planes."""

    spans: np.ndarray  # (n, 2) the lower and the upper vertex of the span before each triangle
    base: np.ndarray  # (n,) 0 if its base is on the lower plane, 1 if on the upper
    following: np.ndarray  # (n,) the next triangle, or -1 at the end of an arc
    reach: np.ndarray  # (n,) the span's length in plan, once the two loops are laid on each other

    @cached_property
    def preceding(self) -> np.ndarray:
        preceding = np.full(len(self.base) + 1, -1)
        preceding[self.following] = np.arange(len(self.base))
        return preceding[:-1]

    @cached_property
    def arc_ends(self) -> np.ndarray:
        """The first triangle of every arc, and then the last of every arc."""
        return np.concatenate([np.flatnonzero(way < 0) for way in (self.preceding, self.following)])

    @cached_property
    def edge(self) -> np.ndarray:
        """The edge of the boundary that is each triangle's base."""
        return np.where(self.base, self.spans[:, 1], self.spans[:, 0])

    @cached_property
    def tip(self) -> np.ndarray:
        """The vertex opposite each triangle's base."""
        return np.where(self.base, self.spans[:, 0], self.spans[:, 1])

    def end_spans(self, boundary: Boundary) -> np.ndarray:
        """(m, 2) the spans at which the arcs stop, in the order of `arc_ends`."""
        spans, last = self.spans[self.arc_ends], self.arc_ends.reshape(2, -1)[1]
        spans[np.arange(len(last), len(spans)), self.base[last]] = boundary.after[self.edge[last]]
        return spans

    def all_spans(self, boundary: Boundary) -> np.ndarray:
        """The span before each triangle, and then the last span of each arc."""
        return np.vstack([self.spans, self.end_spans(boundary)[len(self.arc_ends) // 2 :]])

    @cached_property
    def onward(self) -> np.ndarray:
        """Where the span after each triangle is among `all_spans`."""
        last = self.following < 0
        return np.where(last, len(last) + np.cumsum(last) - 1, self.following)

    @cached_property
    def end_indices(self) -> np.ndarray:
        """Where the `end_spans` are among `all_spans`."""
        first = self.arc_ends.reshape(2, -1)[0]
        return np.r_[first, len(self.base) + np.arange(len(first))]

    def faces(self, boundary: Boundary) -> tuple[np.ndarray, np.ndarray]:
        """The (k, 3) faces, and the triangle that each is or is half of.

        The `end_spans` are halved, at vertices numbered after the boundary's, where caps meet them.
        """
        faces = np.column_stack([self.spans[:, 0], boundary.after[self.edge], self.spans[:, 1]])
        whole, ends = faces[self.arc_ends], self.end_spans(boundary)
        middles = len(boundary.points) + np.arange(len(ends))[:, None]
        faces[self.arc_ends] = np.where(whole == ends[:, :1], middles, whole)
        faces = np.vstack([faces, np.where(whole == ends[:, 1:], middles, whole)])
        return faces, np.append(np.arange(len(self.base)), self.arc_ends)

    def runs(self, kind: np.ndarray) -> np.ndarray:
        """A label for each triangle, shared by consecutive ones of the same `kind`."""
        joined = np.flatnonzero((self.following >= 0) & (kind == kind[self.following]))
        return connect(len(kind), joined, self.following[joined])[0]

    def thickened(self, boundary: Boundary, triangles: np.ndarray) -> "Strips":
        """The strips, with each span beside these `triangles` flipped if that adds to the solid."""
        beside = marked(len(self.base) + 1, np.append(triangles, self.following[triangles]))
        later = np.flatnonzero(beside[:-1] & (self.preceding >= 0))
        later = later[self.base[later] != self.base[self.preceding[later]]]
        earlier = self.preceding[later]
        lower, upper = boundary.edges[self.spans[earlier].T]
        later = later[cross(lower, upper) * (1 - 2 * self.base[later]) > 1e-12]
        later = later[~marked(len(self.base), later)[self.preceding[later]]]
        first = self.spans[self.preceding[later]]
        flipped = np.where(self.base[later, None] == [0, 1], boundary.after[first], first)
        alike = self.spans[marked(len(boundary.points), flipped[:, 0])[self.spans[:, 0]]]
        labels, firsts = label_rows(np.vstack([alike, flipped]))
        new = firsts[labels[len(alike) :]] >= len(alike)
        if not new.any():
            return self
        spans, base, later = self.spans.copy(), self.base.copy(), later[new]
        spans[later] = flipped[new]
        base[np.append(later, self.preceding[later])] ^= 1
        return replace(self, spans=spans, base=base)

    def without(self, triangles: np.ndarray) -> "Strips":
        """The strips less these `triangles`, and less others so that no two arcs share a vertex."""
        cut = marked(len(self.base), triangles)
        while True:
            run = self.runs(cut)
            upper = np.bincount(run, self.base, len(run))
            one_sided = ((upper == 0) | (upper == np.bincount(run, minlength=len(run))))[run]
            inner = ~marked(len(run), run[self.arc_ends])[run]
            narrow = cut & one_sided & inner
            more = ~cut & one_sided
            more[self.following[narrow]] = more[self.preceding[narrow]] = True
            if not more.any():
                break
            cut |= more
        number = np.append(np.where(cut, -1, np.cumsum(~cut) - 1), -1)
        kept = np.flatnonzero(~cut)
        return Strips(
            self.spans[kept], self.base[kept], number[self.following[kept]], self.reach[kept]
        )
