"""Cut a part off a mesh, and close each opening with a patch that continues the wall."""

import numpy as np
from scipy.interpolate import RBFInterpolator

from loopdraw.editing.influences import ends_of, is_met, slabs_of, walls_of
from loopdraw.editing.outlines import enclosed
from loopdraw.editing.parts import Part, thickness
from loopdraw.editing.surface import Cuts, Surface, halves, meets, pieces
from loopdraw.editing.sweeping import strips
from loopdraw.errors import InputError
from loopdraw.geometry.indexing import connect, cycles
from loopdraw.geometry.polygons import is_hole
from loopdraw.geometry.stack import LoopStack
from loopdraw.geometry.surface.triangles import area_vectors, norms

MARGIN = 0.6  # of the part's radius, beyond one gap between planes: what is cut away with it
HALVINGS = 8  # of the long edges near the part, so that the cut is round
PATCH_RINGS = 4
MAX_PATCH_SAMPLES = 200


def removed(surface: Surface, stack: LoopStack, part: Part) -> Surface:
    """`surface` without a `part` of its sections `stack`."""
    own, radius = slabs_of(stack, part, crossings=False), thickness(enclosed(part.loop))
    radius = min(radius, 3 * own.gap)
    # On a thin neck the cut must not go all the way round.
    margin = min(MARGIN * radius + own.gap, max(0.3 * part.wall_radius, 0.7 * own.gap))
    walls = walls_of(stack, part, 0.02 * radius)
    box = own.box(margin)
    # A part that stands on something is cut off no deeper than the first plane in that.
    clear = [k in part.stumps or not is_met(stack, part, k, way) for k, way in ends_of(part)]
    lowest, highest = np.where(clear, box[:, 2], own.box(0)[:, 2])

    def outside(points: np.ndarray) -> np.ndarray:
        """Negative in what is cut away."""
        if not is_hole(part.loop):
            beyond = np.maximum(lowest - points[:, 2], points[:, 2] - highest)
            return np.maximum(own.distance(points, 2 * margin) - margin, beyond)
        # A cavity's surface is nearer to the holes than to the outlines round them.
        depths = np.minimum(-walls.level_distance(points, margin), margin)
        return own.distance(points, 2 * margin) - np.maximum(depths, 1e-3 * margin)

    def too_long(a: np.ndarray, b: np.ndarray) -> Cuts:
        lengths = norms(b - a)
        long = (lengths > 0.8 * margin) & meets(box, a, b)
        probes = np.vstack([a[long], (a[long] + b[long]) / 2, b[long]])
        gaps = own.distance(probes, margin + lengths[long].max(initial=0)).reshape(3, -1)
        long[long] = (gaps[1] < margin + lengths[long] / 2) & (gaps.max(axis=0) > margin / 3)
        return halves(long)

    def rim(a: np.ndarray, b: np.ndarray) -> Cuts:
        first, second = outside(a), outside(b)
        edges = np.flatnonzero((first < 0) != (second < 0))
        return edges, (first[edges] / (first - second)[edges]).clip(0.05, 0.95)

    for _ in range(HALVINGS):
        surface = surface.split(surface.faces_in(box), too_long)[0]
    inner = outside(surface.vertices) < 0
    surface = surface.split(surface.faces_in(box), rim)[0]
    gone = np.r_[inner, np.zeros(len(surface.vertices) - len(inner), bool)][surface.faces].any(
        axis=1
    )

    faces, firsts = surface.welded_faces()
    points = surface.vertices[firsts]
    if not is_hole(part.loop):  # the far side of a thin wall is near the part, but is not of it
        labels, corners = pieces(faces[gone], len(points)), np.unique(faces[gone])
        free = corners[walls.level_distance(points[corners], radius) > 0.2 * radius]
        gone &= np.isin(labels[faces[:, 0]], labels[free])
    # Scraps that hung on nothing but the part go with it.
    labels = pieces(faces[~gone], len(points))
    far = own.distance(points, 4 * margin) > 3 * margin
    scraps = np.setdiff1d(labels[faces[gone]], labels[far])
    areas = np.bincount(
        labels[faces[:, 0]], norms(area_vectors(points, faces)) * ~gone, len(points)
    )
    if part.stumps:
        gone |= np.isin(labels[faces[:, 0]], scraps[areas[scraps] < (6 * margin) ** 2])
    if gone.all():
        raise InputError("the edit would leave nothing of the shape")

    kept = np.flatnonzero(~gone)
    for neighbours, corners in _openings(faces, gone):
        surface = _patched(surface, surface.faces[neighbours, corners], neighbours)
    return surface.pick(np.r_[kept, np.arange(len(faces), len(surface.faces))])


