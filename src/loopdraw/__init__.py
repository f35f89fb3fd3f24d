"""Make and edit 3D shapes as stacks of cross-section loops.

Names load on first use, so `import loopdraw` is instant and only models bring in torch.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "InputError": "errors",
    "InputWarning": "errors",
    "LoopStack": "geometry.stack",
    "slice_mesh": "geometry.slicing",
    "fill_stack": "geometry.filling.parallel",
    "mesh_contours": "geometry.filling.curves",
    "render": "geometry.rendering",
    "contact_sheet": "geometry.rendering",
    "turntable": "geometry.rendering",
    "edit": "editing.operations",
    "Drag": "editing.dragging",
    "Scale": "editing",
    "Shift": "editing",
    "Rotate": "editing",
    "Insert": "editing",
    "Replace": "editing",
    "Delete": "editing",
    "Transplant": "editing",
    "Switch": "editing",
    "Stretch": "editing",
    "Pin": "editing",
    "Tube": "editing",
    "load_edits": "io.edits",
    "save_edits": "io.edits",
    "load_mesh": "io.meshes",
    "save_mesh": "io.meshes.writing",
    "export_stack": "io.export",
    "hollow": "io.printing",
    "export_shape": "io.export",
    "load_stack": "io.stacks",
    "save_stack": "io.stacks",
    "load_outlines": "io.svg",
    "load_shape": "io.shapes",
    "revolve": "io.profiles",
    "make_shape": "families",
    "load_model": "loading",
    "StackDataset": "model.planner.tensors",
    "train": "model.train",
    "train_image": "vision.training.train",
    "explain": "vision.explain",
    "fit": "vision.fitting",
    "evaluate": "evaluation",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'loopdraw' has no attribute {name!r}")
    return getattr(import_module(f"loopdraw.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
