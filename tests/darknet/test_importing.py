import hashlib
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import keras_yolov3 as yolo
from keras_yolov3.darknet.cfg import read_cfg
from keras_yolov3.darknet.presets import PRESETS
from keras_yolov3.darknet.weights import read_weights, write_weights
from keras_yolov3.training.initial_model import initial_model
from keras_yolov3.training.start import start_of
from tests.support import assert_same, rows, small_model
from tools.networks import enliven

CFG = Path(__file__).with_name("unusual.cfg").read_text()


def cfg_with(folder, old="", new=""):
    (folder / "net.cfg").write_text(CFG.replace(old, new, 1))
    return folder / "net.cfg"


@pytest.fixture
def weights(tmp_path):
    cfg = read_cfg(cfg_with(tmp_path))
    write_weights(tmp_path / "net.weights", yolo.YOLOv3(["a", "b"], cfg.plan, anchors=cfg.anchors))
    (tmp_path / "net.names").write_bytes("\ufeffcat\r\ncafé\r\n\r\n".encode())
    return tmp_path / "net.weights"


@pytest.mark.parametrize(("name", "ap50"), [("1.1", 0.370), ("1.1-xl", 0.451)])
def test_trained_weights_score_what_they_do_in_opencv(shared, name, ap50):
    metrics = yolo.evaluate(
        shared / "yolo-fastest" / f"yolo-fastest-{name}.weights", shared / "coco128"
    )
    assert metrics.ap50 == pytest.approx(ap50, abs=0.003)


def test_import_then_export_returns_the_same_bytes(fastest, tmp_path):
    again = yolo.export(fastest, tmp_path, "darknet").path
    assert again.read_bytes()[20:] == fastest.read_bytes()[20:]
    before, after = read_cfg(fastest.with_suffix(".cfg")), read_cfg(again.with_suffix(".cfg"))
    assert after == replace(before, letterbox=False)


def test_a_cfg_as_people_save_it(tmp_path):
    messy = "\ufeff" + CFG.replace("=", " = ").replace("\n", " \t# note\r\n; another\r\n")
    (tmp_path / "messy.cfg").write_bytes(messy.encode())
    assert read_cfg(tmp_path / "messy.cfg") == read_cfg(cfg_with(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[dropout]", "[sam]", r"\[sam\] is not a supported"),
        ("activation=mish", "activation=gelu", "activation=gelu is not supported"),
        ("stride=2", "dilation=2\nstride=2", "dilation=2 is not supported"),
        ("filters=8", "filter=8", "Did you mean 'filters'"),
        ("scale_x_y=1.2", "new_coords=1", "new_coords=1 is not supported"),
        ("classes=2", "classes=3", "filters=16"),
        ("layers=-1,5", "layers=-1,7", "different heights"),
        ("from=-4", "from=40", "earlier layers"),
        ("mask=0,1", "mask=0,2", "outside num=2"),
        ("width=96", "width=100", "multiple of 16"),
        ("size=3", "size=three", "expected int"),
    ],
)
def test_what_would_change_the_result_is_refused_by_name_and_line(tmp_path, old, new, message):
    line = CFG[: CFG.index(old)].count("\n") + 1
    with pytest.raises(yolo.InputError, match=rf"net.cfg:{line}: .*{message}"):
        read_cfg(cfg_with(tmp_path, old, new))


def test_weights_for_another_class_count_name_the_one_that_fits(darknet, tmp_path):
    write_weights(path := tmp_path / "one.weights", yolo.YOLOv3(["a"], "yolov3-tiny"))
    with pytest.raises(yolo.InputError, match=r"34,704,996 bytes.*35,434,956.*classes=1\."):
        yolo.load_model(path, cfg=darknet / "cfg" / "yolov3-tiny.cfg")


def test_cut_off_weights_give_both_sizes(weights):
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-1001])
    with pytest.raises(
        yolo.InputError, match=f"{len(whole) - 1001:,} bytes.*{len(whole):,}.*cut off"
    ):
        yolo.load_model(weights)


@pytest.mark.parametrize(
    ("header", "option", "resize"),
    [
        (struct.pack("<3iq", 0, 2, 0, 9), "", "letterbox"),
        (struct.pack("<3iq", 0, 2, 5, 9), "", "stretch"),
        (struct.pack("<3iq", 0, 2, 5, 9), "letter_box=1", "letterbox"),
        (struct.pack("<4i", 0, 1, 0, 9), "", "stretch"),
    ],
)
def test_resizing_follows_how_the_model_was_trained(weights, header, option, resize):
    weights.write_bytes(header + weights.read_bytes()[20:])
    cfg_with(weights.parent, "[net]", f"[net]\n{option}")
    model = yolo.load_model(weights)
    assert (model.spec.resize, model.class_names) == (resize, ["cat", "café"])
    assert model.spec.masks == ((0, 1), (2,))
    assert yolo.load_model(weights, resize="stretch").spec.resize == "stretch"


