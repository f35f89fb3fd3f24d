"""What a base and a list of steps make, cached so that a new step costs only itself."""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from loopdraw import InputError, LoopStack, edit, slice_mesh
from loopdraw.editing import Edit, edits_from_document
from loopdraw.limits import MAX_UPLOAD_BYTES
from loopdraw.studio.bases import Base, load_base, turns_of
from loopdraw.studio.models import ModelRegistry
from loopdraw.studio.work import field_of

CACHED_BASE_BYTES = 4 * MAX_UPLOAD_BYTES
CACHED_VERTICES = 3_000_000  # in all the results that are kept
LEAST_VERTICES = 30_000  # what a result counts as at least, for its surface and loops


class UnknownBaseError(Exception):
    """The server has restarted or has forgotten this base, so the page must send it again."""


@dataclass(frozen=True, eq=False)
class Result:
    """A mesh or a stack after some steps, with the model that edits it."""

    shape: Any
    model: Any
    base_bounds: np.ndarray
    file_name: str  # of its base, if that is a mesh file
    turns: int  # of its base
    edits: tuple[Edit, ...] = ()  # that made it from its base

    @property
    def is_mesh(self) -> bool:
        """Whether edits act on triangles, and not on a stack's planes."""
        return not isinstance(self.shape, LoopStack)

    @property
    def axis(self) -> str:
        """Along which it is edited."""
        return self.model.axis if self.is_mesh else self.shape.axis

    @cached_property
    def surface(self) -> Any:
        """The mesh that is shown, and printed."""
        return self.shape if self.is_mesh else self.shape.to_mesh("smooth")

    @cached_property
    def stack(self) -> LoopStack:
        """Its exact loops, on the planes that edits count."""
        if self.is_mesh:
            return slice_mesh(self.shape, self.axis, self.model.planes, points=None)
        return self.shape

    @cached_property
    def latent(self) -> np.ndarray:
        """Its code. The blend slider asks for the same two many times a second."""
        return self.model.encode(self.shape)

    def after(self, edits: Sequence[Edit]) -> "Result":
        """The result of more `edits`."""
        shape = edit(self.shape, edits, self.model, self.axis, self.model.planes)
        if not len(shape.vertices):
            raise InputError("nothing would be left of the shape")
        return replace(self, shape=shape, edits=(*self.edits, *edits))


class _Cache:
    """Keeps the values last used, up to a total `size`, and always the newest."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._entries: OrderedDict[str, tuple[Any, int]] = OrderedDict()

    def get(self, key: str) -> Any:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: str, value: Any, size: int) -> None:
        with self._lock:
            self._entries[key] = value, size
            total = sum(size for _, size in self._entries.values())
            while total > self._size and len(self._entries) > 1:
                total -= self._entries.popitem(last=False)[1][1]


class Workshop:
    """The `models`, and caches of bases and results. The page names a base by its digest."""

    def __init__(self, models: ModelRegistry) -> None:
        self.models = models
        self._bases, self._results = _Cache(CACHED_BASE_BYTES), _Cache(CACHED_VERTICES)

    def add_base(self, base: Base | bytes) -> str:
        """Keep a base, or its JSON, and give its digest."""
        data = base if isinstance(base, bytes) else json.dumps(base).encode()
        if len(data) > MAX_UPLOAD_BYTES:
            limit = 3 * MAX_UPLOAD_BYTES // 2**22  # base64 makes 4 bytes of 3
            raise InputError(f"is past the studio's limit of {limit} MB for one shape")
        self._bases.put(digest := hashlib.sha256(data).hexdigest(), data, len(data))
        return digest

    def base_bytes(self, digest: Any) -> bytes:
        """The JSON of a base."""
        if (data := self._bases.get(str(digest))) is None:
            raise UnknownBaseError(str(digest))
        return data

    def base(self, digest: Any) -> Base:
        """The base with this digest."""
        try:
            return json.loads(self.base_bytes(digest))
        except (ValueError, RecursionError) as error:
            raise InputError(f"the base is not JSON: {error}") from error

    def result(self, work: Mapping[str, Any], count: int | None = None) -> Result:
        """What the page's `work` makes, or its first `count` steps."""
        name, digest = field_of(work, "model", str), field_of(work, "base", str)
        steps = [field_of(step, "edits", list) for step in field_of(work, "steps", list)[:count]]
        keys = [json.dumps([name, digest])]
        for step in steps:
            keys.append(hashlib.sha256(json.dumps([keys[-1], step]).encode()).hexdigest())
        done = len(steps)
        while (result := self._results.get(keys[done])) is None and done:
            done -= 1
        if result is None:
            model, shape = self.models.loop_model(name), load_base(base := self.base(digest))
            result = Result(
                shape, model, np.array(shape.bounds), base.get("mesh", ""), turns_of(base)
            )
            self._kept(keys[0], result)
        for key, step in zip(keys[done + 1 :], steps[done:]):
            result = self._kept(key, result.after(edits_from_document(step)))
        return result

    def _kept(self, key: str, result: Result) -> Result:
        self._results.put(key, result, max(len(result.shape.vertices), LEAST_VERTICES))
        return result
