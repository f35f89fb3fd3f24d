"""Remake docs/images/studio.gif and studio.png by using the studio in headless Chromium.

python scripts/studio_pictures.py
"""

import io
from pathlib import Path

import cyclopts
import numpy as np
from PIL import Image, ImageDraw

from loopdraw.io.pictures import save_picture
from loopdraw.studio.testing import User, chromium, serving

IMAGES = Path(__file__).parents[1] / "docs" / "images"
ARROW = np.array([(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)])
CAUGHT_UP = "!view.shape || (view.draft ? !view.draft.isAccepted : isSettled())"


class Recording:
    """Screenshots with the pointer drawn in, since a headless browser has none."""

    def __init__(self, user: User) -> None:
        self.user, self.page = user, user.page
        self.frames: list[Image.Image] = []
        self.lengths: list[int] = []
        self.pointer = np.array([760.0, 90.0])

    def screenshot(self) -> Image.Image:
        self.user.wait_for(CAUGHT_UP)
        return Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")

    def shoot(self, milliseconds: int = 60) -> None:
        frame = self.screenshot()
        ImageDraw.Draw(frame).polygon((ARROW + self.pointer).ravel().tolist(), "#1c2b36", "white")
        self.frames.append(frame)
        self.lengths.append(milliseconds)

    def glide(self, target: np.ndarray, steps: int = 5) -> None:
        shares = (1 - np.cos(np.linspace(0, np.pi, steps + 1)[1:])) / 2
        for pointer in self.pointer + shares[:, None] * (target - self.pointer):
            self.pointer = pointer
            self.page.mouse.move(*self.pointer)
            self.shoot()

    def click(self, target: str | np.ndarray, hold: int = 250) -> None:
        if isinstance(target, str):
            box = self.page.locator(target).bounding_box()
            target = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        self.glide(target, 3)
        self.page.mouse.click(*target)
        self.shoot(hold)

    def drag(self, start: np.ndarray, *stops: np.ndarray, steps: int = 7) -> None:
        self.glide(start, 3)
        self.page.mouse.down()
        for stop in stops:
            self.glide(stop, steps)
        self.page.mouse.up()
        self.shoot(700)


def main(*, tile: int = 3, belly: int = 11, neck: int = 30) -> None:
    """Sculpt the gallery's `tile`, which should be a plain bottle, on the two planes given."""
    with serving("vases") as server, chromium() as browser:
        server.models.warm_up()
        user = User(browser.new_page(viewport={"width": 1180, "height": 730}))
        user.page.set_default_timeout(120_000)
        user.page.goto(server.url)
        user.page.wait_for_function("() => document.querySelectorAll('#samples img').length > 9")
        recording = Recording(user)
        recording.shoot(700)
        recording.click(f"#samples button:nth-child({tile + 1})", 500)
        recording.click(user.loop_pixel(belly))
        recording.drag(grip := user.grip_pixel("scale"), np.add(grip, (24, 0)))
        recording.click("#drag-tools [value=profile]")

        def beside(plane: int, gap: float, rise: float = 0) -> np.ndarray:
            """The pixel that is `gap` to the right of the wall at a plane."""
            stack = user.stack
            wall = stack.loops[plane][0][:, 1].max()
            return user.stage_pixel(0, wall + gap, stack.heights[plane] + rise)

        recording.drag(beside(39, 0), beside(39, 0.07))
        user.page.select_option("#mirror", "v")
        recording.click("#drag-tools [value=handle]")
        stroke = [(neck, -0.02), (neck, 0.12, 0.03), (neck - 2, 0.19), (neck - 8, 0.14)]
        recording.drag(*(beside(*stop) for stop in [*stroke, (neck - 14, -0.03)]), steps=2)
        recording.click("#drag-tools [value=move]", 100)
        recording.drag(np.array([780.0, 580.0]), np.array([820.0, 612.0]), steps=5)

        user.page.click("#donor")
        user.pick((tile + 4) % 10)
        user.drag(user.loop_pixel(37))
        user.press("#pin")
        user.drag(user.loop_pixel(belly))
        user.page.click("#vary")
        user.page.wait_for_function("() => document.querySelectorAll('#variations img').length > 5")
        save_picture(recording.screenshot(), IMAGES / "studio.png", force=True)
    recording.lengths[-1] = 2000
    save_picture(recording.frames, IMAGES / "studio.gif", force=True, frame_ms=recording.lengths)


if __name__ == "__main__":
    cyclopts.run(main)
