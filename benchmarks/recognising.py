"""How often the studio gives an opened mesh the right model and up axis.

    python benchmarks/recognising.py vases DATA/vases/val
    python benchmarks/recognising.py sofas DATA/sofas/val --up z

Each shape is opened as an OBJ and as an STL file, each with Y up and with Z up. `facing` counts the
quarter turns that the rightly opened ones were given; in an aligned data set they should agree.
"""

import time
from collections import Counter
from itertools import product
from pathlib import Path

import cyclopts
import numpy as np
import trimesh

import loopdraw as ld
from loopdraw.geometry.frames import turn_from_y_up
from loopdraw.studio.models import ModelRegistry
from loopdraw.studio.results import Workshop
from loopdraw.studio.uploads import open_file


def main(model: str, folder: Path, *, up: str = "y") -> None:
    """Open the meshes in FOLDER, whose up axis is UP, and which should get MODEL."""
    workshop = Workshop(ModelRegistry())
    meshes = [ld.load_mesh(path, up, appearance=False) for path in sorted(folder.iterdir())]
    print(f"{len(meshes)} shapes\n{'file':10}{'up':>6}{'both':>6}{'median ms':>11}  facing")
    for format, saved_up in product(("obj", "stl"), "yz"):
        standing, facing, seconds = 0, Counter(), []
        for mesh in meshes:
            saved = trimesh.Trimesh(turn_from_y_up(mesh.vertices, saved_up), mesh.faces)
            data = saved.export(file_type=format)
            data = data.encode() if isinstance(data, str) else data
            start = time.process_time()
            work = open_file(workshop, data, {"name": f"shape.{format}"})
            seconds.append(time.process_time() - start)
            base = workshop.base(work["base"])
            standing += base["up"] == saved_up
            if (base["up"], work["model"]) == (saved_up, model):
                facing[base["turns"]] += 1
        shares = f"{standing / len(meshes):6.0%}{facing.total() / len(meshes):6.0%}"
        print(f"{format} {saved_up} up  {shares}{1e3 * np.median(seconds):11.0f}  {dict(facing)}")


if __name__ == "__main__":
    cyclopts.run(main)
