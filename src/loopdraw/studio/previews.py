"""All that the page needs to show a drag by itself, at any amount. `loopdraw.Drag` has the rule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from loopdraw import Drag, InputError, Scale
from loopdraw.studio.buffers import PageFrame, pack_mesh
from loopdraw.studio.results import Result

# The family's answer is not linear in the amount, so the page gets a table of it.
LOG_FACTORS = np.linspace(-3, 3, 61)
OFFSETS = np.linspace(-1, 1, 17) * np.abs(np.linspace(-1, 1, 17))  # of the shape's size


def pack_drag(result: Result, edits: Sequence[Any]) -> bytes:
    """The surface, split as the edit needs, with its `influence` and any `twin` for its mirror."""
    if not 1 <= len(edits) <= 2:
        raise InputError("a drag is of one edit, or of an edit and its mirror image")
    mesh, drags = result.surface, []
    for edit in edits:
        drags.append(Drag(mesh, edit, result.model, result.axis, len(result.stack.heights)))
        mesh = drags[-1].shape
    frame = PageFrame(result.base_bounds, result.axis)
    names = "influence", "twin"
    arrays = {name: _influence(drag, mesh, frame) for name, drag in zip(names, drags)}
    header = {}
    if len(drags) == 1 and (basis := drags[0].basis) is not None:
        arrays |= {"familyU": basis[:, 0] / frame.size, "familyV": basis[:, 1] / frame.size}
        header["table"] = _table(drags[0], edits[0], frame.size)
    return pack_mesh(mesh, frame, result.stack, header, **arrays)


def _influence(drag: Drag, mesh: Any, frame: PageFrame) -> np.ndarray:
    """(n, 3) weights and centres. Vertices that a later drag added take those of the nearest."""
    values = np.column_stack([drag.weights, (drag.centres - frame.centre[:2]) / frame.size])
    if len(values) == len(mesh.vertices):
        return values
    from scipy.spatial import KDTree

    nearest = KDTree(drag.shape.vertices).query(mesh.vertices[len(values) :])[1]
    return np.vstack([values, values[nearest]])


def _table(drag: Drag, edit: Any, size: float) -> dict[str, Any]:
    """Coefficients by log factor (in one column), or by the offset in u and in v."""
    if isinstance(edit, Scale):
        rows, columns = LOG_FACTORS, np.zeros(1)
        grid = [[replace(edit, factor=float(np.exp(x)))] for x in rows]
    else:
        rows = columns = OFFSETS
        grid = [[replace(edit, offset=(u * size, v * size)) for v in columns] for u in rows]
    values = [[drag.coefficients(each).tolist() for each in row] for row in grid]
    return {"rows": rows.tolist(), "columns": columns.tolist(), "values": values}
