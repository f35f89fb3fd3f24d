"""The models that the page may ask for, by name and never by path."""

import gc
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from loopdraw import Drag, InputError, LoopStack, Scale, edit, load_model, render
from loopdraw.errors import check_choice
from loopdraw.files import PathLike
from loopdraw.loading import bundled_models
from loopdraw.locating import BUNDLED, find_model
from loopdraw.studio.recognising import KINDS, Recognition, recognise

GENERAL = "general"  # for shapes of no family
TURNED = "vases"  # for shapes that are made from a profile
PHOTO_MODELS = ("vase-photo", "chair-photo")
OWN_SAMPLES = 6  # of the user's model, to tell what it makes


class ModelRegistry:
    """The bundled models, after the one that the user `named`. Each loads when first used.

    Attributes:
        names: Those whose samples the gallery shows.
        families: Those that may edit a shape.
        photo_names: Those that read photos.
    """

    def __init__(self, named: PathLike | None = None) -> None:
        self._folders = {
            name: BUNDLED / name
            for name in (*bundled_models(), GENERAL, *PHOTO_MODELS)
            if (BUNDLED / name).is_dir()
        }
        self._loaded: dict[Path, Any] = {}
        self._loading = threading.Lock()
        self.names = bundled_models()
        self.photo_names = [name for name in PHOTO_MODELS if name in self._folders]
        if named is not None:
            folder = find_model(named).resolve()
            name = folder.name
            if folder.parent != BUNDLED.resolve() and (BUNDLED / name).is_dir():
                name = f"./{name}"
            self._folders[name] = folder
            self.loop_model(name)  # a bad one is reported now, in the terminal
            self.names = list(dict.fromkeys([name, *self.names]))
            if hasattr(self._model(name), "predict"):
                self.photo_names = list(dict.fromkeys([name, *self.photo_names]))
        self.families = list(dict.fromkeys([*self.names, *self._folders.keys() & {GENERAL}]))

    def _model(self, name: object) -> Any:
        if not isinstance(name, str) or name not in self._folders:
            raise InputError(
                f"this studio has {', '.join(self.families)}, but no model {name!r}: "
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

    @property
    def usual_up(self) -> str:
        """The up axis of the first model's files."""
        return self.loop_model(self.names[0]).up

    def fitting(self, seen: Recognition) -> tuple[str, int]:
        """The model for a shape, and the quarter turns that make it face as the model's do."""
        if self.names[0] not in KINDS and self._own_kind.kind == seen.kind:
            return self.names[0], (seen.turns - self._own_kind.turns) % 4
        return seen.kind, seen.turns

    def fitting_as_it_faces(self, mesh: Any) -> str:
        """The model for a shape that cannot be turned."""
        name, turns = self.fitting(recognise([mesh]))
        return GENERAL if turns else name

    @cached_property
    def _own_kind(self) -> Recognition:
        """What the model that the user named makes."""
        stacks = self.loop_model(self.names[0]).sample(OWN_SAMPLES)
        meshes = [stack.to_mesh("loft") for stack in stacks if len(stack.vertices)]
        return recognise(meshes) if meshes else Recognition(GENERAL, 0, 0.0)

    def predict(self, name: Any, photo: Path, point: Any) -> tuple[LoopStack, str]:
        """The shape at a `point` of a photo, and the name of the model that edits it."""
        stack = self._model(check_choice("model", name, self.photo_names)).predict(
            photo, point=point
        )
        family = f"{name.removesuffix('-photo')}s"
        return stack, family if name in PHOTO_MODELS and family in self.names else name

    def warm_up(self) -> None:
        """Compile and load, while the user is still choosing, what the first drag needs."""
        model = self.loop_model(self.names[0])
        stack = model.sample(1)[0]
        mesh = stack.to_mesh("smooth")
        render(mesh, size=32)
        fullest = int(np.argmax([len(plane) for plane in stack.loops]))
        for follow in ("part", "family"):
            scale = Scale(height=stack.heights[fullest], factor=1.1, at=(0, 0), follow=follow)
            with suppress(InputError):  # the paper's models have no family to follow
                edit(Drag(mesh, scale, model).shape, scale, model)
        gc.freeze()  # or a full collection of all that was imported would stall an edit
