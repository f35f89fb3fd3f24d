"""A drawing's area is what Chromium paints dark, pixel by pixel."""

import base64
import io
import warnings

import numpy as np
import pytest
import shapely
from matplotlib.figure import Figure
from PIL import Image

from loopdraw import InputWarning, load_outlines
from loopdraw.geometry.regions import plane_region
from loopdraw.studio.testing import CHROMIUM, chromium

PIXELS = 400
A = '<rect x="10" y="10" width="20" height="30"/>'
B = '<rect class="b" id="b" x="40" y="45" width="40" height="30"/>'
ALL = '<rect width="100" height="100"'
DISC = '<circle cx="50" cy="50" r="25"'
SYMBOL = '<symbol id="s" viewBox="5 0 10 20" {}><circle cx="10" cy="9" r="8"/></symbol>'
USE = '<use href="#s" x="10" y="20" width="70" height="50"/>'


def b(attributes):
    return A + B.replace("/>", f" {attributes}/>")


def css(sheet):
    return f'<g class="top" fill="navy">{A}<g>{B}</g></g><style><![CDATA[{sheet}]]></style>'


BODIES = [
    f'{ALL} fill="#fafafa"/>{A}{DISC}/>{DISC} fill="white" transform="translate(9)"/>{B}',
    f'{ALL}/>{DISC} fill="#fff"/><circle cx="50" cy="50" r="9"/>',
    f'{ALL} fill="#fff" stroke="#000" stroke-width="4"/>{A}',
    f'<g opacity=".6">{b("fill-opacity=" + repr("50%"))}</g>',
    f'{B}{DISC} fill="rgba(255,255,255,.2)"/><g fill="transparent">{A}</g>',
    b('fill="#eee" stroke="black" stroke-width="3"'),
    b('stroke="black" stroke-width="6" stroke-linejoin="round" transform="skewX(10)"'),
    b('stroke="white" stroke-width="8"'),
    b('stroke="white" stroke-width="8" paint-order="stroke"'),
    b('stroke="#000" transform="scale(.5 1)" stroke-width="5%"'),
    b('color="white" fill="currentColor"'),
    b('fill="hsl(0 0% 97%)"'),
    b('fill="url(#missing)"'),
    b('fill="url(#g)"') + '<linearGradient id="g"><stop stop-color="#fff"/></linearGradient>',
    b('transform="rotate(30)" transform-origin="center"'),
    b('transform="scale(.5)" style="transform-origin: bottom right"'),
    b('style="transform: rotate(.1turn) translateY(10%); transform-origin: 50% 50%;'
      'transform-box: fill-box"'),
    b('transform="rotate(20, 50 60)matrix(1,.1-.2,1,5-4)"'),
    b('rx="8"'),
    b('ry="40" rx="5"'),
    css(".top > g > .b { display: none }"),
    css("#b { fill: black } rect.b, .none { fill: white }"),
    css("rect { fill: white !important } .top > :first-child { fill: black !important }"),
    css("/* a */ [class=b]:not(.c) { visibility: hidden } @media print { rect { fill: none } }"),
    css("@media (prefers-color-scheme: dark) { .b { fill: white } } .b { width: 10px }"),
    css(":root { --paper: #fff } .b { fill: var(--paper, black) } g g { fill: inherit }"),
    f'<g visibility="hidden">{b("visibility=" + repr("visible"))}</g>',
    SYMBOL.format("") + USE,
    SYMBOL.format('preserveAspectRatio="xMaxYMin slice"') + USE,
    SYMBOL.format('preserveAspectRatio="none" overflow="visible"') + USE,
    f'<defs>{B}</defs>{A}<use href="#b" y="9" transform="scale(.8)"/><use href="#b" fill="none"/>',
    f'<svg x="20" y="30" width="50%" height="40" viewBox="0 0 60 60">{A}{B}</svg>',
    f'{A}<g id="loop"><use href="#loop"/></g><use href="#nothing"/>',
    f'<switch><foreignObject requiredExtensions="x"/>{A}{B}</switch>',
    f'<clipPath id="c">{DISC}/>{A}</clipPath><g clip-path="url(#c)" transform="rotate(9)">{B}</g>',
    b('clip-path="url(#c)"')
    + '<clipPath id="c" clipPathUnits="objectBoundingBox"><circle r=".8"/></clipPath>',
    b('clip-path="url(#c)"')
    + '<clipPath id="c" transform="translate(5)" clip-path="url(#d)"><path fill="none" '
    f'clip-rule="evenodd" d="M0 0H99V99H0zM50 50h9v9h-9z"/></clipPath><clipPath id="d">{DISC}/>'
    "</clipPath>",
    b('mask="url(#m)"') + f'<mask id="m">{ALL} fill="#fff"/>{DISC}/></mask>',
    '<circle cx="100" cy="0" r="40"/><ellipse cx="-50" rx="9" ry="5"/><ellipse cy="60" rx="19"/>',
    '<path d="M10 50a20 30 20 1030-9c9 9 30-40 40 0s0 30-9 30q-9 20-20 0t-20 9z"/>',
    '<path d="M10 10h50v50L20 40 oops 9 9"/><polyline points="70,70 90,70 90,90 5"/>',
    '<rect x="1em" y="2mm" width="30%" height=".5in" font-size="10"/><path d="M60 9h30"/>',
]  # fmt: skip
SQUARE_PAGE = 'width="100" height="100"'
PAGES = [
    f'{SQUARE_PAGE} viewBox="0 10 100 50"',
    f'{SQUARE_PAGE} viewBox="0 10 100 50" preserveAspectRatio="xMinYMax slice"',
    f'{SQUARE_PAGE} viewBox="0 10 100 50" preserveAspectRatio="none"',
]
# Where each page's edges lie in the outlines' (x, y): left, top, right and bottom.
EDGES = [(0, -15, 100, 85), (0, 10, 50, 60), (0, 20, 100, 120)]


