"""Everyday objects and abstract assemblies, to pretrain the general model on varied shapes."""

import numpy as np
from manifold3d import Manifold

from loopdraw.families import chair_parts
from loopdraw.families.chair_parts import ChairFrame
from loopdraw.families.curves import polygon, rounded, spread, squircle
from loopdraw.families.draws import Draws
from loopdraw.families.solids import (
    CIRCLE,
    ROUND,
    SQUARE,
    Solids,
    ball,
    both,
    box,
    lathe,
    prism,
    slab,
    tube,
    union,
    with_reflections,
)

SHARES = {
    "table": 18,
    "cabinet": 14,
    "bed": 8,
    "lamp": 7,
    "basin": 12,
    "screen": 7,
    "aeroplane": 7,
    "car": 4,
    "animal": 5,
    "assembly": 18,
}


def build(style: str, draw: Draws) -> Manifold:
    """A random solid in one of the styles of `SHARES`."""
    makers = (_table, _cabinet, _bed, _lamp, _basin, _screen, _aeroplane, _car, _animal, _assembly)
    return union(dict(zip(SHARES, makers))[style](draw))


def _table(draw: Draws) -> Solids:
    """A table, a bench, or a desk with drawers, a shelf or a side wing."""
    deep, height, thick = draw(0.2, 0.5), draw(0.3, 0.8), draw(0.018, 0.07)
    wide, base = (
        deep * draw.pick(1, draw(1.2, 3)),
        draw.pick("legs", "legs", "stem", "desk", "desk"),
    )
    oval = base != "desk" and draw.chance(0.6 if base == "stem" else 0.2)
    parts = [slab((CIRCLE if oval else SQUARE) * (wide, deep), (height - thick, height))]
    under = height - thick / 2
    if base == "stem":
        return parts + chair_parts.pedestal(draw, under, deep * draw(0.4, 0.9))
    inset = 0.6 if oval else draw(0.8, 0.92)
    x, z = wide * inset, deep * inset
    if base == "legs":
        radius, section = draw(0.014, 0.045), draw.pick(SQUARE, ROUND)
        parts += chair_parts.four_legs(
            draw, ChairFrame(x, x, z, under, radius, section), splayed=draw.chance(0.2)
        )
        if draw.chance(0.5):
            level = draw.pick(under - 0.09, height * draw(0.15, 0.5))
            parts.append(
                box(both(x), (level, under if level > 0.6 * height else level + 0.025), both(z))
            )
        return parts
    for side in (-1, 1):
        inner = x - draw.pick(0.03, 0.03, draw(0.3, 0.7) * x)
        parts.append(box((side * inner, side * x), (0, under), both(z)))
    if draw.chance(0.6):
        parts.append(box(both(x), (height * draw(0, 0.7), under), (-z, 0.025 - z)))
    if draw.chance(0.25):
        wing, reach = x * draw(0.1, 0.5), deep * draw(2, 3.5)
        parts.append(box((wing, wide), (height - thick, height), (0, reach)))
        parts.append(box((wing, x), (0, under), (reach - draw(0.04, 0.4), reach - 0.01)))
    if draw.chance(0.25):
        parts.append(_shelving(draw, x, (under, height + draw(0.2, 0.8)), (-z, -0.3 * z)))
    return parts


def _shelving(draw: Draws, wide: float, y: tuple[float, float], z: tuple[float, float]) -> Manifold:
    board = draw(0.016, 0.04)
    parts = [
        box((x - board / 2, x + board / 2), y, z)
        for x in np.linspace(-wide, wide, draw.pick(2, 2, 3, 4))
    ]
    for level in np.linspace(
        y[0], y[1] - board, max(2, round((y[1] - y[0]) / draw(0.22, 0.45)) + 1)
    ):
        parts.append(box(both(wide), (level, level + board), z))
    if draw.chance(0.65):
        parts.append(box(both(wide), y, (z[0], z[0] + 0.018)))
    return union(parts)


def _cabinet(draw: Draws) -> Solids:
    """A bookcase, or a chest of drawers that may carry a mirror."""
    wide, deep, height = draw(0.2, 0.8), draw(0.13, 0.3), draw(0.45, 1.9)
    feet = draw.maybe(0.5, 0.04, 0.3)
    parts = [
        box((wide - 0.06, wide), (0, feet + 0.02), (z * deep, z * (deep - 0.06))) for z in (-1, 1)
    ]
    parts = with_reflections(*parts) if feet else []
    if draw.chance(0.45):
        return [*parts, _shelving(draw, wide, (feet, feet + height), both(deep))]
    top, lip = feet + min(height, draw(0.4, 1.4)), draw.maybe(0.7, 0.01, 0.04)
    parts += [
        box(both(wide), (feet, top), both(deep)),
        box(both(wide + lip), (top - 0.03, top), both(deep + lip)),
    ]
    for level in spread(feet, top, draw.count(0, 4)):
        parts.append(box(both(wide * 0.3), (level - 0.02, level + 0.02), (0, deep + 0.03)))
    if draw.chance(0.2):
        parts.append(
            box(both(wide * draw(0.5, 1)), (feet, top + draw(0.2, 0.9)), (-deep, 0.04 - deep))
        )
    return parts


