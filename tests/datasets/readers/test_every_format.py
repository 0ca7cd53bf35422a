import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.datasets.recognition import READERS
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import CLASSES, TEXT_FORMATS, TRUTH, contents, samples, write

FORMATS = [*TEXT_FORMATS, "tfrecord"]
SAVED_AS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "crlf twice over": lambda text: text.replace("\n", "\r\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n \n") + "\n\n",
    "no final newline": str.rstrip,
    "decomposed file names": lambda text: text.replace("b é", unicodedata.normalize("NFD", "b é")),
    "upper-case file names": lambda text: text.replace("a.jpg", "A.JPG"),
}


@pytest.mark.parametrize("data_format", FORMATS)
def test_it_is_recognised_and_read(tmp_path, data_format):
    write(data_format, tmp_path / "data")
    before = sorted(tmp_path.rglob("*"))
    dataset = load_dataset(tmp_path / "data")
    assert (dataset.format, list(dataset.class_names)) == (data_format.partition(":")[0], CLASSES)
    assert (contents(dataset), dataset.problems) == (TRUTH, ())
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("data_format", TEXT_FORMATS)
def test_the_way_of_saving_changes_nothing(tmp_path, data_format, way):
    write(data_format, tmp_path)
    for file in set(tmp_path.iterdir()) - set(tmp_path.glob("*.jpg")):
        if (way, file.name) == ("blank rows", "classes.txt"):
            continue  # there a line's number is its class's
        file.write_bytes(SAVED_AS[way](file.read_bytes().decode()).encode())
    dataset = load_dataset(tmp_path)
    assert (contents(dataset), list(dataset.class_names), dataset.problems) == (TRUTH, CLASSES, ())


@pytest.mark.parametrize("data_format", TEXT_FORMATS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause(tmp_path, data_format, encoding):
    write(data_format, tmp_path)
    for file in set(tmp_path.iterdir()) - set(tmp_path.glob("*.jpg")):
        file.write_bytes(file.read_bytes().decode().encode(encoding))
    try:
        dataset = load_dataset(tmp_path)
    except InputError as error:
        assert "UTF-8" in str(error)
    else:  # XML says that it is UTF-16, and a file for each image fails by itself
        assert (
            all(TRUTH[n] == b for n, b in contents(dataset).items())
            if dataset.problems
            else contents(dataset) == TRUTH
        )
        assert all("UTF-8" in problem.message for problem in dataset.problems)


@pytest.mark.parametrize("data_format", TEXT_FORMATS)
def test_images_may_be_anywhere(tmp_path, data_format):
    write(data_format, tmp_path / "one" / "two" / "labelled")
    (tmp_path / "far").mkdir()
    for image in list(tmp_path.rglob("*.jpg")):
        image.rename(tmp_path / "far" / image.name)
    dataset = load_dataset(tmp_path / "one" / "two" / "labelled", images=tmp_path / "far")
    assert contents(dataset) == TRUTH


@pytest.mark.parametrize("data_format", FORMATS)
def test_a_mutated_file_gives_a_sound_dataset_or_a_clear_error(tmp_path, data_format):
    file = write(data_format, tmp_path / "data")
    pieces = re.findall(rb"[\w.]+|.", file.read_bytes(), re.DOTALL)
    odd = [b"", b"nan", b"-1", b"1e999", b"1e300", b"9" * 400, b"null", b"\0", b"\n", b'"', b"[]"]
    edit = st.tuples(
        st.sampled_from(range(len(pieces))), st.sampled_from(odd) | st.binary(max_size=3)
    )

    @settings(max_examples=60)
    @given(st.lists(edit, min_size=1, max_size=3).map(dict))
    def check(edits):
        file.write_bytes(b"".join(edits.get(at, piece) for at, piece in enumerate(pieces)))
        try:
            dataset = load_dataset(file.parent)
        except InputError as error:
            assert str(tmp_path) in str(error)
            return
        for sample in samples(dataset).values():
            assert np.all(sample.boxes[:, 2:] > sample.boxes[:, :2])
            assert np.all((sample.boxes >= 0) & (sample.boxes <= sample.size[::-1] * 2))
            assert set(sample.labels) <= set(range(len(dataset.class_names)))

    check()


def test_every_reader_is_tried_here():
    assert {name.partition(":")[0] for name in FORMATS} == set(READERS)
