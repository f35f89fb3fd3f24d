"""Training pictures of a mesh, with domain randomisation (Tobin et al. 2017).

Colour, light, shading and background all vary, so that only the shape predicts the target.
"""

import colorsys
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from loopdraw.errors import InputError
from loopdraw.geometry.rendering import Scene, make_scene, render
from loopdraw.vision.data.cameras import R2N2_SIDE, Viewpoint
from loopdraw.vision.data.masks import spoiled_mask
from loopdraw.vision.framing import Crop, crop_object

PHOTO_SIDES = 96, 200  # pixels: from a blurred thumbnail to more than the crop has
# How often a view is shown in each setting. The last three are on a cluttered background.
RENDER_SETTINGS = {"cut out": 0.92, "plain": 0.03, "segmented": 0.03, "hidden": 0.01, "busy": 0.01}
PHOTO_SETTINGS = {"cut out": 0.54, "plain": 0.03, "segmented": 0.24, "hidden": 0.16, "busy": 0.03}


def draw_views(
    mesh: Any,
    count: int,
    rng: np.random.Generator,
    photos: bool = False,
    azimuths: tuple[float, float] = (0, 360),
) -> list[tuple[Image.Image, Viewpoint]]:
    """RGBA pictures from `count` sides of a mesh whose box diagonal is 1, with their cameras.

    Args:
        photos: Use a photographer's cameras rather than R2N2's.
        azimuths: The range of the cameras, in degrees.
    """
    scene = _with_random_normals(make_scene(mesh), rng)
    heights = scene.vertices[scene.faces, 1].mean(axis=1)
    camera = Viewpoint.of_photographer if photos else Viewpoint.of_r2n2
    views = []
    for azimuth in np.interp(np.arange(count) + rng.random(count), (0, count), azimuths):
        viewpoint = camera(rng, azimuth)
        picture = render(
            scene,
            int(rng.integers(*PHOTO_SIDES)) if photos else R2N2_SIDE,
            **viewpoint._asdict(),
            colour=_face_colours(heights, rng),
            background=None,
            light=rng.normal((0, 0.5, 0.7), (0.6, 0.4, 0.35)),
            ambient=rng.uniform(0.08, 0.95 if photos else 0.7),
            shadow=False,
            samples=1 if rng.random() < 0.25 else 2,
        )
        views.append((_tone_and_texture(picture, rng, grain=0.5 if photos else 0.15), viewpoint))
    return views


def crop_view(
    picture: Image.Image, viewpoint: Viewpoint, size: int, rng: np.random.Generator, photos: bool
) -> tuple[Crop, np.ndarray]:
    """The `size`-pixel crop of an RGBA picture, in one of the settings, and its pose."""
    shares = PHOTO_SETTINGS if photos else RENDER_SETTINGS
    setting = rng.choice(list(shares), p=list(shares.values()))
    crop = crop_object(picture, size)
    if setting == "cut out":
        return crop, viewpoint.pose(picture.width, crop.window)

    left, top, side = crop.window
    margins = side * (rng.uniform(-0.03, 0.16, 4) - np.array([1, 0, 1, 0]) * rng.uniform(0, 0.12))
    box = np.rint([left, top, left + side, top + side] + margins * [-1, -1, 1, 1]).astype(int)
    cutout = picture.crop(tuple(box))
    if setting == "plain":
        colour = _byte_colour(rng) if rng.random() < 0.4 else "white"
        ground = Image.new("RGBA", cutout.size, colour)
    else:
        ground = _cluttered_background(cutout.size, rng)
    photo = Image.alpha_composite(ground, cutout)
    photo = photo.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.7)))
    mask = None
    if setting in ("segmented", "hidden"):
        mask = spoiled_mask(cutout.getchannel("A"), rng, hidden=setting == "hidden")
    try:
        composited = crop_object(photo, size, mask)
    except InputError:  # the background happened to be the object's own colour
        return crop, viewpoint.pose(picture.width, crop.window)
    left, top, side = composited.window
    return composited, viewpoint.pose(picture.width, (left + box[0], top + box[1], side))


def _with_random_normals(scene: Scene, rng: np.random.Generator) -> Scene:
    """Renderers shade flat, or smooth up to creases, or smooth right across them."""
    style = rng.random()
    if style < 0.4:
        return scene
    a, b, c = scene.vertices[scene.faces].transpose(1, 0, 2)
    normals = np.repeat(np.cross(b - a, c - a)[:, None], 3, axis=1)
    if style > 0.85:
        sums = [np.bincount(scene.faces.ravel(), part) for part in normals.reshape(-1, 3).T]
        normals = np.column_stack(sums)[scene.faces] + 1e-3 * normals
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-30
    return replace(scene, given_normals=normals.astype(np.float32))


def _colour(rng: np.random.Generator) -> tuple[float, float, float]:
    hue = rng.random() if rng.random() < 0.6 else rng.uniform(0.03, 0.13)  # wood is common
    saturation = rng.uniform(0, 0.1 if rng.random() < 0.35 else 0.9)
    return colorsys.hsv_to_rgb(hue, saturation, rng.triangular(0.15, 0.85, 1))


def _byte_colour(rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(int(255 * value) for value in _colour(rng))


def _face_colours(heights: np.ndarray, rng: np.random.Generator) -> Any:
    """One colour, or another for the faces below some height, as legs often have."""
    if rng.random() < 0.7:
        return _colour(rng)
    lower = heights < rng.uniform(heights.min(), max(heights.min(), 0.05))
    return np.where(lower[:, None], _colour(rng), _colour(rng))


def _blotches(size: tuple[int, int], rng: np.random.Generator, depth: float) -> np.ndarray:
    """(H, W, 1) factors about 1, in spots or streaks."""
    coarse = rng.normal(1, depth, rng.integers(3, 60, 2)).astype(np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR))[..., None]


def _tone_and_texture(picture: Image.Image, rng: np.random.Generator, grain: float) -> Image.Image:
    """With a random tone curve and, at a chance of `grain`, a texture."""
    curve = 255 * np.linspace(0, 1, 256) ** rng.uniform(0.9, 2.2)
    picture = picture.point([*curve.astype(int).tolist() * 3, *range(256)])
    if rng.random() >= grain:
        return picture
    pixels = np.array(picture)
    pixels[..., :3] = (pixels[..., :3] * _blotches(picture.size, rng, 0.15 * rng.random())).clip(
        0, 255
    )
    return Image.fromarray(pixels)


def _cluttered_background(size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    """A wall and a floor, with panels, boards and odd things on them."""
    width, height = size
    room = Image.new("RGB", size, _byte_colour(rng))
    pen = ImageDraw.Draw(room)
    near, far = rng.uniform(0.2, 0.85, 2) * height
    for _ in range(rng.integers(0, 9)):
        x, y = rng.uniform(-0.2, 1, 2) * size
        w, h = rng.uniform(0.03, 0.6, 2) * size
        shape = pen.rectangle if rng.random() < 0.8 else pen.ellipse
        shape((x, y, x + w, y + h), _byte_colour(rng), _byte_colour(rng))
    pen.polygon([(0, near), (width, far), (width, height), (0, height)], _byte_colour(rng))
    seam = _byte_colour(rng)
    for _ in range(rng.integers(0, 6)):
        pen.line(
            (rng.uniform(-0.3, 1.3, (2, 2)) * size).ravel().tolist(), seam, int(rng.integers(1, 3))
        )
    pixels = np.asarray(room) * _blotches(size, rng, 0.2 * rng.random()) + rng.uniform(0, 60)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).convert("RGBA")
