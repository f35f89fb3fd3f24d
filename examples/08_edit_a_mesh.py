"""Edit a carved and painted mesh five times in a row, and draw each step.

python examples/08_edit_a_mesh.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import trimesh
from scipy.interpolate import PchipInterpolator

import loopdraw as ld

CLAY, BLUE, CREAM = (196, 112, 74), (44, 84, 140), (236, 222, 192)


def carved_vase() -> trimesh.Trimesh:
    """A vase one unit tall, with detail that 40 planes could not hold. Or load your own mesh."""
    heights = np.linspace(0, 1, 200)
    radii = PchipInterpolator([0, 0.08, 0.42, 0.72, 0.86, 1], [0.14, 0.14, 0.24, 0.12, 0.11, 0.15])
    outside = np.column_stack([radii(heights), heights])
    inside = outside[:10:-9] - [0.025, 0]
    profile = np.vstack([[0, 0], outside, inside, [0, inside[-1, 1]]])
    mesh = trimesh.creation.revolve(profile, sections=240)
    mesh.vertices = mesh.vertices[:, [1, 2, 0]]

    x, y, z = mesh.vertices.T
    angle, carved = np.arctan2(x, z), np.hypot(x, z) > radii(y) - 0.001
    flutes = np.sin(np.pi * np.clip((y - 0.08) / 0.3, 0, 1)) ** 0.5 * np.abs(np.sin(12 * angle))
    frieze = np.abs(y - 0.5) < 0.08
    studs = frieze * np.clip(np.cos(16 * angle) * np.cos((y - 0.5) / 0.08 * 1.5 * np.pi), 0, 1)
    relief = 1 + carved * (0.07 * flutes + 0.05 * studs)
    mesh.vertices = np.column_stack([x * relief, y, z * relief])

    colours = np.tile(CLAY, (len(y), 1))
    colours[carved & (frieze | (np.abs(y - 0.93) < 0.02))] = BLUE
    colours[carved & (studs > 0.3)] = CREAM
    mesh.visual.vertex_colors = colours
    return mesh


folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
spout = [(0.2, 0.62, 0), (0.29, 0.68, 0), (0.33, 0.82, 0), (0.41, 0.92, 0)]
handle = [(-0.11, 0.95, 0), (-0.28, 0.98, 0), (-0.34, 0.8, 0), (-0.21, 0.62, 0)]
steps = {
    "Scale and Rotate a loop": [
        ld.Scale(height=0.4, factor=1.3, reach=0.35),
        ld.Rotate(height=0.23, degrees=20, reach=0.17),
    ],
    "Stretch the neck": [ld.Stretch(height=(0.7, 0.9), factor=1.7)],
    "A Tube that pours, and one to hold": [
        ld.Tube(spout, radius=[0.05, 0.03, 0.022], hollow=True),
        ld.Tube(handle, radius=0.022),
    ],
}

meshes = [carved_vase()]
for edits in steps.values():
    meshes.append(ld.edit(meshes[-1], edits))
ld.save_mesh(meshes[-1], folder / "ewer.glb", force=True)

view = {"azimuth": 10, "elevation": 12, "bounds": meshes[-1].bounds, "shading": "flat"}
tiles = [ld.render(mesh, 400, **view) for mesh in meshes]
ld.contact_sheet(tiles, 4, 400, ["A mesh", *steps]).save(folder / "editing.png")
print(f"Wrote ewer.glb, of {len(meshes[-1].faces):,} faces, and editing.png to {folder}")
