"""The silhouettes of vases, as rising (radius, height) points from height 0 to about 1."""

from collections.abc import Callable

import numpy as np

from loopdraw.families.curves import rounded
from loopdraw.families.draws import Draws

Points = list[tuple[float, float]]


def _finish(draw: Draws, corners: Points, angular: float = 0.15) -> np.ndarray:
    """Smooth, softly cornered or, with the chance `angular`, crisp."""
    reach = 0.0 if draw.chance(angular) else draw.pick(np.inf, np.inf, np.inf, draw(0.03, 0.1))
    if reach:  # rounding pulls the curve in from its corners
        corners = [corners[0], *((r * 1.06, y) for r, y in corners[1:-1]), corners[-1]]
    return rounded(corners, reach, steps=4 if len(corners) < 8 else 3)


def _belly(draw: Draws, width: float, top: float, neck: float) -> Points:
    """A body up to the foot of its neck: a pear, an egg, a barrel, a cone or a shouldered jar."""
    base = max(width * draw(0.25, 0.8, 0.45), 0.045)
    form = draw.weighted({"egg": 4, "pear": 3, "barrel": 2, "peak": 2, "jar": 2, "bell": 1})
    if form == "peak":
        return [(base, 0), (width * 1.15, top * draw(0.2, 0.75)), (neck, top)]
    (low, low_width), (high, high_width) = {
        "egg": ((draw(0.15, 0.35), draw(0.9, 1)), (draw(0.6, 0.8), draw(0.9, 1))),
        "pear": ((draw(0.08, 0.25), 1.05), (draw(0.4, 0.65), draw(0.55, 0.95))),
        "barrel": ((draw(0.03, 0.12), draw(0.85, 1)), (draw(0.72, 0.93), draw(0.85, 1))),
        "jar": ((draw(0.2, 0.45), draw(0.6, 0.9)), (draw(0.72, 0.92), 1.05)),
        "bell": ((draw(0.03, 0.1), 1.05), (draw(0.7, 0.9), draw(0.45, 0.8))),
    }[form]
    return [
        (min(base, 0.9 * width * low_width), 0),
        (width * low_width, top * low),
        (max(width * high_width, neck * 1.1), top * high),
        (neck * draw(1, 1.3), top),
    ]


def _neck(draw: Draws, radius: float, start: float) -> Points:
    """From above `start` to the mouth: straight, tapering, flaring or with a bulb."""
    length = 1 - start
    form = draw.weighted({"straight": 5, "flare": 4, "bulb": 1.5 if length > 0.25 else 0})
    if form == "bulb":
        at = start + length * draw(0.35, 0.65)
        bulb = [
            (radius, at - length * 0.2),
            (radius * draw(1.6, 2.4), at),
            (radius, at + length * 0.2),
        ]
        return [*bulb, (radius * draw(0.9, 1.5), 1)]
    if form == "flare":
        return [(radius * 0.9, start + length * draw(0.4, 0.8)), (radius + draw(0.015, 0.08), 1)]
    return [(radius, start + length * draw(0.2, 0.5)), (radius * draw(0.8, 1.15), 1)]


def _necked(draw: Draws, width: float, neck: float, shoulder: float) -> np.ndarray:
    belly, above = _belly(draw, width, shoulder, neck), _neck(draw, neck, shoulder)
    if draw.chance(0.3):  # the neck is set on with a crease
        return np.vstack([_finish(draw, belly), rounded([belly[-1], *above])[1:]])
    return _finish(draw, belly + above)


def bottle(draw: Draws) -> np.ndarray:
    width = draw(0.07, 0.42, 0.2)
    neck = draw(0.028, 0.03 + 0.22 * width)
    return _necked(draw, width, neck, draw(0.38, 0.92, 0.72))


def amphora(draw: Draws) -> np.ndarray:
    width = draw(0.12, 0.52, 0.24)
    return _necked(draw, width, draw(0.03, 0.42 * width, 0.045), draw(0.48, 0.85, 0.72))


def urn(draw: Draws) -> np.ndarray:
    width = draw(0.18, 0.62, 0.3)
    return _necked(draw, width, width * draw(0.35, 0.8), draw(0.72, 0.93))


