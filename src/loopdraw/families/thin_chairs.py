"""Chairs of thin shells and wires, in metres and facing +z. Slices of these are hard to learn."""

from typing import Any

import numpy as np

from loopdraw.families import chair_parts
from loopdraw.families.chair_parts import Back, ChairFrame
from loopdraw.families.curves import polygon, rounded, side_view
from loopdraw.families.draws import Draws
from loopdraw.families.solids import SQUARE, Solids, both, box, sheet, tube, with_reflections

_WIRE = polygon(6)


def _spider_legs(draw: Draws, height: float, half: float, radius: float) -> Solids:
    """Four wires that spread from under the middle of a seat."""
    splay, knee = draw(0.02, 0.2) * height, draw(0.6, 0.9) * half
    legs = []
    for side in (1, -1):
        corners = [
            (0, height, 0),
            (knee, height - draw.maybe(0.5, 0.01, 0.04), side * knee),
            (knee + splay, 0, side * (knee + 1.3 * splay)),
        ]
        legs.append(tube(rounded(corners, 0.05, 2), radius, _WIRE))
    return with_reflections(*legs)


def plywood(draw: Draws) -> Solids:
    """One thin, waisted sheet for seat and back, on wire legs."""
    height = draw(0.6, 0.75) if draw.chance(0.15) else draw(0.4, 0.47)
    half, deep, rise = draw(0.19, 0.25), draw(0.19, 0.24), draw(0.28, 0.5)
    lean = rise * draw(0.1, 0.3)
    corners = [
        (deep, height - draw(0, 0.03)),
        (deep - 0.1, height + draw(0.005, 0.02)),
        (-deep, height),
        (-deep - 0.4 * lean, height + 0.5 * rise),
        (-deep - 0.8 * lean, height + 0.85 * rise),
        (-deep - lean, height + rise),
    ]
    line = rounded(corners, draw(0.06, 0.14), 2)
    along = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    t, u = along / along[-1], np.linspace(-1, 1, 5)
    waist = draw.maybe(0.7, 0.15, 0.55) * np.exp(-(((t - draw(0.52, 0.65)) / 0.14) ** 2))
    ends = draw(0, 0.4) * (t**10 + (1 - t) ** 10)
    tangent = np.gradient(line, along, axis=0)
    curl = draw.maybe(0.8, 0.01, 0.05) * u[:, None] ** 2
    grid = side_view(line)[:, None] + side_view(tangent[:, ::-1] * [1, -1])[:, None] * curl
    grid[..., 0] = (half * (1 - waist - ends))[:, None] * u
    mount = box(both(0.06), (height - 0.025, height + 0.012), both(0.06))
    legs = _spider_legs(draw, height - 0.012, half, draw(0.007, 0.012))
    return [sheet(grid, draw(0.01, 0.022)), mount, *legs]


def egg(draw: Draws) -> Solids:
    """A deep bowl whose rim rises to a back, on a swivel, a pedestal or wires."""
    height, half, rise = draw(0.28, 0.42), draw(0.24, 0.4), draw(0.3, 0.8)
    deep, thick = half * draw(0.8, 1.05), draw(0.018, 0.06)
    angles = np.linspace(-1, 1, 13) * draw(0.6, 0.8) * np.pi  # from the middle of the back
    fall = (np.abs(angles) / angles[-1]) ** draw(1.2, 4)
    wings = 1 / (1 + np.exp((np.abs(angles) - draw(0.7, 1.2)) * 6))
    tops = 0.1 + (rise - 0.1) * (1 - fall) * (1 - draw.maybe(0.5, 0.3, 0.6) * (1 - wings))
    t = np.array([0, 0.08, 0.25, 0.5, 0.75, 1])[:, None]
    up = t * tops
    reach = 1 - 0.4 * np.exp(-up / draw(0.05, 0.14)) + draw(-0.3, 0.3) * up
    lean = draw(0.05, 0.35) * up * wings
    grid = np.stack(
        [half * reach * np.sin(angles), height + up, -deep * reach * np.cos(angles) - lean], axis=-1
    )
    seat = box(both(0.68 * half), (height - 0.02, height + 0.06), (-0.6 * deep, 0.9 * deep), 0.04)
    form = draw.pick("swivel", "swivel", "pedestal", "wires")
    if form == "wires":
        base = _spider_legs(draw, height - 0.01, 0.8 * half, draw(0.008, 0.016))
    elif form == "swivel":
        base = chair_parts.swivel(draw, height, wheels=0.15)
    else:
        base = chair_parts.pedestal(draw, height, draw(0.18, 0.3))
    return [sheet(grid, thick), seat, *base]


def wire(draw: Draws) -> Solids:
    """A frame of thin bent tube, with thin boards or slings for seat and back."""
    half, radius = draw(0.19, 0.27), draw(0.007, 0.013)
    f = ChairFrame(half, half, half * draw(0.85, 1.1), draw(0.38, 0.48), radius, _WIRE)
    back = Back(f, draw(0.3, 0.55), draw(0.05, 0.35), 0, draw.maybe(0.6, 0.02, 0.06), 0)
    top, bend = back.at(1, 1)[[2, 1]], draw(0.03, 0.1)
    front, rear = (f.deep + draw(0, 0.06), radius), (-f.deep - draw(0.02, 0.12), radius)
    rail = [top, (-f.deep, f.height), (f.deep, f.height)]
    forms: dict[str, list[list[Any]]] = {
        "cantilever": [[*rail, front, rear]],
        "sled": [[*rail, front, rear, (-0.8 * f.deep, f.height)]],
        "legs": [[*rail, front], [(-0.7 * f.deep, f.height), rear]],
        "crossed": [[*rail, rear], [(-0.7 * f.deep, f.height), front]],
    }
    paths = forms[form := draw.pick("cantilever", "sled", "legs", "legs", "crossed")]
    if draw.chance(0.35):
        elbow = back.at(1, min(draw(0.18, 0.25) / back.rise, 0.8))[[2, 1]]
        paths.append([elbow, (0.7 * f.deep, elbow[1]), (0.6 * f.deep, f.height)])
    parts = with_reflections(
        *(
            tube(side_view(rounded(path, bend, 3), half), radius * (1 - 0.05 * i), _WIRE)
            for i, path in enumerate(paths)
        )
    )
    if form == "cantilever":
        parts.append(tube([(x, radius, rear[0] + radius) for x in both(half)], 0.9 * radius, _WIRE))
    board = SQUARE * [draw(0.6, 2), 0.9 * f.deep / radius]
    sag = draw.maybe(0.4, 0.005, 0.025)
    across = [(half * u, f.height + 0.004 - sag * (1 - u * u), 0) for u in np.linspace(-1, 1, 5)]
    parts.append(tube(across, radius, board))
    return [*parts, back.panel(draw(0.15, 0.65), 1.02, draw(0.012, 0.035), wide=1.04)]
