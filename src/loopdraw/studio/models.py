"""The models that the page may ask for, by name and never by path."""

import gc
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from loopdraw import InputError, LoopStack, Scale, load_model, render
from loopdraw.files import PathLike
from loopdraw.loading import bundled_models
from loopdraw.locating import BUNDLED, find_model

PHOTO_MODEL = "chair-photo"


class ModelRegistry:
    """The bundled models, after the one that the user `named`. Each loads when first used."""

    def __init__(self, named: PathLike | None = None) -> None:
        self._folders = {name: BUNDLED / name for name in bundled_models()}
        self._loaded: dict[Path, Any] = {}
        self._loading = threading.Lock()
        self.photo_name = PHOTO_MODEL if (BUNDLED / PHOTO_MODEL).is_dir() else None
        if named is not None:
            folder = find_model(named).resolve()
            name = folder.name
            if folder.parent != BUNDLED.resolve() and (BUNDLED / name).is_dir():
                name = f"./{name}"
            self._folders = {name: folder} | self._folders | {name: folder}
            self.loop_model(name)  # a bad one is reported now, in the terminal
            if hasattr(self._model(name), "predict"):
                self.photo_name = name
        self.names = list(self._folders)
        if self.photo_name == PHOTO_MODEL:
            self._folders.setdefault(PHOTO_MODEL, BUNDLED / PHOTO_MODEL)

    def _model(self, name: object) -> Any:
        if not isinstance(name, str) or name not in self._folders:
            raise InputError(
                f"this studio has {', '.join(self.names)}, but no model {name!r}: "
                "name its folder when you start loopdraw studio"
            )
        folder = self._folders[name]
        if folder not in self._loaded:
            with self._loading:
                self._loaded[folder] = self._loaded.get(folder) or load_model(folder)
        return self._loaded[folder]

    def loop_model(self, name: Any) -> Any:
        """The loop model called `name`; of an image model, the one that it predicts for."""
        model = self._model(name)
        if not hasattr(model := getattr(model, "loop_model", model), "edit"):
            raise InputError(
                f"{self._folders[name]}: is an image model without loops; use it with predict"
            )
        return model

    def predict(self, photo: Path) -> tuple[LoopStack, str]:
        """The shape in a photo, and the name of the model that edits it."""
        if self.photo_name is None:
            raise InputError("no model for photos is installed")
        return self._model(self.photo_name).predict(photo), self.photo_name

    def warm_up(self) -> None:
        """Compile and load, while the user is still choosing, what the first drag needs."""
        model = self.loop_model(self.names[0])
        shape = model.sample(1)[0]
        fullest = int(np.argmax([len(plane) for plane in shape.loops]))
        render(model.edit(shape, [Scale(fullest, 1.1)]), size=32)
        gc.freeze()  # or a full collection of all that was imported would stall a drag


@lru_cache(maxsize=8)
def cached_latent(model: Any, stack: LoopStack) -> np.ndarray:
    """`model.encode(stack)`. The blend slider asks for the same two many times a second."""
    return model.encode(stack)
