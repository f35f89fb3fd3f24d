"""The seats, bases, backs and arms that chairs are put together from, in metres, facing +z."""

from dataclasses import dataclass

import numpy as np
from manifold3d import Manifold
from numpy.typing import ArrayLike

from loopdraw.families.curves import polygon, rounded, side_view, spread
from loopdraw.families.draws import Draws
from loopdraw.families.solids import (
    ROUND,
    SQUARE,
    Solids,
    around,
    ball,
    lathe,
    sheet,
    tube,
    with_reflections,
)


@dataclass(frozen=True)
class ChairFrame:
    """Where the four corners under a seat are, and the stock that the frame is made of."""

    front: float  # half the width between the front corners
    rear: float
    deep: float  # half the depth between corners
    height: float  # a level inside the seat
    radius: float
    section: np.ndarray

    def bar(self, path: ArrayLike, scale: ArrayLike = 1.0) -> Manifold:
        """A bar of the frame's section along (n, 3) points, with its radius times `scale`."""
        return tube(path, np.maximum(self.radius * np.asarray(scale), 0.0115), self.section)


@dataclass(frozen=True)
class Back:
    """The surface of a backrest: `u` runs from -1 to 1 across it and `t` from 0 to 1 up it."""

    frame: ChairFrame
    rise: float
    lean: float
    curl: float
    wrap: float
    flare: float

    def at(self, u: ArrayLike, t: ArrayLike) -> np.ndarray:
        """The (..., 3) points of the surface at `u` and `t`, which broadcast."""
        u, t = np.broadcast_arrays(u, t)
        x = u * self.frame.rear * (1 + self.flare * t)
        hollow = self.wrap * (1 - u**2) * np.minimum(0.2 + 2 * t, 1)
        z = -self.frame.deep - self.rise * t * (self.lean + self.curl * (t - 1)) - hollow
        return np.stack([x, self.frame.height + t * self.rise, z], axis=-1)

    def upright(self, u: float, low: float, high: float) -> np.ndarray:
        """The path up the surface at `u`, from t = `low` to `high`."""
        return self.at(u, np.linspace(low, high, 5 if self.curl or self.wrap else 2))

    def panel(
        self,
        low: float,
        high: float,
        thick: float,
        *,
        wide: float = 1,
        arch: float = 0,
        oval: float = 0,
    ) -> Manifold:
        """A board or pad; `arch` drops its upper corners and `oval` draws all four in."""
        rows = 7 if oval else 4 if high - low > 0.4 else 2
        columns = 7 if self.wrap or arch or oval else 2
        v = -np.cos(np.linspace(0, np.pi, rows))[:, None]
        u = -np.cos(np.linspace(0, np.pi, columns))
        across = u * np.sqrt(1 - oval * v**2 / 2)
        up = (1 + v * np.sqrt(1 - oval * u**2 / 2)) / 2
        t = low + up * (high - low) - arch * u**2 * (up if high - low > 0.3 else 1)
        edge = 1 - 0.4 * np.maximum(u**4, v**4)[..., None] if oval and thick > 0.04 else 1
        return sheet(self.at(wide * across, t), thick * edge)


def four_legs(
    draw: Draws, frame: ChairFrame, *, splayed: bool = False, braced: float = 0.4
) -> Solids:
    """Straight, tapered, turned or sabre legs, with stretchers by the chance `braced`."""
    f = frame
    splay = f.height * (draw(0.08, 0.28) if splayed else draw.maybe(0.25, 0.02, 0.12))
    kick = max(splay, draw.maybe(0.55, 0.03, 0.11))
    sabre = 1.0 if splayed else draw.pick(1.0, 2.0)
    taper = draw.pick(1.0, draw(0.55, 0.85))
    turned = len(f.section) > 4 and f.radius > 0.019 and draw.chance(0.3)

    def leg(rear: bool, drop: ArrayLike) -> np.ndarray:
        t = np.asarray(drop, dtype=float)
        z = -f.deep - kick * t**sabre if rear else f.deep + splay * t
        return np.stack(
            [(f.rear if rear else f.front) + 0.8 * splay * t, f.height * (1 - t), z], -1
        )

    drops = np.linspace(0, 1, 9 if turned else 2 if sabre == 1 else 4)
    scale = (1 + (taper - 1) * drops) * (
        [1, 1, 0.7, 1.25, 1.1, 0.9, 0.7, 1.1, 0.8] if turned else 1
    )
    side, across = [f.bar(leg(rear, drops), scale) for rear in (False, True)], []
    if draw.chance(braced):
        form, drop, thin = (
            draw.pick("sides", "H", "box", "box", "double"),
            draw(0.45, 0.78),
            0.65 * taper,
        )
        for level in (drop, drop - 0.25) if form == "double" else (drop,):
            side.append(f.bar([leg(False, level), leg(True, level)], thin))
        higher = drop - draw.maybe(0.5, 0.08, 0.2)
        ends = [leg(False, higher), leg(True, higher)] if form in ("box", "double") else []
        if form == "H":
            ends = [(leg(False, drop) + leg(True, drop)) / 2]
        across = [f.bar([end, end * [-1, 1, 1]], 0.93 * thin) for end in ends]
    return with_reflections(*side) + across


