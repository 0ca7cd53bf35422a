from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from keras_yolov3.datasets.checks import check_images
from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.datasets.records import example
from keras_yolov3.datasets.records.writing import write_records
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import TRUTH, contents, photo, samples, sizes, write


@pytest.fixture
def dataset(tmp_path):
    return load_dataset(write("coco", tmp_path / "data"))


def test_a_round_trip_keeps_bytes_marks_splits_and_class_order(tmp_path, dataset):
    first = samples(dataset)["a.jpg"]
    first.crowd[0] = first.difficult[1] = True
    assert len(write_records(dataset, tmp_path / "out", shard_bytes=1)) == 3
    again = load_dataset(tmp_path / "out")
    assert (sizes(again), again.class_names) == (sizes(dataset), dataset.class_names)
    twin = samples(again)["a.jpg"]
    assert (twin.crowd.tolist(), twin.difficult.tolist()) == ([True, False], [False, True])
    with ThreadPoolExecutor(4) as pool:
        photos = list(pool.map(lambda sample: sample.photo, [*samples(again).values()] * 20))
    assert photos == [sample.image.read_bytes() for sample in samples(dataset).values()] * 20


def test_the_stored_first_version_opens():
    dataset = load_dataset(Path(__file__).parents[2] / "stored" / "v1" / "records")
    assert contents(check_images(dataset)) == TRUTH


def test_a_newer_version_is_refused(tmp_path, dataset, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(example, "FORMAT_VERSION", 2)
        write_records(dataset, tmp_path / "out")
    with pytest.raises(InputError, match="format version 2"):
        load_dataset(tmp_path / "out")


def test_a_lost_or_cut_off_shard_is_refused(tmp_path, dataset):
    shard = tmp_path / "out" / write_records(dataset, tmp_path / "out", shard_bytes=1)[0]
    shard.write_bytes(shard.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged at byte 0"):
        load_dataset(tmp_path / "out")
    shard.unlink()
    with pytest.raises(InputError, match=r"Expected 2 shards .* found 1"):
        load_dataset(tmp_path / "out")


@pytest.mark.parametrize("in_bucket", [False, True])
def test_overwriting_must_be_asked_for_and_leaves_no_old_shard(tmp_path, dataset, in_bucket):
    out = f"ram://{tmp_path.name}" if in_bucket else tmp_path / "out"
    write_records(dataset, out, shard_bytes=1)
    with pytest.raises(InputError, match="--overwrite"):
        write_records(dataset, out)
    write_records(dataset, out, overwrite=True)
    again = check_images(load_dataset(out))
    assert (contents(again), sizes(again)) == (TRUTH, sizes(dataset))


def test_tensorflow_reads_ours_and_we_read_its(tmp_path, dataset):
    import tensorflow as tf

    shards = [str(tmp_path / "out" / name) for name in write_records(dataset, tmp_path / "out")]
    parsed = [tf.train.Example.FromString(r.numpy()) for r in tf.data.TFRecordDataset(shards)]
    features = {e.features.feature["image/filename"].bytes_list.value[0]: e for e in parsed}
    ours = features[b"a.jpg"].features.feature
    assert ours["image/object/bbox/xmin"].float_list.value == [10 / 80, 40 / 80]
    assert ours["image/object/class/label"].int64_list.value == [2, 1]

    theirs = tf.train.Example()
    feature = theirs.features.feature
    feature["image/encoded"].bytes_list.value.append(photo(tmp_path / "x.jpg").read_bytes())
    feature["image/object/class/text"].bytes_list.value.append(b"dog")
    feature["image/object/class/label"].int64_list.value.append(18)
    for corner, value in {"xmin": 0.25, "xmax": 0.5, "ymin": 0.5, "ymax": 1}.items():
        feature[f"image/object/bbox/{corner}"].float_list.value.append(value)
    with tf.io.TFRecordWriter(str(tmp_path / "val.record")) as writer:
        writer.write(theirs.SerializeToString())
    read = load_dataset(tmp_path / "val.record")
    assert (sizes(read), contents(read)) == (
        {"val": 1},
        {"val.record#1": [("dog", 20, 20, 40, 40)]},
    )
