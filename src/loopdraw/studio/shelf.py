"""The models that the page may ask for, by name and never by path."""

import gc
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from loopdraw.editing import Scale
from loopdraw.errors import InputError
from loopdraw.files import PathLike
from loopdraw.geometry.rendering import render
from loopdraw.geometry.stack import LoopStack
from loopdraw.loading import bundled_models, load_loop_model, load_model
from loopdraw.locating import BUNDLED, find_model
from loopdraw.model.base import LoopModel
from loopdraw.training.folder import read_config

PHOTO_MODEL = "chair-photo"


class Shelf:
    """The bundled models, after the one that the user `named`. Each loads when first used."""

    def __init__(self, named: PathLike | None = None) -> None:
        self._folders = {name: BUNDLED / name for name in bundled_models()}
        self._loaded: dict[Path, LoopModel] = {}
        self._loading = threading.Lock()
        self.photo_name = PHOTO_MODEL if (BUNDLED / PHOTO_MODEL).is_dir() else None
        if named is not None:
            folder = find_model(named).resolve()
            name = folder.name
            if folder.parent != BUNDLED.resolve() and (BUNDLED / name).is_dir():
                name = f"./{name}"
            self._folders = {name: folder} | self._folders | {name: folder}
            self.model(name)  # a bad one is reported now, in the terminal
            if read_config(folder).get("kind") == "image":
                self.photo_name = name
        self.names = list(self._folders)
        if self.photo_name == PHOTO_MODEL:
            self._folders.setdefault(PHOTO_MODEL, BUNDLED / PHOTO_MODEL)

    def model(self, name: object) -> LoopModel:
        if not isinstance(name, str) or name not in self._folders:
            raise InputError(
                f"this studio has {', '.join(self.names)}, but no model {name!r}: "
                "name its folder when you start loopdraw studio"
            )
        folder = self._folders[name]
        if folder not in self._loaded:
            with self._loading:
                self._loaded[folder] = self._loaded.get(folder) or load_loop_model(folder)
        return self._loaded[folder]

    def predict(self, photo: Path) -> tuple[LoopStack, str]:
        """The shape in a photo, and the name of the model that edits it."""
        if self.photo_name is None:
            raise InputError("no model for photos is installed")
        with self._loading:
            model = _photo_model(self._folders[self.photo_name])
        return model.predict(photo), self.photo_name

    def warm_up(self) -> None:
        """Compile and load, while the user is still choosing, what the first drag needs."""
        model = self.model(self.names[0])
        shape = model.sample(1)[0]
        fullest = int(np.argmax([len(plane) for plane in shape.loops]))
        render(model.edit(shape, [Scale(fullest, 1.1)]), size=32)
        gc.freeze()  # or a full collection of all that was imported would stall a drag


@lru_cache(maxsize=8)
def latent_of(model: LoopModel, stack: LoopStack) -> np.ndarray:
    """Kept, since a slider asks for the same two many times a second."""
    return model.encode(stack)


@lru_cache(maxsize=1)
def _photo_model(folder: Path) -> Any:
    return load_model(folder)