def drawing(body, page=SQUARE_PAGE):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {page}>{body}</svg>'


def from_matplotlib():
    figure = Figure((2, 2))
    axes = figure.subplots()
    axes.fill_between([0, 1, 2, 3], [1, 3, 0.5, 2], color="black", linewidth=3)
    axes.scatter([0.5, 2], [0.5, 2], s=300, c=["white", "navy"])
    axes.set(xlim=(0.2, 2.5), ylim=(0, 2.4))
    axes.set_axis_off()
    figure.savefig(file := io.StringIO(), format="svg")
    return file.getvalue(), (0, 0, 50.8, 50.8)


CASES = [(drawing(body), (0, 0, 100, 100)) for body in BODIES]
CASES += [(drawing(A + B, page), edges) for page, edges in zip(PAGES, EDGES)]
CASES += [from_matplotlib()]


@pytest.fixture(scope="module")
def painted():
    """For each case, which pixels Chromium paints dark."""
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    sources = [base64.b64encode(text.encode()).decode() for text, _ in CASES]
    size = f"display: block; width: {PIXELS}px; height: {PIXELS}px"
    images = "".join(f'<img style="{size}" src="data:image/svg+xml;base64,{s}">' for s in sources)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": PIXELS, "height": PIXELS})
        page.set_content(f'<body style="margin: 0">{images}')
        picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("L")
    return np.asarray(picture).reshape(len(CASES), PIXELS, PIXELS) < 128


@pytest.mark.parametrize("number", range(len(CASES)))
def test_the_area_is_what_a_browser_paints_dark(painted, tmp_path, number):
    text, (left, top, right, bottom) = CASES[number]
    (tmp_path / "a.svg").write_text(text)
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        region = plane_region(load_outlines(tmp_path / "a.svg"))
    centres = (np.arange(PIXELS) + 0.5) / PIXELS
    x, y = np.meshgrid(left + centres * (right - left), top + centres * (bottom - top))
    dark, pixel = painted[number], (right - left) * (bottom - top) / PIXELS**2
    assert (shapely.contains_xy(region, x, -y) != dark).sum() < 0.01 * dark.sum(), text
    assert region.area == pytest.approx(dark.sum() * pixel, rel=0.01)
