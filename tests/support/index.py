"""A package index on loopback, with the faults that real ones have."""

import base64
import hashlib
import html
import json
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from tests.support.wheels import build_wheel


@dataclass
class Request:
    path: str
    range: str | None
    authorization: str | None


class LoopbackIndex:
    """Serves the wheels in `folder`. Set an attribute to change how it behaves."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.url = ""
        self.requests = []
        self.sent = 0  # bytes of bodies
        self.yanked = set()  # file names
        self.uploaded = {}  # times, by file name
        self.json = True  # else HTML
        self.hashes = True  # whether the listing gives them
        self.ranges = True  # or "ignored", "shifted", or the status to refuse them with
        self.login = None  # "user:password"
        self.failures = []  # statuses for the next requests
        self.failure_headers = {}
        self.drops = 0  # so many of the next wheel answers break off half way
        self.corruptions = 0  # so many of the next wheel answers hold wrong bytes
        self.files_url = ""  # where requests for wheels are redirected

    def publish(self, name="demo", version="1.0", files=None, *, yanked=False, **options):
        wheel = build_wheel(self.folder, name, version, files, **options)
        if yanked:
            self.yanked.add(wheel.name)
        return wheel

    def answer(self, request):
        """The status, headers and body."""
        if self.failures:
            return self.failures.pop(0), self.failure_headers, b""
        expected = self.login and f"Basic {base64.b64encode(self.login.encode()).decode()}"
        if expected and request.authorization != expected:
            return 401, {"WWW-Authenticate": "Basic"}, b""
        kind, _, name = unquote(request.path).strip("/").partition("/")
        if kind == "simple" and (wheels := self._wheels_of(name)):
            return self._listing(name, wheels)
        if kind == "files" and self.files_url:
            return 302, {"Location": self.files_url + request.path}, b""
        if kind == "files" and name in os.listdir(self.folder):  # noqa: PTH208
            return self._file((self.folder / name).read_bytes(), request.range)
        return 404, {}, b""

    def _wheels_of(self, project):
        return sorted(
            path
            for path in self.folder.glob("*-*")
            if path.name.partition("-")[0].lower().replace("_", "-") == project
        )

    def _listing(self, project, wheels):
        files = [
            {
                "filename": path.name,
                "url": f"../../files/{quote(path.name)}",
                "hashes": {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
                if self.hashes
                else {},
                "yanked": path.name in self.yanked,
                "upload-time": self.uploaded.get(path.name, "2024-01-01T00:00:00Z"),
            }
            for path in wheels
        ]
        if self.json:
            page = json.dumps({"meta": {"api-version": "1.0"}, "name": project, "files": files})
            return 200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, page.encode()
        page = "".join(
            '<a href="{}{}"{}>{}</a>\n'.format(
                file["url"],
                "".join(f"#sha256={digest}" for digest in file["hashes"].values()),
                " data-yanked" * file["yanked"],
                html.escape(file["filename"]),
            )
            for file in files
        )
        return 200, {"Content-Type": "text/html"}, f"<!DOCTYPE html>\n{page}".encode()

    def _file(self, data, wanted):
        status, headers = 200, {}
        if wanted and self.ranges != "ignored":
            found = re.fullmatch(r"bytes=(\d+)-(\d*)", wanted)  # as on some CDNs, no suffix ranges
            if self.ranges not in (True, "shifted") or not found:
                return 501 if self.ranges is True else self.ranges, {}, b""
            first = int(found[1]) + (self.ranges == "shifted")
            last = min(int(found[2] or len(data)), len(data) - 1)
            status, headers = 206, {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
            data = data[first : last + 1]
        if self.corruptions and len(data) > 1:
            self.corruptions -= 1
            data = data.translate(bytes(range(255, -1, -1)))
        if self.drops and len(data) > 1:
            self.drops -= 1
            return status, {**headers, "Content-Length": len(data)}, data[: len(data) // 2]
        return status, headers, data


@contextmanager
def serve_index(folder, tls=None):
    """Yield a running `LoopbackIndex`. `tls` is the server's SSL context, if it is to have one."""
    index = LoopbackIndex(folder)
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            request = Request(self.path, self.headers["Range"], self.headers["Authorization"])
            with one_at_a_time:
                status, headers, body = index.answer(request)
                index.requests.append(request)
                index.sent += len(body) * (self.command == "GET")
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, request, client_address):
            """Clients hang up on answers that they do not want."""

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        index.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/simple"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield index
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def index(tmp_path_factory, monkeypatch):
    """A running index that patchkit, pip and uv are set to, with empty caches and no other."""
    home = tmp_path_factory.mktemp("index")
    for name in list(os.environ):
        if re.match(r"PIP_|UV_|SSL_|REQUESTS_CA|NETRC$|(HTTPS?|ALL)_PROXY$", name.upper()):
            monkeypatch.delenv(name)
    with serve_index(home / "wheels") as running:
        variables = {
            "PATCHKIT_CACHE": home / "cache",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": running.url,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_CACHE_DIR": "1",
            "UV_NO_CONFIG": "1",
            "UV_DEFAULT_INDEX": running.url,
            "UV_CACHE_DIR": home / "uv",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setattr("patchkit.wheels.client.PAUSES", (0, 0, 0))
        yield running
