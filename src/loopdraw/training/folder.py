"""A model folder: `config.json` and `model.safetensors`, which need nothing else to run."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

from loopdraw.errors import InputError, about
from loopdraw.files import check_format, check_readable, read_json, write_bytes, writing

FORMAT, VERSION = "loopdraw-model", 2
CONFIG, WEIGHTS = "config.json", "model.safetensors"
MAX_VALUE = 1e20  # a larger weight means that the file is damaged
CHECKSUM = "crc32"  # a key of a safetensors file's metadata
# A file with no checksum is damaged if this share of it, in one run, is zeros.
ZEROED_END, ZEROED_ANYWHERE = 0.1, 0.4

Tensors = dict[str, torch.Tensor]


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    """Replace the safetensors file at `path`, whole or not at all. It gets a checksum."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {**(metadata or {}), CHECKSUM: _checksum(plain)}
    write_bytes(path, safetensors.torch.save(plain, metadata), force=True)


def _checksum(tensors: Tensors) -> str:
    """The CRC-32 of the tensors' names and bytes, in the order of their names."""
    crc = 0
    for name in sorted(tensors):
        content = tensors[name].reshape(-1).view(torch.uint8).numpy()
        crc = zlib.crc32(content.data, zlib.crc32(name.encode(), crc))
    return f"{crc:08x}"


def _is_partly_zeroed(path: Path, is_checkpoint: bool) -> bool:
    """Whether a file has the run of zeros that a broken copy leaves, and training does not."""
    data = path.read_bytes()
    data = data[8 + int.from_bytes(data[:8], "little") :]
    # A young optimizer's state is mostly zeros, but a checkpoint ends with the weights.
    end, anywhere = (bytes(64 + int(share * len(data))) for share in (ZEROED_END, ZEROED_ANYWHERE))
    return data.endswith(end) or (not is_checkpoint and anywhere in data)


def read_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    """The tensors of a safetensors file, real numbers as float32, and its metadata."""
    try:
        with safetensors.safe_open(check_readable(path), framework="pt") as stored:
            tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
            metadata = stored.metadata() or {}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: is damaged or cut short; copy it again") from error
    if CHECKSUM in metadata:
        if metadata[CHECKSUM] != _checksum(tensors):
            raise InputError(f"{path}: is damaged: its checksum does not match; copy it again")
    elif _is_partly_zeroed(path, is_checkpoint="loopdraw" in metadata):
        raise InputError(f"{path}: is damaged: much of it is zeros; copy it again")
    for name, tensor in tensors.items():
        if tensor.is_floating_point():
            tensors[name] = tensor.float()
            if not (tensors[name].abs() < MAX_VALUE).all():
                raise InputError(f"{path}: is damaged: {name} is not finite, or absurdly large")
    return tensors, metadata


def write_model(
    folder: Path, config: Mapping[str, Any], tensors: Tensors, half: bool = False
) -> None:
    """Write or update a model. `config` holds JSON values, among them the model's "kind"."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **config}, allow_nan=False, indent=2)
    if half:
        tensors = {k: t.half() if t.is_floating_point() else t for k, t in tensors.items()}
    with writing(folder / CONFIG, force=True) as draft:  # so a full disk changes neither file
        draft.write_text(f"{text}\n", "utf-8")
        write_tensors(folder / WEIGHTS, tensors)


def read_config(folder: Path) -> dict[str, Any]:
    """What `write_model` was given as `config`."""
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder}: is not a model folder: it has no {CONFIG}")
    with about(folder / CONFIG):
        document = check_format(read_json(folder / CONFIG), FORMAT, VERSION)
    return {key: value for key, value in document.items() if key not in ("format", "version")}


def read_weights(folder: Path) -> Tensors:
    """The tensors of the model in `folder`."""
    return read_tensors(folder / WEIGHTS)[0]


def under(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors named `prefix.*`, without the prefix."""
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}


def prefixed(prefix: str, tensors: Mapping[str, torch.Tensor]) -> Tensors:
    """`tensors` renamed to `prefix.*`; the inverse of `under`."""
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


@contextmanager
def opening(
    folder: Path, fault: str = f"{CONFIG} and {WEIGHTS} do not describe one model"
) -> Iterator[None]:
    """Turn the errors of loading from `folder` into an `InputError` that names the `fault`."""
    try:
        with about(folder):
            yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, ArithmeticError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{folder}: is damaged: {fault} ({cause})") from error