def jug(draw: Draws) -> np.ndarray:
    width = draw(0.17, 0.4)
    return _necked(draw, width, width * draw(0.25, 0.7), draw(0.55, 0.85))


def teapot(draw: Draws) -> np.ndarray:
    width = draw(0.3, 0.8)
    return _finish(draw, _belly(draw, width, 1, width * draw(0.35, 0.55)))


def tiered(draw: Draws) -> np.ndarray:
    """Gourds and pagodas: bulges on top of each other, mostly shrinking."""
    width, tiers = draw(0.11, 0.44, 0.27), draw.pick(2, 2, 2, 3, 3, 4)
    shrink, waist, top = draw(0.5, 1.08, 0.7), draw(0.3, 0.8), draw(0.6, 0.93)
    sizes = shrink ** np.arange(tiers)
    if draw.chance(0.2):
        sizes = np.roll(sizes, 1)
    sizes = np.maximum(sizes / sizes.max(), 0.06 / width)
    ends = top * np.cumsum([0, *sizes**0.8]) / (sizes**0.8).sum()
    neck = draw(0.03, 0.03 + 0.35 * width * sizes[-1])
    peak, plump = draw(0.3, 0.65), draw.maybe(0.6, 0.12, 0.25)
    corners = [(max(width * sizes[0] * draw(0.35, 0.7), 0.05), 0.0)]
    for i, size in enumerate(sizes):
        places = (peak - plump, peak + plump) if plump else (peak,)
        corners += [(width * size, ends[i] + (ends[i + 1] - ends[i]) * t) for t in places]
        pinch = width * min(sizes[i : i + 2]) * waist if i + 1 < tiers else neck
        corners.append((max(pinch, 0.032), ends[i + 1]))
    return _finish(draw, [*corners, (neck * draw(0.85, 1.6), 1)], angular=0.35)


def _cup(draw: Draws, width: float) -> np.ndarray:
    """A wide-mouthed wall: straight, conical, barrelled, waisted, tulip or round-bottomed."""
    walls: dict[str, Points] = {
        "straight": [(draw(0.92, 1.05), 0)],
        "cone": [(draw(0.5, 0.9), 0)],
        "churn": [(draw(1.1, 1.35), 0), (draw(1.1, 1.3), draw(0.2, 0.6))],
        "barrel": [(draw(0.6, 0.95), 0), (draw(1.1, 1.4), draw(0.3, 0.65))],
        "waist": [(draw(0.7, 1.1), 0), (draw(0.45, 0.8), draw(0.35, 0.7))],
        "tulip": [
            (draw(0.5, 0.8), 0),
            (draw(1, 1.25), draw(0.15, 0.4)),
            (draw(0.7, 0.9), draw(0.6, 0.85)),
        ],
        "tub": [(draw(0.5, 0.8), 0), (draw(0.9, 1), draw(0.06, 0.22)), (0.97, 0.5)],
    }
    wall = walls[draw.pick(*walls, "straight", "cone", "tub", "tub")]
    return _finish(draw, [(r * width, y) for r, y in [*wall, (1, 1)]], angular=0.25)


def beaker(draw: Draws) -> np.ndarray:
    return _cup(draw, draw(0.11, 0.5, 0.2))


def mug(draw: Draws) -> np.ndarray:
    return _cup(draw, draw.ratio(0.17, 0.62))


def bucket(draw: Draws) -> np.ndarray:
    return _cup(draw, draw.ratio(0.17, 0.8))


def bowl(draw: Draws) -> np.ndarray:
    width = draw.ratio(0.55, 1.4)
    corners = [(width * draw(0.3, 0.65), 0.0), (width * draw(0.75, 1.15), draw(0.15, 0.5))]
    if draw.chance(0.4):
        corners.append((width * draw(0.8, 0.95), draw(0.7, 0.88)))
    return _finish(draw, [*corners, (width, 1)])


