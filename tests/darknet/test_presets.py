import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from keras_yolov3.darknet.presets import Preset, fetch
from keras_yolov3.errors import InputError

CONTENT = bytes(range(256)) * 400
BODIES = {"whole": CONTENT, "cut": CONTENT[:5000], "corrupt": CONTENT[::-1]}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Makes presets whose hosts are folders of a loopback server, and lists the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(BODIES[self.path.split("/")[1]])

    def preset(*folders):
        hosts = tuple(f"http://127.0.0.1:{server.server_port}/{name}/" for name in folders)
        return Preset("yolov3", len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), hosts)

    monkeypatch.setenv("KERAS_YOLOV3_CACHE", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield preset, requests
        server.shutdown()


def test_a_file_is_downloaded_once_from_the_first_sound_host(host):
    preset, requests = host
    for _ in range(2):
        assert fetch(preset("cut", "whole")).read_bytes() == CONTENT
    assert requests == ["/cut/yolov3.weights", "/whole/yolov3.weights"]


@pytest.mark.parametrize("folder", ["cut", "corrupt"])
def test_a_bad_download_leaves_nothing_and_says_where_the_file_goes(host, tmp_path, folder):
    with pytest.raises(InputError, match=f"save it as {tmp_path / 'yolov3.weights'}"):
        fetch(host[0](folder))
    assert not list(tmp_path.iterdir())


def test_a_damaged_copy_in_the_cache_is_replaced(host, tmp_path):
    (tmp_path / "yolov3.weights").write_bytes(b"half")
    assert fetch(host[0]("whole")).read_bytes() == CONTENT
