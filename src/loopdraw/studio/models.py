"""The models that the page may ask for, by name and never by path."""

import gc
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from loopdraw import Drag, InputError, LoopStack, Scale, edit, load_model, render, slice_mesh
from loopdraw.errors import check_choice
from loopdraw.files import PathLike
from loopdraw.loading import bundled_models
from loopdraw.locating import BUNDLED, find_model

GENERAL = "general"  # for shapes of no family
TURNED = "vases"  # for shapes that are made from a profile
PHOTO_MODELS = ("vase-photo", "chair-photo")
# A family that misses a shape by more than this share of its size does not describe it. The
# vases can draw any lump roughly, so they must do better; and they win where others do as well.
LARGEST_MISS, LARGEST_VASE_MISS = 0.045, 0.027
AS_GOOD, CLOSE_MISS = 1.3, 0.013  # as well is within this factor of the best, or within this miss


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

    def best_fit(self, shape: Any) -> tuple[str, float]:
        """The first model that redraws `shape` well, and the least miss as a share of its size."""
        mesh = shape.to_mesh("loft") if isinstance(shape, LoopStack) else shape
        misses = {name: _miss(self.loop_model(name), mesh) for name in self.names}
        least = min(misses.values())
        if misses.get("vases", 0) > LARGEST_VASE_MISS:
            del misses["vases"]
        good = np.clip(AS_GOOD * min(misses.values()), CLOSE_MISS, LARGEST_MISS)
        fitting = [name for name, miss in misses.items() if miss <= good]
        return [*fitting, self.families[-1]][0], least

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


def _miss(model: Any, mesh: Any) -> float:
    """The root mean square distance between the outlines of `mesh` and of the model's drawing."""
    from scipy.spatial import KDTree

    stack = slice_mesh(mesh, model.axis, model.planes, 32)
    own, drawn = map(_outline_points, (stack, model.reconstruct(stack, refine=0)))
    if not len(own) or not len(drawn):
        return np.inf
    gaps = np.r_[KDTree(own).query(drawn)[0], KDTree(drawn).query(own)[0]]
    return float(np.sqrt(np.mean(gaps**2)) / np.ptp(own, axis=0).max())


def _outline_points(stack: LoopStack) -> np.ndarray:
    """Holes are left out, for a solid vase is as much a vase as a hollow one."""
    planes = [[x for x in loops if shapely.LinearRing(x).is_ccw] for loops in stack.loops]
    return stack.replace(loops=planes).vertices
