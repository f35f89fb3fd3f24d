"""Drive the studio in headless Chromium, as a user would.

It needs Playwright (the extra `dev`), and is left out of the wheel.
"""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from loopdraw import InputError, LoopStack
from loopdraw.files import PathLike
from loopdraw.studio.server import StudioServer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SOFTWARE_GL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
FLAGS = [*SOFTWARE_GL, "--disable-gpu-compositing", "--disable-quic"]


@contextmanager
def serving(model: PathLike | None = None, port: int = 0) -> Iterator[StudioServer]:
    """A studio that runs in a thread, by default on a free port."""
    with StudioServer(model, port) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def chromium() -> Iterator[Browser]:
    """The system's Chromium, headless and drawing in software."""
    if CHROMIUM is None:
        raise InputError("chromium is not on PATH; on Debian, apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


class User:
    """Acts with the pointer alone. It reads the page's modules to know where things are."""

    def __init__(self, page: Page) -> None:
        self.page = page

    def read(self, expression: str) -> Any:
        """A JavaScript expression, with the exports of the modules below in scope."""
        return self.page.evaluate(f"""async () => {{
            const {{view, isSettled, pinnedPlanes}} = await import("/view.js");
            const history = await import("/history.js"), {{current}} = history;
            const {{bearings, grips, onScreen}} = await import("/picking.js");
            const {{openTubes, tubePixel}} = await import("/tubes.js");
            const {{camera}} = await import("/camera.js");
            const {{toPixel}} = await import("/section.js");
            return {expression};
        }}""")

    def wait_for(self, condition: str) -> None:
        """Wait for a frame before which a JavaScript `condition` holds."""
        self.read(f"""new Promise((done, fail) => {{
            const look = () => requestAnimationFrame(({condition}) ? () => done() : look);
            look();
            setTimeout(() => fail(new Error("the studio did not get there")), 120000);
        }})""")

    def settle(self) -> None:
        """Wait until the shape on the screen is that of the current work, and that is kept."""
        self.wait_for("isSettled() && !document.querySelector('.busy:is(button, :popover-open)')")
        self.read("history.kept.then(() => null)")

    def press(self, selector: str) -> None:
        self.page.click(selector)
        self.settle()

    def pick(self, tile: int = 0, grid: str = "#samples") -> None:
        self.page.locator(f"{grid} button").nth(tile).click()
        self.settle()

    def upload(self, path: Path, button: str = "#open") -> None:
        with self.page.expect_file_chooser() as chooser:
            self.page.click(button)
        with self._uploading():
            chooser.value.set_files(path)

    def drop(self, *paths: Path) -> None:
        """Drop files from the disk on the page, as the browser's own drag and drop does."""
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
        with self._uploading():
            for kind in ("dragEnter", "dragOver", "drop"):
                event = {"type": kind, "x": 300, "y": 300, "data": data}
                session.send("Input.dispatchDragEvent", event)

    @contextmanager
    def _uploading(self) -> Iterator[None]:
        with self.page.expect_response(lambda response: "?name=" in response.url) as answer:
            yield
        answer.value.finished()
        self.page.wait_for_selector("#message.busy:popover-open", state="detached")

    def download(self, button: str, folder: Path) -> Path:
        with self.page.expect_download() as started:
            self.page.click(button)
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path

    @property
    def stack(self) -> LoopStack:
        return LoopStack.from_document(self.read("view.stack"))

    @property
    def labels(self) -> list[str]:
        """Of the steps, the oldest first."""
        return self.read("current().steps.map((step) => step.label)")

    def stage_pixel(self, u: float, v: float, height: float) -> np.ndarray:
        return self._on_page("#overlay", f"tubePixel({[float(u), float(v), float(height)]})")

    def loop_pixel(self, plane: int, loop: int = 0) -> np.ndarray:
        """Where the point of a loop that is nearest to the camera is on the page."""
        points = self.stack.loops[plane][loop]
        nearest = points[np.argmax(points @ self.read("bearings().front"))]
        return self._on_page("#overlay", f"onScreen({nearest.tolist()}, {plane})")

    def grip_pixel(self, tool: str) -> np.ndarray:
        """Where the selected loop's grip is; of the two that scale, the one on the right."""
        found = f"grips().filter((grip) => grip.tool === '{tool}').map((grip) => grip.pixel)"
        return self._on_page("#overlay", f"{found}.sort((a, b) => b[0] - a[0])[0]")

    def section_pixel(self, point: Any) -> np.ndarray:
        return self._on_page("#section", f"toPixel({np.asarray(point).tolist()})")

    def drag(self, *pixels: np.ndarray, steps: int = 2, settle: bool = True) -> None:
        self.page.mouse.move(*pixels[0])
        self.page.mouse.down()
        for x, y in pixels[1:]:
            self.page.mouse.move(x, y, steps=steps)
        self.page.mouse.up()
        if settle:
            self.settle()

    def _on_page(self, canvas: str, expression: str) -> np.ndarray:
        box = self.page.locator(canvas).bounding_box()
        assert box is not None
        return np.add(self.read(expression), (box["x"], box["y"]))
