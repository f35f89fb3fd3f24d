import json

import numpy as np
import pytest
import torch
import trimesh

import loopdraw as ld
from loopdraw.geometry.surface.voxels import voxelise
from loopdraw.vision.data.variants import normalised


def seat(height):
    """A block with a back, symmetric in x."""
    base = trimesh.creation.box(bounds=[(-1, 0, -1), (1, 0.6, 1)])
    return normalised(base + trimesh.creation.box(bounds=[(-1, 0, -1), (1, height, -0.7)]))


@pytest.fixture(scope="session")
def seats(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seats")
    for part, heights in (("train", (0.8, 1.5, 2.4, 3.5)), ("val", (1.0, 3.0))):
        for height in heights:
            ld.save_mesh(seat(height), folder / part / f"seat_{height}.obj")
    return folder


@pytest.fixture(scope="session")
def r2n2(tmp_path_factory):
    """The course's layout. Model "a" has voxels only, "b" and "c" a mesh too."""
    folder = tmp_path_factory.mktemp("course")
    for name, height in zip("abc", (1.0, 2.0, 3.0)):
        mesh, key = seat(height), f"03001627/{name}"
        views = folder / "r2n2/ShapeNetRendering" / key / "rendering"
        views.mkdir(parents=True)
        (views / "rendering_metadata.txt").write_text(
            f"30 {25 + height} 0 0.8 25\n200 26 0 0.7 25\n"
        )
        for number, camera in enumerate([(60, 25 + height, 1.4), (-110, 26, 1.225)]):
            options = {"distance": camera[2], "fov": 49.1, "background": None, "shadow": False}
            ld.render(mesh, 137, *camera[:2], **options).save(views / f"{number:02}.png")
        cells = voxelise(mesh, 16).transpose(0, 2, 1).ravel()
        runs = np.column_stack([cells, np.ones(len(cells))]).astype(np.uint8).tobytes()
        grid = folder / "r2n2/ShapeNetVoxels" / key / "model.binvox"
        grid.parent.mkdir(parents=True)
        grid.write_bytes(b"#binvox 1\ndim 16 16 16\ntranslate 0 0 0\nscale 1\ndata\n" + runs)
        if name != "a":
            ld.save_mesh(mesh, folder / "shapenet" / key / "model.obj")
    split = {
        "train": {"03001627": {"a": [1], "b": [0, 1], "gone": [0]}},
        "test": {"03001627": {"c": [0]}},
    }
    (folder / "split_03001627.json").write_text(json.dumps(split))
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Options for a model that trains in a second, on a small random encoder."""
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 56}
    folder = tmp_path_factory.mktemp("encoder")
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(folder)
    return {"encoder": folder, "size": 56, "width": 32, "batch_size": 8, "views": 8}


@pytest.fixture(scope="session")
def point_model(seats, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    ld.train_image(seats, folder, as_="points", epochs=30, learning_rate=0.01, **tiny)
    return folder


@pytest.fixture(scope="session")
def picture():
    return ld.render(seat(3.0), 137, 40, background=None, shadow=False)
