"""Serve the page and its actions to this machine's browser, and to nobody else."""

import json
import socket
import sys
import traceback
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl
from weakref import WeakSet

from loopdraw.errors import InputError, check_count, collecting_warnings
from loopdraw.files import PathLike
from loopdraw.limits import MAX_UPLOAD_BYTES
from loopdraw.studio.actions import ACTIONS
from loopdraw.studio.messages import refusal, reworded
from loopdraw.studio.models import ModelRegistry
from loopdraw.studio.results import UnknownBaseError, Workshop
from loopdraw.studio.uploads import UPLOADS

ADDRESS = "127.0.0.1"
MAX_WARNINGS, WARNING_LENGTH = 5, 600  # in one answer
PAGE = {f"/{path.name}": path for path in (Path(__file__).parent / "page").iterdir()}
CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class StudioServer(ThreadingHTTPServer):
    """The studio on 127.0.0.1; `serve_forever` runs it.

    Args:
        model: A model folder or a bundled name, to offer before the other bundled models.
        port: 0 takes any free one; `url` then says which.
    """

    request_queue_size = 64
    daemon_threads = False  # a thread that is inside torch when Python exits aborts the process
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, model: PathLike | None = None, port: int = 8080) -> None:
        check_count("port", port, 0, 65_535)
        self.models = ModelRegistry(model)
        self.workshop = Workshop(self.models)
        self._connections: WeakSet[socket.socket] = WeakSet()
        try:
            super().__init__((ADDRESS, port), _Handler)
        except OSError as error:
            raise InputError(
                f"port {port} cannot be used: {error.strerror}; choose another with --port"
            ) from error
        self.url = f"http://{ADDRESS}:{self.server_port}/"
        suffix = "" if self.server_port == 80 else f":{self.server_port}"
        self.hosts = {f"{name}{suffix}" for name in (ADDRESS, "localhost")}

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def server_close(self) -> None:
        """Close the connections of open tabs, and wait for the actions that are running."""
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a tab was closed or reloaded
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: StudioServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 600

    def parse_request(self) -> bool:
        """Refuse other sites' requests: `Origin` guards against CSRF, `Host` DNS rebinding."""
        if not super().parse_request():
            return False
        host = self.headers.get("Host", "").lower()
        if host in self.server.hosts and self.headers.get("Origin") in (None, f"http://{host}"):
            return True
        self._refuse(HTTPStatus.FORBIDDEN, f"the studio answers only at {self.server.url}")
        return False

    def do_GET(self) -> None:
        route = self.path.partition("?")[0]
        if file := PAGE.get("/index.html" if route == "/" else route):
            self._send(HTTPStatus.OK, file.read_bytes(), CONTENT_TYPES[file.suffix])
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")

    def do_POST(self) -> None:
        route, _, query = self.path.partition("?")
        name, length = route.removeprefix("/api/"), self.headers.get("Content-Length", "")
        if name not in ACTIONS and name not in UPLOADS:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such action")
        elif not length.isdecimal():
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "the request must state its length")
        elif len(length) > 18 or int(length) > MAX_UPLOAD_BYTES:
            limit = f"that is past the studio's limit of {MAX_UPLOAD_BYTES // 2**20} MB"
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit)
        else:
            with collecting_warnings() as warnings:
                status, answer = self._act(name, query, self.rfile.read(int(length)))
            shown = list(dict.fromkeys(reworded(text)[:WARNING_LENGTH] for text in warnings))
            self._send(status, answer, warnings=shown[:MAX_WARNINGS])

    def _act(self, name: str, query: str, body: bytes) -> tuple[HTTPStatus, Any]:
        workshop = self.server.workshop
        try:
            if name in UPLOADS:
                return HTTPStatus.OK, UPLOADS[name](workshop, body, _Request(parse_qsl(query)))
            return HTTPStatus.OK, ACTIONS[name](workshop, _read_request(body))
        except InputError as error:
            return HTTPStatus.BAD_REQUEST, refusal(str(error))
        except UnknownBaseError as error:
            return HTTPStatus.CONFLICT, {"missing": str(error)}
        except Exception as error:  # report a bug to the page, which keeps its work
            traceback.print_exc()
            return HTTPStatus.INTERNAL_SERVER_ERROR, {"error": f"the studio failed: {error!r}"}

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self.close_connection = True  # the body is unread, and is not the next request
        self._send(status, {"error": message})

    def _send(
        self,
        status: HTTPStatus,
        body: Any,
        kind: str = "application/octet-stream",
        warnings: list[str] | None = None,
    ) -> None:
        if not isinstance(body, bytes):
            body, kind = json.dumps(body).encode(), "application/json"
        self.send_response(status)
        for name, value in {**HEADERS, "Content-Type": kind, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        if warnings:
            self.send_header("LoopDraw-Warnings", json.dumps(warnings))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since the page makes many requests."""


class _Request(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise InputError(f"the request lacks its {key!r}")


def _read_request(body: bytes) -> _Request:
    try:
        return _Request(json.loads(body))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"the request is not a JSON object: {error}") from error
