"""The icosphere that mesh heads and mesh fitting deform."""

import numpy as np
import torch
import trimesh
from torch import Tensor, nn

from loopdraw.geometry.spatial.nearest import nearest
from loopdraw.losses import Neighbours, laplacian_loss, sample_surface
from loopdraw.vision.training.objective import flip, mesh_loss, shape_loss


class Icosphere(nn.Module):
    """The unit sphere after `level` subdivisions. A coarser one's vertices are its first."""

    vertices: Tensor
    faces: Tensor
    parents: Tensor
    mirror_indices: Tensor

    def __init__(self, level: int, mirror: str = "none") -> None:
        super().__init__()
        self.level, self.mirror = level, mirror
        seed = trimesh.creation.icosahedron()
        vertices, faces, parents = (
            np.array(seed.vertices),
            np.array(seed.faces),
            np.empty((0, 2), int),
        )
        for _ in range(level):
            edges = np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]], axis=2).reshape(-1, 2)
            parents, middles = np.unique(edges, axis=0, return_inverse=True)
            nodes = np.hstack([faces, len(vertices) + middles.reshape(-1, 3)])
            faces = nodes[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3)
            vertices = np.vstack([vertices, vertices[parents].mean(axis=1)])
            vertices /= np.linalg.norm(vertices, axis=1, keepdims=True)
        self.register_buffer("vertices", torch.tensor(vertices).float(), persistent=False)
        self.register_buffer("faces", torch.tensor(faces), persistent=False)
        self.register_buffer("parents", torch.tensor(parents).long(), persistent=False)
        images = vertices * flip(mirror, self.vertices).numpy()
        self.register_buffer(
            "mirror_indices", torch.tensor(nearest(images, vertices)[1]), persistent=False
        )
        self.neighbours = Neighbours(self.faces, len(vertices))

    def subdivide(self, coarse: Tensor) -> Tensor:
        """(B, V, C) values on the level below, carried onto this one."""
        first, second = (coarse.index_select(1, ends) for ends in self.parents.T)
        return torch.cat([coarse, (first + second) / 2], dim=1)

    def symmetric(self, vertices: Tensor) -> Tensor:
        """(B, V, 3) vertices averaged with their mirror images, if there is a mirror."""
        return (
            vertices + vertices.index_select(1, self.mirror_indices) * flip(self.mirror, vertices)
        ) / 2

    def loss(
        self, vertices: Tensor, true: Tensor, loss: str, smoothness: float, final_level: int
    ) -> dict[str, Tensor]:
        """How far (B, V, 3) vertices are from `true` points by the named loss, and how rough.

        Roughness weighs what it would at `final_level`: each subdivision quarters a Laplacian.
        """
        if loss == "f1":
            distance = mesh_loss(vertices, self.faces, true, self.mirror)
        else:
            samples = sample_surface(vertices, self.faces, true.shape[1])
            distance = shape_loss(samples, true, loss, self.mirror)
        weight = smoothness * 4.0 ** (self.level - final_level)
        return {"mesh": distance, "roughness": weight * laplacian_loss(vertices, self.neighbours)}

    def mesh(self, vertices: Tensor) -> trimesh.Trimesh:
        """The closed mesh with these (V, 3) vertices, facing outwards on the whole."""
        arrays = vertices.detach().double().cpu().numpy(), self.faces.cpu().numpy().copy()
        mesh = trimesh.Trimesh(*arrays, process=False)
        if np.linalg.det(mesh.triangles).sum() < 0:
            mesh.invert()
        return mesh
