import numpy as np
import pytest

import loopdraw as ld
from loopdraw.geometry.polygons import circle
from loopdraw.studio.testing import CHROMIUM, User, chromium, serving


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_tab(browser, server):
    """Opens tabs of one browser profile. None may raise an error or ask another host.

    The gallery stays empty unless `samples` are asked for, since making them takes seconds.
    """
    faults, urls = [], {server.url}
    with browser.new_context(viewport={"width": 820, "height": 560}) as profile:
        profile.set_default_timeout(120_000)  # the first shape may have to compile the mesher
        profile.on("weberror", lambda raised: faults.append(raised.error.stack))
        profile.on(
            "request", lambda sent: any(url in sent.url for url in urls) or faults.append(sent.url)
        )

        def open_tab(url=server.url, samples=0):
            def some_samples(route):
                if not samples:
                    return route.fulfill(json=[])
                return route.continue_(post_data=route.request.post_data_json | {"count": samples})

            urls.add(url)
            page = profile.new_page()
            page.route("**/api/samples", some_samples)
            page.goto(url)
            page.wait_for_selector("#gallery[open]")
            return User(page)

        yield open_tab
    assert faults == []


@pytest.fixture
def cup(tmp_path):
    """The stack of a hollow cup with a post beside it, 100 mm tall and far from the origin."""
    wall, hole, post = circle((500, 0), 30), circle((502, 0), 22)[::-1], circle((500, -45), 6)
    loops = [[wall, hole, post] if plane > 1 else [wall, post] for plane in range(20)]
    ld.LoopStack("y", np.arange(20) * 5.0, loops).save(path := tmp_path / "cup.loops.json")
    return path


@pytest.fixture
def column(tmp_path):
    """A mesh file of a solid column with a radius of 25, from y = 0 to 100, red at the top."""
    stack = ld.LoopStack("y", np.arange(5, 100, 10.0), [[circle((0, 0), 25)]] * 10)
    mesh = stack.to_mesh()
    mesh.visual.vertex_colors = np.where(mesh.vertices[:, [1]] > 80, [255, 0, 0], [0, 0, 255])
    ld.save_mesh(mesh, path := tmp_path / "column.ply")
    return path


@pytest.fixture
def start(open_tab):
    """Opens a tab, and drops files on it."""

    def start(*paths, **options):
        user = open_tab(**options)
        user.drop(*paths)
        user.settle()
        user.page.click("#follow [value=near]")  # whichever model it was given
        return user

    return start
