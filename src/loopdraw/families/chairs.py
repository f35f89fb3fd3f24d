"""Chairs, in metres and facing +z: a seat, a base, a back and perhaps arms."""

from dataclasses import replace

import numpy as np
from manifold3d import Manifold

from loopdraw.families import chair_parts, sofas, thin_chairs
from loopdraw.families.chair_parts import Back, ChairFrame
from loopdraw.families.curves import polygon, rounded, side_view, spread, squircle
from loopdraw.families.draws import Draws
from loopdraw.families.solids import (
    SQUARE,
    Solids,
    around,
    both,
    box,
    lathe,
    sheet,
    slab,
    tube,
    union,
    with_reflections,
)

SHARES = {
    "slatted": 16,
    "ladder": 9,
    "open": 12,
    "solid": 17,
    "office": 11,
    "tubular": 8,
    "shell": 7,
    "tub": 5,
    "club": 7,
    "lounge": 5,
    "stool": 3,
    # Made only when asked for by name, so that a seed alone keeps giving the same chair.
    "plywood": 0,
    "egg": 0,
    "wire": 0,
}
_BAR = polygon(8)


def build(style: str, draw: Draws) -> Manifold:
    """A random solid in one of the styles of `SHARES`."""
    special = {
        "office": _office,
        "shell": _shell,
        "tub": _tub,
        "club": _club,
        "lounge": _lounge,
        "stool": _stool,
        "plywood": thin_chairs.plywood,
        "egg": thin_chairs.egg,
        "wire": thin_chairs.wire,
    }
    return union(special[style](draw) if style in special else _side_chair(draw, style))


def _frame(draw: Draws, height: float, metal: bool = False) -> ChairFrame:
    front = draw(0.17, 0.29, 0.21)
    return ChairFrame(
        front=front,
        rear=front * draw.pick(1, 1, draw(0.8, 0.96)),
        deep=front * draw(0.82, 1.12),
        height=height,
        radius=draw(0.0115, 0.016) if metal else draw(0.014, 0.032, 0.019),
        section=_BAR if draw.chance(0.8 if metal else 0.3) else SQUARE,
    )


def _seat(draw: Draws, frame: ChairFrame, padded: float, power: float = 0) -> Solids:
    """A board or cushion over the frame's corners; square, or a squircle of this `power`."""
    f = frame
    outline = squircle(power, 20) * 2 ** (0.75 / power) if power else SQUARE.copy()
    margin = f.radius * (0.5 if power else 1) + draw(0.003, 0.02)
    outline[:, 0] *= np.interp(outline[:, 1], (-1, 1), (f.rear, f.front)) + margin
    outline[:, 1] *= f.deep + margin
    if draw.chance(padded):
        y = (f.height - draw(0.015, 0.05), f.height + draw(0.035, 0.08))
        return [slab(outline, y, draw(0.015, 0.04))]
    return [slab(outline, (f.height - 0.012, f.height + draw(0.018, 0.035)))]


def _back(draw: Draws, frame: ChairFrame, rise: float) -> Back:
    return Back(
        frame,
        rise=rise,
        lean=draw.maybe(0.85, 0.04, 0.3),
        curl=draw.maybe(0.5, -0.08, 0.2),
        wrap=draw.maybe(0.55, 0.015, 0.06),
        flare=draw.maybe(0.4, -0.15, 0.2),
    )


