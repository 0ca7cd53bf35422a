import gc
import multiprocessing
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

import keras_yolov3 as yolo
from keras_yolov3.files.images import read_photo
from keras_yolov3.geometry.boxes import iou
from keras_yolov3.inference.tiling import detect_tiled
from tests.support import assert_same, encoded, rows


@pytest.fixture(scope="module", params=["model.keras", "model.tflite"])
def detector(request, run):
    return yolo.Detector(run / request.param)


def test_boxes_are_in_the_photos_pixels(detector, shapes):
    sample = yolo.load_dataset(shapes)["val"][0]
    wide = (
        np.pad(read_photo(sample.image), [(0, 0), (30, 0), (0, 0)], "edge")
        .repeat(5, 0)
        .repeat(5, 1)
    )
    found = detector(wide)
    overlap = np.asarray(
        iou(((sample.boxes + np.float32([30, 0, 30, 0])) * 5)[:, None], found.boxes)
    )
    assert overlap.max(axis=1).min() > 0.5
    assert found.labels[overlap.argmax(axis=1)].tolist() == sample.labels.tolist()
    assert (found.size, found.scores.min() > 0.25) == ((600, 950), True)
    assert found.scores.tolist() == sorted(found.scores, reverse=True)


def test_every_kind_of_photo_gives_the_same(detector, photos):
    path = photos[0]
    kinds = [path, str(path), path.read_bytes(), read_photo(path), Image.open(path)]
    for found in [*map(detector, kinds), *detector(kinds * 4)]:
        assert_same(rows(found), rows(detector(path)), pixels=1e-3, score=1e-5)
    assert detector([]) == []


def test_a_turned_photo_gives_the_upright_boxes(detector, photos):
    exif, pixels = Image.Exif(), read_photo(photos[0])
    exif[0x0112] = 6
    assert_same(rows(detector(encoded(np.rot90(pixels), exif=exif))), rows(detector(pixels)), 0, 0)


def test_threads_do_not_mix_their_results(detector, photos):
    expected = [detector(photo) for photo in photos] * 8
    with ThreadPoolExecutor(6) as pool:
        for found, alone in zip(pool.map(detector, photos * 8), expected, strict=True):
            np.testing.assert_allclose(found.boxes, alone.boxes, atol=1e-3)


def test_one_made_from_a_file_pickles(detector, run, photos):
    copy = pickle.loads(pickle.dumps(detector))
    assert_same(rows(copy(photos[0])), rows(detector(photos[0])), 1e-3, 1e-5)
    with pytest.raises(yolo.InputError, match="made from a file"):
        pickle.dumps(yolo.Detector(yolo.load_model(run)))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize("pickled", [False, True])
def test_a_forked_worker_detects_or_says_why_not(detector, photos, pickled, request):
    expected, fork = detector(photos[0]).names, multiprocessing.get_context("fork")
    results = fork.Queue()

    def work():
        try:
            own = pickle.loads(pickle.dumps(detector)) if pickled else detector
            results.put(own(photos[0]).names)
        except yolo.InputError as error:
            results.put(str(error))

    (worker := fork.Process(target=work)).start()
    try:
        result = results.get(timeout=20)
    finally:
        worker.kill()
    assert result == expected if "tflite" in request.node.name else '"spawn"' in result


def test_it_keeps_the_weights_that_the_model_had(run, photos):
    model = yolo.load_model(run)
    detector = yolo.Detector(model)
    before = detector(photos[0])
    model.set_weights([np.zeros_like(weights) for weights in model.get_weights()])
    assert_same(rows(detector(photos[0])), rows(before), 0, 0)


def test_a_thousand_sizes_take_no_more_memory(detector):
    def call(sizes):
        for n in sizes:
            detector(np.zeros((20 + n % 97, 20 + n // 3, 3), np.uint8))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    growth = -call(range(50)) + call(range(50, 1050))
    tracemalloc.stop()
    assert growth < 200_000  # one more trace of the graph takes megabytes


def test_a_bad_photo_is_named_and_can_be_passed_over(detector, photos, tmp_path):
    batch = [photos[0], tmp_path / "gone.jpg", np.zeros((9, 9, 3)), photos[1]]
    with pytest.raises(yolo.InputError, match=r"gone\.jpg"):
        detector(batch)
    *_, error, last = detector.try_each(batch)
    assert "uint8" in str(error)
    assert_same(rows(last), rows(detector(photos[1])))


def test_classes_filter_by_name(run, photos):
    found = yolo.Detector(run / "model.tflite", classes=["Disc"])(photos)
    assert {name for each in found for name in each.names} == {"disc"}
    with pytest.raises(yolo.InputError, match="Did you mean 'square'"):
        yolo.Detector(run / "model.tflite", classes=["sqare"])


def test_tiles_find_what_is_too_small_in_the_whole(run, shapes):
    samples = yolo.load_dataset(shapes)["val"].samples
    large = np.vstack(
        [np.hstack([read_photo(s.image) for s in samples[row : row + 4]]) for row in (0, 4, 8)]
    )
    truth = np.vstack(
        [s.boxes + np.float32([160 * (i % 4), 120 * (i // 4)] * 2) for i, s in enumerate(samples)]
    )
    detector = yolo.Detector(run / "model.tflite")
    whole, tiled = (
        np.asarray(iou(truth[:, None], f.boxes)) > 0.5
        for f in (detector(large), detect_tiled(detector, large, 130))
    )
    assert tiled.any(axis=1).mean() > 0.8 > 0.4 > whole.any(axis=1).mean()
    assert tiled.sum() < 1.2 * len(truth)


def test_drawing_marks_the_boxes_and_leaves_the_photo(detector, photos):
    pixels = read_photo(photos[0]).copy()
    found = detector(pixels)[0]
    ys, xs = np.nonzero((found.draw(pixels) != read_photo(photos[0])).any(axis=-1))
    assert ys.max() == int(found.boxes[0, 3])
    assert xs.min() <= found.boxes[0, 0]
    np.testing.assert_array_equal(pixels, read_photo(photos[0]))


def test_conversion_to_supervision(need, detector, photos):
    need(find_spec("supervision"), "supervision")
    found = detector(photos[0])
    theirs = found.to_supervision()
    assert_same((theirs.xyxy, theirs.confidence, theirs.class_id), rows(found), 0, 0)
    assert theirs["class_name"].tolist() == found.names
    assert len(found[found.scores > 1].to_supervision()) == 0
