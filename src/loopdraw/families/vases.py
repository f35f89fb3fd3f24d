"""Vases: a profile turned with a section, hollowed, and given handles, a spout or a bail."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from manifold3d import Manifold

from loopdraw.families import vase_profiles as profiles
from loopdraw.families.curves import lobed, polygon, rounded, side_view, squircle
from loopdraw.families.draws import Draws
from loopdraw.families.solids import ROUND, SQUARE, Solids, lathe, tube, union


class StyleOdds(NamedTuple):
    """How often a style is drawn, and its chance of each feature."""

    share: float
    foot: float
    lid: float
    deep: float  # hollow to the floor
    handles: tuple[int, ...]


STYLE_ODDS = {
    "bottle": StyleOdds(21, 0.5, 0.06, 0.15, (0,)),
    "tiered": StyleOdds(13, 0.45, 0.12, 0.1, (0, 0, 0, 0, 0, 0, 0, 2, 2, 4)),
    "amphora": StyleOdds(17, 0.55, 0.04, 0.2, (2, 2, 2, 2, 2, 2, 3, 4, 4)),
    "urn": StyleOdds(8, 0.5, 0.4, 0.75, (0, 0, 0, 0, 2, 2, 2, 3, 4)),
    "jug": StyleOdds(5, 0.4, 0.15, 0.5, (1,)),
    "teapot": StyleOdds(3, 0.4, 0.9, 1, (1,)),
    "beaker": StyleOdds(8, 0.55, 0.12, 0.85, (0,)),
    "mug": StyleOdds(11, 0.35, 0.28, 0.95, (1, 1, 1, 1, 1, 1, 2)),
    "bucket": StyleOdds(8, 0.1, 0, 0.95, (0,)),
    "goblet": StyleOdds(4, 0, 0.1, 0.95, (0, 0, 0, 2)),
    "bowl": StyleOdds(2, 0.6, 0.1, 1, (0, 0, 0, 2)),
}
SHARES = {style: odds.share for style, odds in STYLE_ODDS.items()}


@dataclass(frozen=True)
class VaseBody:
    """A vase's wall: an (x, z) section, scaled along a profile of (radius, height) points."""

    profile: np.ndarray  # its wall runs from height 0 to 1, between any foot and lid
    section: np.ndarray
    size: float  # about the longest side, which sets how thick things must be

    def radius(self, y: float | np.ndarray, azimuth: float) -> np.ndarray:
        """The wall's distance from the axis, `azimuth` degrees from +z."""
        corners = self.section @ [1j, 1]
        edges = np.linspace(corners, np.roll(corners, -1), 6, endpoint=False).ravel()
        reach = np.interp(azimuth, np.angle(edges, deg=True), np.abs(edges), period=360)
        return reach * np.interp(y, self.profile[:, 1], self.profile[:, 0])


def build(style: str, draw: Draws) -> Manifold:
    """A random solid in one of the styles of `SHARES`."""
    odds = STYLE_ODDS[style]
    profile = profiles.PROFILES[style](draw)
    lidded, handles = draw.chance(odds.lid), draw.pick(*odds.handles)
    if style not in ("tiered", "goblet") and draw.chance(0.12):
        profile = profiles.with_ribs(draw, profile)
    if lidded:
        profile = profiles.with_lid(draw, profile)
    elif draw.chance(0.18):
        profile = profiles.with_lip(draw, profile)
    if draw.chance(odds.foot):
        profile = profiles.with_foot(draw, profile)
    height = np.ptp(profile[:, 1]) + 0.4 * (style == "bucket")
    body = VaseBody(profile, _section(draw), max(height, 2 * profile[:, 0].max()))
    azimuth = draw.weighted({0.0: 3, 90.0: 3, 180.0: 1.5, 270.0: 1.5, 45.0: 0.5, draw(0, 360): 1})

    twist = 0.0
    if not handles and style != "bucket" and len(profile) > 14 and 4 < len(body.section) < 13:
        twist = draw.maybe(0.1, -1.2, 1.2)
    parts = [lathe(profile, body.section, twist), *_handles(draw, style, body, handles, azimuth)]
    if style == "teapot" or (style == "jug" and draw.chance(0.2)):
        parts.append(_spout(draw, body, azimuth + 180))
    solid = union(parts)

    wall = draw(0.016, 0.04, 0.022) * body.size
    deep = draw.chance(odds.deep)
    if not lidded and (deep or odds.deep > 0.7 or draw.chance(0.5)):
        floor = draw(0.035, 0.09) * body.size if deep else 1 - draw(0.04, 0.4, 0.08)
        cavity = _cavity(body, wall, floor)
        if len(cavity) > 2:
            solid -= lathe(cavity, body.section, twist)
    if style == "bucket":
        solid += _bail(draw, body, wall, azimuth)
    return solid


