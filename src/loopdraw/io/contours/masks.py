"""Label volumes: picking one label's mask, and its stack."""

from pathlib import Path

import numpy as np

from loopdraw.errors import InputError
from loopdraw.geometry.filling.curves import Body, TiltedStack
from loopdraw.geometry.filling.masks import fill_mask, looks_sparse, outline_mask
from loopdraw.io.contours import choose, warn_of_sparse
from loopdraw.io.contours.volumes import Segment, Volume, read_volume

_MAX_LABELS = 256  # more distinct values than this are listed no further
_WHOLE = 1e-3  # how far a label's value may be from a whole number


def load_labels(path: Path, name: str | None, fill: bool, level: bool) -> Body:
    """The outlines of the label `name`, or of "all" together, in LPS mm; see `outline_mask`."""
    volume = read_volume(path)
    mask, name = _mask(volume, name)
    if not mask.any():
        raise InputError(f"the label {name!r} has no voxels")
    spacing = np.linalg.norm(volume.grid.affine[:3, :3], axis=0)
    if fill:
        mask = fill_mask(mask, spacing)
    elif looks_sparse(mask, spacing):
        warn_of_sparse(f"the label {name!r}")
    stack, frame = outline_mask(mask, volume.grid.affine, level)
    stack = stack.replace(units="mm", patient=True, method="smooth", name=name)
    return stack if np.array_equal(frame, np.eye(3)) else TiltedStack(stack, frame)


def _mask(volume: Volume, name: str | None) -> tuple[np.ndarray, str]:
    """The voxels of the label that `name` picks, and its own name."""
    layers = _whole_numbers(volume)
    segments = volume.segments or _unnamed_segments(layers)
    if not segments:
        raise InputError("has no labelled voxels")
    if name is None and len(segments) > _MAX_LABELS:
        raise InputError(
            f"holds {len(segments):,} different values, like a scan; "
            "if they are labels, pick one with --name (name=)"
        )
    names = [segment.name for segment in segments]
    if name not in names:
        if name == "all":
            return np.logical_or.reduce(layers[sorted({s.layer for s in segments})]), name
        valued = [segment.name for segment in segments if str(segment.value) == name]
        name = valued[0] if len(valued) == 1 else name
    name, layer, value = segments[choose(names, name, "label")]
    return (layers[layer] != 0 if value is None else layers[layer] == value), name


def _values_in(voxels: np.ndarray) -> np.ndarray:
    """The distinct values other than zero. Labels come in long runs, so few need sorting."""
    flat = voxels.ravel(order="K")
    values = np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[:1]))
    return values[values != 0]


def _whole_numbers(volume: Volume) -> np.ndarray:
    """The layers with their labels rounded. Fractions from 0 to 1 are cut at one half."""
    if volume.layers.dtype.kind != "f":
        return volume.layers
    layers = np.nan_to_num(volume.layers, copy=False)
    values, slack = _values_in(layers), _WHOLE + volume.rounding
    if np.abs(values - np.rint(values)).max(initial=0) <= slack:
        return np.rint(layers, out=layers)
    if values[0] < -slack or values[-1] > 1 + slack:
        raise InputError("its values are not whole numbers: it is a scan, not a label volume")
    return layers >= 0.5


def _unnamed_segments(layers: np.ndarray) -> list[Segment]:
    """Labels named by value or, where channels share values, by channel from 1."""
    # One-hot channels often begin with the background, which is no label.
    background = len(layers) > 1 and layers[0, 0, 0, 0] != 0
    first = int(background and ((layers[0] != 0) != layers[1:].any(axis=0)).all())
    found = [
        (layer, int(value))
        for layer in range(first, len(layers))
        for value in _values_in(layers[layer]).tolist()
    ]
    form = "{channel}:{value}"
    if len({value for _, value in found}) == len(found) and (len(found) > 1 or len(layers) == 1):
        form = "{value}"
    elif len({layer for layer, _ in found}) == len(found):
        form = "{channel}"
    return [Segment(form.format(channel=k + 1 - first, value=v), k, v) for k, v in found]
