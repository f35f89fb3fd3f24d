"""How fast the studio follows a drag, measured inside headless Chromium.

    python benchmarks/studio.py [MESH]

Without a file, it drags a vase of 200,000 faces. Each of the moves uses another of Near, Part and
Family. The lines are:

follow: from each move of the pointer until the page has issued the frame that shows it. The
    triangles themselves are not drawn, since here that would be done in software.
press: the same for the press that selects a loop and starts the drag.
reach: from that press until the server's exact weights replace the page's estimate.
result: from the release until the edited mesh and its loops are shown.
"""

import tempfile
import time
from pathlib import Path

import cyclopts
import numpy as np

import loopdraw as ld
from loopdraw.geometry.polygons import circle
from loopdraw.studio.testing import User, chromium, serving

NO_DRAWING = "WebGL2RenderingContext.prototype.drawElements = () => {};"
TIMING_SCRIPT = """async () => {
    const {view, onView, isSettled} = await import("/view.js");
    const times = (window.times = {follow: [], press: [], reach: [], result: []});
    // This runs after the page's own callback for the same frame.
    const note = (name, since) =>
        requestAnimationFrame(() => times[name].push(performance.now() - since));
    let pressed = null, released = null;
    addEventListener("pointermove", ({timeStamp}) => view.draft && note("follow", timeStamp));
    addEventListener("pointerdown", ({timeStamp, target}) => {
        if (target.id === "overlay") note("press", (pressed = timeStamp));
    });
    addEventListener("pointerup", ({timeStamp}) => (released = view.draft && timeStamp), true);
    onView(() => {
        if (pressed && view.field && !view.field.isEstimate) pressed = void note("reach", pressed);
        if (released && isSettled()) released = void note("result", released);
    });
}"""
TARGET_MS = 50  # for `follow`, at the 95th percentile


def fluted_vase(folder: Path) -> Path:
    """A file of about 200,000 faces."""
    heights, ring = np.linspace(0, 1, 250), circle((0, 0), 1, 400)
    ring *= 1 + 0.03 * np.sin(np.linspace(0, 40 * np.pi, 400, endpoint=False))[:, None]
    stack = ld.LoopStack("y", heights, [[ring * (0.2 + 0.08 * np.sin(6 * h))] for h in heights])
    ld.save_mesh(stack.to_mesh("ruled"), path := folder / "vase.ply")
    return path


def sweep(user: User, plane: int, reach: float) -> None:
    """A second's drag, at 60 moves a second."""
    x, y = user.loop_pixel(plane)
    user.page.mouse.move(x, y)
    user.page.mouse.down()
    start = time.perf_counter()
    while (share := time.perf_counter() - start) < 1:
        user.page.mouse.move(x + reach * share, y)
        time.sleep(-(time.perf_counter() - start) % (1 / 60))
    user.wait_for("!view.field.isEstimate")
    user.page.mouse.up()
    user.settle()
    user.wait_for("!view.field?.isEstimate")


def main(mesh: Path | None = None, *, drags: int = 6) -> None:
    """Time `drags` edits, one upon another, of a `mesh` file."""
    with serving() as server, chromium() as browser, tempfile.TemporaryDirectory() as folder:
        server.models.warm_up()
        user = User(browser.new_page(viewport={"width": 1280, "height": 760}))
        user.page.add_init_script(NO_DRAWING)
        user.page.goto(server.url)
        user.upload(mesh or fluted_vase(Path(folder)), "#upload")
        user.settle()
        print(f"{user.read('view.shape.triangles.length / 3'):,} faces")
        user.page.evaluate(TIMING_SCRIPT)
        for drag in range(drags):
            user.page.keyboard.press("ms"[drag % 2])
            user.page.locator("#follow button").nth(drag % 3).click()
            user.wait_for("!view.field?.isEstimate")
            filled = [plane for plane, loops in enumerate(user.stack.loops) if loops]
            sweep(user, filled[(drag + 1) * len(filled) // (drags + 1)], 30 * (-1) ** (drag // 2))
        times = user.page.evaluate("times")
    print(f"{'ms':8}{'median':>8}{'95%':>8}{'worst':>8}{'count':>8}")
    for name, values in times.items():
        figures = *np.percentile(values, [50, 95, 100]), len(values)
        print(f"{name:8}" + "".join(f"{figure:8.0f}" for figure in figures))
    print(f"The target for follow is {TARGET_MS} ms at 95%.")


if __name__ == "__main__":
    cyclopts.run(main)
