import numpy as np
import pytest

from loopdraw import InputError, InputWarning
from loopdraw.geometry.polygons import signed_area
from loopdraw.io.svg import load_outlines

FRAME = "M0 0H10V10H0Z M2 2H8V8H2Z"  # both squares run the same way
SQUARE = '<rect width="10" height="10"/>'


def drawn(folder, body, page='viewBox="0 0 100 100"'):
    path = folder / "drawing.svg"
    path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {page}>{body}</svg>')
    return load_outlines(path)


@pytest.mark.parametrize(
    ("body", "areas"),
    [
        (f'<path d="{FRAME}"/>', [100]),
        (f'<path fill-rule="evenodd" d="{FRAME}"/>', [100, -36]),
        (f'<path class="a" d="{FRAME}"/><style>.a{{fill-rule:evenodd;}}</style>', [100, -36]),
        ('<path d="M0 0H10V10H0Z M2 2V8H8V2Z"/>', [100, -36]),
        ('<path d="M0 0L10 10V0L0 10Z"/>', [25, 25]),
        (
            '<g transform="translate(50 50) scale(-2 1)"><circle r="5" transform="skewX(30)"/></g>',
            [50 * np.pi],
        ),
        ('<path d="M0 0Q5 15 10 0Z"/>', [50]),
        (SQUARE + '<rect x="5" width="10" height="10"/>', [150]),
        (SQUARE + '<rect x="2" y="2" width="6" height="6" fill="#fff"/>', [100, -36]),
        (
            f'<g fill="none" stroke="red"><path d="M2 2H8V8H2Z"/>{SQUARE}<path d="M20 0h9v9"/></g>',
            [100, -36],
        ),
        ('<rect width="100" height="100" fill="#F5F5F5"/>' + SQUARE, [100]),
        (
            f'<g style="display:none"><circle r="50"/></g><mask><circle r="40"/></mask>{SQUARE}',
            [100],
        ),
        (
            f'<g clip-path="url(#c)">{SQUARE}</g><clipPath id="c"><circle r="90"/></clipPath>',
            [100],
        ),
        (
            f'<symbol id="s">{SQUARE}</symbol><use href="#s" x="20"/><use href="#s" x="40"/>',
            [100, 100],
        ),
    ],
)
def test_what_a_drawing_fills(tmp_path, body, areas):
    assert [signed_area(loop) for loop in drawn(tmp_path, body)] == pytest.approx(areas, rel=2e-3)


@pytest.mark.parametrize("fill", ["yellow", "pink", "#eee", "white", "rgba(0,0,0,.1)"])
def test_a_lone_shape_counts_in_any_colour(tmp_path, fill):
    assert list(map(signed_area, drawn(tmp_path, f'<g fill="{fill}">{SQUARE}</g>'))) == [100]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ('<circle cx="50" cy="50" r="9" fill="#ddd"/>', "pale"),
        ('<path d="M20 20h9" stroke="red" fill="none"/>', "open strokes"),
        ("<text>A</text>", "text"),
    ],
)
def test_what_is_left_out_is_named(tmp_path, extra, message):
    with pytest.warns(InputWarning, match=f"drawing.svg: .*{message}"):
        assert list(map(signed_area, drawn(tmp_path, SQUARE + extra))) == [100]


@pytest.mark.parametrize(
    ("page", "side"),
    [
        ('width="50mm" height="50mm" viewBox="0 0 100 100"', 5),
        ('width="1in" height="1in" viewBox="0 0 10 10"', 25.4),
        ('width="1in" height="1in"', 254 / 96),
        ('width="200" height="200" viewBox="0 0 100 100"', 10),
        ("", 10),
    ],
)
def test_units_and_v_up(tmp_path, page, side):
    (loop,) = drawn(tmp_path, SQUARE, page)
    assert len(loop) == 4
    assert np.allclose([loop.min(axis=0), loop.max(axis=0)], [[0, -side], [side, 0]])


CLONES = "".join(f'<g id="g{i + 1}"><use href="#g{i}"/><use href="#g{i}"/></g>' for i in range(30))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f'<g fill="#fff"><path d="M0 0H100V100H0Z"/>{SQUARE}</g>', "no closed shapes"),
        ("<text>A</text>", "no closed shapes"),
        ("<g>", "not a readable SVG"),
        (CLONES, "limit"),
    ],
    ids=["blank", "text", "broken", "clones"],
)
def test_refusals(tmp_path, body, message):
    with pytest.raises(InputError, match=f"drawing.svg.*{message}"):
        drawn(tmp_path, body)
