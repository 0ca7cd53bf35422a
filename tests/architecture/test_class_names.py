import pytest

from keras_yolov3.architecture.class_names import find_classes
from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import write


def test_case_spacing_and_unicode_form_do_not_matter():
    names = ["Traffic_Light", "cafe\u0301", "dog"]
    assert find_classes(names, ["café", "traffic light"]) == [1, 0, None]


def test_the_exact_spelling_wins():
    assert find_classes(["a", "A"], ["A", "a"]) == [1, 0]
    assert find_classes(["sofa", "couch"], ["couch", "sofa"]) == [1, 0]


def test_darknets_spellings_match_cocos():
    darknet = ["motorbike", "aeroplane", "sofa", "pottedplant", "diningtable", "tvmonitor"]
    coco = ["motorcycle", "airplane", "couch", "potted plant", "dining table", "tv"]
    assert find_classes(darknet, coco) == find_classes(coco, darknet) == list(range(6))


def test_a_split_takes_a_models_order_or_names_what_the_model_lacks(tmp_path):
    split = load_dataset(write("coco", tmp_path / "val"))["val"]
    assert split[0].labels.tolist() == [1, 0]
    assert split.relabelled(["Cat", "dog", "café"])[0].labels.tolist() == [0, 2]
    with pytest.raises(InputError, match="lacks: 'café'"):
        split.relabelled(["cat", "dog"])