def test_several_cfg_files_are_not_guessed_between(weights):
    shutil.copy(weights.with_suffix(".cfg"), weights.with_name("other.cfg"))
    with pytest.raises(yolo.InputError, match=r"net.cfg, other.cfg.*--cfg"):
        yolo.load_model(weights.rename(weights.with_name("final.weights")))


def test_a_greyscale_network_sees_luma(tmp_path, photos):
    cfg = read_cfg(cfg_with(tmp_path, "channels=3", "channels=1"))
    model = enliven(
        yolo.YOLOv3(["a", "b"], cfg.plan, size=cfg.size, anchors=cfg.anchors), photos[0]
    )
    assert model.blocks()[0].kernel.shape == (3, 3, 1, 8)
    colour = np.asarray(Image.open(photos[0]).resize((96, 64)), np.float32)[None]
    grey = np.repeat(colour @ np.float32([[0.299], [0.587], [0.114]]), 3, -1)
    np.testing.assert_allclose(model(colour)[0], model(grey)[0], atol=1e-2)
    yolo.export(model, tmp_path / "grey.tflite")
    assert_same(
        *(rows(yolo.Detector(m, 0.05)(photos[0])) for m in (model, tmp_path / "grey.tflite"))
    )


def test_a_partial_file_fills_the_first_layers(tmp_path, photos, shapes):
    source = enliven(small_model(), photos[0])
    write_weights(whole := tmp_path / "whole", source)
    length = 20 + 4 * sum(
        block.count_params() for index, block in source.blocks().items() if index < 15
    )
    (part := tmp_path / "tiny.conv.15").write_bytes(whole.read_bytes()[:length])
    recipe = yolo.Recipe(model="yolov3-tiny", width=0.125, weights=str(part))
    model = started(recipe, shapes)
    for index, block in model.blocks().items():
        assert np.array_equal(block.kernel, source.blocks()[index].kernel) == (index < 15)
    with pytest.raises(yolo.InputError, match="another network or width"):
        read_weights(part, small_model(width=0.25))


def started(recipe, data):
    return initial_model(recipe, yolo.load_dataset(data)["train"], start_of(recipe, None), None)


def test_official_tiny_needs_no_cfg_and_gets_the_masks_it_was_trained_with(
    darknet, shapes, tmp_path, monkeypatch
):
    write_weights(
        path := tmp_path / "x.weights", yolo.YOLOv3([*map(str, range(80))], "yolov3-tiny")
    )
    stand_in = replace(
        PRESETS["yolov3-tiny-coco"], sha256=hashlib.sha256(path.read_bytes()).hexdigest()
    )
    monkeypatch.setitem(PRESETS, "yolov3-tiny-coco", stand_in)
    for cfg in None, darknet / "cfg" / "yolov3-tiny.cfg":
        model = yolo.load_model(path, cfg=cfg)
        assert model.heads[1].anchors == ((23, 27), (37, 58), (81, 82))
        assert (model.class_names[16], model.spec.resize) == ("dog", "letterbox")
    for start in "yolov3-tiny", str(darknet / "cfg" / "yolov3-tiny.cfg"):
        recipe = yolo.Recipe(model=start, weights=str(path))
        assert started(recipe, shapes).spec.masks[1] == (1, 2, 3)


def test_relu6_and_squeeze_excite_train_and_ship_at_the_networks_own_stride(shapes, tmp_path):
    cfg = tmp_path / "excited.cfg"
    cfg.write_text(Path(__file__).with_name(cfg.name).read_text().replace("leaky", "relu6"))
    model = yolo.train(shapes, tmp_path / "run", model=cfg, size="56x72", epochs=8, lr=1e-2)
    first = model.blocks()[0](np.random.default_rng(0).normal(0, 100, (1, 8, 8, 3)))
    assert (np.min(first), np.max(first)) == (0, 6)
    yolo.export(model, tmp_path / "darknet", "darknet")
    assert yolo.load_model(tmp_path / "darknet" / "model.weights").plan == model.plan
    int8 = yolo.export(model, tmp_path / "int8.tflite", quantize="int8", data=shapes).path
    exact, rounded = (yolo.evaluate(file, shapes, size="56x72").ap50 for file in (model, int8))
    assert exact > 0.05 and rounded == pytest.approx(exact, abs=0.05)


def test_keras_yolo3s_file_is_named_with_the_way_out(tmp_path):
    (tmp_path / "trained_weights_final.h5").write_bytes(b"\x89HDF")
    with pytest.raises(yolo.InputError, match=r"keras-yolo3.*\.weights"):
        yolo.Detector(tmp_path / "trained_weights_final.h5")
