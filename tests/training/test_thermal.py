import cv2
import numpy as np
import tensorflow as tf

import keras_yolov3 as yolo
from keras_yolov3.datasets.shapes import write_shapes
from tests.support import assert_same, rows


def test_a_model_learns_from_200_levels_of_14_bits_and_serves_them(tmp_path):
    write_shapes(tmp_path / "data", {"train": 48, "val": 12}, (120, 160))
    rng = np.random.default_rng(0)
    for path in sorted(tmp_path.rglob("*.jpg")):
        warmth = cv2.imread(str(path)).max(axis=2) / 255 * 200 + rng.integers(7000, 9000)
        cv2.imwrite(str(path.with_suffix(".png")), warmth.astype(np.uint16))
        path.unlink()
    data = yolo.load_dataset(tmp_path / "data", rename={"square": "disc", "triangle": "disc"})
    settings = {"width": 0.25, "size": 128, "epochs": 16, "lr": 5e-3, "precision": "float32"}
    model = yolo.train(data, tmp_path / "run", model="yolov3-tiny", optimizer="adamw", **settings)
    served = yolo.export(model, tmp_path / "served", "savedmodel").path
    assert yolo.evaluate(tmp_path / "run" / "model.tflite", data).ap50 > 0.8

    detector, loaded = yolo.Detector(model, 0.005), tf.saved_model.load(served)
    for sample in data["val"][:4]:
        found = loaded.signatures["serving_default"](tf.constant([sample.image.read_bytes()]))
        found = [found[key][0] for key in ("boxes", "scores", "labels")]
        assert_same(rows(detector(sample.image)), found, pixels=1, score=0.03, over=0.25)
