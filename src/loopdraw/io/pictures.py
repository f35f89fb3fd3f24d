"""Write rendered pictures and animations. `photos` reads photographs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from loopdraw.errors import InputError
from loopdraw.files import PathLike, writing

_FORMAT_OF_SUFFIX = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".webp": "WEBP"}
_QUALITY = 92  # of JPEG and WebP, out of 100


def picture_format(path: PathLike, animated: bool = False) -> str:
    """Pillow's name for the format of `path`'s suffix, which must hold frames if `animated`."""
    allowed = {
        end: name for end, name in _FORMAT_OF_SUFFIX.items() if not (animated and name == "JPEG")
    }
    if (suffix := Path(path).suffix.lower()) not in allowed:
        kind = "an animation" if animated else "a picture"
        raise InputError(f"{path}: the name of {kind} must end in {', '.join(allowed)}")
    return allowed[suffix]


def save_picture(
    image_or_frames: Image.Image | Sequence[Image.Image],
    path: PathLike,
    force: bool = False,
    frame_ms: int | Sequence[int] = 80,
) -> None:
    """Write one picture, or several as an animation that repeats.

    Args:
        image_or_frames: A PIL image, or a sequence of them.
        path: Its suffix picks the format: .png, .jpg, .gif or .webp.
        force: Replace a file that exists.
        frame_ms: How long every frame, or each in turn, is shown.
    """
    frames = [image_or_frames] if isinstance(image_or_frames, Image.Image) else [*image_or_frames]
    if not frames:
        raise InputError(f"{path}: there are no frames to save")
    name = picture_format(path, animated=len(frames) > 1)
    if name in ("JPEG", "GIF"):  # neither has partial transparency
        frames = [_on_white(frame) for frame in frames]
    if name == "GIF":
        frames = _with_one_palette(frames)
    options: dict[str, Any] = {"quality": _QUALITY}
    if len(frames) > 1:
        options.update(save_all=True, append_images=frames[1:], duration=frame_ms, loop=0)
    with writing(path, force=force) as draft:
        frames[0].save(draft, format=name, **options)


def _on_white(frame: Image.Image) -> Image.Image:
    white = Image.new("RGBA", frame.size, "white")
    return Image.alpha_composite(white, frame.convert("RGBA")).convert("RGB")


def _with_one_palette(frames: list[Image.Image]) -> list[Image.Image]:
    """`frames` quantised to one palette, since a palette for each would flicker."""
    chosen = frames[:: 1 + len(frames) // 8]
    strip = Image.new("RGB", (256, 256 * len(chosen)))
    for index, frame in enumerate(chosen):
        strip.paste(frame.resize((256, 256), Image.Resampling.NEAREST), (0, 256 * index))
    palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
