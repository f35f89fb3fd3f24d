"""A mesh that is being edited: its appearance as plain numbers, and crack-free edge splitting."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from loopdraw.compiling import kernel
from loopdraw.geometry.frames import from_planes, to_planes
from loopdraw.geometry.indexing import connect, enumerate_runs, label_rows, offsets
from loopdraw.geometry.regions import plane_region, region_loops
from loopdraw.geometry.surface.triangles import area_vectors, check_triangles, norms
from loopdraw.geometry.surface.welding import keep_apart

if TYPE_CHECKING:
    import trimesh

# From the (e, 3) ends of some edges: the edge of each new vertex, and how far along it that is.
EdgeCuts = tuple[np.ndarray, np.ndarray]
SplitRule = Callable[[np.ndarray, np.ndarray], EdgeCuts]

LONG = 1.5  # an edge of more grid spacings than this is cut
GRADING = 3.0  # between the spacings of one grid and the next
GRID_PASSES = 3  # as each makes new diagonals
SNAP = 0.01  # of an edge: a border this near to its end passes through that
BISECTIONS = 10
SOLID_PLANES = 128


def on_grid(
    a: np.ndarray, b: np.ndarray, spacings: np.ndarray | float, box: np.ndarray | None = None
) -> EdgeCuts:
    """Cuts where long edges cross the planes of a grid along their longest side, within `box`.

    Neighbouring edges are so cut side by side, and a sliver becomes a ladder. Halving it again
    and again would make three slivers of one each time.
    """
    rows, axes = np.arange(len(a)), np.abs(b - a).argmax(axis=1)
    start, end = a[rows, axes] / spacings, b[rows, axes] / spacings
    first, last = np.ceil(np.minimum(start, end) + 0.3), np.floor(np.maximum(start, end) - 0.3)
    edges, steps = enumerate_runs(((last - first + 1) * (np.abs(end - start) > LONG)).astype(int))
    shares = (first[edges] + steps - start[edges]) / (end - start)[edges]
    if box is None:
        return edges, shares
    points = a[edges] + shares[:, None] * (b - a)[edges]
    return edges[within := meets(box, points, points)], shares[within]


def meets(box: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whether the box of each edge meets the (2, 3) `box`. Then so do those of its faces."""
    return ((np.maximum(a, b) >= box[0]) & (np.minimum(a, b) <= box[1])).all(axis=1)


def mutual_twins(faces: np.ndarray) -> np.ndarray:
    """For each of the 3m half-edges, the only one that runs the other way; or else -1."""
    from loopdraw.geometry.meshing.smooth.remeshing import twin_edges

    twins = twin_edges(faces)
    return np.where(twins[twins] == np.arange(len(twins)), twins, -1)


