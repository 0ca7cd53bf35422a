import json
import subprocess
from collections import Counter

import numpy as np
import pytest

import keras_yolov3 as yolo
from tests.support import found
from tools import peers
from tools.clips import Pan, tracking_figures, write_clip


@pytest.fixture(scope="module")
def pan(new_tracker, shapes, tmp_path_factory):
    pan = Pan(yolo.load_dataset(shapes)["train"][:4], (120, 160), 2)
    return pan, write_clip(tmp_path_factory.mktemp("pan") / "pan.mp4", pan.frames())


def test_a_models_tracks_follow_the_objects(pan, detector):
    assert tracking_figures(*pan, detector, (80, 0, 80, 120))["IDF1"] > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_each_object_keeps_its_id_and_is_counted_once(seed, pan, detector, new_tracker):
    """The labels stand for a model that is a little unsteady, and misses a tenth of the time."""
    rng, tracker = np.random.default_rng(seed), new_tracker(detector.spec, (80, 0, 80, 120))
    names, labels = np.unique(pan[0].names, return_inverse=True)
    pairs = set()
    for number, (ids, boxes) in enumerate(pan[0].truth()):
        seen = rng.random(len(ids)) > 0.1
        ids, boxes = ids[seen], boxes[seen] + rng.normal(0, 0.3, (seen.sum(), 4))
        result = tracker(found(boxes, [0.99] * len(ids), labels[ids], names.tolist()), number / 25)
        pairs |= {pair for pair in zip(ids, result.tracks, strict=True) if pair[1] >= 0}
    assert len(pairs) == len(dict(pairs)) == len(labels)
    assert result.counts.objects == Counter(pan[0].names)
    assert result.counts.crossings == {"left": Counter(pan[0].names), "right": {}}


def test_a_device_without_tensorflow_tracks_and_counts(pan, model, detector, need, tmp_path):
    python = need(peers.find("tracking"), "`python -m tools.peers tracking`")
    command = [python, "-m", "keras_yolov3", "detect", model, pan[1], "--line", "80,0,80,120"]
    command += ["--out", tmp_path, "--save", "json", "pictures"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=peers.ROOT, check=True)
    lines = [json.loads(line) for line in (tmp_path / "detections.jsonl").read_text().splitlines()]
    results = list(detector.video(pan[1], line=(80, 0, 80, 120)))
    ids = [[row["track"] for row in line["detections"]] for line in lines]
    assert ids == [[None if n < 0 else n for n in one.tracks] for one in results]
    assert lines[-1]["counts"] == vars(results[-1].counts)
    assert done.stdout.endswith(f"{pan[1]}, {results[-1].counts.lines()[-1]}\n")


@pytest.fixture
def followed(detector, new_tracker):
    """Tracks one box, at each step's x and y, with its score and label."""

    def follow(steps, line=None):
        tracker = new_tracker(detector.spec.changed(score=0.5), line)
        return [
            tracker(found([x, y, x + 40, y + 40], [score], [label]), number / 25)
            for number, (x, y, score, label) in enumerate(steps)
        ]

    return follow


@pytest.mark.parametrize(
    "line", [(100, 0, 100, 200), (100, 200, 100, 0), (0, 99, 200, 101), (200, 99, 0, 101)]
)
def test_directions_are_the_screens_whichever_end_is_first(line, followed):
    counts = followed([(at, at, 0.9, 0) for at in range(30, 130, 4)], line)[-1].counts
    back, forth = ("left", "right") if line[0] == line[2] else ("up", "down")
    assert counts.crossings == {back: {}, forth: {"cat": 1}}


def test_a_doubtful_spell_and_a_wrong_name_make_no_second_object(followed):
    steps = [(0.9, 1)] * 3 + [(0.3, 0)] * 40 + [(0.9, 0)] * 5
    results = followed([(at, 0, *step) for at, step in enumerate(steps)])
    assert [one.tracks.tolist() for one in results] == [[-1], [0], [0], *[[]] * 40, *[[0]] * 5]
    assert (results[2].counts.objects, results[-1].counts.objects) == ({"dog": 1}, {"cat": 1})


def test_tracking_is_refused_where_it_cannot_work(cli, model, photos, pan):
    assert "are for video" in cli("detect", model, photos[0], "--track")[2]
    assert "two ends" in cli("detect", model, pan[1], "--line", "5,5,5,5")[2]
