"""Every case of reported/expected.json, through the command line. Its README defines the fields.

Outputs are reloaded by other readers than ours, so a fault in ours cannot hide one in a writer.
"""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import shapely
import trimesh
from scipy.spatial import KDTree

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.geometry.regions import plane_region

FOLDER = Path(__file__).parent / "reported"
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8"))
EXTRAS = {".dcm": "pydicom", ".5": "pydicom", ".nii": "nibabel", ".gz": "nibabel", ".nrrd": "nrrd"}


def reload(path):
    """The mesh in the file's own coordinates, with vertices merged as a print slicer does."""
    if path.suffix == ".3mf":
        model = zipfile.ZipFile(path).read("3D/3dmodel.model").decode()
        vertices = re.findall(r'<vertex x="(.*?)" y="(.*?)" z="(.*?)"', model)
        faces = re.findall(r'<triangle v1="(.*?)" v2="(.*?)" v3="(.*?)"', model)
        return trimesh.Trimesh(np.array(vertices, np.float32), np.array(faces, int))
    return trimesh.load(path, force="mesh")


def shells(mesh):
    assert mesh.is_watertight
    assert mesh.is_winding_consistent
    return mesh.body_count


def radius_at(mesh, z):
    cuts = trimesh.intersections.mesh_plane(mesh, [0, 0, 1], [0, 0, z])[:, :, :2]
    middles, lengths = cuts.mean(axis=1), np.linalg.norm(cuts[:, 1] - cuts[:, 0], axis=1)
    centre = np.average(middles, axis=0, weights=lengths)
    return np.average(np.linalg.norm(middles - centre, axis=1), weights=lengths)


def floor_seen_from_above(mesh):
    """The area of the level faces in the lowest tenth that no other face covers."""
    low, high = mesh.bounds[:, 2]
    heights, upward = mesh.triangles_center[:, 2], mesh.face_normals[:, 2]
    floor = (upward > 0.99) & (heights < low + (high - low) / 10)
    over = (upward > 1e-6) & ~floor & (heights > heights[floor].max(initial=low))
    seen, cover = (
        shapely.union_all(shapely.polygons(mesh.triangles[f, :, :2])) for f in (floor, over)
    )
    return seen.difference(cover).area


def inner_level_area(mesh):
    low, high = mesh.bounds[:, 2]
    away = np.abs(mesh.triangles_center[:, 2] - (low + high) / 2) < 0.48 * (high - low)
    return mesh.area_faces[away & (np.abs(mesh.face_normals[:, 2]) > 0.999)].sum()


def check_unmoved(source, mesh, below, keeps):
    before = trimesh.load(source, force="mesh")
    low = before.vertices[:, 1] < below
    distances, same = KDTree(mesh.vertices).query(before.vertices[low])
    assert distances.max() < 1e-6 * before.scale
    if keeps == "colours":
        assert np.array_equal(mesh.visual.vertex_colors[same], before.visual.vertex_colors[low])
    elif keeps:
        assert mesh.visual.kind == "texture"


def check_mesh(source, out, right, rtol):
    mesh = reload(out)
    measures = {
        "volume": lambda: shells(mesh) and mesh.volume,
        "area": lambda: mesh.area,
        "extents": lambda: mesh.extents,
        "longest_side": lambda: mesh.extents.max(),
        "floor_seen_from_above": lambda: floor_seen_from_above(mesh),
    }
    for field, value in right.items():
        if field in measures:
            assert measures[field]() == pytest.approx(value, rel=rtol), field
        elif field == "shells":
            assert shells(mesh) == value
        elif field == "genus":
            assert shells(mesh) - mesh.euler_number / 2 == value
        elif field == "bounds":
            assert (np.abs(mesh.bounds - value) <= 0.05 * np.ptp(value, axis=0)).all(), mesh.bounds
        elif field == "same_extents_as":
            assert mesh.extents == pytest.approx(reload(Path(value)).extents, rel=0.05)
        elif field == "radius_at":
            assert radius_at(mesh, value[0]) == pytest.approx(value[1], rel=rtol)
        elif field == "inner_level_area_at_most":
            assert inner_level_area(mesh) <= value
        elif field == "unmoved_below":
            check_unmoved(source, mesh, value, right.get("keeps"))
        else:
            assert field == "keeps", f"no check for {field}"


@pytest.mark.parametrize("name", CASES, ids=lambda name: f"{CASES[name]['group']}-{name}")
def test_a_reported_case_is_right(name, tmp_path, monkeypatch, capsys, caplog):
    source, right = FOLDER / name, dict(CASES[name]["right"])
    if source.suffix in EXTRAS:
        pytest.importorskip(EXTRAS[source.suffix])
    monkeypatch.chdir(tmp_path)
    refusals, messages = right.pop("or_refusal", []), ""
    for command in CASES[name]["run"]:
        words = [source if word == "FILE" else word for word in command.split()]
        status = main(words)
        # A file's name is no part of what a message says.
        messages += (
            "".join([*capsys.readouterr(), *caplog.messages]).replace(str(source), "").lower()
        )
        if status and any(word in messages for word in refusals):
            return
        assert status == 0, messages
    if says := right.pop("says", []):
        assert any(word in messages for word in says)
    out, rtol = Path(words[words.index("-o") + 1]), right.pop("rtol", 0.02)
    if "drawn_area" in right:
        (loops,) = ld.load_stack(out).loops
        assert plane_region(loops).area == pytest.approx(right.pop("drawn_area"), rel=rtol)
    if right:
        check_mesh(source, out, right, rtol)