def _side_chair(draw: Draws, style: str) -> Solids:
    tall = draw.chance(0.07)
    height = draw(0.6, 0.78) if tall else draw(0.32, 0.5, 0.43)
    f = _frame(draw, height, metal=style == "tubular" or (style == "open" and draw.chance(0.35)))
    back = _back(draw, f, draw(0.25, 0.42) if tall else draw(0.32, 0.78, 0.46))
    power = draw.pick(0, 0, 0, 8, 5, draw(2.2, 4))
    parts = _seat(draw, f, 0.75 if style == "solid" else 0.35, power)
    if style == "tubular":
        parts += chair_parts.bent_base(
            draw, f, draw.pick("sled", "cantilever", "cantilever", "folding")
        )
    elif style != "open" and not tall and draw.chance(0.05):
        parts += chair_parts.rockers(f)
    elif style == "solid" and draw.chance(0.1):  # boards for sides, or a skirt to the floor
        inner = draw.pick(-0.01, f.rear - 0.025)
        parts += with_reflections(box((inner, f.rear + 0.012), (0, height), both(f.deep + 0.01)))
    else:
        parts += chair_parts.four_legs(
            draw,
            f,
            splayed=draw.chance(0.12),
            braced=1 if tall else 0.2 if style == "solid" else 0.5,
        )
        if f.radius > 0.016 and not 0 < power < 5 and draw.chance(0.7):
            apron = SQUARE * [0, f.deep + 0.008]
            apron[:, 0] = SQUARE[:, 0] * (np.where(SQUARE[:, 1] > 0, f.front, f.rear) + 0.008)
            parts.append(slab(apron, (height - draw(0.04, 0.08), height + 0.002)))
    if style == "solid" or (style == "tubular" and draw.chance(0.4)):
        oval = draw.maybe(0.35, 0.1, 0.5)
        wide = 1 + f.radius / f.rear * 0.9
        parts.append(
            back.panel(
                -0.02 - 0.15 * oval,
                1,
                draw(0.028, 0.09, 0.05),
                wide=wide,
                arch=draw.maybe(0.35, 0.02, 0.15),
                oval=oval,
            )
        )
    elif style in ("open", "slatted") and draw.chance(0.15):
        parts += _hoop_back(draw, back, style)
    else:
        parts += chair_parts.framed_back(draw, back, "open" if style == "tubular" else style)
    if draw.chance(0.27):
        parts += chair_parts.arms(
            draw, back, draw.pick("post", "loop", "panel" if style == "solid" else "post")
        )
    return parts


def _hoop_back(draw: Draws, back: Back, style: str) -> Solids:
    """One bent bow, around spindles or a pad."""
    shoulder = draw(0.5, 0.75)
    angles = np.linspace(0, np.pi, 11)
    u = np.array([1, *np.cos(angles), -1])
    t = np.array([0, *(shoulder + (1 - shoulder) * np.sin(angles)), 0])
    bow = back.frame.bar(back.at(u, t), 0.8)
    if style == "open":
        return [bow, back.panel(shoulder - 0.15, shoulder + 0.12, 0.024)]
    places = spread(-1, 1, draw.count(3, 5))
    spindles = [back.upright(u, 0, shoulder + (1 - shoulder) * np.sqrt(1 - u**2)) for u in places]
    return [bow, *(tube(spindle, 0.0105, polygon(6)) for spindle in spindles)]


def _office(draw: Draws) -> Solids:
    f = replace(_frame(draw, draw(0.4, 0.55), metal=True), radius=draw(0.015, 0.022))
    back = _back(draw, f, draw(0.38, 0.82))
    gap, thick = draw.maybe(0.55, 0.15, 0.35), draw(0.045, 0.1)
    parts = _seat(draw, f, 1, draw(3, 8)) + chair_parts.swivel(draw, f.height, wheels=0.85)
    parts.append(
        back.panel(gap - 0.05, 1, thick, wide=draw(1, 1.2), oval=draw(0.15, 0.8 if gap else 0.4))
    )
    headrest = back.rise > 0.55 and draw.chance(0.25)
    if gap or headrest:
        spine = [
            (0, f.height - 0.01, -0.5 * f.deep),
            *back.upright(0, 0, 1.15 if headrest else 0.6) - [0, 0, 0.02],
        ]
        parts.append(tube(spine, 0.015, SQUARE * [draw(1.5, 3), 1]))
    if headrest:
        parts.append(back.panel(1.06, 1.28, 0.06, wide=0.6, oval=0.6))
    if draw.chance(0.72):
        parts += chair_parts.arms(draw, back, draw.pick("tee", "tee", "loop"))
    return parts