def _section(draw: Draws) -> np.ndarray:
    form = draw.weighted({"round": 58, "faceted": 17, "square": 9, "soft": 6, "lobed": 10})
    if form == "faceted":
        section = polygon(draw.pick(5, 6, 6, 6, 8, 8, 8, 10, 12))
    elif form == "square":
        section = SQUARE * 0.85 if draw.chance(0.8) else 1.15 * np.vstack([np.eye(2), -np.eye(2)])
    elif form == "soft":
        section = squircle(draw(3, 6), 28) * 0.92
    elif form == "lobed":
        section = lobed(draw.pick(4, 4, 4, 5, 6, 8), draw(0.08, 0.22)) * 1.05
    else:
        section = polygon(28)
    if draw.chance(0.13):
        section = section * np.roll([draw(0.6, 0.85), 1.08], draw.count(0, 1))
    return section


def _cavity(body: VaseBody, wall: float, floor: float) -> np.ndarray:
    """The profile of the inside, from the mouth down to `floor` or to where the walls meet."""
    wall /= np.linalg.norm(body.section, axis=1).min()
    radii, heights = body.profile.T
    wall = min(wall, 0.55 * radii[-1])
    levels = np.array([floor, *heights[heights > floor + 0.01]])
    levels = levels[np.diff(levels, append=np.inf) > 0.012]
    # Rolling a disc down the inside keeps shoulders as thick as upright walls.
    angles = np.linspace(-np.pi / 2, np.pi / 2, 9)
    inner = np.interp(levels[:, None] + wall * np.sin(angles), heights, radii)
    inner = (inner - wall * np.cos(angles)).min(axis=1)
    shut = np.flatnonzero(inner < 0.011)
    cavity = np.column_stack([inner, levels])[shut[-1] + 1 if len(shut) else 0 :]
    return np.vstack([cavity, cavity[-1:] + np.array([0, 0.01])])


def _strap(draw: Draws) -> np.ndarray:
    """The section of a handle: round, oval or a flat band."""
    return draw.pick(ROUND, ROUND, ROUND * [draw(1.2, 1.9), 1], SQUARE * [draw(1, 2), 0.85])


def _handles(draw: Draws, style: str, body: VaseBody, count: int, azimuth: float) -> Solids:
    if not count:
        return []
    if style in ("mug", "teapot"):
        form = draw.pick("C", "C", "D", "D", "angular", "S")
        low, high = draw(0.12, 0.42), draw(0.68, 0.92)
        if draw.chance(0.15):
            low = draw(0.12, 0.6)
            high = low + draw(0.22, 0.3)
    else:
        forms = {"arch": 5, "C": 2.5, "S": 1.5, "angular": 1, "high": 1.5, "ear": 2.5, "horn": 1}
        form = draw.weighted(forms if count > 1 else {**forms, "ear": 0.5, "horn": 0})
        wall = body.profile[(body.profile[:, 1] >= 0) & (body.profile[:, 1] <= 1)]
        widest = np.clip(wall[wall[:, 0].argmax(), 1], 0.2, 0.6)
        low = draw(widest, 0.7) if style != "goblet" else draw(0.55, 0.68)
        high = draw(low + 0.2, 0.95) if form not in ("ear", "horn") else low + draw(0.14, 0.22)
    thick = draw(0.014, 0.03, 0.018) * body.size
    out = draw(0.05, 0.2, 0.09) * body.size * (0.45 if form == "ear" else 1) + 1.6 * thick
    section, lift = _strap(draw), draw(0, 1)
    parts = []
    for turn in azimuth + np.arange(count) * 360 / count:
        levels = np.linspace(low, high, 9)
        wall = np.column_stack([body.radius(levels, turn), levels])
        path = _handle_path(form, wall, out, thick, lift)
        radii = np.linspace(1.6, 0.8, len(path)) if form == "horn" else 1.0
        parts.append(tube(side_view(path), thick * radii, section).rotate((0, turn, 0)))
    return parts


