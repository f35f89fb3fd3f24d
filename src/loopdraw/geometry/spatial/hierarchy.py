"""A bounding volume hierarchy (BVH) over triangles.

It has skip links, so a walk needs no stack (Smits, "Efficiency issues for ray tracing", 1998).
"""

import numpy as np

from loopdraw.compiling import kernel, subroutine

_LEAF_FACES = 4

Vector = tuple[float, float, float]


@subroutine
def seen_from(vertices: np.ndarray, i: int, at: Vector) -> Vector:
    """Vertex `i`, relative to the point `at`."""
    return vertices[i, 0] - at[0], vertices[i, 1] - at[1], vertices[i, 2] - at[2]


def build_hierarchy(
    vertices: np.ndarray, faces: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The faces in the tree's order, each node's box and link, and each face's former index."""
    faces, order = faces.copy(), np.arange(len(faces))
    boxes, links = np.empty((2 * len(faces), 6)), np.empty((2 * len(faces), 3), np.int32)
    _build(vertices, faces, np.empty((len(faces), 3), np.float32), order, boxes, links)
    return faces, boxes, links, order


@kernel()
def _build(
    vertices: np.ndarray,
    faces: np.ndarray,
    centres: np.ndarray,
    order: np.ndarray,
    boxes: np.ndarray,
    links: np.ndarray,
) -> None:
    """Sort `faces` into a tree. A link is (first face, end of faces, the node to go on with).

    An inner node's link is (its first child, 0, the node to go on with).
    """
    for face in range(len(faces)):
        for axis in range(3):
            total = 0.0
            for corner in range(3):
                total += vertices[faces[face, corner], axis] - vertices[0, axis]
            centres[face, axis] = total
    links[0, 0], links[0, 1], links[0, 2] = 0, len(faces), -1
    node, count = 0, 1
    while node < count:
        begin, end = np.int64(links[node, 0]), np.int64(links[node, 1])
        if end - begin > _LEAF_FACES:
            widest, width, middle = 0, -1.0, 0.0
            for axis in range(3):
                low = high = centres[begin, axis]
                for face in range(begin, end):
                    value = centres[face, axis]
                    low, high = value if value < low else low, value if value > high else high
                if high - low > width:
                    widest, width, middle = axis, high - low, (low + high) / 2
            split = begin
            for face in range(begin, end):
                if centres[face, widest] < middle:
                    for i in range(3):
                        centres[face, i], centres[split, i] = centres[split, i], centres[face, i]
                        faces[face, i], faces[split, i] = faces[split, i], faces[face, i]
                    order[face], order[split] = order[split], order[face]
                    split += 1
            if not begin < split < end:
                split = (begin + end) // 2
            links[count, 0], links[count, 1], links[count, 2] = begin, split, count + 1
            links[count + 1, 0], links[count + 1, 1] = split, end
            links[count + 1, 2] = links[node, 2]
            links[node, 0], links[node, 1] = count, 0
            count += 2
        node += 1
    for node in range(count - 1, -1, -1):
        first = links[node, 0]
        for axis in range(3):
            bottom, top = np.inf, -np.inf
            for i in range(3 * (links[node, 1] - first) if links[node, 1] else 4):
                if links[node, 1]:
                    at = vertices[faces[first + i // 3, i % 3], axis]
                else:
                    at = boxes[first + i // 2, axis + 3 * (i % 2)]
                bottom, top = at if at < bottom else bottom, at if at > top else top
            boxes[node, axis], boxes[node, axis + 3] = bottom, top
