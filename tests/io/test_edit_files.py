import json

import numpy as np
import pytest
import trimesh

import loopdraw as ld

VERSION_1 = """{"format": "loopdraw-edits", "version": 1, "edits": [
  {"edit": "scale", "plane": 14, "factor": 1.3},
  {"edit": "shift", "height": 19.2, "offset": [1, 1]},
  {"edit": "scale", "plane": 21, "factor": 1}]}"""


def test_a_version_1_file_keeps_every_edited_plane_and_saves_again(tmp_path):
    (tmp_path / "a.json").write_text(VERSION_1, encoding="utf-8-sig")
    edits, square = (
        ld.load_edits(tmp_path / "a.json"),
        np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]),
    )
    loops = ld.edit(ld.LoopStack("y", np.arange(40), [[square]] * 40), edits).loops
    assert np.allclose([loops[k][0] for k in (14, 19, 21)], [1.3 * square, square + 1, square])
    assert np.array_equal(loops[22][0], square)  # a factor of 1 stopped the other edits
    ld.save_edits(edits, tmp_path / "b.json")
    assert json.loads((tmp_path / "b.json").read_text())["version"] == 2
    assert ld.load_edits(tmp_path / "b.json") == edits
    with pytest.raises(ld.InputError, match="already exists"):
        ld.save_edits([], tmp_path / "b.json")


def test_drawings_and_donors_are_found_beside_the_list(tmp_path):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"><path d="M10 10 H50 V30 H10 Z"/></svg>'
    (tmp_path / "slot.svg").write_text(drawing)
    trimesh.creation.box().export(tmp_path / "box.stl")
    entries = [
        {
            "edit": "insert",
            "plane": 1,
            "outline": {"svg": "slot.svg", "centre": [5, 5], "width": 2},
        },
        {"edit": "transplant", "planes": [1, 2], "donor": "box.stl"},
    ]
    (tmp_path / "edits.json").write_text(json.dumps(entries))
    insert, transplant = ld.load_edits(tmp_path / "edits.json", axis="x", planes=7)
    assert np.allclose(
        [insert.outline.min(axis=0), insert.outline.max(axis=0)], [(4, 4.5), (6, 5.5)]
    )
    assert (transplant.donor.axis, len(transplant.donor.heights)) == ("x", 7)


def test_a_fault_names_the_file_and_the_edit(tmp_path):
    (tmp_path / "edits.json").write_text('[{"edit": "insert", "plane": 1, "outline": "no.svg"}]')
    with pytest.raises(ld.InputError, match=r"edits.json: edit 1 of 1: .*no.svg: no such file"):
        ld.load_edits(tmp_path / "edits.json")
