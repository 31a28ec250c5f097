"""A loopback file server for the archives that user data installs."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def archive_of(*paths):
    """A .tar.gz with one top folder. Each file in it is a script that prints its own path."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path in paths:
            script = f"#!/bin/sh\necho {path}\n".encode()
            entry = tarfile.TarInfo(f"release-1.0/{path}")
            entry.size, entry.mode = len(script), 0o755
            archive.addfile(entry, io.BytesIO(script))
    return packed.getvalue()


def archive_with(files):
    """A .tar.gz with those files in its one top folder."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1, dereference=True) as archive:
        for file in files:
            archive.add(file, f"release-1.0/{file.name}")
    return packed.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files.get(self.path)
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


class Downloads(ThreadingHTTPServer):
    """Serves for the length of a block. `files` holds bodies by path and query."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def offer(self, path, body):
        """Gives the `url` and `sha256` that the modules take."""
        self.files[path] = body
        return {"url": f"http://127.0.0.1:{self.server_port}{path}", "sha256": hashlib.sha256(body).hexdigest()}
