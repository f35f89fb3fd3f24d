"""Time what the studio's page asks of its server, on a small and a ten times larger mesh.

    python benchmarks/studio_requests.py

The inputs are those of `everything.py`. `studio.py` times a drag in the page itself.
"""

import contextlib
import json
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

from everything import SCALES, make_inputs

from loopdraw.studio.server import StudioServer
from loopdraw.studio.testing import serving

EDITS = {
    "Scale a loop": {"edit": "scale", "plane": 20, "factor": 1.3},
    "Scale, by family": {"edit": "scale", "plane": 9, "factor": 1.3, "follow": "family"},
    "Stretch": {"edit": "stretch", "height": [0.2, 0.4], "factor": 1.4},
    "Grow a handle": {
        "edit": "insert",
        "plane": 9,
        "outline": {"centre": [0.28, 0], "radius": 0.025},
    },
    "Delete a handle": {"edit": "delete", "plane": 22, "at": [0, 0.17]},
}


def ask(server: StudioServer, action: str, data: bytes | None = None, **fields: Any) -> Any:
    """One request. An upload has `data`, and its `fields` go in the address."""
    connection = HTTPConnection("127.0.0.1", server.server_port)
    query = "" if data is None else f"?{urlencode(fields)}"
    connection.request("POST", f"/api/{action}{query}", data or json.dumps(fields))
    with contextlib.closing(connection):
        response = connection.getresponse()
        answer = response.read()
    if response.status != 200:
        raise SystemExit(f"{action}: {answer.decode()}")
    return json.loads(answer) if response.headers["Content-Type"] == "application/json" else answer


def sitting(server: StudioServer, size: str) -> dict[str, float]:
    """The seconds of each step, until the page would have the shape to show."""
    seconds = {}

    def timed(name: str, step: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        answer = step()
        seconds[name] = time.perf_counter() - began
        return answer

    def shown(work: dict[str, Any]) -> dict[str, Any]:
        ask(server, "shape", work=work)
        return work

    def opened(action: str, name: str, **fields: Any) -> dict[str, Any]:
        return shown(ask(server, action, Path(name).read_bytes(), name=name, **fields))

    work = timed("Open a mesh", lambda: opened("open", f"{size}.stl"))
    for name, edit in EDITS.items():
        edited = work | {"steps": [{"label": name, "planes": [], "edits": [edit]}]}
        timed(name, lambda edited=edited: shown(edited))
    varying = {"keep": [], "count": 6, "seed": 0, "strength": 0.5}
    timed("Six variations", lambda: ask(server, "variations", work=work, **varying))
    donor = opened("open", "small/0.ply")
    blend = {"work": work, "donor": donor, "share": 0.5}
    timed("Blend", lambda: shown(work | {"base": ask(server, "blend", **blend)}))
    sizes = {"work": work, "height_mm": 120, "wall_mm": 2}
    timed("Preview a vessel", lambda: ask(server, "vessel", **sizes))
    timed("Download it", lambda: ask(server, "download", format="stl", **sizes))
    sparse = opened("open", f"{size}-sparse.nrrd")
    timed("Fill contours", lambda: shown(sparse | {"base": ask(server, "fill", work=sparse)}))
    timed("Open a sketch", lambda: opened("profile", f"{size}-sketch.png"))
    timed("Open a photo", lambda: opened("photo", f"{size}-clutter.jpg", model="chair-photo"))
    return seconds


def main() -> None:
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        make_inputs()
        with serving() as server:  # loads and compiles everything
            sitting(server, "small")
        with serving() as server:
            server.models.warm_up()
            columns = [sitting(server, size) for size in SCALES]
    print("| In the studio | Seconds: small / large |\n|---|---|")
    for name in columns[0]:
        print(f"| {name} | {' / '.join(f'{column[name]:.2f}' for column in columns)} |")


if __name__ == "__main__":
    main()