def _handle_path(form: str, wall: np.ndarray, out: float, thick: float, lift: float) -> np.ndarray:
    """(radius, y) points from the foot of `wall` to its head, standing `out` from it."""
    (r0, y0), (r1, y1) = wall[0], wall[-1]
    span, far = y1 - y0, wall[:, 0].max() + out
    start, end = (max(r0 - 1.5 * thick, 0), y0), (max(r1 - 1.5 * thick, 0), y1)
    if form == "horn":
        return rounded(
            [start, (r0 + 0.7 * out, y0 + 0.1 * span), (r0 + out * lift + 2 * thick, y1)]
        )
    if form == "angular":
        return np.array(
            [start, (far - 0.3 * out, y0 + 0.2 * span * lift), (far - 0.3 * out, y1), end]
        )
    if form == "D":
        return rounded(
            [start, (far - 0.3 * out, y0), (far - 0.3 * out, y1), end], (2.5 + 3 * lift) * thick
        )
    if form == "S":
        waist = (wall[3, 0] + 0.45 * out + thick, y0 + 0.35 * span)
        return rounded(
            [
                start,
                (r0 + 0.3 * out + thick, y0),
                waist,
                (far, y0 + 0.7 * span),
                (far - 0.3 * out, y1 + 0.15 * span),
                end,
            ]
        )
    if form in ("arch", "high"):  # up from the shoulder and over to the neck
        outer = max(r0 + out * (lift - 0.2), r1 + out + thick)
        top = y1 + (0.6 * out + 0.1 * lift if form == "high" else 0.15 * span * lift)
        over = [(outer, top), (r1 + 0.35 * (outer - r1), top)] if form == "high" else [(outer, top)]
        return rounded([(start[0], y0 - thick), (outer, y0 + 0.35 * span), *over, end])
    bulge = (wall[:, 0] - np.linspace(r0, r1, len(wall))).max() + out
    return rounded(
        [start, (r0 + bulge, y0 + 0.3 * span * lift), (r1 + bulge, y1 + 0.2 * span * lift), end],
        steps=5,
    )


def _spout(draw: Draws, body: VaseBody, azimuth: float) -> Manifold:
    y0, y1 = draw(0.25, 0.5), draw(0.8, 1.05)
    root = float(body.radius(y0, azimuth))
    clear = body.radius(np.linspace(y0, 1, 6), azimuth).max()
    out, thick = draw(0.14, 0.28) * body.size, draw(0.045, 0.07) * body.size
    bends = [(clear + 0.5 * out, y0 + 0.03), (clear + 0.55 * out, y1 - 0.08)]
    path = rounded([(root - 1.5 * thick, y0), *bends[: draw.count(1, 2)], (clear + out, y1)])
    radii = np.linspace(thick, 0.022 * body.size, len(path))
    return tube(side_view(path), radii).rotate((0, azimuth, 0))


def _bail(draw: Draws, body: VaseBody, wall: float, azimuth: float) -> Manifold:
    """A handle over the mouth: round, square or pointed; upright or tipped."""
    thick, pivot = draw(0.014, 0.024) * body.size, 1 - draw(0.04, 0.12)
    near, far = (
        float(body.radius(pivot, turn)) - wall / 2 + thick * 0.4
        for turn in (azimuth, azimuth + 180)
    )
    rise = 1 - pivot + draw(0.2, 0.8, 0.4) * max(0.7, 1.6 * near)
    form = draw.pick("round", "round", "square", "square", "gable")
    if form == "gable":
        path = np.array([(near, 0), (near, 0.55 * rise), (0, rise), (-far, 0.55 * rise), (-far, 0)])
    else:
        reach = np.inf if form == "round" else draw.maybe(0.5, 3 * thick, 6 * thick)
        path = rounded([(near, 0), (near, rise), (-far, rise), (-far, 0)], reach, steps=6)
    bail = tube(side_view(path), thick, _strap(draw))
    tip = draw.maybe(0.1, 15, 50)
    return bail.rotate((0, 0, tip)).translate((0, pivot, 0)).rotate((0, azimuth, 0))
