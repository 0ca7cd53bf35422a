import json
import shutil
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import keras_yolov3 as yolo
from keras_yolov3.files.images import read_photo
from tests.support import assert_same, rows
from tools.clips import write_clip

CODECS = {"mp4": "libx264", "mkv": "libx264", "ts": "libx264", "flv": "libx264", "avi": "mjpeg"}
PLAYED = """const video = page.querySelector("video");
    video.muted = true; video.playbackRate = 4;
    const ended = new Promise((done, fail) => { video.onended = done; video.onerror = fail; });
    await video.play(); await ended;
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    canvas.drawImage(video, 0, 0);
    return [video.duration, video.videoWidth, [...canvas.getImageData(5, 5, 1, 1).data]]"""


def test_each_frame_has_its_time_and_the_detections_of_its_pixels(detector, photos, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", map(read_photo, photos), options={"crf": "5"})
    video = detector.video(clip)
    for number, (found, photo) in enumerate(zip(video, photos, strict=True)):
        assert (found.frame, found.time) == (number, pytest.approx(number / 25))
        assert np.abs(video.pixels - read_photo(photo).astype(int)).mean() < 4
        assert_same(rows(found), rows(detector(video.pixels)))


def test_every_container_is_read_and_what_is_passed_over_is_counted(cli, model, texture, tmp_path):
    (clips := tmp_path / "clips").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (clips / "linked").symlink_to(elsewhere)
    (elsewhere / "loop").symlink_to(clips)
    for name, codec in {
        "a.3gp": "mpeg4",
        "b.MTS": "libx264",
        "c.asf": "wmv2",
        "d.flv": "flv",
    }.items():
        write_clip(clips / name, texture[:6], codec)
    write_clip(elsewhere / "e.ts", texture[:6])
    (clips / "notes.txt").touch()
    status, out, err = cli("detect", model, clips, "--json")
    assert (status, [json.loads(line)["frame"] for line in out.splitlines()]) == (
        0,
        [*range(6)] * 5,
    )
    assert "1 .txt" in err


@pytest.mark.parametrize("suffix", CODECS)
def test_damage_is_passed_over_and_reported(suffix, cli, model, texture, tmp_path):
    options = {"options": {"crf": "10"}} if suffix != "avi" else {}
    muxing = {"container_options": {"movflags": "faststart"}} if suffix == "mp4" else {}
    clip = write_clip(tmp_path / f"clip.{suffix}", texture, CODECS[suffix], **options, **muxing)
    whole, at = clip.read_bytes(), clip.stat().st_size // 5
    for content, expected, least in [
        (whole, 0, 200),
        (whole[:at] + bytes(8192) + whole[at + 8192 :], 2, 150),
        (whole[: int(0.92 * len(whole))], 2, 150),
    ]:
        clip.write_bytes(content)
        status, out, err = cli("detect", model, clip, "--out", tmp_path / "out", "--overwrite")
        assert (status, "frames were read" in err) == (expected, bool(expected))
        with av.open(tmp_path / "out" / "clip.mp4") as written:
            assert written.streams.video[0].frames == len(out.splitlines()) >= least


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts"])
def test_sound_that_outlasts_the_picture_is_no_damage(suffix, detector, texture, tmp_path):
    with av.open(clip := tmp_path / f"clip.{suffix}", "w") as container:
        video, audio = container.add_stream("libx264", 25), container.add_stream("aac", 8000)
        video.codec_context.height, video.codec_context.width = texture[0].shape[:2]
        for pixels in texture[:25]:
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels.copy())))
        noise = np.random.default_rng(0).uniform(-1, 1, (2, 24_000)).astype(np.float32)
        (sound := av.AudioFrame.from_ndarray(noise, "fltp")).sample_rate = 8000
        container.mux([*video.encode(), *audio.encode(sound), *audio.encode()])
    assert len(list(detector.video(clip))) == 25


@pytest.mark.parametrize("rate", [Fraction(200, 3), Fraction(119947, 1000)])
def test_an_odd_rate_is_kept(rate, cli, model, texture, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", texture[:40], rate=rate)
    assert cli("detect", model, clip, "--out", tmp_path / "out")[0] == 0
    capture = cv2.VideoCapture(str(tmp_path / "out" / "clip.mp4"))
    assert capture.get(cv2.CAP_PROP_FPS) == pytest.approx(float(rate), rel=1e-3)


@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_a_phones_clip_is_upright(rotation, detector, photos, tmp_path):
    stored = np.rot90(upright := read_photo(photos[0]), -rotation // 90)
    with detector.video(
        write_clip(tmp_path / "clip.mov", [stored] * 3, rotation=rotation)
    ) as video:
        next(video)
        assert np.abs(video.pixels - upright.astype(int)).mean() < 8


def test_a_browser_plays_a_clip_of_varying_rate_at_its_length(cli, model, browser, tmp_path):
    times, colour = [0, 40, 80, 500, 540, 1500, 1520, 1960], [200, 60, 30]
    frames = [np.full((121, 161, 3), colour, np.uint8)] * len(times)
    clip = write_clip(tmp_path / "clip.mkv", frames, "libvpx-vp9", milliseconds=times)
    _, out, _ = cli("detect", model, clip, "--out", tmp_path / "out", "--json", "--score", 1)
    assert [round(1000 * json.loads(line)["time"]) for line in out.splitlines()] == times
    seconds, width, pixel = browser(tmp_path / "out" / "clip.mp4", PLAYED)
    assert (seconds, width) == (pytest.approx(2, abs=0.01), 162)
    assert pixel[:3] == pytest.approx(colour, abs=5)


def test_a_files_name_is_never_a_url(cli, model, texture, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rtsp:/127.0.0.1").mkdir(parents=True)
    for name in "concat:a.mp4", "rtsp://127.0.0.1/a.mp4", "%d.mp4":
        shutil.copy(write_clip(tmp_path / "source.mp4", texture[:3]), name)
        status, out, _ = cli("detect", model, name, "--out", "tcp:out")
        assert (status, len(out.splitlines())) == (0, 3)


def test_what_is_no_video_is_named(detector, tmp_path):
    (tmp_path / "text.mp4").write_text("no")
    for name in "text.mp4", "absent.mp4":
        with pytest.raises(yolo.InputError, match=f"{name} cannot be read as video"):
            detector.video(tmp_path / name)


def test_a_panorama_too_wide_for_jpeg_is_written_as_png(cli, model, tmp_path):
    Image.new("RGB", (70_000, 40)).save(tmp_path / "wide.png")
    assert cli("detect", model, tmp_path / "wide.png", "--out", tmp_path / "out")[0] == 0
    assert Image.open(tmp_path / "out" / "wide.png").size == (70_000, 40)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_over_five_thousand_frames(new_tracker, detector, photos, tmp_path):
    frames = [read_photo(photo) for photo in photos for _ in range(4)] * 105
    clip, pages = write_clip(tmp_path / "long.avi", frames, "mjpeg"), {}
    for found in detector.video(clip, line=(80, 0, 80, 120)):
        if found.frame in (500, 4999):
            pages[found.frame] = int(Path("/proc/self/statm").read_text().split()[1])
    assert (pages[4999] - pages[500]) * 4096 < 20e6  # the frames between are 260 MB
