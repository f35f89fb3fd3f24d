import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from skimage.transform import estimate_transform, warp

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.errors import InputError, InputWarning
from loopdraw.geometry.polygons import equivalent_radius

HEIGHTS = np.linspace(0, 100, 41)
RADII = 22 + 12 * np.sin(HEIGHTS / 17)
WALL = np.column_stack([RADII, HEIGHTS])
HALF = np.vstack([(0, 0), WALL, (0, 100)])
WHOLE = np.vstack([WALL, WALL[::-1] * [-1, 1]])
CUP = np.array([(0, 0), (30, 0), (30, 80), (28, 80), (28, 0.5), (0, 0.5)])
CUP_VOLUME = np.pi * (30**2 * 80 - 28**2 * 79.5)


def assert_is_the_vase(stack, tolerance=0.3):
    """The outer radii match, at a height of 100."""
    scale = 100 / np.ptp(stack.extent)
    radii = scale * np.array([equivalent_radius(plane[0]) for plane in stack.loops])
    expected = np.interp(scale * (stack.heights - stack.extent[0]), HEIGHTS, RADII)
    assert np.abs(radii - expected).max() < tolerance


@pytest.mark.parametrize(
    "points",
    [
        *(WALL, WALL[::-1], WALL.tolist(), WALL * [-1, 1], HALF, WHOLE, WHOLE + np.array([70, 5])),
        np.random.default_rng(0).permutation(WALL),
    ],
)
def test_points_in_any_form_give_the_same_vase(points):
    stack = ld.revolve(points)
    assert_is_the_vase(stack)
    assert np.ptp(stack.extent) == pytest.approx(100) and stack.to_mesh().is_watertight


@pytest.mark.parametrize("method", ["loft", "ruled", "smooth"])
@pytest.mark.parametrize(
    ("points", "volume"),
    [
        (CUP, CUP_VOLUME),
        ([(3, 0), (3, 5)], 45 * np.pi),
        ([(0, 0), (3, 0), (3, 5), (0, 5)], 45 * np.pi),
        ([(3, 0), (0, 4)], 12 * np.pi),
        ([(4, 0), (4, 1), (1, 1), (1, 9)], 24 * np.pi),
    ],
)
def test_steps_tips_and_thin_floors_are_exact(points, volume, method):
    mesh = ld.revolve(points).to_mesh(method)
    assert mesh.is_watertight and mesh.euler_number == 2
    assert mesh.volume == pytest.approx(volume, rel=0.01)


def test_half_settles_a_symmetric_section():
    tube = [(2, 0), (3, 0), (3, 5), (2, 5), (2, 0)]
    assert ld.revolve(tube, half=True).to_mesh().volume == pytest.approx(25 * np.pi, rel=0.01)


def path(points, style="", close=""):
    steps = " L".join(f"{x + 80:.4f},{110 - y:.4f}" for x, y in points)
    return f'<path d="M{steps}{close}" {style}/>'


def drawing(folder, body):
    (file := folder / "profile.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="160mm" height="120mm" '
        f'viewBox="0 0 160 120"><rect width="160" height="120" fill="white"/>{body}</svg>'
    )
    return file


LINE = 'fill="none" stroke="black"'
AXIS = path([(0, -5), (0, 105)], f'{LINE} stroke-dasharray="4 2"')


@pytest.mark.parametrize(
    "body",
    [
        *(path(HALF), path(HALF * [-1, 1], close="Z"), path(HALF, LINE), path(HALF[:-1], LINE)),
        *(path(WHOLE), path(WHOLE, LINE, "Z") + AXIS, path(np.roll(WHOLE, 41, axis=0), LINE)),
        path(WALL, LINE) + AXIS,
        path(WALL * [-1, 1], LINE) + AXIS,
        path(WALL, LINE) + path(WALL * [-1, 1], LINE),
        path(HALF[:20], LINE) + path(HALF[19:], LINE),
    ],
    ids=range(11),
)
def test_drawings_give_the_same_vase_in_millimetres(tmp_path, body):
    stack = ld.revolve(drawing(tmp_path, body))
    assert_is_the_vase(stack)
    assert stack.units == "mm" and stack.extent == pytest.approx((0, 100))


@pytest.mark.parametrize(
    "points", [CUP, CUP * [-1, 1], np.vstack([CUP[1:-1], CUP[-2:0:-1] * [-1, 1]])]
)
def test_a_drawn_section_keeps_its_inside(tmp_path, points):
    mesh = ld.revolve(drawing(tmp_path, path(points, close="Z"))).to_mesh()
    assert mesh.volume == pytest.approx(CUP_VOLUME, rel=0.01)


def test_a_lone_wall_turns_about_the_edge_of_the_page(tmp_path):
    with pytest.warns(InputWarning, match="no axis"):
        assert_is_the_vase(ld.revolve(drawing(tmp_path, path(WALL - [80, 0], LINE))))


