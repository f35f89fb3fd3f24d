"""Score and time `chair-photo` and `vase-photo` on real shapes, cut out and pasted into rooms.

    python benchmarks/photos.py --chairs CHAIRS --vases VASES --rooms PHOTOS --sheets DIR

CHAIRS (Z up) and VASES (Y up) are datasets of meshes, of which the held-out ones are drawn by the
independent renderer of `single_view.py`. PHOTOS is a folder of photographs, of which those named
room* are the backgrounds. The photographs themselves are timed too, as they are and enlarged to 12
megapixels; `--truths DIR` scores them against the Y-up meshes of the same names in DIR.

Seconds are the median for one picture, from its pixels to its loops, with the networks loaded.
"""

import argparse
import copy
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from single_view import POINTS, other_renderer

import loopdraw as ld
from loopdraw.geometry.surface.sampling import sample_surface
from loopdraw.io.photos import image_files, load_photo
from loopdraw.metrics import f_score, is_single_solid, is_whole
from loopdraw.vision.data.sources import at_most, open_view_source, usable_meshes
from loopdraw.vision.data.variants import normalised
from loopdraw.vision.model import ImageModel

ROOM_SIZE, PHONE_SIZE = (480, 600), (3_000, 4_000)
SHARE_OF_ROOM = 0.5, 0.85  # that a pasted object spans


class Case(NamedTuple):
    picture: Image.Image
    truth: np.ndarray | None


def pasted(cutout: Image.Image, room: Image.Image, rng: np.random.Generator) -> Image.Image:
    cutout, photo = cutout.crop(cutout.getbbox()), room.resize(ROOM_SIZE)
    scale = rng.uniform(*SHARE_OF_ROOM) * np.divide(ROOM_SIZE, cutout.size).min()
    cutout = cutout.resize([round(scale * side) for side in cutout.size], Image.Resampling.LANCZOS)
    place = np.subtract(ROOM_SIZE, cutout.size) * rng.uniform(0.25, 0.75, 2)
    photo.alpha_composite(cutout, tuple(place.astype(int).tolist()))
    return photo.convert("RGB")


def drawn_cases(
    data: Path, up: str, rooms: list[Image.Image], limit: int | None
) -> dict[str, list[Case]]:
    source, rng = open_view_source(data, up), np.random.default_rng(1)
    cases: dict[str, list[Case]] = {"cut out": [], "in rooms": []}
    for number, mesh in enumerate(usable_meshes(source, at_most(source.held_out, limit))):
        truth = sample_surface(mesh, POINTS, seed=1)
        large = Image.fromarray(other_renderer(mesh.triangles, copy.deepcopy(rng), 700))
        cases["cut out"].append(Case(Image.fromarray(other_renderer(mesh.triangles, rng)), truth))
        cases["in rooms"].append(Case(pasted(large, rooms[number % len(rooms)], rng), truth))
    return cases


def print_row(name: str, model: ImageModel, cases: list[Case], sheets: Path | None) -> None:
    model.predict(cases[0].picture)  # loads the networks
    rows, tiles = [], []
    for picture, truth in cases:
        clock, processor = time.perf_counter(), time.process_time()
        stack = model.predict(seen := model.see(picture))
        seconds = time.perf_counter() - clock, time.process_time() - processor
        mesh = stack.to_mesh()
        points = sample_surface(mesh, POINTS)
        scores = [np.nan] * 2 if truth is None else f_score(points, truth, (0.02, 0.05))
        whole = is_whole(mesh) if name.startswith("vase") else is_single_solid(mesh)
        rows.append([*scores, whole, *seconds])
        if sheets:
            tiles += [seen.image, ld.render(mesh, 160, 60, shading="flat", shadow=False)]
    fine, coarse, whole = 100 * np.mean(rows, axis=0)[:3]
    wall, cpu = np.median(rows, axis=0)[3:]
    figures = f"{fine:.1f} | {coarse:.1f} | {whole:.0f}% | {wall:.2f} | {cpu:.2f}".replace(
        "nan", ""
    )
    print(f"| {name} | {len(cases)} | {figures} |", flush=True)
    if sheets:
        sheets.mkdir(parents=True, exist_ok=True)
        ld.contact_sheet(tiles, 12, 160).save(sheets / f"{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chairs", type=Path)
    parser.add_argument("--vases", type=Path)
    parser.add_argument("--rooms", type=Path, required=True)
    parser.add_argument("--truths", type=Path)
    parser.add_argument("--limit", type=int, help="the most shapes of each dataset")
    parser.add_argument("--sheets", type=Path, help="a folder for pictures of the results")
    given = parser.parse_args()

    photos = {file.stem: load_photo(file) for file in image_files(given.rooms)}
    rooms = [photo for name, photo in photos.items() if name.startswith("room")]
    print("| | Pictures | F1@0.02 | F1@0.05 | Whole | Wall seconds | CPU seconds |")
    print("|---" * 7 + "|")
    for name, data, up in ("chair-photo", given.chairs, "z"), ("vase-photo", given.vases, "y"):
        if data:
            model = ld.load_model(name)
            for setting, cases in drawn_cases(data, up, rooms, given.limit).items():
                print_row(f"{name}, {setting}", model, cases, given.sheets)
    truths = {
        file.stem: sample_surface(normalised(ld.load_mesh(file)), POINTS, seed=1)
        for file in (given.truths.iterdir() if given.truths else ())
    }
    cases = [Case(photos[name], truths.get(name)) for name in photos if name in (truths or photos)]
    model = ld.load_model("chair-photo")
    print_row("chair-photo, photographs", model, cases[: given.limit], given.sheets)
    large = [Case(room.resize(PHONE_SIZE).convert("RGB"), None) for room in rooms[:3]]
    print_row("chair-photo, 12 megapixels", model, large, None)


if __name__ == "__main__":
    main()
