"""Redraw the paper's figures 4 and 7: transplants, and a small loop moved ever further out.

python examples/04_paper_edits.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import loopdraw as ld
from loopdraw.editing.pictures import edited_loops, side_on
from loopdraw.geometry.polygons import equivalent_radius, is_hole
from loopdraw.model.base import LoopModel

SIZE = 360
out = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
out.mkdir(parents=True, exist_ok=True)
vases, sofas = ld.load_model("vases"), ld.load_model("sofas")


def latent_like(model: LoopModel, family: str, style: str, seed: int) -> np.ndarray:
    return model.encode(ld.make_shape(family, seed, style))


def transplant(
    model: LoopModel, donor_z: np.ndarray, z: np.ndarray, planes: range, **view: float
) -> list[Image.Image]:
    """The donor, the recipient and the result, with the transplanted planes in colour."""
    donor, recipient = model.decode(donor_z), model.decode(z)
    edits = [ld.Transplant(donor, planes)]
    result = model.decode(z, edits)
    given, landed = [(k, None) for k in planes], edited_loops(result, edits)
    every = [(k, i) for k in planes for i in range(len(result.loops[k]))]
    view.setdefault("azimuth", side_on(result, every))
    return [
        ld.render(stack, SIZE, highlight=marked, **view)
        for stack, marked in ((donor, given), (recipient, ()), (result, landed))
    ]


# Figure 4. The donor gives a few planes, from which the wing and the handles are completed.
chaise, block = latent_like(sofas, "sofas", "chaise", 0), latent_like(sofas, "sofas", "block", 7)
depths = [np.ptp(np.concatenate(plane), axis=0).sum() for plane in sofas.decode(chaise).loops]
middle = 4 if depths[4] > depths[-5] else len(depths) - 5  # the end that has the wing
tiles = transplant(sofas, chaise, block, range(middle - 1, middle + 2), azimuth=30, elevation=30)

amphora, plain = latent_like(vases, "vases", "amphora", 2), latent_like(vases, "vases", "urn", 7)
counts = np.array([sum(not is_hole(x) for x in plane) for plane in vases.decode(amphora).loops])
middle = int(np.median(np.flatnonzero(counts > 1)))
tiles += transplant(vases, amphora, plain, range(middle - 1, middle + 2), elevation=15)
ld.contact_sheet(tiles, 3, SIZE, ["donor", "recipient", "result"] * 2).save(
    out / "paper-figure-4.png"
)

# Figure 7. A loop scaled by 0.3 is a waist at first, and a handle once it has left the body.
plain = latent_like(vases, "vases", "urn", 2)
plane, vase = 27, vases.decode(plain)
radius = equivalent_radius(vase.loops[plane][0])
shifts = [0, 0.6, 1.2, 1.6, 2.1]
stacks = [vase] + [
    vases.decode(
        plain, [ld.Scale(plane, 0.3, loop=0), ld.Shift(plane, (0, radius * shift), loop=0)]
    )
    for shift in shifts
]
labels = ["original", *(f"moved {shift:g} radii" for shift in shifts)]
view = {"azimuth": 10, "elevation": 15, "bounds": stacks[-1].bounds, "highlight": [(plane, 0)]}
ld.contact_sheet(stacks, len(stacks), SIZE, labels, **view).save(out / "paper-figure-7.png")
print(f"Wrote paper-figure-4.png and paper-figure-7.png to {out}")
