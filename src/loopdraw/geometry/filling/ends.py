"""Closing a body where its sections stop. Left alone, the radial fit would carry on for ever."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import ConvexHull, cKDTree
from scipy.spatial.distance import cdist

from loopdraw.geometry.filling.level_set import survey
from loopdraw.geometry.filling.planes import CrossSection, size_of
from loopdraw.geometry.filling.radial import Field, Samples, value_samples

MOST_FACETS = 1_000
CAGE_GAPS, CAGE_CELLS = 3.0, 8  # how far out the cage begins, and its samples along a side
MOST_ENDS = 256  # the largest sections are checked for being ends
CLEAR_AHEAD = 3.0  # a section is an end if no other is this many times its radius or gap ahead


class OpenEnd(NamedTuple):
    """Where the body stops: `beyond` the last section, within `reach` of its `centre`."""

    centre: np.ndarray
    outward: np.ndarray
    beyond: float
    reach: float


class Hull(NamedTuple):
    """The convex hull of the contours. The solid stays within about a `gap` of it."""

    facets: np.ndarray  # (m, 4) plane equations, positive outside
    gap: float  # the usual one between contours
    beyond: np.ndarray  # (n, 3) points that are further out than that

    @classmethod
    def around(cls, samples: Samples) -> "Hull":
        points, some = samples.points, samples.pick(np.s_[:: len(samples.points) // 200 + 1])
        away = cdist(some.points, points)
        heights = some.across @ points.T - (some.across * some.points).sum(axis=1)[:, None]
        gaps = np.where(
            np.abs(heights) > (away + some.spacings[:, None]) / 2, away, size_of(points)
        ).min(axis=1)
        gap = float(np.median(gaps))
        facets, grid = ConvexHull(points, qhull_options="QJ").equations, survey(points, gap)[0]
        facets = facets[:: len(facets) // MOST_FACETS + 1]
        return cls(facets, gap, grid[(grid @ facets[:, :3].T + facets[:, 3]).max(axis=1) > gap])

    def cage(self) -> Samples:
        """A few samples all round, valued by their distance, which keep far space outside."""
        out = (self.beyond @ self.facets[:, :3].T + self.facets[:, 3]).max(axis=1)
        far = np.flatnonzero(out > CAGE_GAPS * self.gap)
        cells = (
            self.beyond[far] // (size_of(self.beyond) / CAGE_CELLS) if len(far) else far[:, None]
        )
        order = np.argsort(out[far])
        chosen = far[order[np.unique(cells[order], axis=0, return_index=True)[1]]]
        return value_samples(self.beyond[chosen], out[chosen], self.gap)

    def runaway(self, field: Field) -> Samples:
        """Samples that pull `field` back to the hull, wherever it flares out from the contours."""
        far = self.beyond[field(self.beyond) < 0]
        heights = far @ self.facets[:, :3].T + self.facets[:, 3]
        out, normals = heights.max(axis=1), self.facets[heights.argmax(axis=1), :3]
        near = far - (out - self.gap / 2)[:, None] * normals
        points = np.vstack([near, far])
        values = np.r_[np.full(len(near), self.gap / 2), out] - self.gap / 4
        distinct = np.unique(points // (self.gap / 2), axis=0, return_index=True)[1]
        distinct = distinct[field(points[distinct]) < values[distinct]]
        return value_samples(points[distinct], values[distinct], self.gap)


def open_ends(pieces: list[CrossSection], by_piece: list[Samples], field: Field) -> list[OpenEnd]:
    """The last sections of parts, such as a length of vessel, that `field` would carry on past."""
    points, ends = np.concatenate([samples.points for samples in by_piece]), []
    for i in np.argsort([-piece.region.area for piece in pieces])[:MOST_ENDS]:
        piece, own = pieces[i], by_piece[i].points
        centre = piece.to_space(shapely.get_coordinates(piece.region.centroid)[0])
        radius = np.linalg.norm(own - centre, axis=1).max()
        heights, away = (points - centre) @ piece.frame[2], np.linalg.norm(points - centre, axis=1)
        for side in (1, -1):
            ahead, behind = (sign * heights > radius / 100 for sign in (side, -side))
            clear = away[ahead].min(initial=np.inf)
            if clear < CLEAR_AHEAD * radius or not behind.any():
                continue
            gap = float(np.median(cKDTree(points[behind]).query(own)[0]))
            if clear < CLEAR_AHEAD * gap + radius:
                continue
            # An end that narrows, and closes within a gap, is left to do so.
            step = side * gap * piece.frame[2]
            if (field(np.vstack([(own + centre) / 2 + step, own + step / 2])) < 0).any():
                reach = min(clear, CLEAR_AHEAD * (gap + radius)) - gap / 2
                ends.append(OpenEnd(centre, side * piece.frame[2], gap / 2, reach))
    return ends


def cut_ends(values: np.ndarray, points: np.ndarray, ends: list[OpenEnd]) -> np.ndarray:
    """`values` at `points`, made positive past `ends`, with a rounded edge."""
    for centre, outward, beyond, reach in ends:
        local = points - centre
        cut = np.minimum(local @ outward - beyond, reach - np.linalg.norm(local, axis=1))
        values = np.maximum(values, cut) + (beyond - np.abs(values - cut)).clip(0) ** 2 / (
            4 * beyond
        )
    return values
