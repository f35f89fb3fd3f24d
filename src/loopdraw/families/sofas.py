"""Sofas, in metres: runs of seating along x with the back at z = 0, closed by arms."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from manifold3d import Manifold

from loopdraw.families.curves import rounded, side_view
from loopdraw.families.draws import Draws
from loopdraw.families.solids import (
    ROUND,
    SQUARE,
    Interval,
    Solids,
    both,
    box,
    lathe,
    prism,
    tube,
    union,
    with_reflections,
)

SHARES = {
    "block": 27,
    "rolled": 13,
    "legged": 13,
    "armless": 8,
    "camelback": 5,
    "chaise": 12,
    "corner": 11,
    "u-shaped": 3,
    "curved": 4,
    "daybed": 4,
}
_ARMS: dict[str, dict[str, float]] = {
    "block": {"block": 7, "flared": 1.5, "sloped": 1.5, "padded": 1.5},
    "rolled": {"rolled": 1},
    "legged": {"block": 3, "flared": 2, "sloped": 2, "open": 2.5},
    "armless": {"none": 1},
    "camelback": {"rolled": 3, "flared": 1, "sloped": 1},
}
_ANY_ARMS = {"block": 7, "rolled": 1.5, "flared": 1, "padded": 1, "none": 1.5}


@dataclass(frozen=True)
class Design:
    """What all the pieces of one sofa share."""

    depth: float
    floor: float  # the underside of the frame
    deck: float  # the top of the frame
    seat: float
    top: float
    back: float  # its thickness
    lean: float  # how far its top lies behind its foot
    soft: float
    plump: float  # the rounding of cushions
    cushion: float  # the width of one
    back_cushion: float  # its thickness, or 0
    cushion_top: float
    overhang: float
    arm: str
    arm_width: float
    arm_top: float
    arm_front: float
    rolled_back: bool
    hump: float


def draw_design(draw: Draws, style: str) -> Design:
    """Random dimensions, in metres, for a sofa of this style."""
    arm = draw.weighted(_ARMS.get(style, _ANY_ARMS))
    floor = draw(0.14, 0.27) if style == "legged" else draw.maybe(0.75, 0.03, 0.13)
    seat, depth = draw(0.33, 0.52, 0.43), draw(0.68, 1.15, 0.9)
    seat = max(seat, floor + 0.16)
    top = seat + draw(0.18, 0.6, 0.34)
    level_arms = arm in ("block", "rolled") and draw.chance(0.25)
    if level_arms:
        top = min(top, seat + draw(0.25, 0.4))
    slim = style == "legged"
    return Design(
        depth=depth,
        floor=floor,
        deck=max(seat - draw(0.08, 0.2), floor + 0.05),
        seat=seat,
        top=top,
        back=draw(0.07, 0.16) if slim else draw(0.1, 0.3, 0.18),
        lean=0.0 if level_arms else draw.maybe(0.7 if slim else 0.35, 0.04, 0.2),
        soft=draw.maybe(0.55, 0.012, 0.06),
        plump=draw.pick(0.015, draw(0.02, 0.05), draw(0.04, 0.085)),
        cushion=draw(0.55, 1.0, 0.7) if draw.chance(0.8) else 9.0,
        back_cushion=draw.maybe(0.25 if style == "camelback" else 0.68, 0.1, 0.22),
        cushion_top=top + draw(-0.04, 0.18, 0.05),
        overhang=draw(0.004, 0.04),
        arm=arm,
        arm_width=draw(0.06, 0.14) if slim else draw(0.09, 0.34, 0.18),
        arm_top=top if level_arms else seat + (top - seat) * draw(0.25, 0.8),
        arm_front=depth - draw.maybe(0.25, 0.04, 0.18),
        rolled_back=arm == "rolled" and style != "camelback" and draw.chance(0.45),
        hump=draw(0.08, 0.22) if style == "camelback" else 0.0,
    )


def build(style: str, draw: Draws) -> Manifold:
    """A random solid in one of the styles of `SHARES`."""
    design = draw_design(draw, style)
    if style in ("chaise", "corner", "u-shaped"):
        solid = _sectional(draw, design, style)
    elif style == "daybed":
        solid = _daybed(draw, design)
    elif style == "curved":
        solid = _curved(draw, design)
    else:
        return union(straight(draw, design, draw(0.5, 1.45, 0.85)))
    return solid.mirror((1, 0, 0)) if draw.chance(0.5) else solid


def straight(draw: Draws, design: Design, half: float) -> Solids:
    """The parts of a sofa or armchair whose seat reaches `half` to each side."""
    outer = half + _arm_room(design)
    return [
        *_seat(design, both(half), design.depth),
        *_back(design, both(half), both(outer if design.arm != "rolled" else half + 0.08)),
        *with_reflections(*_arm(design, half, design.arm_front)),
        *_pillows(draw, design, both(half)),
        *_feet(draw, design, [(both(outer), (0, design.arm_front))]),
    ]


def _arm_room(design: Design) -> float:
    """The width that an arm takes on the floor."""
    shares = {"none": 0, "open": 0, "rolled": 0.7, "flared": 0.7}
    return design.arm_width * shares.get(design.arm, 1)


def _cushions(design: Design, x: Interval) -> list[Interval]:
    """Spans that overlap a little, so that a seam is a groove and never a slit."""
    count = max(1, round((x[1] - x[0]) / design.cushion))
    lap = 0.3 * design.plump
    return [(a - lap, b + lap) for a, b in pairwise(np.linspace(*x, count + 1))]


def _seat(design: Design, x: Interval, front: float, start: float = 0.02) -> Solids:
    frame = box(
        (x[0] - 0.03, x[1] + 0.03), (design.floor, design.deck), (start, front), design.soft / 3
    )
    y, z = (design.deck - 0.8 * design.plump, design.seat), (start + 0.03, front + design.overhang)
    return [frame, *(box(span, y, z, design.plump) for span in _cushions(design, x))]


def _leaning(part: Manifold, slope: float, level: float) -> Manifold:
    """`part` sheared backwards above `level`."""
    return part.transform([[1, 0, 0, 0], [0, 1, 0, 0], [0, -slope, 1, slope * level]])


def _back(design: Design, seat: Interval, x: Interval) -> Solids:
    """The backrest across `x`, with cushions across `seat`."""
    d = design
    slope = d.lean / (d.top - d.floor)
    x = (x[0] + 0.004, x[1] - 0.004)
    if d.hump:
        t = np.linspace(-1, 1, 15)
        crest = np.column_stack(
            [np.linspace(*x, 15), d.top - d.hump * np.sin(t * 1.45) ** 2 + d.hump / 2]
        )
        frame = prism(
            [(x[1], d.floor + 0.004), (x[0], d.floor + 0.004), *crest], (-0.004, d.back), "z"
        )
    else:
        frame = box(x, (d.floor + 0.004, d.top), (-0.004, d.back), d.soft)
    parts = [_leaning(frame, slope, d.floor)]
    if d.rolled_back:
        roll = 0.62 * d.back
        ends = [
            (end, d.top - 0.6 * roll, d.back - roll - d.lean + 0.004)
            for end in (x[0] - 0.01, x[1] + 0.01)
        ]
        parts.append(tube(ends, roll, ROUND))
    if d.back_cushion:
        y, z = (d.seat - 0.06, d.cushion_top - d.hump), (d.back - 0.07, d.back + d.back_cushion)
        rise = d.seat - d.floor
        for span in _cushions(d, seat):
            cushion = box(span, y, z, d.plump * 1.2).translate((0, 0, -slope * rise))
            parts.append(_leaning(cushion, max(slope, min(0.22, d.back)), d.seat))
    return parts


def _arm(design: Design, inner: float, front: float) -> Solids:
    """The arm on the +x side of a seat that ends at `inner`."""
    d = design
    width, top, low, z = d.arm_width, d.arm_top, d.floor - 0.002, (0.0, front + 0.006)
    x = (inner, inner + _arm_room(d))
    if d.arm == "none":
        return []
    if d.arm == "open":
        path = [
            (front - 0.06, d.floor + 0.02),
            (front - 0.04, top),
            (d.back / 2 - d.lean * 0.6, top - 0.02),
        ]
        return [tube(side_view(rounded(path, 2 * d.soft), inner), 0.02, SQUARE * [1.6, 1])]
    if d.arm == "sloped":
        edge = rounded(
            [(z[1], low), (z[1], d.seat + 0.08), (-0.7 * d.lean, d.top - 0.03 - d.hump / 2)],
            0.05 + 3 * d.soft,
        )
        return [prism([(0, low), *edge], x, "x")]
    if d.arm == "flared":
        out = 0.35 * (top - d.deck)
        crest = rounded(
            [(x[1], d.deck), (x[1] + out, top - 0.02), (x[0] + out, top + 0.01), (x[0], d.deck)],
            d.soft,
            2,
        )
        return [prism([(x[0], low), (x[1], low), *crest], z, "z")]
    if d.arm == "rolled":
        roll = max(0.55 * width, 0.07)
        angles = np.linspace(-1.2, np.pi, 11)
        scroll = np.column_stack([np.cos(angles), np.sin(angles)]) * roll + [
            inner + roll,
            top - roll,
        ]
        return [prism([(x[0], low), (min(x[1], scroll[0, 0]), low), *scroll], (-0.01, z[1]), "z")]
    if d.arm == "padded":
        pad = box(
            (x[0] - 0.03, x[1] + 0.03), (top - 0.1, top + 0.02), (d.back / 2, front + 0.03), 0.055
        )
        return [box(x, (low, top - 0.04), z, d.soft), pad]
    return [box(x, (low, top + 0.002), z, d.soft)]


def _pillows(draw: Draws, design: Design, x: Interval) -> Solids:
    if x[1] - x[0] < 1 or not draw.chance(0.25):
        return []
    size, turn = draw(0.16, 0.23), draw(0, 35)
    pillow = box(both(size), both(size * 0.9), both(0.065), 0.1).rotate((-draw(15, 30), 0, 0))
    y, z = design.seat + 0.65 * size, design.back + design.back_cushion + 0.06
    pillows = [
        pillow.rotate((0, turn, 0)).translate((x[0] + size, y, z)),
        pillow.rotate((0, -turn, 0)).translate((x[1] - size, y, z)),
    ]
    return pillows[: draw.pick(1, 2, 2, 2)]


def _feet(draw: Draws, design: Design, footprints: list[tuple[Interval, Interval]]) -> Solids:
    """Legs, runners, a plinth or a metal frame under each (x, z) rectangle."""
    if not design.floor:
        return []
    top, tall = design.floor + 0.03, design.floor > 0.13
    form = draw.weighted(
        {"legs": 7, "runners": 1, "plinth": 0 if tall else 1.5, "frame": 0.6 + tall}
    )
    radius = draw(0.02, 0.035) if tall else draw(0.022, 0.06)
    inset, section, taper = (
        radius + draw(0.02, 0.07),
        draw.pick(SQUARE, ROUND),
        draw.pick(1, draw(0.55, 0.8)),
    )
    splay, middle = draw.maybe(0.4 * tall, 0.02, 0.06), draw.chance(0.3)
    leg = lathe([(radius * taper, 0), (radius, top)], section)
    parts = []
    for (x0, x1), (z0, z1) in footprints:
        xs, zs = (x0 + inset, x1 - inset), (z0 + inset + 0.02, z1 - inset)
        places = np.linspace(*xs, 3 if middle and x1 - x0 > 1.7 else 2)
        if form == "plinth":
            parts.append(box(xs, (0, top), zs))
        elif form == "runners":
            parts += [box((x - radius, x + radius), (0, top), zs) for x in places]
        elif form == "frame":
            hoop = [(zs[0], top), (zs[0], 0.016), (zs[1], 0.016), (zs[1], top)]
            parts += [tube(side_view(hoop, x), 0.016, SQUARE) for x in places]
        else:
            for x in places:
                for z, way in zip(zs, (-1, 1)):
                    out = np.array([np.interp(x, xs, (-1, 1)), 0, way]) * splay
                    shear = np.eye(4)[:3]
                    shear[:, 1] -= out / top
                    shear[:, 3] = out + np.array([x, 0, z])
                    parts.append(leg.transform(shear))
    return parts


def _sectional(draw: Draws, design: Design, style: str) -> Manifold:
    """A main run with a wing towards +z at one end or both: open, or with a back of its own."""
    d = design
    half = draw(1.3, 2.0) if style == "u-shaped" else draw(0.95, 1.7, 1.25)
    reach = d.depth + (draw(0.4, 0.95) if style == "chaise" else draw(0.6, 1.9, 1.1))
    backed = style == "corner" or (style == "u-shaped" and draw.chance(0.6))
    room = _arm_room(d)
    if backed:
        inner, outer = half + d.back - d.depth, half + d.back
        run = (-reach, -d.depth + 0.05)  # along x until it is turned
        side = [
            *_seat(d, run, d.depth),
            *_back(d, (-reach, -d.back - d.back_cushion), (-reach, -0.002)),
        ]
        if draw.chance(0.7):
            side += [arm.mirror((1, 0, 0)) for arm in _arm(d, reach, d.arm_front)]
        wing = [
            part.rotate((0, 90, 0)).mirror((1, 0, 0)).translate((outer, 0.001, 0)) for part in side
        ]
    else:
        inner, outer = half - draw(0.65, 1.0), half + room
        wing = _seat(d, (inner, half), reach, start=d.depth - 0.12)[:1]
        y, z = (d.deck - 0.8 * d.plump, d.seat + 0.003), (0.06, reach + d.overhang)
        wing += [
            box((inner, half + 0.02), y, z, d.plump),
            *_arm(d, half, draw.pick(d.arm_front, d.arm_front, reach)),
        ]
    footprints = [((inner, outer if backed else half), (reach - 0.5, reach))]
    if style == "u-shaped":
        parts, left = with_reflections(*wing), -outer
        footprints.append(((-footprints[0][0][1], -inner), footprints[0][1]))
    else:
        parts, left = (
            [*wing, *(arm.mirror((1, 0, 0)) for arm in _arm(d, half, d.arm_front))],
            -half - room,
        )
    parts += _seat(d, both(half), d.depth) + _back(d, both(half), (left, outer))
    parts += _pillows(draw, d, both(half - 0.2 * backed))
    return union(parts + _feet(draw, d, [((left, outer), (0, d.arm_front)), *footprints]))


def _daybed(draw: Draws, design: Design) -> Manifold:
    """One arm, and a back along part of the length."""
    half = draw(0.7, 1.15)
    start, outer = half * draw(-0.7, 0.2), half + _arm_room(design)
    parts = _seat(design, both(half), design.depth) + _back(design, (start, half), (start, outer))
    parts += _arm(design, half, design.arm_front)
    return union(parts + _feet(draw, design, [((-half, outer), (0, design.arm_front))]))


def _curved(draw: Draws, design: Design) -> Manifold:
    half = draw(1.0, 1.9)
    radius = max(half / draw(0.35, 1.1), design.depth + 0.45)

    def bend(points: np.ndarray) -> np.ndarray:
        x, y, z = points.T
        angle = x / radius
        return np.column_stack([(radius - z) * np.sin(angle), y, -(radius - z) * np.cos(angle)])

    # Flattening a part before it is refined divides it along x only.
    flat = np.array([1, 0.01, 0.01])
    parts = straight(draw, design, half)
    return union(
        p.scale(flat).refine_to_length(0.25).scale(1 / flat).warp_batch(bend) for p in parts
    )