def pieces(faces: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` vertices, the lowest one that `faces` connect it to."""
    return connect(count, faces[:, :2].ravel(), faces[:, 1:].ravel())[0]


@dataclass(frozen=True)
class Surface:
    """Triangles as (u, v, height). Vertices may repeat, as they do along a texture's seams."""

    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3)
    attributes: np.ndarray  # (n, k): colours and texture coordinates, side by side
    sources: np.ndarray  # (m,) the user's face whose colour or material each face has

    @classmethod
    def of_mesh(cls, mesh: Any, axis: str) -> "Surface":
        """The surface of anything with vertices and faces, about `axis`."""
        vertices, faces = check_triangles(mesh)
        attributes = np.hstack([np.empty((len(vertices), 0)), *_vertex_data(mesh).values()])
        vertices = np.ascontiguousarray(to_planes(vertices, axis))
        return cls(vertices, faces, attributes, np.arange(len(faces)))

    def to_mesh(self, original: Any, axis: str) -> "trimesh.Trimesh":
        """A mesh with the materials and metadata of the `original` that `of_mesh` was given."""
        from trimesh import Trimesh
        from trimesh.visual import ColorVisuals, TextureVisuals

        data, rest = {}, self.attributes
        for name, values in _vertex_data(original).items():
            own, rest = np.hsplit(rest, [values.shape[1]])
            data[name] = (own if values.dtype.kind == "f" else own.round()).astype(values.dtype)
        was: Any = getattr(original, "visual", None)
        visual: Any = None
        if isinstance(was, TextureVisuals):
            numbers = was.face_materials
            numbers = None if numbers is None else np.asarray(numbers)[self.sources]
            visual = TextureVisuals(data.pop("uv", None), was.material, face_materials=numbers)
            visual.vertex_attributes.update(data)
        elif data:
            visual = ColorVisuals(vertex_colors=data["color"])
        elif getattr(was, "kind", None) == "face":
            visual = ColorVisuals(face_colors=np.asarray(was.face_colors)[self.sources])
        vertices = np.ascontiguousarray(from_planes(self.vertices, axis))
        metadata = deepcopy(getattr(original, "metadata", {}))
        # The class that `load_mesh` gives sees through seams; trimesh's primitives will not do.
        kind = type(original) if type(original).__module__.startswith("loopdraw") else Trimesh
        kind = kind if issubclass(kind, Trimesh) else Trimesh
        return kind(vertices, self.faces.copy(), visual=visual, metadata=metadata, process=False)

    def welded_faces(self) -> tuple[np.ndarray, np.ndarray]:
        """The faces with one number for each position, and the first vertex at each.

        Shells that are closed already stay apart, though they touch.
        """
        labels, firsts = label_rows(self.vertices + 0.0)
        if len(firsts) < len(labels) and (mutual_twins(self.faces) >= 0).all():
            labels = firsts = np.arange(len(labels))
        return labels[self.faces], firsts

    def pick(self, rows: np.ndarray) -> "Surface":
        """Only the faces `rows`. The vertices that they use keep their order."""
        faces, used = self.faces[rows], np.zeros(len(self.vertices), bool)
        used[faces] = True
        faces = (np.cumsum(used) - 1)[faces]
        return Surface(self.vertices[used], faces, self.attributes[used], self.sources[rows])

    def without_unused(self) -> "Surface":
        """Without the vertices that no face uses."""
        return self.pick(np.arange(len(self.faces)))

    def extended(
        self, vertices: np.ndarray, faces: np.ndarray, attributes: np.ndarray, sources: Any
    ) -> "Surface":
        """With more vertices, and more `faces`, which count the new vertices after the old."""
        return Surface(
            np.vstack([self.vertices, vertices]),
            np.vstack([self.faces, faces]),
            np.vstack([self.attributes, attributes]),
            np.r_[self.sources, np.broadcast_to(sources, len(faces))],
        )

    def faces_in(self, box: np.ndarray, longer_than: float = 0.0) -> np.ndarray:
        """The faces whose box meets the (2, 3) `box`, and is `longer_than` this on some side."""
        found = np.empty(len(self.faces), np.int64)
        limits = np.array(box, np.float64), float(longer_than)
        return found[: _faces_in(self.vertices, self.faces, *limits, found)]

    def split(
        self, rows: np.ndarray, rule: SplitRule, levelness: float = 1.0
    ) -> tuple["Surface", np.ndarray]:
        """Split the edges of the faces `rows` where `rule` says. Also gives their pieces' rows.

        The rule sees only an edge's two positions, in a fixed order. So both faces of an edge
        agree, even across a seam or in a soup. Old vertices and unsplit faces keep their numbers.
        New edges are as short as can be, where their rise counts `levelness` times their run.
        """
        if not len(rows):
            return self, rows
        count, corners = len(self.vertices), self.faces[rows]
        heads = np.roll(corners, -1, axis=1)
        keys = np.minimum(corners, heads) * count + np.maximum(corners, heads)
        edges, firsts = label_rows(keys.reshape(-1, 1))
        a, b = np.divmod(keys.ravel()[firsts], count)
        rise = np.sign(self.vertices[b] - self.vertices[a]) @ [1, 2, 4]
        a, b = np.where(rise < 0, [b, a], [a, b])
        cut, shares = rule(self.vertices[a], self.vertices[b])
        if not len(cut):
            return self, rows
        order = np.lexsort((shares, cut))
        cut, shares = cut[order], shares[order, None]
        vertices, attributes = (
            np.vstack([x, x[a[cut]] + shares * (x[b[cut]] - x[a[cut]])])
            for x in (self.vertices, self.attributes)
        )
        counts, edges = np.bincount(cut, minlength=len(a)), edges.reshape(-1, 3)
        starts, sizes = count + offsets(counts)[edges], counts[edges]
        parents = np.r_[np.arange(len(rows)), np.arange(len(rows)).repeat(sizes.sum(axis=1))]
        triangles = np.empty((len(parents), 3), np.int64)
        forward, (ring, sides) = a[edges] == corners, np.empty((2, 3 * sizes.max() + 3), np.int64)
        _retriangulate(vertices, corners, starts, sizes, forward, levelness, ring, sides, triangles)
        faces = np.vstack([self.faces, triangles[len(rows) :]])
        faces[rows] = triangles[: len(rows)]
        sources = np.r_[self.sources, self.sources[rows[parents[len(rows) :]]]]
        rows = np.r_[rows, np.arange(len(self.faces), len(faces))]
        return Surface(vertices, faces, attributes, sources), rows

    def subdivided(self, box: np.ndarray, length: float) -> "Surface":
        """With edges of about `length` in the (2, 3) `box`, and ever longer ones away from it."""
        surface, rows = self, self.faces_in(box, LONG * length)
        lengths = norms(np.ptp(self.vertices[self.faces[rows]], axis=1))
        breadths = 2 * norms(area_vectors(self.vertices, self.faces[rows])) / lengths
        # Coarser grids come first, as a broad face may hold the whole box.
        for level in range(
            int(np.log(breadths.max(initial=length) / length) / np.log(GRADING)), -1, -1
        ):
            spacing = length * GRADING**level
            around = box + np.c_[[-spacing, spacing]] * (2 if level else 0)
            for _ in range(GRID_PASSES):
                before, rule = surface, partial(on_grid, spacings=spacing, box=around)
                surface = surface.split(surface.faces_in(around, LONG * spacing), rule)[0]
                if surface is before:
                    break
        return surface

    def parted(
        self, inside: Callable[[np.ndarray], np.ndarray], box: np.ndarray, detail: float
    ) -> tuple["Surface", np.ndarray]:
        """Split the faces along the border of a region, and tell which are in it.

        Args:
            inside: Whether (n, 3) points are in the region, which lies within the (2, 3) `box`.
            detail: How far apart edges are probed. What meets no edge goes unnoticed.
        """

        def within(points: np.ndarray) -> np.ndarray:
            found = meets(box, points, points)
            found[found] = inside(points[found])
            return found

        def at_border(a: np.ndarray, b: np.ndarray) -> EdgeCuts:
            counts = (np.ceil(norms(b - a) / detail).astype(int).clip(1) + 1) * meets(box, a, b)
            edges, steps = enumerate_runs(counts)
            shares = np.clip(steps / (counts[edges] - 1), SNAP, 1 - SNAP)
            found = within(a[edges] + shares[:, None] * (b - a)[edges])
            rows = np.flatnonzero((found[1:] != found[:-1]) & (edges[1:] == edges[:-1]))
            edges, low, high = edges[rows], shares[rows], shares[rows + 1]
            for _ in range(BISECTIONS if len(rows) else 0):
                middle = (low + high) / 2
                same = within(a[edges] + middle[:, None] * (b - a)[edges]) == found[rows]
                low, high = np.where(same, middle, low), np.where(same, high, middle)
            return edges, (low + high) / 2

        surface, rows = self.split(self.faces_in(box), at_border)
        found = np.zeros(len(surface.faces), bool)
        found[rows] = within(surface.vertices[surface.faces[rows]].mean(axis=1))
        return surface, found

    def solidified(self, heights: np.ndarray | None = None) -> "Surface":
        """The closed surface of the solid that a soup stands for, lofted from its sections."""
        from loopdraw.geometry.meshing import mesh_triangles
        from loopdraw.geometry.slicing import slice_mesh

        stack = slice_mesh(
            (self.vertices, self.faces), "z", SOLID_PLANES, None, heights, flats=True
        )
        tolerance = np.ptp(stack.bounds, axis=0).max() / (8 * SOLID_PLANES)
        planes = [region_loops(plane_region(loops).simplify(tolerance)) for loops in stack.loops]
        vertices, faces, _ = mesh_triangles(stack.replace(loops=planes), "loft")
        return Surface.of_mesh((keep_apart(vertices), faces), "z")

    def moved(self, vertices: np.ndarray) -> "Surface":
        """The same triangles on other `vertices`."""
        return replace(self, vertices=vertices)


def _vertex_data(mesh: Any) -> dict[str, np.ndarray]:
    visual: Any = getattr(mesh, "visual", None)
    if (kind := getattr(visual, "kind", None)) == "vertex":
        return {"color": np.asarray(visual.vertex_colors)}
    found = (
        {k: np.asarray(v) for k, v in visual.vertex_attributes.items()} if kind == "texture" else {}
    )
    return {name: x for name, x in found.items() if x.ndim == 2 and len(x) == len(mesh.vertices)}


@kernel()
def _retriangulate(
    vertices: np.ndarray,
    faces: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    forward: np.ndarray,
    levelness: float,
    ring: np.ndarray,
    sides: np.ndarray,
    triangles: np.ndarray,
) -> None:
    """Ear clipping, shortest diagonal first, of faces with `sizes` more vertices on each side."""
    filled = len(faces)
    for face in range(len(faces)):
        n = 0
        for side in range(3):  # `sides` has a bit for each side that a vertex is on
            ring[n], sides[n] = faces[face, side], (1 << side) | (1 << (side + 2) % 3)
            size = sizes[face, side]
            for i in range(size):
                ring[n + 1 + i] = starts[face, side] + (i if forward[face, side] else size - 1 - i)
                sides[n + 1 + i] = 1 << side
            n += size + 1
        while n > 3:
            ear, least = 0, np.inf
            for i in range(n):
                before, after = (i + n - 1) % n, (i + 1) % n
                if not sides[before] & sides[after]:
                    cost = 0.0
                    for axis in range(3):
                        gap = vertices[ring[before], axis] - vertices[ring[after], axis]
                        cost += (gap * (levelness if axis == 2 else 1.0)) ** 2
                    if cost < least:
                        ear, least = i, cost
            for corner in range(3):
                triangles[filled, corner] = ring[(ear + n - 1 + corner) % n]
            filled, n = filled + 1, n - 1
            for i in range(ear, n):
                ring[i], sides[i] = ring[i + 1], sides[i + 1]
        for corner in range(3):
            triangles[face, corner] = ring[corner]


@kernel()
def _faces_in(
    vertices: np.ndarray, faces: np.ndarray, box: np.ndarray, longer_than: float, found: np.ndarray
) -> int:
    count = 0
    for face in range(len(faces)):
        meets, large = True, False
        for axis in range(3):
            a, b = vertices[faces[face, 0], axis], vertices[faces[face, 1], axis]
            c = vertices[faces[face, 2], axis]
            low, high = min(a, b, c), max(a, b, c)
            meets &= high >= box[0, axis] and low <= box[1, axis]
            large |= high - low >= longer_than
        if meets and large:
            found[count] = face
            count += 1
    return count