def _openings(faces: np.ndarray, gone: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Round each opening, the face that stays at each edge, and the corner where that starts."""
    count, heads = faces.max() + 1, np.roll(faces, -1, axis=1)
    cut = np.isin(faces * count + heads, (heads * count + faces)[gone]) & ~gone[:, None]
    rows, corners = np.nonzero(cut)
    tails, heads = faces[rows, corners], heads[rows, corners]
    # Only chains that close are patched; a soup's may not.
    labels = connect(count, tails, heads)[0]
    balance = np.bincount(tails, minlength=count) - np.bincount(heads, minlength=count)
    closed = ~np.isin(labels[tails], labels[balance != 0])
    rows, corners, tails, heads = rows[closed], corners[closed], tails[closed], heads[closed]
    following = np.empty(len(rows), np.int64)
    # A two-sided rim runs both ways, and this order keeps each way from turning back.
    following[np.lexsort((tails, heads))] = np.lexsort((-heads, tails))
    order, starts = cycles(following)
    return [(rows[x], corners[x]) for x in np.split(order, starts[1:-1]) if len(x) > 2]


def _patched(surface: Surface, rim: np.ndarray, neighbours: np.ndarray) -> Surface:
    """With rings of triangles across the opening that the vertices `rim` run round.

    They lie on a thin-plate spline (Duchon 1977) over the opening's plane, through the rim and
    the `neighbours` beside it, so the wall's slope and curvature carry on.
    """
    rim, neighbours = rim[::-1], neighbours[::-1]
    points = surface.vertices[rim]
    lengths = norms(np.roll(points, -1, axis=0) - points) + 1e-300
    centre = np.average(points, axis=0, weights=lengths + np.roll(lengths, 1))
    size = norms(points - centre).max()
    local = (points - centre) / size
    normal = np.cross(local, np.roll(local, -1, axis=0)).sum(axis=0)
    shares = np.linspace(1, 0, PATCH_RINGS + 1)[1:-1, None, None]
    inner = np.vstack([*(shares * local), np.zeros(3)])

    if np.linalg.norm(normal) > 0.3:  # else it has no plane, and stays a cone
        frame = np.linalg.svd(normal[None])[2][::-1]  # its last row is along the normal
        facing = area_vectors(surface.vertices, surface.faces[neighbours])
        level = facing @ normal > 0.6 * norms(facing) * np.linalg.norm(normal)
        beside = (surface.vertices[surface.faces[neighbours[level]]].mean(axis=1) - centre) / size
        known = (
            np.vstack([x[:: len(x) // MAX_PATCH_SAMPLES + 1] for x in (local, beside)]) @ frame.T
        )
        spline = RBFInterpolator(known[:, :2], known[:, 2], smoothing=2e-3)
        inner = inner @ frame.T
        inner = np.column_stack([inner[:, :2], spline(inner[:, :2])]) @ frame

    numbers = len(surface.vertices) + np.arange(len(inner))
    rings = np.vstack([rim, numbers[:-1].reshape(-1, len(rim))])
    fan = np.column_stack([rings[-1], np.roll(rings[-1], -1), np.full(len(rim), numbers[-1])])
    edge, middle = surface.attributes[rim], np.median(surface.attributes[rim], axis=0)
    attributes = np.vstack([*(middle + shares * (edge - middle)), middle])
    faces, source = np.vstack([strips(rings), fan]), surface.sources[neighbours[0]]
    return surface.extended(centre + size * inner, faces, attributes, source)