def test_a_handle_is_left_out(tmp_path):
    handle = path([(31, 40), (50, 45), (50, 60), (14, 65)], LINE)
    with pytest.warns(InputWarning, match="handle"):
        assert_is_the_vase(ld.revolve(drawing(tmp_path, path(WHOLE, LINE, "Z") + handle)), 2)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{r},{h}"),
        ("radius,height\n", "{r},{h}"),
        ("\ufeffMy vase;;\r\n\r\nHeight (mm);Radius (mm);Note\r\n", "{h};{r};\r"),
        ("n\tz\tdiameter [mm]\n", "1\t{h}\t{d}"),
        ("x y\n", "{r}  {h}"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, header, row):
    rows = "\n".join(row.format(r=r, h=h, d=2 * r) for r, h in WALL)
    text = header + (rows.replace(".", ",") if ";" in row else rows)
    (tmp_path / "a.csv").write_bytes(text.encode())
    stack = ld.revolve(tmp_path / "a.csv")
    assert_is_the_vase(stack)
    assert stack.units == ("mm" if "mm" in header else None)


def sketch(style):
    page = Image.new("L", (600, 840), 240)
    pen = ImageDraw.Draw(page)

    def placed(points):
        return [(300 + 5.5 * x, 700 - 5.5 * y) for x, y in points]

    for y in range(20, 840, 35):
        pen.line([(0, y), (600, y)], 205)
    pen.text((60, 60), "my vase", 40, font_size=28)
    if style.startswith("filled"):
        pen.polygon(placed(HALF if "half" in style else WHOLE), 35)
    elif style == "dashed axis":
        pen.line(placed(WALL * [-1, 1]), 40, 4)
        for y in range(-8, 108, 6):
            pen.line(placed([(0, y), (0, y + 4)]), 40, 4)
    else:
        lines = {"open": np.roll(WHOLE, 41, axis=0), "half": [*HALF, HALF[0]], "foot": HALF[:-1]}
        pen.line(placed(lines[style]), 40, 4)
    return page


def photographed(page, tilt):
    """The page on a dark table, seen from a phone that is tipped by `tilt`, in uneven light."""
    corners = np.array([(0, 0), (600, 0), (600, 840), (0, 840)])
    turned = ((corners - (300, 420)) @ [1, 1j]) * np.exp(0.08j)
    depth = 1150 - turned.imag * np.sin(tilt)
    seen = np.column_stack([turned.real, turned.imag * np.cos(tilt)]) * 720 / depth[:, None]
    onto_page = estimate_transform("projective", seen + np.array([350, 465]), corners)
    grey = warp(np.asarray(page, float), onto_page, output_shape=(930, 700), cval=70)
    rows, columns = np.indices(grey.shape)
    grey *= (1 - columns / 2500) * np.where(rows + columns > 950, 0.75, 1)
    grey += np.random.default_rng(0).normal(0, 4, grey.shape)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8)).filter(ImageFilter.BoxBlur(0.5))


@pytest.mark.parametrize("style", ["filled", "filled half", "open", "half", "foot", "dashed axis"])
def test_a_drawing_on_paper(style):
    assert_is_the_vase(ld.revolve(photographed(sketch(style), 0.4)), 2)
    if style != "foot":  # which shows no upright line to straighten it by
        assert_is_the_vase(ld.revolve(np.asarray(sketch(style).rotate(5, 2, fillcolor=240))), 2)


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ([(1, 2)], "2 or more"),
        ([(1, 2, 3)] * 3, "2 or more"),
        ([(1, 0), (2, 0)], "flat"),
        ([(0, 0), (0, 1)], "encloses nothing"),
        ([(1, 0), (np.nan, 1)], "finite"),
        (Image.new("L", (99, 99), 250), "no dark drawing"),
        (Image.new("L", (1, 1)), "no dark drawing"),
        ("vase.obj", "must be an SVG"),
    ],
)
def test_what_is_no_profile_is_refused(profile, message):
    with pytest.raises(InputError, match=message):
        ld.revolve(profile)


def test_the_command_writes_a_stack_or_a_solid(tmp_path):
    profile = drawing(tmp_path, path(HALF))
    assert main(["revolve", profile, "-o", tmp_path / "a.loops.json"]) == 0
    assert ld.load_stack(tmp_path / "a.loops.json") == ld.revolve(profile)
    assert main(["revolve", profile, "-o", tmp_path / "a.loops.json"]) == 1
    assert main(["revolve", profile, "-o", tmp_path / "a.stl", "--height-mm", "50"]) == 0
    assert ld.load_mesh(tmp_path / "a.stl").extents[1] == pytest.approx(50, abs=0.01)
