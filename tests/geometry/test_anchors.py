import numpy as np
import pytest

from keras_yolov3.datasets.dataset import Split
from keras_yolov3.datasets.sizing import box_shapes, detections_needed
from keras_yolov3.errors import InputError
from keras_yolov3.geometry.anchors import cluster_shapes, coverage
from tests.support import sample


def test_clusters_are_found_and_more_anchors_cover_more():
    centres = np.array([[20, 40], [90, 30], [200, 210]])
    shapes = np.repeat(centres, 200, 0) * np.random.default_rng(0).lognormal(0, 0.05, (600, 2))
    np.testing.assert_allclose(cluster_shapes(shapes, 3), centres, rtol=0.03)
    curve = [coverage(shapes, cluster_shapes(shapes, k)).mean_iou for k in (1, 2, 3, 6)]
    assert curve == sorted(set(curve))


@pytest.mark.parametrize(("rare", "served"), [(60, True), (1, False)])
def test_a_rare_class_gets_an_anchor_but_a_stray_label_does_not(rare, served):
    labels = np.repeat([0, 1], [5000, rare])
    shapes = np.array([[80, 80], [20, 20]])[labels]
    shapes = shapes * np.random.default_rng(0).lognormal(0, 0.25, shapes.shape)
    assert cluster_shapes(shapes, 2).min() > 50
    assert (cluster_shapes(shapes, 2, labels).min() < 25) == served


def test_flat_boxes_and_fewer_shapes_than_anchors():
    anchors = cluster_shapes(np.array([[0, 9], [30, 50], [30, 50], [7, 0]]), 9)
    assert anchors.shape == (9, 2)
    assert anchors.min() >= 1
    assert [30, 50] in anchors.tolist()
    with pytest.raises(InputError, match="at least one box"):
        cluster_shapes(np.array([[0, 9]]), 3)


def test_shapes_are_at_training_scale():
    split = Split("train", ("a",), [sample([0, 0, 960, 480], [0], size=(1080, 1920))])
    shapes, labels = box_shapes(split, (256, 416), "letterbox")
    np.testing.assert_allclose(shapes, [[208, 104]], atol=0.01)
    assert labels.tolist() == [0]


@pytest.mark.parametrize(("objects", "room"), [(3, 100), (100, 100), (101, 200), (1000, 1500)])
def test_crowded_data_gets_more_detections(objects, room):
    split = Split("train", ("a",), [sample([[0, 0, 9, 9]] * objects, [0] * objects)])
    assert detections_needed(split) == room