def rockers(frame: ChairFrame) -> Solids:
    """Four legs on two curved runners."""
    f = frame
    z = np.linspace(-f.deep - 0.28, f.deep + 0.14, 9)
    x = np.polyval(np.polyfit([-f.deep, f.deep], [f.rear, f.front], 1), z)
    y = 0.45 * (z**2 - f.deep**2) + 0.01
    legs = [
        f.bar([(x, f.height, z), (x, 0.005, z)]) for x, z in ((f.front, f.deep), (f.rear, -f.deep))
    ]
    return with_reflections(tube(np.column_stack([x, y, z]), 0.018, SQUARE * [1.3, 1]), *legs)


def swivel(draw: Draws, height: float, wheels: float = 0.6) -> Solids:
    """A column on a star of spokes, with castors by the chance `wheels`."""
    reach, column, thick = draw(0.25, 0.36), draw(0.02, 0.035), draw(0.014, 0.022)
    wheel = draw.maybe(wheels, 0.024, 0.034)
    tip = 1.7 * wheel + thick
    hub = tip + draw(0.005, 0.08)
    spoke = tube([(0, hub, 0), (0, tip, reach)], [1.25 * thick, thick], draw.pick(SQUARE, ROUND))
    if wheel:
        spoke += ball((0, wheel, reach - 0.015), wheel * 1.1, 8)
    sleeve = draw(hub + 0.06, height - 0.08)
    post = [(1.5 * column, hub - 0.03), (1.5 * column, sleeve), (column, sleeve + 0.005)]
    post += [(column, height - 0.06), (draw(0.06, 0.12), height - 0.04), (0.1, height)]
    count = 5 if wheel and draw.chance(0.85) else draw.pick(4, 4, 5)
    return [lathe(post, polygon(12)), *around(spoke, count, draw.pick(0, 180 / count, draw(0, 90)))]


def pedestal(draw: Draws, height: float, reach: float) -> Solids:
    """A column on a disc or a trumpet."""
    column = draw(0.022, 0.045)
    corners = [(reach, 0.025), (column, draw(0.03, 0.08)), (column, height - 0.05), (0.11, height)]
    return [lathe([(reach, 0), *rounded(corners, draw.pick(0.015, 0.2), 3)], polygon(20))]


def bent_base(draw: Draws, frame: ChairFrame, form: str) -> Solids:
    """A "sled", a "cantilever" or the crossed legs of a "folding" chair."""
    f = frame
    bend, x, low = draw.maybe(0.8, 0.04, 0.09), f.rear, f.radius
    front, rear = f.deep + draw(0, 0.06), -f.deep - draw(0, 0.1)
    if form == "folding":
        legs = [
            f.bar([(x, f.height, -f.deep), (x, 0, front)]),
            f.bar([(x - low, f.height, 0.8 * f.deep), (x - low, 0, rear)]),
        ]
        at = np.array([x - low, 0.2 * f.height, 0.8 * rear + 0.16 * f.deep])
        return [*with_reflections(*legs), f.bar([at, at * [-1, 1, 1]], 0.85)]
    corners = [(f.deep, f.height), (front, low), (rear, low)]
    if form == "sled":
        return with_reflections(
            f.bar(side_view(rounded([*corners, (-f.deep, f.height)], bend, 3), x))
        )
    runner = f.bar(side_view(rounded(corners, bend, 3), x))
    return [*with_reflections(runner), f.bar([(x, low, rear + low), (-x, low, rear + low)], 0.9)]


