import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import TRUTH, contents, photo, text, write


def numbered(folder, names, *numbers):
    photo(folder / "a.jpg")
    text(folder / "a.txt", "".join(f"{n} .5 .5 .{n + 1} .5\n" for n in numbers))
    text(folder / "classes.txt", names)
    return folder


@pytest.mark.parametrize(
    ("names", "numbers", "expected"),
    [
        ("cat\n\ndog\n\n", [0, 2], ["cat", "dog"]),
        ("cat\n\ndog", [1, 2], ["class_1", "dog"]),
        ("cat\ncat\ndog", [0, 1, 2], ["cat", "cat (1)", "dog"]),
    ],
)
def test_a_classs_number_is_its_line(tmp_path, names, numbers, expected):
    dataset = load_dataset(numbered(tmp_path, names, *numbers))
    assert [name for name, *_ in contents(dataset)["a.jpg"]] == expected
    assert [problem.line for problem in dataset.problems if problem.kind == "class name"] == [2]


def test_labels_that_seem_not_to_count_a_blank_line_stop_the_reading(tmp_path):
    with pytest.raises(InputError, match=r"Line 2 of .*classes\.txt is blank"):
        load_dataset(numbered(tmp_path, "cat\n\ndog", 0, 1))


@pytest.mark.parametrize("folder", ["pets", "sets/pets", "sets/data"])
def test_a_list_above_the_dataset_is_not_its_own(tmp_path, folder):
    write("yolo", tmp_path / folder)
    (tmp_path / folder / "classes.txt").rename(tmp_path / "coco.names")
    with pytest.raises(InputError, match="--class-list"):
        load_dataset(tmp_path / folder)
    assert contents(load_dataset(tmp_path / folder, class_list=tmp_path / "coco.names")) == TRUTH


def test_a_split_has_the_list_of_its_dataset(tmp_path):
    write("yolo", tmp_path / "valid")
    (tmp_path / "valid" / "classes.txt").rename(tmp_path / "classes.txt")
    assert contents(load_dataset(tmp_path / "valid")) == TRUTH


@pytest.mark.parametrize("data_format", ["yolo", "keras-yolo3"])
def test_an_option_chooses_between_two_lists(tmp_path, cli, data_format):
    write(data_format, tmp_path)
    other = text(tmp_path / "other.names", "bus\nvan\n")
    status, _, said = cli("inspect", tmp_path)
    assert (status, "--class-list" in said) == (2, True)
    assert "van" in cli("inspect", tmp_path, "--class-list", other)[1]


def test_each_folder_of_labelimg_is_numbered_by_its_own_list(tmp_path):
    numbered(tmp_path / "train", "cat\ndog", 0)
    numbered(tmp_path / "val", "dog\ncat", 0)
    dataset = load_dataset(tmp_path)
    assert (dataset.class_names, dataset["val"].class_counts) == (("cat", "dog"), [0, 1])
