"""Recover *plates*: thin, nearly level pieces that fall between the planes, such as a floor.

Their faces are clipped to each half slab (Sutherland and Hodgman 1974) and projected on its plane.
"""

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.errors import InputError
from loopdraw.geometry.indexing import connect, offsets
from loopdraw.geometry.polygons import signed_distance, winding_number
from loopdraw.geometry.slicing.arrangement import SOLID, Segments, arrange, without_cancelled
from loopdraw.geometry.slicing.cells import Cells, unite
from loopdraw.geometry.slicing.clean import TOUCHING
from loopdraw.geometry.slicing.loop_table import LoopTable
from loopdraw.geometry.spatial.hierarchy import seen_from
from loopdraw.geometry.surface.triangles import area_vectors, norms

_FLAT = 0.85  # the cosine of a face's slope
_NARROW, _SHORT = 0.003, 0.08  # of the shape's size: a plate's least width and perimeter
_MIN_REACH = 0.01  # likewise: how far a closed mesh's plate must stand out
_PLUG = 0.99  # a plate with this share of its border on the sections shuts a hole
_TESTS, _MIN_PROBES = 50_000, 200  # probes times edges in a plane; the fewest probes
_PIECE_BUDGETS = 200_000, 10_000, 500  # tried in turn; past one, only the largest faces count
_SECTION = 1 << 32  # the winding number of a section, far above any sum of projections


def with_plates(
    sections: LoopTable,
    vertices: np.ndarray,
    faces: np.ndarray,
    heights: np.ndarray,
    size: float,
    closed: bool,
) -> LoopTable:
    """`sections`, and the projections of plates where neither plane beside them is solid.

    Of a `closed` mesh, the planes already show every rim and bulge well enough. So its plates
    must stand out further than the planes are apart, or shut a hole.
    """
    gap = (heights[-1] - heights[0]) / (len(heights) - 1) if len(heights) > 1 else size
    reach = max(gap, _MIN_REACH * size) if closed else 0.0
    if closed and not len(faces := _in_thin_slabs(vertices, faces, heights, sections, reach)):
        return sections
    for pieces in _PIECE_BUDGETS:
        try:
            plates = _missed_plates(vertices, faces, heights, sections, size, reach, pieces)
        except InputError:  # the projections are too tangled, though the sections were not
            continue
        return unite(sections, Segments.around(plates), size) if len(plates.areas) else sections
    return sections