def goblet(draw: Draws) -> np.ndarray:
    width, stem, cup = draw(0.15, 0.45, 0.25), draw(0.028, 0.07), draw(0.22, 0.55)
    foot = max(width * draw(0.55, 0.95), 2 * stem)
    below = [(foot, 0.03), (stem, draw(0.05, 0.35 * cup))]
    if draw.chance(0.4):
        below += [(stem, cup * 0.45), (stem * draw(1.8, 2.6), cup * 0.6), (stem, cup * 0.75)]
    above = [(stem, cup), (width * draw(0.6, 1.1), cup + (1 - cup) * draw(0.1, 0.4))]
    if draw.chance(0.5):
        above.append((width * draw(0.7, 1), cup + (1 - cup) * draw(0.6, 0.85)))
    return np.vstack([(foot, 0), rounded([*below, *above, (width * draw(0.8, 1.1), 1)], steps=3)])


PROFILES: dict[str, Callable[[Draws], np.ndarray]] = {
    make.__name__: make
    for make in (bottle, tiered, amphora, urn, jug, teapot, beaker, mug, bucket, goblet, bowl)
}


def with_foot(draw: Draws, profile: np.ndarray) -> np.ndarray:
    """A ring, a plug, a cone or a trumpet below height 0."""
    base, widest = profile[0, 0], profile[:, 0].max()
    stem = base * draw.pick(1, draw(0.7, 0.95))
    height = draw.pick(draw(0.025, 0.06), draw(0.06, 0.22))
    sole = min(stem + height * draw(-0.15, 0.8, 0.4), 1.1 * widest)
    sole = max(sole, 0.75 * stem)
    foot = np.array([(sole, -height), (stem, -0.004)])
    if height > 0.08 and sole > 1.2 * stem and draw.chance(0.5):
        trumpet = rounded([(sole, 0.02 - height), (stem * 0.85, -0.55 * height), foot[1]])
        foot = np.vstack([foot[0], trumpet])
    return np.vstack([foot, profile])


def with_lip(draw: Draws, profile: np.ndarray) -> np.ndarray:
    """A band around the mouth."""
    height, out = draw(0.028, 0.06), draw(0.008, 0.025)
    radius, top = profile[-1]
    under = np.interp(top - height - 0.01, profile[:, 1], profile[:, 0])
    lip = [(under, top - height - 0.01), (radius + out, top - height), (radius + out, top)]
    return np.vstack([profile[profile[:, 1] < top - height - 0.015], lip])


def with_lid(draw: Draws, profile: np.ndarray) -> np.ndarray:
    """A dome or cone over the mouth, usually with a knob."""
    mouth, top = profile[-1]
    brim, rise = mouth + draw.maybe(0.6, 0.01, 0.06), mouth * draw(0.2, 0.9)
    stem = draw(0.025, 0.03 + 0.12 * mouth)
    crown = top + 0.03 + rise
    dome = rounded(
        [
            (brim, top + 0.03),
            (brim * draw(0.4, 0.95), top + 0.03 + rise * draw(0.5, 0.9)),
            (stem, crown),
        ]
    )
    pieces = [profile, np.array([brim, top + 0.004]), dome]
    if draw.chance(0.85):
        knob, tall = stem * draw(1.5, 2.6), draw(0.05, 0.1) + 0.08 * mouth
        bulb = [
            (stem, crown + 0.2 * tall),
            (knob, crown + 0.5 * tall),
            (knob * draw(0.6, 1), crown + 0.85 * tall),
        ]
        pieces.append(rounded([*bulb, (0.4 * stem, crown + tall)], steps=2))
    return np.vstack(pieces)


def with_ribs(draw: Draws, profile: np.ndarray) -> np.ndarray:
    """One to four raised or sunken bands."""
    count, pitch = draw.count(1, 4), draw(0.09, 0.15)
    start = draw(0.06, 0.75 - count * pitch)
    levels = np.linspace(start, start + count * pitch, 4 * count + 1)
    radii = np.interp(levels, profile[:, 1], profile[:, 0])
    radii *= 1 + draw.pick(-1, 1) * draw(0.06, 0.14) * np.abs(
        np.sin((levels - start) * np.pi / pitch)
    )
    below, above = profile[:, 1] < levels[0] - 0.01, profile[:, 1] > levels[-1] + 0.01
    return np.vstack([profile[below], np.column_stack([radii, levels]), profile[above]])
