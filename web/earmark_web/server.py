"""Serve a site's files on loopback."""

import hashlib
import io
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path, PurePosixPath
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote

from earmark_web.errors import SiteError
from earmark_web.scripts import Files

LOOPBACK = "127.0.0.1"
# The system's own table may call a script text/plain, which a browser will not run.
MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".wasm": "application/wasm",
    ".svg": "image/svg+xml",
    ".flac": "audio/flac",
    ".mp3": "audio/mpeg",
}
HEADERS = {
    # These two let WASM have threads.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serving(files: Files, port: int = 0) -> Iterator[str]:
    """The site's address, for as long as the block lasts. Port 0 is any free one."""
    try:
        server = _Server((LOOPBACK, port), _Handler)
    except OSError as error:
        raise SiteError(f"port {port} cannot be used ({error.strerror}): choose another with --port") from error
    server.files = files
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_address[1]}/"
        finally:
            server.shutdown()


class _Server(ThreadingTCPServer):
    """Not `ThreadingHTTPServer`, which waits for a reverse look-up of its address."""

    files: Files
    daemon_threads = True
    # On Windows, this would let a second server take a port that is in use.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        # A browser hangs up on a download that it no longer wants.
        with suppress(ConnectionError):
            self._answer()

    do_HEAD = do_GET

    def _answer(self) -> None:
        # Another site could point a name of its own at loopback, and read the user's models through it.
        if self.headers.get("Host", "").rsplit(":", 1)[0] not in (LOOPBACK, "localhost"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        # A key in a table, which never meets the file system.
        path = unquote(self.path.partition("?")[0]).removeprefix("/") or "index.html"
        content = self.server.files.get(path)
        if content is None or (isinstance(content, Path) and not content.is_file()):
            return self.send_error(HTTPStatus.NOT_FOUND)
        tag = f'"{content.stat().st_mtime_ns if isinstance(content, Path) else hashlib.sha256(content).hexdigest()}"'
        fresh = self.headers.get("If-None-Match") == tag
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as body:
            self.send_response(HTTPStatus.NOT_MODIFIED if fresh else HTTPStatus.OK)
            kind = MEDIA_TYPES.get(PurePosixPath(path).suffix, "application/octet-stream")
            own = {"Content-Type": kind, "Content-Length": str(body.seek(0, io.SEEK_END)), "ETag": tag}
            for name, value in (HEADERS | own).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET" and not fresh:
                body.seek(0)
                shutil.copyfileobj(body, self.wfile)
        return None

    def log_message(self, format: str, *args: Any) -> None:
        pass
