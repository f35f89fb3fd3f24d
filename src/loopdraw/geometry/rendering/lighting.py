"""Soft shadows and ambient occlusion: a key light and a sky, each of many shadow-mapped lamps."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from loopdraw.geometry.rendering import rasteriser
from loopdraw.geometry.rendering.camera import Camera, box_around

KEY_LAMPS, SKY_LAMPS = 10, 40
KEY_TINT, SKY_TINT = np.array([1.0, 0.95, 0.87]), np.array([0.95, 0.98, 1.0])
KEY_SPREAD, SKY_SPREAD = 0.965, -0.35  # the cosine of the widest angle to each one's axis
KEY_GAIN, SKY_GAIN, UNSHADOWED_GAIN = 1.35, 2.5, 0.34
MAP_SIDE, GROUND_SIDE = 176, 96  # texels across a shadow map, and across the ground's shadow
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Lighting(NamedTuple):
    """The lighting arguments of `rasteriser.shade`, in the camera's frame."""

    lights: np.ndarray  # rows of (x, y, z, red, green, blue); the first makes the highlight
    ambient: float
    maps: np.ndarray = np.empty((0, 1, 1), np.float32)  # a shadow map for each light
    to_maps: np.ndarray = np.empty((0, 3, 4))  # the affine transform into each map
    bias: float = 0.0  # shadows are looked up this far above the surface


def plain_lighting(key: np.ndarray, ambient: float) -> Lighting:
    """One white lamp in the unit direction `key`, and no shadows."""
    return Lighting(np.array([[*key, *[1.0 - ambient] * 3]]), ambient)


def soft_lighting(
    key: np.ndarray, ambient: float, up: np.ndarray, vertices: np.ndarray, faces: np.ndarray
) -> Lighting:
    """A disc of lamps round `key`, and a dome round `up` that gives the `ambient` share of light.

    The unit directions, and the mesh that casts the shadows, are in the camera's frame.
    """
    directions = np.concatenate(
        [_spherical_cap(key, KEY_LAMPS, KEY_SPREAD), _spherical_cap(up, SKY_LAMPS, SKY_SPREAD)]
    )
    powers = [
        KEY_TINT * (1 - ambient) * KEY_GAIN / KEY_LAMPS,
        SKY_TINT * ambient * SKY_GAIN / SKY_LAMPS,
    ]
    lights = np.hstack([directions, np.repeat(powers, [KEY_LAMPS, SKY_LAMPS], axis=0)])

    centre = box_around(vertices).mean(axis=0)
    texel = 2 * (np.linalg.norm(vertices - centre, axis=1).max() or 1.0) / (MAP_SIDE - 4)
    maps = np.zeros((len(lights), MAP_SIDE, MAP_SIDE), np.float32)
    to_maps = np.empty((len(lights), 3, 4))
    ids = np.empty((MAP_SIDE, MAP_SIDE), np.int32)
    for direction, depths, to_map in zip(directions, maps, to_maps):
        to_map[:, :3] = _basis(direction) / texel
        to_map[:, 3] = np.array([0.5, 0.5, 100]) * MAP_SIDE - to_map[:, :3] @ centre
        rasteriser.rasterise(vertices @ to_map[:, :3].T + to_map[:, 3], faces, depths, ids)
    return Lighting(lights, ambient * UNSHADOWED_GAIN, maps, to_maps, float(1.5 * texel))


def ground_shadow(lighting: Lighting, camera: Camera, bounds: np.ndarray, size: int) -> Image.Image:
    """How dark the floor under `bounds` is at each pixel, fading before the picture's edge."""
    reach = np.linalg.norm(bounds[1] - bounds[0]) * 0.8
    corner = bounds.mean(axis=0) - reach
    corner[1] = bounds[0, 1]
    steps = np.array([[1.0, 0, 0], [0, 0, 1]]) * 2 * reach / GROUND_SIDE
    cells = np.indices((GROUND_SIDE, GROUND_SIDE))[::-1].reshape(2, -1).T + 0.5
    hidden = np.empty((len(cells), len(lighting.lights)))
    rasteriser.shadow_at(
        camera.to_view(corner + cells @ steps), lighting.maps, lighting.to_maps, hidden
    )
    weights = np.maximum(lighting.lights[:, :3] @ camera.rotation[:, 1], 0) ** 2
    weights[:KEY_LAMPS] *= 0.6
    darkness = (hidden @ weights / weights.sum()) ** 1.3
    darkness *= _fade(np.linalg.norm(2 * cells / GROUND_SIDE - 1, axis=1), 0.7)
    floor = Image.fromarray((darkness * 150).astype(np.uint8).reshape(GROUND_SIDE, -1))

    focal, middle = camera.focal(size), size / 2
    lens = np.array([[focal, 0, -middle], [0, -focal, -middle], [0, 0, -1]])
    to_floor = np.linalg.inv(
        lens @ np.column_stack([*steps @ camera.rotation.T, camera.to_view(corner)])
    )
    seen = floor.filter(ImageFilter.GaussianBlur(1.8)).transform(
        (size, size),
        Image.Transform.PERSPECTIVE,
        (to_floor.ravel()[:8] / (to_floor[2, 2] or 1e-12)).tolist(),
        Image.Resampling.BILINEAR,
    )
    edge = _fade(np.abs(np.linspace(-1, 1, size)), 0.2)
    return Image.fromarray((np.asarray(seen) * edge * edge[:, None]).astype(np.uint8))


def _fade(distance: np.ndarray, width: float) -> np.ndarray:
    """Smoothstep: 1, falling over `width` to 0 at a distance of 1."""
    t = np.clip((1 - distance) / width, 0, 1)
    return t * t * (3 - 2 * t)


def _basis(direction: np.ndarray) -> np.ndarray:
    """Orthonormal rows, the last of them `direction`."""
    x, y, z = direction
    side = np.array([z, 0, -x] if abs(y) < 0.9 else [0, -z, y])
    a, b, c = side = side / np.linalg.norm(side)
    return np.array([side, [y * c - z * b, z * a - x * c, x * b - y * a], direction])


def _spherical_cap(axis: np.ndarray, count: int, lowest: float) -> np.ndarray:
    """Directions on a Fibonacci spiral, from `axis` out to a cosine of `lowest`."""
    cosines = 1 - (1 - lowest) * (np.arange(count) + 0.5) / count
    angles, sines = GOLDEN_ANGLE * np.arange(count), np.sqrt(1 - cosines**2)
    return np.column_stack([sines * np.cos(angles), sines * np.sin(angles), cosines]) @ _basis(axis)
