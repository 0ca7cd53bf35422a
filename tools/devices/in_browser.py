"""Serves a folder on loopback, opens it in headless Chromium, and prints what the page posts."""

import os
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from tempfile import TemporaryDirectory
from threading import Thread

_SECONDS = 1800
_FLAGS = ["--headless", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--enable-logging=stderr", "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]

posted: Queue[str] = Queue()


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()
        posted.put(body.decode())


server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=sys.argv[1]))
Thread(target=server.serve_forever, daemon=True).start()
with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
    flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    with subprocess.Popen(
        ["chromium", *flags, f"http://127.0.0.1:{server.server_port}"]
    ) as browser:
        try:
            print(posted.get(timeout=_SECONDS))
        finally:
            browser.terminate()
