"""One picture of a shape, or a turntable of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from loopdraw.errors import InputError, check_choice, check_count
from loopdraw.geometry.rendering import palette, rasteriser
from loopdraw.geometry.rendering.camera import (
    Camera,
    box_around,
    box_corners,
    fitting_distance,
    orbit,
)
from loopdraw.geometry.rendering.lighting import ground_shadow, plain_lighting, soft_lighting
from loopdraw.geometry.rendering.scenes import Highlight, Lines, Scene, make_scene
from loopdraw.geometry.rendering.texturing import pixel_colours
from loopdraw.geometry.stack import as_numbers
from loopdraw.limits import MAX_ANIMATION_PIXELS, MAX_PICTURE_SIDE

ELEVATION, FOV = 25.0, 26.0


def render(
    shape: Any,
    size: int = 512,
    azimuth: float = 30,
    elevation: float = ELEVATION,
    *,
    show: str = "both",
    highlight: Highlight = (),
    method: str = "smooth",
    shading: str | None = None,
    colour: Any = None,
    background: Any = palette.BACKGROUND,
    bounds: ArrayLike | None = None,
    distance: float | None = None,
    target: ArrayLike = (0, 0, 0),
    fov: float = FOV,
    light: Sequence[float] | np.ndarray = (-0.55, 0.65, 0.6),
    ambient: float = 0.5,
    shadow: bool = True,
    samples: int | None = None,
) -> Image.Image:
    """A square picture of a mesh, stack, (n, 3) points, voxel grid or `Scene`, with +Y up.

    Args:
        size: The side of the picture in pixels.
        azimuth: Degrees about Y: at 0 the camera is on +Z, at 90 on +X.
        elevation: Degrees above the horizon.
        show: Of a stack, its "loops", its "solid" or "both".
        highlight: (plane, loop) pairs of a stack to colour; a loop of None is the whole plane.
        method: How a stack is meshed, as in `LoopStack.to_mesh`; by default, as for printing.
        shading: "smooth" blends normals between faces; "flat" shows every facet, as a print does.
            By default a stack is flat, and anything else smooth.
        colour: A CSS colour, an RGB triple, or one triple for each face or point. By default a
            mesh has its own colours and textures, and anything else is blue.
        background: A colour, or None for a transparent RGBA picture.
        bounds: Frame this (2, 3) box in place of the shape, so that pictures share a scale.
        distance: Stand this far from `target`, and frame nothing.
        fov: The field of view in degrees.
        light: Towards the lamp, as the camera has it: (right, up, towards the viewer).
        ambient: The share of the light that comes from all around, from 0 to 1.
        shadow: Soft shadows on the shape and the floor. Without them it is many times faster.
        samples: Samples along each side of a pixel.
    """
    check_count("size", size, 1, MAX_PICTURE_SIDE)
    check_choice("shading", "flat" if shading is None else shading, ("smooth", "flat"))
    if samples is None:
        samples = 3 if size <= 1024 else 2
    side = size * check_count("samples", samples, 1, min(8, 2 * MAX_PICTURE_SIDE // size))
    key = as_numbers(light, "light")
    if key.shape != (3,) or not key.any() or not 0 <= ambient <= 1:
        raise InputError("light must be an (x, y, z) direction, and ambient from 0 to 1")
    key /= np.linalg.norm(key)
    scene = make_scene(shape, show, highlight, method)
    colours = _face_colours(palette.SOLID if colour is None else colour, scene)
    rotation = orbit(*as_numbers([azimuth, elevation], "azimuth and elevation"))
    if distance is None:
        target, distance = _framing(scene, bounds, [rotation], fov)
    if not 0 < distance < np.inf:
        raise InputError(f"distance must be above 0, not {distance}")
    camera = Camera(
        rotation, as_numbers(target, "target") + distance * rotation[2], _tan_half_fov(fov)
    )

    seen = camera.to_view(scene.vertices)
    shadow = shadow and len(scene.faces) > 0
    if shadow:
        lighting = soft_lighting(key, float(ambient), rotation[:, 1], seen, scene.faces)
    else:
        lighting = plain_lighting(key, float(ambient))
    z_buffer = np.zeros((side, side), np.float32)
    ids = np.full((side, side), -1, np.int32)
    pixels = np.zeros((side, side, 4), np.uint8)
    rasteriser.rasterise(camera.project(seen, side), scene.faces, z_buffer, ids)
    normals = scene.flat_normals if (shading or scene.shading) == "flat" else scene.normals
    samples, focal, paint = int(samples), camera.focal(side), None
    if colour is None and (paint := scene.paint):
        colours = pixel_colours(paint, ids, samples, focal, seen[scene.faces])
    mesh = seen, scene.faces, normals, rotation, colours, paint is not None
    rasteriser.shade(ids, samples, focal, *mesh, *lighting, pixels)
    if len(scene.lines.points):
        _overlay_lines(scene.lines, camera, samples, not len(scene.faces), z_buffer, pixels)
    # Every sample is opaque or wholly zero, which is premultiplied already.
    picture = Image.frombuffer("RGBa", (side, side), pixels).reduce(samples).convert("RGBA")

    if shadow and camera.eye[1] > (box := box_around(scene.vertices))[0, 1]:
        floor = Image.new("RGBA", picture.size, palette.SHADOW)
        floor.putalpha(ground_shadow(lighting, camera, box, size))
        picture = Image.alpha_composite(floor, picture)
    if background is None:
        return picture
    backdrop = Image.new("RGB", picture.size, palette.as_bytes(background, "background"))
    backdrop.paste(picture, mask=picture)
    return backdrop


def turntable(
    shape: Any, frames: int = 36, size: int = 384, azimuth: float = 30, **options: Any
) -> list[Image.Image]:
    """`frames` pictures from all round a shape, starting at `azimuth` degrees, in one framing.

    `size` and the `options`, such as `shading`, are those of `render`.
    """
    check_count("size", size, 1, MAX_PICTURE_SIDE)
    check_count("frames", frames, 1, min(3600, MAX_ANIMATION_PIXELS // size**2))
    of_scene = {key: options.pop(key) for key in ("show", "highlight", "method") if key in options}
    scene = make_scene(shape, **of_scene)
    azimuths = azimuth - np.arange(frames) * 360 / frames
    if options.get("distance") is None:
        angles = as_numbers([azimuth, options.get("elevation", ELEVATION)], "azimuth and elevation")
        rotations = [orbit(angle, angles[1]) for angle in azimuths]
        framing = _framing(scene, options.get("bounds"), rotations, options.get("fov", FOV))
        options["target"], options["distance"] = framing
    return [render(scene, size, angle, **options) for angle in azimuths]


def _tan_half_fov(fov: float) -> float:
    if not 0.1 <= fov <= 170:
        raise InputError(f"fov must be from 0.1 to 170 degrees, not {fov}")
    return float(np.tan(np.radians(fov) / 2))


def _framing(
    scene: Scene, bounds: ArrayLike | None, rotations: list[np.ndarray], fov: float
) -> tuple[np.ndarray, float]:
    """The target and distance that show `bounds`, or else the scene, from each of `rotations`."""
    if bounds is None:
        points = scene.points
    elif (box := as_numbers(bounds, "bounds")).shape == (2, 3):
        points = box_corners(box)
    else:
        raise InputError("bounds must be the lowest and the highest corner, each (x, y, z)")
    if not len(points):
        return np.zeros(3), 1.0
    target = box_around(points).mean(axis=0)
    return target, max(
        fitting_distance(points - target, rotation, _tan_half_fov(fov)) for rotation in rotations
    )


def _face_colours(colour: Any, scene: Scene) -> np.ndarray:
    colours = palette.as_colours(colour)
    if len(colours) in (1, len(scene.faces)):
        return colours
    if 8 * len(colours) == len(scene.faces):  # the eight faces of each point's octahedron
        return np.repeat(colours, 8, axis=0)
    raise InputError(f"colour has {len(colours):,} rows, not one for each face or point")


def _overlay_lines(
    lines: Lines, camera: Camera, samples: int, alone: bool, z_buffer: np.ndarray, out: np.ndarray
) -> None:
    side = len(out)
    screen, colours = camera.project(camera.to_view(lines.points), side), lines.colours.copy()
    if alone:  # depth cueing: with no solid to hide the far side, it is drawn paler
        far = (screen[:, 2].max() - screen[:, 2:]) / (np.ptp(screen[:, 2]) or 1)
        colours[:, :3] += (0.95 - colours[:, :3]) * 0.8 * far**1.5
    radii = np.maximum(lines.widths * side, 0.6 * samples) / 2
    rasteriser.draw_lines(screen, lines.ends, colours, radii, 4 / camera.focal(side), z_buffer, out)
