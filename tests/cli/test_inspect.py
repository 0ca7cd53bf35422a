import argparse
import json
import subprocess
import sys

import pytest

from keras_yolov3.cli import inspect, records
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import text, write, xml


def run(command, *arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args(list(map(str, arguments))))


@pytest.fixture
def data(tmp_path):
    write("voc", tmp_path / "data" / "train")
    text(write("voc", tmp_path / "data" / "valid"), xml([("cat", 5, 5, 5, 5)]))
    return tmp_path / "data"


def test_the_table_and_the_problems(data, capsys):
    run(inspect, data)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"train val all", "images 3 3 6", "boxes 3 1 4", "cat 2 1 3"} <= set(lines)
    assert {"images 6 6 0 0", "labels 6 6 0 0", "val is 'valid', by name."} <= set(lines)
    assert lines[-4].endswith("a.xml:2: the 'cat' box (5, 5, 5, 5) of a has no area; box dropped")
    assert "'café' has 1 of its boxes in train and 0 in val" in lines[-1]


def test_json(data, capsys):
    run(inspect, data, "--json")
    result = json.loads(capsys.readouterr().out)
    assert (result["format"], result["class_names"]) == ("voc", ["café", "cat"])
    assert result["splits"]["val"] == {"images": 3, "boxes": 1, "per_class": {"café": 0, "cat": 1}}
    assert [(p["kind"], p["line"]) for p in result["problems"]] == [
        ("dropped box", 2),
        ("rare class", None),
    ]
    assert result["files"]["images"] == {"used": 6, "left_out": 0, "unmatched": 0}


def test_pictures_are_replaced_only_when_asked(data, tmp_path):
    run(inspect, data, "--out", tmp_path / "out")
    names = sorted(path.name for path in (tmp_path / "out").glob("[!.]*"))
    assert names == ["augmented.jpg", "box-sizes.png", "classes.png", "samples.jpg"]
    before = (picture := tmp_path / "out" / "samples.jpg").read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        run(inspect, data, "--out", tmp_path / "out")
    run(inspect, data, "--out", tmp_path / "out", "--overwrite", "--size", 64)
    assert picture.read_bytes() != before
    text(picture, "mine")
    with pytest.raises(InputError, match="never replaced"):
        run(inspect, data, "--out", tmp_path / "out", "--overwrite")
    assert picture.read_bytes() == b"mine"


@pytest.mark.parametrize("command", [inspect, records])
def test_nothing_is_written_into_the_dataset(data, command):
    with pytest.raises(InputError, match="inside the dataset"):
        run(command, data, "--out", data / "out")


def test_records_are_inspected_without_tensorflow(data, tmp_path):
    run(records, data, "--out", tmp_path / "shards")
    script = (
        "import argparse, sys; from keras_yolov3.cli import inspect\n"
        "inspect.add_arguments(parser := argparse.ArgumentParser())\n"
        "inspect.run(parser.parse_args())\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    arguments = [tmp_path / "shards", "--json", "--out", tmp_path / "out"]
    result = json.loads(subprocess.check_output([sys.executable, "-c", script, *arguments]))
    assert (result["format"], result["splits"]["train"]["boxes"]) == ("tfrecord", 3)
