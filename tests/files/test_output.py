"""What commands do to the files around their results."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import PureWindowsPath

import pytest
import tensorflow as tf

import keras_yolov3 as yolo
from keras_yolov3.inference import sources
from tests.support import contents


def test_a_photo_in_the_output_folder_is_never_drawn_over(cli, run, photos, tmp_path):
    (tmp_path / "2023").mkdir()
    for name, photo in zip(["x.jpg", "2023/x.jpg"], photos, strict=False):
        shutil.copy(photo, tmp_path / name)
    before, out = contents(tmp_path), tmp_path / "2023"
    for source in tmp_path, tmp_path / "x.jpg":
        assert cli("detect", run / "model.tflite", source, "--out", out, "--overwrite")[0] == 2
        assert contents(tmp_path) == before


@pytest.mark.parametrize("command", ["records", "inspect", "train"])
@pytest.mark.parametrize("given", ["data.yaml", "val/labels"])
def test_a_dataset_is_not_written_into_by_whatever_path_it_is_given(
    cli, shapes, tmp_path, command, given
):
    data = shutil.copytree(shapes, tmp_path / "data")
    before, out = contents(data), (data / given).parent / "out"
    status, _, said = cli(
        command, data / given, "--out", out, *["--size", 31] * (command == "train")
    )
    assert (status, "inside the dataset" in said) == (2, True)
    assert (contents(data), out.exists()) == (before, False)


def test_results_may_lie_beside_an_index_whose_photos_are_elsewhere(cli, shapes, tmp_path):
    index = tmp_path / "data.yaml"
    index.write_text(f"path: {shapes}\n{(shapes / 'data.yaml').read_text()}")
    assert cli("records", index, "--out", tmp_path / "shards")[0] == 0


@pytest.mark.parametrize("place", ["{}", "ram://{.name}"], ids=["disk", "bucket"])
def test_only_our_own_shards_are_replaced(cli, shapes, tmp_path, place):
    out = place.format(tmp_path)
    assert cli("records", shapes, "--out", out)[0] == 0
    tf.io.gfile.copy(f"{out}/val-00000-of-00001.tfrecord", f"{out}/val-00000-of-00009.tfrecord")
    assert cli("records", shapes, "--out", out, "--overwrite")[0] == 0
    assert len(tf.io.gfile.listdir(out)) == 3
    with tf.io.TFRecordWriter(theirs := f"{out}/train-00003-of-00010.tfrecord") as writer:
        writer.write(tf.train.Example().SerializeToString())
    status, _, said = cli("records", shapes, "--out", out, "--overwrite")
    assert (status, "in the way" in said, tf.io.gfile.exists(theirs)) == (2, True, True)


def test_results_stay_if_no_source_can_be_read(cli, run, photos, tmp_path):
    options = "--out", tmp_path / "out", "--save", "json", "coco", "--overwrite"
    cli("detect", run / "model.tflite", photos[0], *options)
    before = contents(tmp_path / "out")
    (tmp_path / "bad.jpg").write_text("no")
    assert cli("detect", run / "model.tflite", tmp_path / "bad.jpg", *options)[0] == 2
    assert contents(tmp_path / "out") == before


def test_darknet_files_that_are_the_source_or_the_users_own_stay(run, tmp_path):
    yolo.export(run, tmp_path, "darknet")
    with pytest.raises(yolo.InputError, match="one of the inputs"):
        yolo.export(tmp_path / "model.weights", tmp_path, "darknet", overwrite=True)
    with (tmp_path / "model.cfg").open("a") as cfg:
        cfg.write("# my training settings\n")
    with pytest.raises(yolo.InputError, match=r"model\.cfg is in the way"):
        yolo.export(run, tmp_path, "darknet", overwrite=True)


SIGNALLED = """
import os, sys
from keras_yolov3.cli.main import main

def stop_at_first_result(event, arguments):
    if event == "os.rename" and ".partial-" in str(arguments[0]):
        os.kill(os.getpid(), int(sys.argv[1]))

sys.addaudithook(stop_at_first_result)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize(
    ("command", "stop"),
    [
        ("records {data} --out {out}", signal.SIGTERM),
        ("records {data} --out {out}", signal.SIGKILL),
        ("detect {run}/model.tflite {data}/val --out {out} --save json", signal.SIGTERM),
        ("detect {run}/model.tflite {data}/val --out {out} --save json", signal.SIGKILL),
        ("export {run} --out {out}/m.tflite", signal.SIGTERM),
    ],
)
def test_drafts_go_at_sigterm_or_with_the_next_command(cli, run, shapes, tmp_path, command, stop):
    command = command.format(data=shapes, run=run, out=tmp_path).split()
    done = subprocess.run([sys.executable, "-c", SIGNALLED, str(int(stop)), *command])
    if stop == signal.SIGTERM:
        assert (done.returncode, list(tmp_path.iterdir())) == (143, [])
    else:
        assert list(tmp_path.glob(".partial-*"))
        (theirs := tmp_path / ".partial-download").mkdir()
        assert cli(*command)[0] == 0
        assert list(tmp_path.glob(".partial-*")) == [theirs]


def test_no_result_passes_through_an_owner_only_folder(cli, shapes, tmp_path, monkeypatch):
    """On Windows a file keeps the rights of the folder that it was made in."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(
        os, "mkdir", lambda path, mode=0o777: modes.append(mode) or mkdir(path, mode)
    )
    assert cli("records", shapes, "--out", tmp_path / "out")[0] == 0
    assert set(modes) == {0o777}
    tempfile.mkdtemp(dir=tmp_path)
    assert modes[-1] == 0o700


def test_sources_may_be_on_several_drives():
    paths = [r"C:\photos\a.jpg", r"D:\photos\a.jpg", r"\\nas\share\a.jpg"]
    assert sources.telling_parts([PureWindowsPath(path) for path in paths]) == [
        ("C", "photos", "a.jpg"),
        ("D", "photos", "a.jpg"),
        ("nas", "share", "a.jpg"),
    ]