def _bed(draw: Draws) -> Solids:
    wide, floor, top = draw(0.45, 1.0), draw.maybe(0.7, 0.08, 0.3), draw(0.4, 0.65)
    posts = draw.pick(top, top, top + 0.3, draw(1.2, 2.0))
    parts = [box(both(wide), (floor, top), both(1), draw.maybe(0.6, 0.03, 0.08))]
    for z, height in ((-1, top + draw(0.2, 0.8)), (1, top + draw(-0.15, 0.3))):
        parts += with_reflections(
            box((wide - 0.08, wide + 0.02), (0, max(posts, 0.3)), (z * 0.93, z * 1.03))
        )
        if z < 0 or draw.chance(0.5):
            parts.append(box(both(wide), (floor, height), (z * 0.95, z * 1.02)))
    if draw.chance(0.6):
        parts += with_reflections(
            box((0.05, wide * 0.85), (top - 0.05, top + draw(0.08, 0.2)), (-0.9, -0.5), 0.06)
        )
    if posts > 1.2 and draw.chance(0.5):  # a bunk
        parts.append(box(both(wide), (posts - 0.3, posts - 0.1), both(1)))
    return parts


def _lamp(draw: Draws) -> Solids:
    height, radius, rise = draw(0.3, 1.4), draw(0.1, 0.25), draw(0.12, 0.3)
    reach, section = draw.maybe(0.35, 0.15, 0.4), draw.pick(CIRCLE, CIRCLE, SQUARE)
    crown = radius * draw(0.3, 1)
    shade = lathe([(radius, -rise), (crown, 0)], section)
    if draw.chance(0.6):
        shade -= lathe([(radius - 0.015, -rise - 0.001), (crown - 0.015, -0.03)], section)
    top = height + rise
    path = [(0, 0.01, 0), (0, top + 0.15, 0), (0, top + 0.15, reach), (0, top - 0.015, reach)]
    stem = tube(rounded(path, 0.12) if reach else [path[0], path[-1]], draw(0.012, 0.025))
    foot = lathe([(draw(0.07, 0.16), 0), (draw(0.02, 0.12), draw(0.03, 0.5 * height))], section)
    return [foot, stem, shade.translate((0, top, reach))]


def _basin(draw: Draws) -> Solids:
    """A bathtub, or a toilet with its tank."""
    toilet = draw.chance(0.5)
    outline = squircle(draw(2, 3) if toilet else draw.ratio(2, 8)) * (
        1,
        draw(1.1, 1.5) if toilet else draw(1, 2.6),
    )
    height, rim, deep = (
        draw(1.6, 2.3) if toilet else draw(0.7, 1.6),
        draw(0.06, 0.25),
        outline[:, 1].max(),
    )
    waist = draw(0.45, 0.75) if toilet else draw(0.7, 1)
    parts = [
        lathe(
            [(waist * draw(1, 1.25), 0), (waist, 0.4 * height), (1, 0.8 * height), (1, height)],
            outline,
        )
    ]
    if not toilet and draw.chance(0.4):
        parts = [box(both(1.05), (0, height), both(deep * 1.05))]
    floor = height * (0.55 if toilet else 0.12)
    bowl = lathe(
        [(0.55 * waist, floor), (0.8 * waist, floor + 0.25 * height), (1 - rim, height + 0.01)],
        outline,
    )
    parts = [parts[0] - bowl] if not toilet or draw.chance(0.7) else parts
    if toilet:
        rear = -deep - draw(0.6, 1.0)
        parts.append(
            box(both(waist), (draw.maybe(0.5, 0.5, 1.2), height), (rear, -0.85 * deep), 0.1)
        )
        if draw.chance(0.85):
            parts.append(
                box(
                    both(draw(0.9, 1.3)),
                    (height - 0.2, height + draw(1.3, 2.1)),
                    (rear, -deep),
                    0.12,
                )
            )
        if draw.chance(0.4):
            parts.append(
                box(
                    both(0.9),
                    (height - 0.1, height + 1.7 * deep),
                    (-deep - 0.05, 0.12 - deep),
                    0.05,
                )
            )
    return parts


def _screen(draw: Draws) -> Solids:
    wide, lift, thick = draw(0.3, 0.5), draw(0.04, 0.25), draw(0.02, 0.09)
    height = wide * draw(1.1, 1.7)
    panel = box(both(wide), (0, height), (0, thick)).rotate((-draw.maybe(0.5, 0, 18), 0, 0))
    foot = slab(
        draw.pick(CIRCLE, SQUARE) * (wide * draw(0.3, 0.8), draw(0.1, 0.22)), (0, draw(0.02, 0.04))
    )
    neck = box(
        both(draw(0.03, 0.12)), (0.01, lift + height * draw(0.1, 0.5)), (-draw(0.02, 0.07), 0.01)
    )
    return [foot, neck, panel.translate((0, lift, 0))]


