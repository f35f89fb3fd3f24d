"""Redraw the LoopDraw paper's figures 5 and 8 with the bundled models.

python examples/03_paper_samples.py [FOLDER]
"""

import sys
from pathlib import Path

import loopdraw as ld
from loopdraw.io.pictures import save_picture

COLUMNS = 8
folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out")

samples, blends = [], []
for name in ("vases", "sofas"):
    model = ld.load_model(name)

    # Figure 5: the first random samples, with no picking.
    latents = model.sample_latents(2 * COLUMNS, seed=0)
    meshes = [stack.to_mesh() for stack in model.decode(latents)]
    samples += meshes

    # Figure 8: a blend from the fewest handles to the most.
    plainest = max(range(len(meshes)), key=lambda i: meshes[i].euler_number)
    richest = min(reversed(range(len(meshes))), key=lambda i: meshes[i].euler_number)
    blends += model.interpolate(latents[plainest], latents[richest], steps=COLUMNS)

for title, shapes in (("samples", samples), ("interpolation", blends)):
    path = folder / f"paper-{title}.png"
    save_picture(ld.contact_sheet(shapes, COLUMNS, size=224), path, force=True)
    print(path)
