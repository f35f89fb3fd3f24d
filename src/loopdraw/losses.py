"""Differentiable losses on shapes, with the meanings of PyTorch3D's defaults.

They run on CPU and CUDA, in memory that is linear in the number of points.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from loopdraw.errors import InputError, check_count
from loopdraw.geometry.spatial.nearest import nearest_both
from loopdraw.limits import MAX_SAMPLED_POINTS

PAIRS_AT_ONCE = 2**26  # of the distance table that a GPU fills
POINTS_PER_THREAD = 8_000  # less work than this does not pay for starting a thread


def voxel_loss(logits: Tensor, occupied: Tensor) -> Tensor:
    """The mean binary cross-entropy between `logits` and occupancies from 0 to 1."""
    if logits.shape != occupied.shape:
        raise InputError(f"logits of shape {(*logits.shape,)} do not match {(*occupied.shape,)}")
    logits = _widened(logits)
    return F.binary_cross_entropy_with_logits(logits, occupied.to(logits.dtype))


def chamfer_distance(a: Tensor, b: Tensor) -> Tensor:
    """The Chamfer distance (Fan et al. 2017) between (B, N, 3) and (B, M, 3) points.

        mean_i min_j |a_i - b_j|² + mean_j min_i |a_i - b_j|²

    The result is a scalar in squared units, averaged over the batch.
    """
    forward, backward = nearest_offsets(a, b)
    return 3 * (forward.square().mean() + backward.square().mean())


def nearest_offsets(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The differentiable vector from each point of `a` to its nearest in `b`, and of `b` to `a`."""
    in_b, in_a = nearest_indices(a, b)
    a, b = _widened(a), _widened(b)
    return pick(b, in_b) - a, pick(a, in_a) - b


