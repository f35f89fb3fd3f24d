import numpy as np
import pytest

from loopdraw import InputError, InputWarning, load_shape, load_stack
from loopdraw.geometry.polygons import circle, signed_area
from loopdraw.io.shapes import shape_files

CORNERS = [(-1.5, -1.5), (1.5, -1.5), (1.5, 1.5), (-1.5, 1.5)]


def table(row, head="", between="", corners=CORNERS):
    blocks = [
        "".join(
            row.format(x=x, y=y, z=2 * c, c=c + 1, n=4 * c + i) + "\n"
            for i, (x, y) in enumerate(corners)
        )
        for c in range(3)
    ]
    return head + between.join(blocks)


def read(folder, text, name=None, suffix="csv"):
    (folder / f"a.{suffix}").write_bytes(text.encode())
    return load_stack(folder / f"a.{suffix}", name)


def areas(stack):
    return [[round(signed_area(loop), 6) for loop in plane] for plane in stack.loops]


@pytest.mark.parametrize(
    "text",
    [
        table("{c},{x},{y},{z}", "contour,x,y,z\n"),
        table("{c},{x},{y},{z}"),
        table("{x},{y},{z},{c}"),
        table("{x},{y},{z}"),
        table("{x} \t{y}  {z}", between="\n"),
        table("{x},{y},{z}", corners=CORNERS + CORNERS[:1]),
        table("{n},{z},{y},{x},s{c}", "Point no.,Z,Y,X,Slice\n"),
        table('"{c}","{x}","{y}","{z}",\r', "\ufeffMy part,,,,\r\n\r\nID, X ,Y,Z,\r\n", ",,,,\r\n"),
        table("{c};{x};{y};{z}", "sep=;\nKontur;x;y;z\n").replace(".", ","),
        table("{c}\t{x:E}\t{y:E}\t{z:E}", "ContourID\tPosition X\tPosition Y\tPosition Z\n"),
        table("{x},{y},{z},part {c}", "x,y,z,name\n"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    stack = read(tmp_path, text)
    assert (stack.axis, stack.heights.tolist(), areas(stack)) == ("z", [0, 2, 4], [[9]] * 3)


@pytest.mark.parametrize("z", ["1,00{z}.5", "1.00{z},5", "1\u00a000{z},5", "1'00{z}.5"])
def test_thousands_separators_beside_a_decimal_mark(tmp_path, z):
    text = table("{x};{y};" + z, corners=[(0, 0), (3, 0), (0, 3)])
    assert read(tmp_path, text).heights.tolist() == [1000.5, 1002.5, 1004.5]


def test_names_units_and_notes_in_a_table(tmp_path):
    text = table("Rod,{c},{x},{y},{z}", "structure,contour,x (cm),y (cm),z (cm)\n")
    text += table("Pin,{c},{x},{y},{z}5") + "Drawn on Monday\n"
    with pytest.warns(InputWarning, match="line 26"):
        stack = read(tmp_path, text, "pin")
        with pytest.raises(InputError, match=r"pick one.*'Rod', 'Pin'"):
            read(tmp_path, text)
    assert (stack.units, stack.name, stack.heights.tolist()) == ("mm", "Pin", [50, 250, 450])
    assert shape_files(tmp_path) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("{x},{y}", "x,y\n"), "no columns x, y and z"),
        (table("{c},{x},{y}", "contour,x,y\n"), "no column z"),
        (table("{x},{y},{z}", "x,y,z\n1,,3\n"), "line 2: y is ''"),
        (table("{x},{y},{z}", "x,y,z\n1,5,2,5,3,0\n"), "line 2 has more cells"),
        (table("{x},{y},{z}", 'x,y,z\n"1,234",1,1\n'), "decimals or thousands"),
        (table("{x},{y},{z}", "x [px],y [px],z [px]\n"), "'px'"),
        (table("{c},{n},{x},{y},{z}"), "no header"),
        (table("{x},{y},{z}").encode("utf-16-le").decode(), "UTF-8"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def csl(planes):
    """`planes` lists an equation and its contours, each a count's suffix, a label and points."""
    words = ["CSLC", len(planes), 3]
    for number, (equation, contours) in enumerate(planes, 1):
        points = np.concatenate([np.empty((0, 3)), *(points for *_, points in contours)])
        words += [number, len(points), len(contours), *equation, *points.ravel()]
        indices = iter(range(len(points)))
        for suffix, label, own in contours:
            words += [f"{len(own)}{suffix}", label, *(next(indices) for _ in own)]
    return "\n".join(map(str, words))


def test_csl_labels_holes_and_planes_that_miss(tmp_path):
    def plane(z):
        square = np.column_stack([CORNERS, [z] * 4])
        tube = [("", 1, square), ("h0", 2, square[::-1] * (0.5, 0.5, 1))]
        return (0, 0, -1, z), tube + [("", 5, square + np.array([9, 0, 0]))] * (z != 1)

    text = csl([plane(z) for z in range(3)])
    assert areas(read(tmp_path, text, 1, "csl")) == [[9, -2.25]] * 3
    assert areas(read(tmp_path, text, 5, "csl")) == [[9], [], [9]]
    for broken, message in (
        (text, "'1', '5'"),
        (text[:-9], "plane 3.*early"),
        (text + " 7", "goes on"),
    ):
        with pytest.raises(InputError, match=message):
            read(tmp_path, broken, suffix="csl")


def test_csl_in_several_directions_is_a_mesh(tmp_path):
    hoop = np.column_stack([circle((0, 0), 2), np.zeros(32)])
    planes = [((*np.eye(3)[k - 1], 0), [("", 1, np.roll(hoop, k, axis=1))]) for k in range(3)]
    (tmp_path / "a.csl").write_text(csl(planes))
    assert load_shape(tmp_path / "a.csl").extents == pytest.approx([4, 4, 4], rel=0.02)
