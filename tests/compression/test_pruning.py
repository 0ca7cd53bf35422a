from pathlib import Path

import numpy as np
import pytest

import keras_yolov3 as yolo
from keras_yolov3.architecture.plan import Conv, Plan, Route, Shortcut, Yolo
from keras_yolov3.compression.channels import FIXED, channel_ids, residual_units
from keras_yolov3.compression.importance import importance
from keras_yolov3.compression.pruning import channels_to_remove
from keras_yolov3.compression.surgery import without
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.deploy.checking import model_heads
from keras_yolov3.files.images import read_input
from tests.support import assert_same, rows, small_model
from tools.networks import enliven


def random_plan(rng):
    """Blocks of every kind that ties channels, with shortcuts between unequal counts."""

    def conv(size=1, stride=1, groups=1, filters=None):
        return Conv(filters or 4 * int(rng.integers(2, 7)), size, stride, size // 2, groups)

    layers = [conv(3, 2), conv(3, 2)]
    for kind in rng.permutation(7):
        last = len(layers) - 1
        width = Plan(tuple(layers)).features()[last].channels
        layers += [
            [conv(), conv(3, filters=width), Shortcut(last)],
            [conv(), Shortcut(last, "leaky")],
            [conv(3, groups=width, filters=width), conv()],
            [conv(), Route((last + 1, int(rng.integers(1, last + 1)))), conv()],
            [Route((last,), 2, 1), conv()],
            [conv(3, groups=2), conv()],
            [Route((last, last)), conv(3, groups=2 * width, filters=2 * width), conv()],
        ][kind]
    return Plan((*layers, Conv(21, 1, batch_norm=False, activation="linear"), Yolo((0, 1, 2))))


def silence(model, channels):
    """Make every convolution give zero in those channels, and in units that they would empty."""
    kept = [~np.isin(ids, channels) for ids in channel_ids(model.plan)]
    for unit in residual_units(model.plan).values():
        if not all(kept[index].any() for index in unit):
            kept[unit.start : unit.stop] = [0] * len(unit)
    for index, block in model.blocks().items():
        for weight in block.kernel, *block.channel_weights()[:2]:
            weight.assign(weight.numpy() * kept[index])


def assert_removal_changes_nothing(model, photo, rng):
    ids = np.concatenate(channel_ids(model.plan))
    channels, _ = channels_to_remove(model.plan, rng.random(ids.max() + 1), 0.7)
    silence(model, channels)
    small = without(model, channels)
    assert FIXED not in channels
    assert small.count_params() < model.count_params()
    pixels = [read_input(photo, model.size, "letterbox")[0]] * 2
    for old, new in zip(model_heads(model, pixels), model_heads(small, pixels), strict=True):
        np.testing.assert_allclose(new, old, atol=1e-3)
    return small


@pytest.mark.parametrize("seed", range(6))
def test_removing_silent_channels_changes_no_detection(seed, photos):
    rng = np.random.default_rng(seed)
    model = yolo.YOLOv3(["a", "b"], random_plan(rng), size=32, anchors=[(4, 4), (8, 8), (16, 16)])
    small = assert_removal_changes_nothing(enliven(model, photos[0]), photos[0], rng)
    old, new = (yolo.Detector(each, 0)(photos[0]) for each in (model, small))
    assert_same(rows(old), rows(new), pixels=0.01, score=1e-5, over=np.median(old.scores))


def test_every_kind_of_layer_can_be_pruned(photos):
    cfg = read_cfg(Path(__file__).parents[1] / "darknet" / "unusual.cfg")
    model = yolo.YOLOv3(["a", "b"], cfg.plan, size=cfg.size, anchors=cfg.anchors)
    assert_removal_changes_nothing(enliven(model, photos[0]), photos[0], np.random.default_rng(0))


def test_a_real_model_is_pruned_and_goes_back_to_darknet(fastest, photos, tmp_path):
    model = yolo.load_model(fastest)
    small = assert_removal_changes_nothing(model, photos[0], np.random.default_rng(0))
    assert (
        yolo.load_model(yolo.export(small, tmp_path, "darknet").path).plan.convs == small.plan.convs
    )


def test_a_residual_unit_goes_with_its_last_channel(photos):
    model = enliven(small_model(architecture="yolov3", size=64), photos[0])
    ids, units = channel_ids(model.plan), list(residual_units(model.plan).values())
    assert len(units) == 23
    gone = [units[0], units[3], units[4], units[-1]]  # two in a row, and one that a head reads
    silence(model, channels := np.concatenate([ids[unit[0]] for unit in gone]))
    small = without(model, channels)
    assert len(small.plan.layers) == len(model.plan.layers) - 12
    assert small.plan.backbone_length == model.plan.backbone_length - 12
    pixels = [read_input(photos[0], model.size, "letterbox")[0]] * 2
    for old, new in zip(model_heads(model, pixels), model_heads(small, pixels), strict=True):
        np.testing.assert_allclose(new, old, atol=1e-3)


@pytest.mark.parametrize("dropped", [0, 1])
def test_a_head_goes_with_all_that_only_it_reads(run, photos, dropped):
    model = yolo.load_model(run)
    small = without(model, heads=[list(model.plan.yolos)[dropped]])
    assert small.heads == [model.heads[1 - dropped]]
    assert len(small.plan.convs) == (11, 10)[dropped]
    pixels = [read_input(photos[0], model.size, "letterbox")[0]] * 2
    (head,) = model_heads(small, pixels)
    np.testing.assert_allclose(head, model_heads(model, pixels)[1 - dropped], atol=1e-4)


def test_the_asked_share_of_the_work_is_left_in_whole_vectors():
    model = small_model(width=0.5)
    ranks = np.random.default_rng(0).random(10_000)
    channels, share = channels_to_remove(model.plan, ranks, 0.4)
    assert 0.37 < share <= 0.4
    plan = without(model, channels).plan
    assert all(c.filters % 8 == 0 for i, c in plan.convs.items() if i not in plan.outputs)
    channels, share = channels_to_remove(model.plan, ranks, 1e-9)
    assert {c.filters for c in without(model, channels).plan.convs.values()} == {8, 24}


def test_the_least_important_channels_cost_less_than_the_most(run, shapes):
    model, data = yolo.load_model(run), yolo.load_dataset(shapes)
    ranks = importance(model, data["train"], seed=0)
    least, most = (
        yolo.evaluate(without(model, channels_to_remove(model.plan, order, 0.85)[0]), data).ap50
        for order in (ranks, 1 / (ranks + 1e-20))
    )
    assert least > most + 0.3
