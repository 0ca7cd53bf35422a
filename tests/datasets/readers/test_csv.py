import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import (
    CAT,
    TRUTH,
    contents,
    kinds,
    photo,
    places,
    samples,
    text,
    write,
)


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


def wide(folder, cells, delimiter):
    photo(folder / "a.jpg", 40, 2000)
    rows = [["filename", "class", "xmin", "ymin", "xmax", "ymax"], ["a.jpg", "cat", *cells]]
    return load_dataset(text(folder / "boxes.csv", "\n".join(map(delimiter.join, rows))))


@pytest.mark.parametrize(
    ("cells", "delimiter", "box"),
    [
        (["900", "5", '"1,010"', "25"], ",", (900, 5, 1010, 25)),
        (["900.5", "5", '"1,010.5"', "25"], ",", (900.5, 5, 1010.5, 25)),
        (["900,5", "5", "1.010", "25"], ";", (900.5, 5, 1010, 25)),
        (["1,010", "5,5", "900", "25"], ";", (1.01, 5.5, 900, 25)),
        (["1.010", "5.000", "900.000", "25.000"], ";", (1.01, 5, 900, 25)),
        (["900", "5", "1\xa0010", "25"], ";", (900, 5, 1010, 25)),
    ],
)
def test_the_other_numbers_tell_thousands_from_decimals(tmp_path, cells, delimiter, box):
    assert contents(wide(tmp_path, cells, delimiter)) == {"a.jpg": [("cat", *box)]}


def test_a_number_that_may_be_either_is_named_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"boxes\.csv:2: '1,010'"):
        wide(tmp_path, ["900", "5", "1,010", "25"], ";")


def test_a_stray_quote_is_named_with_its_line(tmp_path):
    file = write("csv", tmp_path)
    with pytest.raises(InputError, match=r"boxes\.csv:3: a quote opens here"):
        load_dataset(text(file, file.read_text("utf-8").replace("café", '"café')))


def test_vott_writes_names_as_urls(tmp_path):
    file = write("csv:vott", tmp_path)
    assert (
        contents(load_dataset(text(file, file.read_text("utf-8").replace("b é", "b%20%C3%A9"))))
        == TRUTH
    )


def test_open_images(tmp_path):
    photo(tmp_path / "validation" / "00a.jpg")
    text(tmp_path / "class-descriptions-boxable.csv", "/m/01,Coffee cup\n/m/02,Bus\n")
    rows = [
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf",
        "00a,xclick,/m/01,1,0.125,0.375,0.125,0.625,0,0",
        "00a,xclick,/m/01,1,0.5,1,0,1,0,1",
        "00b,xclick,/m/02,1,0.5,1,0,1,0,0",
    ]
    text(tmp_path / "validation-annotations-bbox.csv", "\n".join(rows))
    dataset = load_dataset(tmp_path)
    assert contents(dataset) == {
        "00a.jpg": [("Coffee cup", 10, 5, 30, 25), ("Coffee cup", 40, 0, 80, 40)]
    }
    assert samples(dataset)["00a.jpg"].crowd.tolist() == [False, True]
    assert (list(dataset), kinds(dataset)) == (["val"], ["missing image"])


def test_a_column_may_name_the_splits(tmp_path):
    splits = {"a.jpg": "train", "b.jpg": "test", "c.jpg": "valid"}
    rows = [f"{photo(tmp_path / n).name},cat,1,2,30,40,{split}\n" for n, split in splits.items()]
    text(tmp_path / "all.csv", "".join(["filename,class,xmin,ymin,xmax,ymax,split\n", *rows]))
    found = places(load_dataset(tmp_path), tmp_path)
    assert found == {"train": ["a.jpg"], "val": ["c.jpg"], "test": ["b.jpg"]}


@pytest.mark.parametrize(
    "row",
    ['"a.jpg","10","5","30","25","cat"', "a.jpg, 10, 5, 30, 25, cat", "a.jpg,1e1,5,30,25,cat"],
)
def test_dialects_without_a_header(tmp_path, row):
    photo(tmp_path / "a.jpg")
    assert contents(load_dataset(text(tmp_path / "boxes.csv", row))) == {"a.jpg": [CAT]}


def test_a_group_mark_with_a_decimal_point(tmp_path):
    photo(tmp_path / "a.jpg")
    rows = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\na,cat,0.1,0.5,0.1,0.5,1.0"
    assert samples(load_dataset(text(tmp_path / "boxes.csv", rows)))["a.jpg"].crowd.all()


def test_label_studios_own_table_is_named(tmp_path):
    text(tmp_path / "project.csv", 'image,label\na.jpg,"[{""rectanglelabels"": [""cat""]}]"')
    with pytest.raises(InputError, match=r"Label Studio.*COCO"):
        load_dataset(tmp_path)
