"""A mesh's own colours and textures, as a camera sees them at each pixel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

TEXTURE_SIDE = 2_048  # a larger one is drawn from a smaller copy


@dataclass(frozen=True)
class Paint:
    """The colour of m faces: that of their corners, times their material's texture if any."""

    colours: np.ndarray  # (m, 3, 3) RGB bytes
    uv: np.ndarray | None  # (m, 3, 2), with v upwards
    materials: np.ndarray | None  # (m,) numbers
    textures: dict[int, np.ndarray]  # by material: (height, width, 3) bytes


def paint_of(mesh: Any) -> Paint | None:
    """The colours and textures of a Trimesh; None for one that has none, or for another shape."""
    if not getattr(getattr(mesh, "visual", None), "kind", None):
        return None
    from loopdraw.geometry.surface.materials import (
        appearance_of,
        base_colour,
        base_texture,
        is_blank,
    )

    found = appearance_of(mesh)
    if found.vertex_colours is not None:
        colours = found.vertex_colours[:, :3][mesh.faces]
    elif found.face_colours is not None:
        colours = found.face_colours[:, None, :3]
    elif all(map(is_blank, found.materials)):
        return None
    else:
        colours = np.full((1, 1, 3), 255, np.uint8)
    if found.materials:
        tints = np.array([base_colour(material)[:3] for material in found.materials], np.uint16)
        colours = (colours * tints[found.face_materials, None] // 255).astype(np.uint8)
    pictures = dict(enumerate(map(base_texture, found.materials)))
    textures = {number: _texels(image) for number, image in pictures.items() if image is not None}
    colours = np.broadcast_to(colours, (len(mesh.faces), 3, 3))
    return Paint(colours, found.corner_uv, found.face_materials, textures)


def _texels(image: Image.Image) -> np.ndarray:
    image = image.convert("RGB")
    image.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
    return np.asarray(image)


def pixel_colours(
    paint: Paint, ids: np.ndarray, samples: int, focal: float, corners: np.ndarray
) -> np.ndarray:
    """(pixels, 3) the mean colour of each pixel's samples that show a face, from 0 to 1.

    Args:
        ids: The face at each sample, or -1.
        samples: Along each side of a pixel.
        focal: The focal length in samples.
        corners: (m, 3, 3) of the faces, in the camera's frame.
    """
    rows, columns = np.nonzero(ids >= 0)
    faces, middle = ids[rows, columns], (len(ids) - 1) / 2
    rays = np.column_stack([columns - middle, middle - rows, np.full(len(rows), -focal)])
    # A corner's barycentric weight goes as the volume that the ray spans with the other two.
    spans = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
    weights = np.abs(np.einsum("scx,sx->sc", spans[faces], rays)) + 1e-300
    weights /= weights.sum(axis=1, keepdims=True)
    colours = np.einsum("sc,sck->sk", weights, paint.colours[faces])
    if paint.uv is not None and paint.materials is not None:
        materials = paint.materials[faces]
        for number, texels in paint.textures.items():
            own = np.flatnonzero(materials == number)
            u, v = np.nan_to_num(np.einsum("sc,sck->ks", weights[own], paint.uv[faces[own]]))
            places = np.array([-v % 1, u % 1]) * (1 - 1e-9) * np.c_[list(texels.shape[:2])]
            colours[own] *= texels[tuple(places.astype(int))] / 255
    seen = np.zeros((*ids.shape, 4), np.uint8)
    seen[rows, columns, :3], seen[rows, columns, 3] = colours + 0.5, 255
    # Every sample is opaque or wholly zero, which is premultiplied already.
    pixels = Image.frombuffer("RGBa", ids.shape, seen).reduce(samples).convert("RGBA")
    return np.asarray(pixels)[..., :3].reshape(-1, 3) / 255
