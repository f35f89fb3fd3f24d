"""Thin-plate surfaces that fill a border and leave it in given directions.

With the cotangent Laplacian L, vertex areas A, and at each border vertex the flux f of the wanted
tangent, the inner vertices minimise Σ |L x - f|² / A. This is the biharmonic problem with curve
constraints of Jacobson, Tosun, Sorkine and Zorin (2010).
"""

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.sparse.linalg import splu

from loopdraw.geometry.surface.triangles import area_vectors, norms

MAX_COTANGENT = 50.0


def laplacian(vertices: np.ndarray, faces: np.ndarray) -> tuple[csr_array, np.ndarray]:
    """The cotangent Laplacian, with no negative weight, and each vertex's Voronoi area."""
    count, ahead = len(vertices), np.roll(faces, -1, axis=1)
    edges = vertices.take(ahead, axis=0) - vertices.take(faces, axis=0)
    areas = norms(area_vectors(vertices, faces)) + 1e-14
    products = np.einsum("fck,fck->fc", np.roll(edges, 1, axis=1), np.roll(edges, 2, axis=1))
    halves = (-products / (4 * areas[:, None])).clip(-MAX_COTANGENT, MAX_COTANGENT)
    weights = coo_array((halves.ravel() + 1e-9, (faces.ravel(), ahead.ravel())), (count, count))
    weights = (weights + weights.T).tocsr()
    weights.data = weights.data.clip(1e-3)
    start, end = weights.tocoo().coords
    squared = norms(vertices.take(start, axis=0) - vertices.take(end, axis=0)) ** 2
    vertex_areas = np.bincount(start, weights.data * squared / 4, count) + 1e-14
    return (weights - diags_array(weights.sum(axis=1))).tocsr(), vertex_areas


def _solve(matrix: csr_array, right: np.ndarray) -> np.ndarray:
    options = {"SymmetricMode": True}
    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options=options).solve(right)


def thin_plate(
    vertices: np.ndarray, faces: np.ndarray, fixed: np.ndarray, flux: np.ndarray, joint: np.ndarray
) -> np.ndarray:
    """The faired `vertices`. `flux` is the inward tangent times the border's length at each.

    Border vertices with the same `joint`, a vertex number, are one point of a surface that is
    smooth across that border. Any other vertex is its own joint.
    """
    operator, areas = laplacian(vertices, faces)
    join = csr_array((np.ones(len(joint)), (joint, np.arange(len(joint)))), operator.shape)
    operator, areas, flux = join @ operator, (join @ areas).clip(1e-14), join @ flux
    inner = operator[:, np.flatnonzero(~fixed)]
    weighted = inner.T @ diags_array(1 / areas)
    faired = vertices.copy()
    faired[~fixed] += _solve(weighted @ inner, weighted @ (flux - operator @ vertices))
    return faired


def membrane(vertices: np.ndarray, faces: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The heights of the harmonic surface on the same border; they lie among the border's."""
    inner, heights = np.flatnonzero(~fixed), vertices[:, 2].copy()
    rows = laplacian(vertices, faces)[0][inner]
    heights[inner] += _solve(-rows[:, inner], rows @ heights)
    return heights


def neighbour_means(faces: np.ndarray) -> csr_array:
    """The matrix that takes the mean of each inner vertex's neighbours."""
    corner, ahead, count = faces.ravel(), np.roll(faces, -1, axis=1).ravel(), faces.max() + 1
    return csr_array((1 / np.bincount(corner)[corner], (corner, ahead)), (count, count))


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(n, 3) unit normals, from the faces round each vertex by their areas."""
    areas = area_vectors(vertices, faces).repeat(3, axis=0)
    normals = np.column_stack([np.bincount(faces.ravel(), column) for column in areas.T])
    return normals / (norms(normals)[:, None] + 1e-300)


def relaxed(vertices: np.ndarray, faces: np.ndarray, fixed: np.ndarray, steps: int) -> np.ndarray:
    """`vertices`, slid along the surface towards the middle of their neighbours."""
    means = neighbour_means(faces)
    for _ in range(steps):
        normals, moves = vertex_normals(vertices, faces), means @ vertices - vertices
        moves -= normals * np.einsum("ij,ij->i", moves, normals)[:, None]
        vertices = vertices + 0.8 * moves * ~fixed[:, None]
    return vertices