def nearest_indices(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The (B, N) index in `b` of the nearest to each point of `a`, and the (B, M) converse."""
    if not all(x.ndim == 3 and x.shape[2] == 3 and x.numel() for x in (a, b)) or len(a) != len(b):
        raise InputError(
            f"point clouds must have shapes (B, N, 3) and (B, M, 3), with none of them 0, "
            f"not {(*a.shape,)} and {(*b.shape,)}"
        )
    a, b = _widened(a.detach()), _widened(b.detach())
    if a.device.type == "cpu":
        return _search_trees(a.numpy(), b.numpy())
    return search_table(a, b), search_table(b, a)


def pick(rows: Tensor, indices: Tensor) -> Tensor:
    """From (B, N, C) `rows`, those at (B, M) `indices`."""
    return rows.gather(1, indices[..., None].expand(-1, -1, rows.shape[2]))


def search_table(queries: Tensor, points: Tensor) -> Tensor:
    """The index of each query's nearest point, by brute force in blocks of bounded size."""
    origin = points[:, :1]
    # |q - p|² = |q|² - 2 q·p + |p|², which float32 cancels badly and TF32 rounds.
    precise = torch.float64 if points.device.type != "mps" else torch.float32
    queries, points = (queries - origin).to(precise), (points - origin).to(precise)
    lengths = points.square().sum(dim=2)[:, None]
    blocks = queries.split(max(1, PAIRS_AT_ONCE // lengths.numel()), dim=1)
    return torch.cat([lengths.baddbmm(q, points.mT, alpha=-2).argmin(dim=2) for q in blocks], dim=1)


def _search_trees(a: np.ndarray, b: np.ndarray) -> tuple[Tensor, Tensor]:
    in_b, in_a = np.empty(a.shape[:2], np.int64), np.empty(b.shape[:2], np.int64)
    worthwhile = 1 + (in_a.size + in_b.size) // POINTS_PER_THREAD
    threads = min(torch.get_num_threads(), len(a), worthwhile)

    def search(first: int) -> None:
        for i in range(first, len(a), threads):
            (_, in_b[i]), (_, in_a[i]) = nearest_both(a[i], b[i])

    with ThreadPoolExecutor(threads) as pool:
        others = pool.map(search, range(1, threads))
        search(0)
        list(others)
    return torch.from_numpy(in_b), torch.from_numpy(in_a)


def sample_surface(
    vertices: Tensor, faces: Tensor, count: int, generator: torch.Generator | None = None
) -> Tensor:
    """(B, count, 3) points spread by area over (B, V, 3) meshes that share (F, 3) `faces`.

    The points are differentiable in the vertices; the choice of faces is not.

    A point of triangle ABC is (1 - √r) A + √r (1 - s) B + √r s C, for uniform r and s (Osada et al.
    2002). `generator`, on the device of the vertices, seeds the draws.
    """
    return sample_faces(vertices, faces, count, generator)[0]


def sample_faces(
    vertices: Tensor, faces: Tensor, count: int, generator: torch.Generator | None = None
) -> tuple[Tensor, Tensor]:
    """`sample_surface`, and the (B, count, 3, 3) corners of the face that each point is on."""
    check_count("count", count, 1, MAX_SAMPLED_POINTS)
    vertices = _check_meshes(vertices, faces)
    with torch.no_grad():
        by_vertex = vertices.permute(1, 2, 0).contiguous()  # long rows gather and multiply fast
        a, b, c = (by_vertex.index_select(0, corners) for corners in faces.T)
        (ux, uy, uz), (vx, vy, vz) = (b - a).unbind(1), (c - a).unbind(1)
        squares = (uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2
        totals = squares.sqrt().T.contiguous().cumsum(dim=1)
        mark, radius, turn = torch.rand(
            (3, len(vertices), count), generator=generator, device=totals.device, dtype=totals.dtype
        )
        chosen = torch.searchsorted(totals, mark * totals[:, -1:], right=True)
        chosen = chosen.clamp(max=len(faces) - 1)
        radius = radius.sqrt()
        shares = torch.stack([1 - radius, radius * (1 - turn), radius * turn], dim=2)
    corners = pick(vertices, faces[chosen].flatten(1)).unflatten(1, (count, 3))
    return (corners * shares[..., None]).sum(dim=2), corners


class Neighbours(torch.nn.Module):
    """Takes (B, V, C) values on a mesh's vertices to the mean over each vertex's neighbours."""

    members: Tensor
    starts: Tensor

    def __init__(self, faces: Tensor, vertices: int) -> None:
        super().__init__()
        tails, heads = faces.long().flatten(), faces.long().roll(1, dims=1).flatten()
        edges = torch.cat([tails * vertices + heads, heads * vertices + tails]).unique()
        firsts = torch.arange(vertices, device=faces.device) * vertices
        self.register_buffer("members", edges % vertices, persistent=False)
        self.register_buffer("starts", torch.searchsorted(edges, firsts), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        table = _widened(values).transpose(0, 1).flatten(1)
        means = F.embedding_bag(self.members, table, self.starts, mode="mean")
        return means.unflatten(1, (len(values), -1)).transpose(0, 1)


def laplacian_loss(vertices: Tensor, faces: Tensor | Neighbours) -> Tensor:
    """The uniform Laplacian smoothing loss of (B, V, 3) meshes that share (F, 3) `faces`.

        mean_i |mean of the neighbours of v_i - v_i|

    The result is a scalar in the units of the vertices. In a training loop, pass the `Neighbours`
    of the faces, so that they are found once.
    """
    if isinstance(faces, Tensor):
        faces = Neighbours(faces, _check_meshes(vertices, faces).shape[1])
    return (faces(vertices) - vertices).norm(dim=2).mean()


def _check_meshes(vertices: Tensor, faces: Tensor) -> Tensor:
    if vertices.shape[2:] != (3,) or faces.shape[1:] != (3,) or not len(faces):
        raise InputError(
            f"meshes must have (B, V, 3) vertices and (F, 3) faces, "
            f"not {(*vertices.shape,)} and {(*faces.shape,)}"
        )
    return _widened(vertices)


def _widened(values: Tensor) -> Tensor:
    return values if values.dtype == torch.float64 else values.float()