def _moulded(draw: Draws, line: np.ndarray, half: float, cup: float, thick: float) -> Manifold:
    """A seat and back in one piece along a (z, y) line, its edges turned up by `cup`."""
    u = np.linspace(-1, 1, 7 if cup else 2)
    along = np.gradient(line, axis=0)
    normal = side_view(along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True))
    t = np.linspace(0, 1, len(line))
    narrow = draw.maybe(0.7, 0.1, 0.35) if cup else 0
    width = half * (1 - narrow * t**5 - 0.5 * narrow * (1 - t) ** 6)
    edge = cup * (0.3 + 0.7 * np.sin(np.pi * t))[:, None] * np.abs(u) ** 2.5
    grid = side_view(line)[:, None] + normal[:, None] * edge[..., None]
    grid[..., 0] = width[:, None] * u
    return sheet(grid, thick)


def _shell(draw: Draws) -> Solids:
    height = draw(0.6, 0.75) if draw.chance(0.15) else draw(0.36, 0.47)
    f = _frame(draw, height, metal=draw.chance(0.7))
    half, deep, rise = f.front + 0.025, f.deep + 0.03, draw(0.26, 0.6, 0.4)
    lean = rise * draw(0.1, 0.38)
    corners = [
        (deep + 0.02, height - 0.015),
        (deep - 0.08, height + 0.02),
        (-deep, height),
        (-deep - 0.5 * lean, height + 0.6 * rise),
        (-deep - lean, height + rise),
    ]
    shell = _moulded(
        draw,
        rounded(corners, draw(0.1, 0.2), 3),
        half,
        draw.maybe(0.75, 0.02, 0.09),
        draw(0.028, 0.05),
    )
    f = replace(f, front=0.65 * half, rear=0.65 * half, deep=0.6 * deep)
    mount = box(both(f.front + 0.02), (height - 0.025, height + 0.012), both(f.deep + 0.02))
    return [shell, mount, *_any_base(draw, f)]


def _any_base(draw: Draws, frame: ChairFrame) -> Solids:
    form = draw.weighted({"legs": 6, "swivel": 1.5, "pedestal": 1.5, "sled": 1})
    if form == "legs":
        return chair_parts.four_legs(
            draw, frame, splayed=True, braced=1 if frame.height > 0.55 else 0.2
        )
    if form == "swivel":
        return chair_parts.swivel(draw, frame.height, wheels=0.25)
    if form == "pedestal":
        return chair_parts.pedestal(draw, frame.height, draw(0.18, 0.28))
    return chair_parts.bent_base(draw, frame, form)


def _tub(draw: Draws) -> Solids:
    """A back that sweeps round into the arms: a padded wall, or a rail on posts."""
    half, height, rise = draw(0.23, 0.36), draw(0.33, 0.44), draw(0.26, 0.48)
    deep, drop, flare = half * draw(0.85, 1.05), rise * draw.maybe(0.8, 0.15, 0.55), draw(0, 0.22)
    angles = np.linspace(0, np.pi, 11)
    bow = np.sign(np.cos(angles)) * np.abs(np.cos(angles)) ** 0.8, -(np.sin(angles) ** 0.8)
    plan = np.vstack([(1, 0.85), np.column_stack(bow), (-1, 0.85)]) * [half, deep]
    tops = height + rise - drop * ((plan[:, 1] / deep + 1) / 1.85) ** 1.5
    rim = np.column_stack(
        [plan[:, 0] * (1 + flare / 2), tops, plan[:, 1] + flare * np.minimum(plan[:, 1], 0)]
    )
    railed = draw.chance(0.35)
    bottom = height - 0.015 if railed else draw.pick(height - 0.04, height - 0.1, draw(0.04, 0.15))
    foot = np.column_stack([plan[:, 0], np.full(len(plan), bottom + 0.003), plan[:, 1]])
    outline = np.vstack([plan, (-0.8 * half, 1.05 * deep), (0.8 * half, 1.05 * deep)])
    f = ChairFrame(
        0.72 * half,
        0.62 * half,
        0.62 * deep,
        bottom + 0.02,
        draw(0.015, 0.026),
        draw.pick(SQUARE, _BAR),
    )
    parts = [slab(outline, (bottom, height + draw(0.03, 0.08)), 0.02)]
    if railed:
        parts.append(sheet(np.stack([rim - [0, draw(0.035, 0.1), 0], rim]), 0.03))
        posts = draw.pick((0, 4), (0, 2, 4), (0, 1, 3, 5))
        parts += with_reflections(
            *(
                tube(
                    [
                        foot[i] * [0.94, 1, 0.94] + [0, 0.01, 0],
                        (rim[i] - [0, 0.02, 0]) * [1, 1, 0.98],
                    ],
                    0.0125,
                    _BAR,
                )
                for i in posts
            )
        )
    else:
        grid = np.stack([foot, rim - [0, 0.02, 0], rim])
        parts.append(sheet(grid, draw(0.04, 0.11) * np.array([1, 1, 0.55])[:, None, None]))
    return parts + (
        _any_base(draw, f) if bottom > 0.25 else chair_parts.four_legs(draw, f, braced=0)
    )