def _in_thin_slabs(
    vertices: np.ndarray, faces: np.ndarray, heights: np.ndarray, sections: LoopTable, reach: float
) -> np.ndarray:
    """The flat faces in those slabs that may hide a plate. Slab k lies just below plane k.

    Such a slab has flat faces that look up and others that look down, and some point of them lies
    amid a hole in the sections, or well clear of them. Most meshes have none, and stay quick.
    """
    rows, sizes = np.empty((len(faces), 3), np.int32), np.empty(len(faces), np.float32)
    areas = np.zeros((len(heights) + 1, 2))
    count = _list_flat(vertices, faces, heights, rows, sizes, areas)
    if not (thin := areas.min(axis=1) > (reach / 10) ** 2).any():
        return faces[:0]
    rows, sizes = rows[:count], sizes[:count]
    order = np.argsort(sections.planes)
    starts = sections.planes[order].searchsorted(np.arange(-1, len(heights) + 2))
    in_hole = np.where(sections.areas < 0, -sections.areas / sections.lengths / 2, np.inf)
    loops = sections.points, sections.starts, np.minimum(in_hole, reach / 2), order, starts
    # Faces are probed at even steps of their summed area, so a large mesh takes no longer.
    probes = max(_MIN_PROBES, _TESTS * len(heights) // (len(sections.points) + 1))
    shares, clear = sizes / (areas[thin].sum() / probes), np.zeros_like(thin)
    _mark_clear(vertices, faces, heights, rows, shares, thin, *loops, clear)
    if not clear.any():
        return faces[:0]
    before = offsets(clear)
    return faces[rows[before[rows[:, 2] + 1] > before[rows[:, 1]], 0]]


def _missed_plates(
    vertices: np.ndarray,
    faces: np.ndarray,
    heights: np.ndarray,
    sections: LoopTable,
    size: float,
    reach: float,
    pieces: int,
) -> LoopTable:
    # Half slabs 2k and 2k + 1 lie just below and just above plane k.
    borders = np.interp(np.arange(2 * len(heights) - 1) / 2, np.arange(len(heights)), heights)
    projections = without_cancelled(
        _projections(vertices, faces, np.concatenate([[-np.inf], borders, [np.inf]]), pieces)
    )
    covered = np.zeros(2 * len(heights) + 2, bool)
    covered[projections.planes + 1] = True
    lines, owner = sections.lines()
    halves = (2 * sections.planes[owner, None] + np.arange(-1, 3)).ravel()
    rows = np.flatnonzero(covered[halves + 1])
    beside = Segments.of_kind(lines.take(rows // 4, axis=0), halves[rows], SOLID)
    beside = beside._replace(windings=beside.windings * _SECTION)
    cells = Cells(arrange(projections.join(beside), TOUCHING * size), size)
    missed = (cells.windings > 0) & (cells.windings < _SECTION // 2)
    # Overlapping projections divide a plate into cells, so size is judged for each group of them.
    joined = np.flatnonzero(missed[cells.left] & missed[cells.right])
    groups, _ = connect(cells.count, cells.left[joined], cells.right[joined])
    areas = np.bincount(groups, cells.areas)
    perimeters = np.bincount(groups, cells.total(cells.lengths * ~missed[cells.right]))
    large = (areas > _NARROW * size * perimeters / 2) & (perimeters > _SHORT * size)
    if reach:
        held = np.bincount(
            groups, cells.total(cells.lengths * (cells.windings[cells.right] >= _SECTION // 2))
        )
        plugs = held > _PLUG * perimeters
        large = (plugs & (areas > (_NARROW * size) ** 2)) | (large & (areas > reach * held))
    plates = cells.outlines(missed & large[groups])
    return plates._replace(planes=plates.planes // 2)


def _projections(
    vertices: np.ndarray, faces: np.ndarray, borders: np.ndarray, pieces: int
) -> Segments:
    """The outlines, all wound one way, of the flat faces' pieces between each two `borders`."""
    flat = []
    for some in np.array_split(faces, 1 + len(faces) // _PIECE_BUDGETS[0]):
        normals = area_vectors(vertices, some)
        rows = np.flatnonzero(np.abs(normals[:, 2]) > _FLAT * norms(normals))
        flat.append((some[rows], normals[rows, 2]))
    faces, areas = map(np.concatenate, zip(*flat))
    order = np.argsort(-np.abs(areas), kind="stable")[:pieces]
    corners = vertices[np.where(areas[order, None] > 0, faces[order], faces[order, ::-1])]
    first = borders.searchsorted(corners[:, :, 2].min(axis=1), side="right") - 1
    stop = borders.searchsorted(corners[:, :, 2].max(axis=1), side="right")
    starts = offsets(stop - first)
    count = int(starts.searchsorted(pieces, side="right")) - 1
    lines, halves = np.empty((6 * starts[count], 4)), np.empty(6 * starts[count], np.int64)
    count = _clip(corners[:count], borders, first, stop, lines, halves)
    return Segments.of_kind(lines[:count], halves[:count], SOLID)


@kernel()
def _list_flat(
    vertices: np.ndarray,
    faces: np.ndarray,
    heights: np.ndarray,
    rows: np.ndarray,
    sizes: np.ndarray,
    areas: np.ndarray,
) -> int:
    """List (face, first slab, last slab) for flat faces, and sum each slab's areas up and down."""
    count = first = 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        at = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        p, q = seen_from(vertices, b, at), seen_from(vertices, c, at)
        up = p[0] * q[1] - p[1] * q[0]
        sideways = (p[1] * q[2] - p[2] * q[1]) ** 2 + (p[2] * q[0] - p[0] * q[2]) ** 2
        if up * up > _FLAT**2 * (up * up + sideways):
            low, high = at[2] + min(0.0, p[2], q[2]), at[2] + max(0.0, p[2], q[2])
            while first and heights[first - 1] > low:
                first -= 1
            while first < len(heights) and heights[first] <= low:
                first += 1
            last = first
            areas[last, int(up > 0)] += abs(up) / 2
            while last < len(heights) and heights[last] < high:
                last += 1
                areas[last, int(up > 0)] += abs(up) / 2
            rows[count, 0], rows[count, 1], rows[count, 2] = face, first, last
            sizes[count] = abs(up) / 2
            count += 1
    return count


@kernel()
def _mark_clear(
    vertices: np.ndarray,
    faces: np.ndarray,
    heights: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    wanted: np.ndarray,
    points: np.ndarray,
    loop_starts: np.ndarray,
    margins: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    clear: np.ndarray,
) -> None:
    """Mark the `wanted` slabs where a probe is over no section, nor within any loop's margin.

    Each face is due its `shares` of probes, up to four: its middle, and a point near each corner.
    The loops of plane k are `order[starts[k + 1]:starts[k + 2]]`.
    """
    due = 0.0
    for row in range(len(rows)):
        face, first, last = rows[row, 0], rows[row, 1], rows[row, 2]
        if first == last and (clear[first] or not wanted[first]):
            continue
        due += shares[row]
        for probe in range(min(int(due), 4)):
            u = v = height = 0.0
            for i in range(3):
                weight = 1 / 3 if probe == 0 else 0.9 if probe == i + 1 else 0.05
                u += weight * vertices[faces[face, i], 0]
                v += weight * vertices[faces[face, i], 1]
                height += weight * vertices[faces[face, i], 2]
            slab = first
            while slab < last and heights[slab] < height:
                slab += 1
            near = not wanted[slab]
            for plane in range(slab, slab + 2):
                winding = 0
                for i in range(starts[plane], starts[plane + 1] * (not near)):
                    loop = points[loop_starts[order[i]] : loop_starts[order[i] + 1]]
                    winding += winding_number(loop, u, v)
                near |= winding != 0
            for i in range(starts[slab], starts[slab + 2]):
                loop = points[loop_starts[order[i]] : loop_starts[order[i] + 1]]
                near = near or abs(signed_distance(loop, u, v)[0]) < margins[order[i]]
            for slab in range(first, (last + 1) * (not near)):
                clear[slab] = True
        due %= 1


@kernel()
def _clip(
    corners: np.ndarray,
    borders: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    lines: np.ndarray,
    halves: np.ndarray,
) -> int:
    count = 0
    for face in range(len(corners)):
        for half in range(first[face], stop[face]):
            begin, low, high = count, borders[half], borders[half + 1]
            for side in range(3):
                a, b = side, (side + 1) % 3
                under, over = (a, b) if corners[face, a, 2] < corners[face, b, 2] else (b, a)
                bottom, top = corners[face, under, 2], corners[face, over, 2]
                if top < low or bottom >= high:
                    continue
                for end in (a, b):
                    at = corners[face, end, 2]
                    for axis in range(2):
                        lines[count, axis] = corners[face, end, axis]
                        if not low <= at < high:
                            share = (top - (low if at < low else high)) / (top - bottom)
                            step = corners[face, under, axis] - corners[face, over, axis]
                            lines[count, axis] = corners[face, over, axis] + share * step
                    halves[count] = half
                    count += 1
            for row in range(begin, count):
                ahead = row + 1 if row + 1 < count else begin
                lines[row, 2], lines[row, 3] = lines[ahead, 0], lines[ahead, 1]
    return count
