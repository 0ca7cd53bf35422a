import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import TRUTH, contents, kinds, text, write


@pytest.mark.parametrize(
    "change",
    [
        lambda csv: csv.replace(",", ";").replace("70.5", "70,5"),
        lambda csv: csv.replace(",", "\t"),
        lambda csv: csv.replace(",", ", ").replace("filename", "FileName"),
        lambda csv: "Boxes of May,,\n\n" + csv + ",,,,,,,\n",
    ],
    ids=["semicolons", "tabs", "spaces and case", "title"],
)
def test_spreadsheet_dialects(tmp_path, change):
    file = write("csv", tmp_path)
    dataset = load_dataset(text(file, change(file.read_text("utf-8"))))
    assert (contents(dataset), dataset.problems) == (TRUTH, ())


def test_a_bare_decimal_comma_is_not_read_as_the_next_column(tmp_path):
    file = write("csv", tmp_path)
    (problem,) = load_dataset(text(file, file.read_text("utf-8").replace("70.5", "70,5"))).problems
    assert (problem.line, problem.message) == (3, "expected 8 cells, got 9")


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(InputError, match="columns filename, class, xmin"):
        load_dataset(text(write("csv", tmp_path), "filename,xmin,ymin,xmax,ymax\n"))


def test_a_master_copy_beside_train_is_left_out(tmp_path):
    file = write("csv", tmp_path)
    text(tmp_path / "train_labels.csv", file.read_text("utf-8"))
    dataset = load_dataset(tmp_path)
    assert (contents(dataset), kinds(dataset)) == (TRUTH, ["unused file"])