def framed_back(draw: Draws, back: Back, style: str) -> Solids:
    """Two posts with slats, rungs, a cross or an upper panel between them."""
    f = back.frame
    thick, arch = max(1.25 * f.radius, 0.02), draw.maybe(0.45, 0.03, 0.1)
    crest = 1 - draw(0.045, 0.13) / back.rise
    ears = draw.maybe(0.25, 0.03, 0.1) - arch - 0.02
    wide = draw.pick(1, 1, draw(1.1, 1.2)) if ears < -arch else 1
    parts = with_reflections(f.bar(back.upright(1, 0, 1 + ears), 0.96))
    if style == "open":
        low, pad = draw(0.25, 0.7), draw.pick(thick, thick, draw(0.04, 0.06))
        oval = draw.maybe(0.4, 0.2, 0.7)
        return [*parts, back.panel(low, 1.02, pad, wide=wide + 0.2 * oval, arch=arch, oval=oval)]
    parts.append(back.panel(crest, 1, thick, wide=wide, arch=arch))
    if style == "ladder":
        count = draw.count(1, 4)
        tall = min(draw(0.03, 0.08) / back.rise, 0.55 * crest / (count + 1))
        rungs = spread(draw(0.03, 0.25), crest + tall / 2, count)
        return parts + [back.panel(t - tall / 2, t + tall / 2, thick, arch=arch) for t in rungs]
    low = draw.maybe(0.6, 0.15, 0.35)
    if low:
        parts.append(back.panel(low - 0.045, low + 0.045, thick))
    high = (crest + 1) / 2
    form = draw.weighted({"slats": 6, "splat": 2, "cross": 1})
    if form == "splat":
        return [*parts, back.panel(low, high, 0.85 * thick, wide=draw(0.25, 0.6))]
    if form == "cross":
        diagonal = back.at(np.linspace(-0.95, 0.95, 5), np.linspace(low, high - arch, 5))
        bar = tube(diagonal, 0.012, SQUARE)
        return [*parts, bar, bar.mirror((1, 0, 0)).translate((0, 0, 0.002))]
    count = draw.count(2, 5)
    flat = SQUARE * [min(draw(1, 2.6), 50 * f.rear / (count + 1)), 0.8]
    section = flat if len(f.section) == 4 else polygon(6)
    slats = [back.upright(u, low, high - arch * u**2) for u in spread(-1, 1, count)]
    return parts + [tube(slat, 0.0105, section) for slat in slats]


def arms(draw: Draws, back: Back, form: str) -> Solids:
    """Armrests: on a "post", one bent "loop", a closed "panel", or an office chair's "tee"."""
    f = back.frame
    t = min(draw(0.19, 0.27) / back.rise, 0.8)
    root = tuple(back.at(0.98, t))
    x, y, z = f.front + draw(0, 0.015), root[1] + draw(-0.03, 0.01), f.deep * draw(0.55, 1)
    foot = (f.front - 0.01, f.height, z)
    if form == "loop":
        path = rounded([foot, (x + 0.02, y, z + draw(-0.06, 0.04)), root], draw(0.05, 0.2))
        return with_reflections(f.bar(path, 0.9))
    if form == "panel":
        grid = np.array([[back.at(0.98, 0), foot], [root, (x, y - draw(0, 0.08), z)]])
        return with_reflections(sheet(grid, draw(0.03, 0.07)))
    rest = SQUARE * [draw(1.3, 2.3), 1]
    if form == "tee":
        x += 0.05
        post = rounded([(f.rear - 0.05, f.height, 0), (x, f.height, 0), (x, y, 0)], 0.04, 2)
        return with_reflections(
            tube(post, 0.016), tube([(x, y, -0.12), (x, y, draw(0.1, 0.17))], 0.016, rest)
        )
    return with_reflections(
        f.bar([foot, (x, y, z)], 0.85), tube([root, (x, y, z + draw(0.025, 0.06))], 0.0145, rest)
    )
