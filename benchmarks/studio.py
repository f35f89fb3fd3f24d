"""How fast the studio answers a drag, measured inside headless Chromium.

    python benchmarks/studio.py [MODEL]

Loops: from each move of the pointer, dropped ones included, until a frame is painted whose
re-decoded loops are at least that new. Surface: from a release in mid-movement until the frame
after the one that draws the new solid. The browser draws in software, on the same cores.
"""

import time

import cyclopts
import numpy as np

from loopdraw.studio.testing import User, chromium, serving

TIMING_SCRIPT = """async () => {
    const {view, onView, isSettled} = await import("/view.js");
    const times = (window.times = {loops: [], surface: []});
    let moves = [], released = null;
    addEventListener("pointermove", ({timeStamp}) => {
        if (view.draft) moves.push({timeStamp, work: view.draft.work});
    });
    addEventListener("pointerup", ({timeStamp}) => (released = view.draft && timeStamp), true);
    const painted = (then) => requestAnimationFrame(() => setTimeout(then));
    onView(() => {
        const shown = moves.splice(0, moves.findLastIndex(({work}) => work === view.work) + 1);
        if (shown.length) {
            painted(() => times.loops.push(...shown.map((m) => performance.now() - m.timeStamp)));
        }
        if (released && isSettled()) {
            const since = released;
            released = null;
            const stop = () => times.surface.push(performance.now() - since);
            painted(() => requestAnimationFrame(stop));
        }
    });
}"""
TARGETS_MS = {"loops": 100, "surface": 250}


def sweep(user: User, plane: int, reach: float) -> None:
    """Half a second's drag, at 60 moves a second."""
    x, y = user.loop_pixel(plane)
    user.page.mouse.move(x, y)
    user.page.mouse.down()
    start = time.perf_counter()
    while (share := (time.perf_counter() - start) / 0.5) < 1:
        user.page.mouse.move(x + reach * share, y)
        time.sleep(-(time.perf_counter() - start) % (1 / 60))
    user.page.mouse.up()
    user.settle()
    user.page.wait_for_timeout(200)


def main(model: str = "vases", *, shapes: int = 4, drags: int = 4) -> None:
    """Time `drags` edits, one upon another, on each of the gallery's first `shapes`."""
    with serving(model) as server, chromium() as browser:
        server.models.warm_up()
        user = User(browser.new_page(viewport={"width": 1280, "height": 760}))
        user.page.goto(server.url)
        user.page.evaluate(TIMING_SCRIPT)
        for shape in range(shapes):
            if shape:
                user.page.click("#new")
            user.pick(shape)
            user.page.wait_for_timeout(500)
            filled = [plane for plane, loops in enumerate(user.stack.loops) if loops]
            for drag in range(drags):
                user.page.keyboard.press("ms"[drag % 2])
                sweep(user, filled[(drag + 1) * len(filled) // (drags + 1)], 30 * (-1) ** drag)
        times = user.page.evaluate("times")
    print(f"{'ms':8}{'median':>8}{'95%':>8}{'worst':>8}{'target':>8}{'count':>8}")
    for name, target in TARGETS_MS.items():
        figures = *np.percentile(times[name], [50, 95, 100]), target, len(times[name])
        print(f"{name:8}" + "".join(f"{figure:8.0f}" for figure in figures))


if __name__ == "__main__":
    cyclopts.run(main)