def _aeroplane(draw: Draws) -> Solids:
    radius = draw(0.06, 0.13)
    profile = rounded([(0.01, -1), (radius, -0.4), (radius, 0.75), (0.01, 1)], 0.3)
    parts = [lathe(profile, polygon(12)).rotate((90, 0, 0))]
    sweep = draw(0, 0.7)
    for z, span, chord in (
        (draw(0.1, 0.45), draw(0.6, 1.2), draw(0.3, 0.7)),
        (-0.7, draw(0.25, 0.4), 0.2),
    ):
        tip = z - sweep * span
        outline = [(0, z), (span, tip), (span, tip - 0.3 * chord), (0, z - chord)]
        parts += with_reflections(prism(outline, both(draw(0.008, 0.02)), "y"))
        if z > 0 and draw.chance(0.6):
            x, nose = 0.4 * span, z - 0.4 * sweep * span
            parts += with_reflections(
                tube([(x, -0.04, nose + 0.1), (x, -0.04, nose - 0.15)], draw(0.04, 0.06))
            )
    fin = draw(0.2, 0.4)
    return [*parts, prism([(-0.6, 0), (-0.9, fin), (-1.0, fin), (-0.92, 0)], both(0.014), "x")]


def _car(draw: Draws) -> Solids:
    wide, belt, wheel = draw(0.33, 0.45), draw(0.35, 0.5), draw(0.13, 0.2)
    roof, front, rear = belt + draw(0.15, 0.4), draw(0.3, 0.8), draw(-0.95, -0.4)
    cabin = [
        (front, belt - 0.05),
        (front - draw(0.1, 0.35), roof),
        (rear + draw(0.02, 0.3), roof),
        (rear, belt - 0.05),
    ]
    wheels = [
        tube([(wide - 0.14, wheel, z), (wide + 0.02, wheel, z)], wheel, CIRCLE)
        for z in (-0.6, 0.62)
    ]
    body = box(both(wide), (0.7 * wheel, belt), both(1), draw(0.04, 0.12))
    return [body, prism(cabin, both(0.85 * wide), "x"), *with_reflections(*wheels)]


def _animal(draw: Draws) -> Solids:
    """On four legs, or upright on two."""
    girth, legs, limb = draw(0.13, 0.26), draw(0.25, 0.8), draw(0.035, 0.075)
    if draw.chance(0.35):
        hand = (draw(0.3, 0.8), legs + draw(-0.1, 1), draw(-0.1, 0.3))
        arm = tube(rounded([(0, legs + 0.5, 0), (girth + 0.12, legs + 0.45, 0), hand]), limb)
        leg = tube(
            [(girth / 2, legs + 0.15, 0), (girth * draw(0.6, 1.4), 0, 0)], (1.4 * limb, limb)
        )
        trunk = ball((0, legs + 0.3, 0), (girth, 0.4, 0.7 * girth))
        return [trunk, ball((0, legs + 0.76, 0), draw(0.1, 0.17)), *with_reflections(arm, leg)]
    head = (0, legs + draw(0.1, 0.7), draw(0.55, 0.8))
    parts = [
        ball((0, legs, 0), (girth, 1.1 * girth, 0.55)),
        ball(head, (0.09, 0.1, draw(0.12, 0.2))),
    ]
    parts += [tube([(0, legs, 0.3), head], (0.6 * girth, 0.06))]
    parts += [tube([(0, legs, -0.4), (0, legs * draw(0.4, 1.5), -draw(0.65, 0.9))], 0.025)]
    for z in (-0.32, 0.3):
        parts += with_reflections(
            tube(
                [(girth / 2, legs, z), (0.7 * girth, 0, z + draw(-0.12, 0.12))], (1.4 * limb, limb)
            )
        )
    return parts


def _assembly(draw: Draws) -> Solids:
    """Blocks, plates, blobs and bars, each grown from one before; most often mirrored."""
    anchors, parts = [np.zeros(3)], []
    for _ in range(draw.count(2, 8)):
        start = draw.pick(*anchors)
        half = np.array([draw.ratio(0.05, 0.5) for _ in range(3)])
        form = draw.pick("block", "plate", "plate", "blob", "bar", "drum")
        if form == "plate":
            half = np.maximum(half, 0.15)
            half[draw.count(0, 2)] = draw(0.008, 0.03)
        way = np.array([draw(-1, 1) for _ in range(3)])
        centre = start + 0.5 * way * half
        if form == "bar":
            parts.append(
                tube(
                    [start - 0.02 * way, start + 0.7 * way],
                    draw(0.02, 0.08),
                    draw.pick(ROUND, SQUARE),
                )
            )
            anchors.append(start + 0.65 * way)
            continue
        if form == "blob":
            part = ball((0, 0, 0), half)
        elif form == "drum":
            part = lathe(
                [(1, -half[1]), (draw(0.6, 1.3), half[1])],
                polygon(draw.pick(5, 6, 24, 24)) * half[::2],
            )
        else:
            part = box(both(half[0]), both(half[1]), both(half[2]), draw.maybe(0.3, 0.01, 0.08))
        parts.append(part.rotate((draw.maybe(0.2, -40, 40), 0, 0)).translate(centre))
        anchors.append(centre + 0.55 * half * np.sign(way))
    return with_reflections(*parts) if draw.chance(0.75) else parts
