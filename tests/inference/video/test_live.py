import json
import signal
import subprocess
import sys
import time
import traceback
from itertools import islice

import av
import cv2
import pytest

import keras_yolov3 as yolo
from keras_yolov3.errors import without_secrets
from tools.clips import Stream


@pytest.fixture
def stream():
    yield (stream := Stream(rate=50))
    stream.stop()


def test_a_slow_reader_gets_new_frames_and_not_a_backlog(detector, stream):
    with detector.video(stream.url) as video:
        next(video)
        assert stream.number_in(video.pixels) > 0
        while len(stream.sent) < 100:
            time.sleep(0.05)
        assert next(video).frame == 1
        assert stream.number_in(video.pixels) > 50


def test_detection_carries_on_after_the_server_restarts(detector, stream, caplog):
    with detector.video(stream.url.replace("//", "//me:hunter2@")) as video:
        before = list(islice(video, 5))
        stream.stop()
        time.sleep(1.2)  # so that an attempt to connect fails
        cut = len(stream.sent)
        stream.start()
        after = next(found for found in video if stream.number_in(video.pixels) >= cut)
    assert after.time > before[-1].time + 1
    assert f"{stream.url} has stopped" in caplog.text
    assert "hunter2" not in caplog.text


def test_ctrl_c_keeps_the_recording_and_no_output_has_the_password(model, stream, tmp_path):
    url = stream.url.replace("//", "//me:hunter2@") + "?password=hunter2"
    command = [sys.executable, "-m", "keras_yolov3", "detect", model, url, "--json", "--verbose"]
    command += ["--out", tmp_path, "--save", "pictures", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        first = [process.stdout.readline() for _ in range(5)]
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=30)
    assert (process.returncode, json.loads(first[0])["source"]) == (130, stream.url)
    written = [path.read_bytes() for path in tmp_path.iterdir()]
    assert not any(b"hunter2" in content for content in (*first, *printed, *written))
    with av.open(tmp_path / "stream.mp4") as recording:
        assert recording.streams.video[0].frames >= 4


def test_no_error_has_the_password(cli, detector, model, stream, capsys):
    stream.stop()
    url = f"rtsp://me:hunter2@127.0.0.1:{stream.port}/live"
    with pytest.raises(yolo.InputError, match="Connection refused") as caught:
        detector.video(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    for arguments in (model, url), (url, model), (model, model, "--classes", url):
        status, _, err = cli("detect", *arguments)
        assert (status, "hunter2" in err) == (2, False)
    with pytest.raises(SystemExit):
        cli("detect", model, model, "--json", url)
    assert "hunter2" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:a@b c=d@camera:554/live", "rtsp://camera:554/live"),
        ("rtsp://camera/user=me&password=secret&channel=1.sdp", "rtsp://camera/"),
        ("http://camera/video.cgi?pwd=secret", "http://camera/video.cgi"),
        ("http://camera/video.cgi?pwd=top@secret", "http://…"),
        ("rtsp://me:top/secret@camera", "rtsp://…"),
        ("rstp://me:secret@camera", "rstp://camera"),
    ],
)
def test_a_url_is_shown_without_its_secrets(url, shown):
    assert without_secrets(f"{url} has stopped.") == f"{shown} has stopped."


def test_a_camera_is_a_live_source(detector, photos, monkeypatch):
    """OpenCV plays a photo in place of the device, so each connection gives one frame."""
    opened, capture = [], cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda n: opened.append(n) or capture(str(photos[0])))
    with detector.video("3") as video:
        assert [found.names for found in islice(video, 2)] == [detector(photos[0]).names] * 2
    assert opened[:2] == [3, 3]
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: capture())
    with pytest.raises(yolo.InputError, match="Camera 3 cannot be read"):
        next(detector.video(3))