def _club(draw: Draws) -> Solids:
    design = sofas.draw_design(
        draw, draw.pick("block", "block", "rolled", "legged", "legged", "legged", "armless")
    )
    higher, depth = draw.maybe(0.6, 0.05, 0.3), draw(0.58, 0.88)
    design = replace(
        design,
        depth=depth,
        arm_front=depth,
        arm_width=0.7 * design.arm_width,
        back=min(design.back, 0.17),
        back_cushion=0.6 * design.back_cushion,
        top=design.top + higher,
        cushion_top=design.cushion_top + higher - 0.04,
        cushion=9.0,
    )
    return sofas.straight(draw, design, draw(0.23, 0.34))


def _lounge(draw: Draws) -> Solids:
    """Low and reclined, sometimes with a leg rest."""
    f = _frame(draw, draw(0.22, 0.34), metal=draw.chance(0.4))
    half = draw(0.25, 0.33)
    f = replace(f, front=half, rear=half, deep=draw(0.22, 0.3))
    rise, lean, knee = draw(0.45, 0.75), draw(0.3, 0.9), f.height + draw(0.04, 0.1)
    back = Back(f, rise, lean, curl=0, wrap=0, flare=0)
    toe = (
        (f.deep + draw(0.3, 0.55), knee - draw(0.05, 0.18))
        if draw.chance(0.3)
        else (f.deep + 0.08, knee - 0.02)
    )
    line = rounded([toe, (f.deep, knee), (-f.deep, f.height), tuple(back.at(0, 1)[[2, 1]])], 0.1, 3)
    parts = [_moulded(draw, line, half + 0.005, 0, draw(0.035, 0.12))]
    parts += with_reflections(
        box((half - 0.03, half + 0.02), (f.height - 0.02, f.height + 0.045), both(f.deep + 0.02))
    )
    form = draw.pick("legs", "legs", "sled", "cantilever", "folding")
    parts += (
        chair_parts.four_legs(draw, f, splayed=draw.chance(0.6))
        if form == "legs"
        else chair_parts.bent_base(draw, f, form)
    )
    return parts + (
        chair_parts.arms(draw, back, draw.pick("post", "loop")) if draw.chance(0.6) else []
    )


def _stool(draw: Draws) -> Solids:
    height, half = draw(0.35, 0.8), draw(0.11, 0.18)
    f = replace(_frame(draw, height), front=half, rear=half, deep=half * draw.pick(1, 1, 0.7))
    parts = _seat(draw, f, 0.5, draw.pick(0, 2, 2, 5))
    form = draw.weighted({"four": 6, "three": 1.5, "pedestal": 2})
    if form == "four":
        return parts + chair_parts.four_legs(draw, f, splayed=draw.chance(0.7), braced=0.85)
    if form == "three":
        return parts + around(f.bar([(0, height, 0.8 * f.deep), (0, 0, f.deep + 0.2 * height)]), 3)
    step = draw(0.25, 0.4) * height
    footrest = [lathe([(half, step), (half, step + 0.025)], polygon(16))] if height > 0.6 else []
    return parts + chair_parts.pedestal(draw, height, draw(0.17, 0.23)) + footrest
