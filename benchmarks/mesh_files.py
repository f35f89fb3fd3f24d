"""Our mesh readers and writers beside trimesh's: where they disagree, and how fast they are.

    python benchmarks/mesh_files.py [FOLDER ...]

trimesh needs lxml for 3MF, and charset-normalizer for text that is not UTF-8.
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
import numpy as np
import trimesh

import loopdraw as ld
from loopdraw.io.meshes import MESH_SUFFIXES
from loopdraw.io.meshes.writing import MESH_FORMATS, mesh_bytes


def faces_and_area(load: Callable[[Path], trimesh.Trimesh], path: Path) -> tuple[float, float]:
    """Both are NaN if the file is refused."""
    try:
        mesh = load(path)
    except Exception:
        return np.nan, np.nan
    return len(mesh.faces), float(mesh.area)


def seconds(work: Callable[..., object], *arguments: object) -> str:
    began = time.process_time()
    work(*arguments)
    return f"{time.process_time() - began:.3f}"


def main(*folders: Path) -> None:
    """List the files in `folders` that are read differently, then time a large sphere."""
    readers = ld.load_mesh, lambda path: trimesh.load_mesh(path, process=False, skip_materials=True)
    for path in sorted(path for folder in folders for path in folder.iterdir()):
        if path.suffix.lower() in MESH_SUFFIXES:
            ours, theirs = (faces_and_area(load, path) for load in readers)
            if not np.allclose(ours, theirs, rtol=1e-3, equal_nan=True):
                print(f"{path}: (faces, area) are {ours}, and in trimesh {theirs}")
    sphere = trimesh.creation.icosphere(7)
    print(f"CPU seconds for {len(sphere.faces):,} faces, ours / trimesh's")
    with TemporaryDirectory() as scratch:
        for format in ("off", "obj", "ply", "stl", "glb", "3mf"):
            path = Path(scratch, f"sphere.{format}")
            theirs = seconds(sphere.copy().export, path)
            ours = seconds(mesh_bytes, sphere, format) if format in MESH_FORMATS else "-"
            if format in MESH_FORMATS:
                ld.save_mesh(sphere, path, force=True)
            reading = " / ".join(seconds(load, path) for load in (ld.load_mesh, trimesh.load_mesh))
            print(f"{format}: read {reading}, write {ours} / {theirs}")


if __name__ == "__main__":
    cyclopts.run(main)
