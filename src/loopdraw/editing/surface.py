"""A mesh that is being edited: its appearance as plain numbers, and crack-free edge splitting."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit

from loopdraw.geometry.frames import from_planes, to_planes
from loopdraw.geometry.indexing import label_rows
from loopdraw.geometry.surface.triangles import check_triangles

if TYPE_CHECKING:
    import trimesh

# From the (e, 3) ends of some edges: how far along each to split it, or NaN to leave it whole.
SplitRule = Callable[[np.ndarray, np.ndarray], np.ndarray]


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
        return Trimesh(vertices, self.faces.copy(), visual=visual, metadata=metadata, process=False)

    def welded_faces(self) -> tuple[np.ndarray, np.ndarray]:
        """The faces with one number for each position, and the first vertex at each."""
        labels, firsts = label_rows(self.vertices + 0.0)
        return labels[self.faces], firsts

    def pick(self, rows: np.ndarray) -> "Surface":
        """Only the faces `rows`. The vertices that they use keep their order."""
        faces, used = self.faces[rows], np.zeros(len(self.vertices), bool)
        used[faces] = True
        faces = (np.cumsum(used) - 1)[faces]
        return Surface(self.vertices[used], faces, self.attributes[used], self.sources[rows])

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

    def split(self, rows: np.ndarray, rule: SplitRule) -> tuple["Surface", np.ndarray]:
        """Split the edges of the faces `rows` where `rule` says. Also gives their pieces' rows.

        The rule sees only an edge's two positions, in a fixed order. So both faces of an edge
        agree, even across a seam or in a soup. Old vertices and unsplit faces keep their numbers.
        """
        count, corners = len(self.vertices), self.faces[rows]
        heads = np.roll(corners, -1, axis=1)
        keys = np.minimum(corners, heads) * count + np.maximum(corners, heads)
        edges, firsts = label_rows(keys.reshape(-1, 1))
        a, b = np.divmod(keys.ravel()[firsts], count)
        rise = np.sign(self.vertices[b] - self.vertices[a]) @ [1, 2, 4]
        a, b = np.where(rise < 0, [b, a], [a, b])
        shares = rule(self.vertices[a], self.vertices[b])
        if not (chosen := ~np.isnan(shares)).any():
            return self, rows
        a, b, shares = a[chosen], b[chosen], shares[chosen, None]
        vertices, attributes = (
            np.vstack([x, x[a] + shares * (x[b] - x[a])]) for x in (self.vertices, self.attributes)
        )
        middles = np.where(chosen, count + np.cumsum(chosen) - 1, -1)[edges].reshape(-1, 3)
        pieces, parents = _bisect(vertices, corners, middles)
        faces = np.vstack([self.faces, pieces[len(rows) :]])
        faces[rows] = pieces[: len(rows)]
        sources = np.r_[self.sources, self.sources[rows[parents[len(rows) :]]]]
        rows = np.r_[rows, np.arange(len(self.faces), len(faces))]
        return Surface(vertices, faces, attributes, sources), rows

    def moved(self, vertices: np.ndarray) -> "Surface":
        """The same triangles on other `vertices`."""
        return replace(self, vertices=vertices)


def _vertex_data(mesh: Any) -> dict[str, np.ndarray]:
    visual: Any = getattr(mesh, "visual", None)
    if (kind := getattr(visual, "kind", None)) == "vertex":
        return {"color": np.asarray(visual.vertex_colors)}
    found = {k: np.asarray(v) for k, v in visual.vertex_attributes.items()} if kind == "texture" else {}
    return {name: x for name, x in found.items() if x.ndim == 2 and len(x) == len(mesh.vertices)}


def _bisect(
    vertices: np.ndarray, faces: np.ndarray, middles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Halve faces at their edges' `middles` (-1 for none), longest first. Gives their parents."""
    parents = np.arange(len(faces))
    while len(rows := np.flatnonzero((middles >= 0).any(axis=1))):
        corners = vertices[faces[rows]]
        lengths = np.square(np.roll(corners, -1, axis=1) - corners).sum(axis=2)
        order = (np.where(middles[rows] >= 0, lengths, -1).argmax(axis=1) + np.c_[0:3]) % 3
        (a, b, c), (ab, bc, ca) = faces[rows, order], middles[rows, order]
        none = np.full(len(rows), -1)
        faces[rows], middles[rows] = np.c_[a, ab, c], np.c_[none, none, ca]
        faces = np.vstack([faces, np.c_[ab, b, c]])
        middles = np.vstack([middles, np.c_[none, bc, none]])
        parents = np.r_[parents, parents[rows]]
    return faces, parents


@njit(cache=True, nogil=True)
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
