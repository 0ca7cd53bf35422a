import pytest

from keras_yolov3.datasets.load import load_dataset
from keras_yolov3.errors import InputError
from tests.datasets.readers.formats import contents, kinds, photo, sizes, text, write

ROW = "0 0.5 0.5 0.5 0.5\n"


@pytest.fixture
def roboflow(tmp_path):
    for split in ("train", "valid", "test"):
        photo(tmp_path / "data" / split / "images" / "1.jpg")
        text(tmp_path / "data" / split / "labels" / "1.txt", ROW)
    return tmp_path / "data"


@pytest.mark.parametrize(
    "index",
    [
        "train: ../train/images\nval: ../valid/images\nnames: [cat]",
        "path: /content/elsewhere\ntrain: [train/images]\nval: valid\ntest:\nnames: {0: cat}",
        "train: C:\\sets\\train\\images\nval: C:\\sets\\valid\\images\nnames:\n- cat",
        "names: [cat]",
    ],
)
def test_paths_in_data_yaml_lead_to_the_folders_beside_it(roboflow, index):
    photo(roboflow.parent / "train" / "images" / "stranger.jpg")
    text(roboflow / "data.yaml", index)
    dataset = load_dataset(roboflow)
    assert (sizes(dataset), dataset.problems) == ({"train": 1, "val": 1, "test": 1}, ())
    assert contents(dataset) == {"1.jpg": [("cat", 20, 10, 60, 30)]}


def test_names_stay_text_and_nothing_is_run(roboflow):
    made = roboflow / "made"
    run = f"!!python/object/apply:os.mkdir ['{made}']"
    text(roboflow / "data.yaml", f"names: [no, 007, on]\ndownload: {run}")
    assert load_dataset(roboflow).class_names == ("no", "007", "on")
    assert not made.exists()


ALIASES = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "index",
    [f"a0: &a0 [x]\n{ALIASES}names: *a60", "names: " + "[" * 600, "names: [a]" + " " * 2**20],
    ids=["aliases", "deep", "huge"],
)
def test_a_yaml_without_bounds_is_refused(roboflow, index):
    text(roboflow / "data.yaml", index)
    with pytest.raises(InputError, match=r"data\.yaml"):
        load_dataset(roboflow)


def test_darknet_lists_from_another_working_folder(tmp_path):
    write("yolo", tmp_path / "obj")
    (tmp_path / "obj" / "classes.txt").rename(tmp_path / "obj.names")
    text(tmp_path / "obj.data", "train = data/train.txt\nvalid = data/test.txt\nnames=obj.names")
    text(tmp_path / "train.txt", "data/obj/a.jpg\ndata/obj/c.jpg\n")
    text(tmp_path / "test.txt", "/home/someone/darknet/data/obj/b é.jpg\n")
    dataset = load_dataset(tmp_path / "obj.data")
    assert (sizes(dataset), dataset["val"].box_count) == ({"train": 2, "val": 1}, 1)


def test_polygons_become_boxes_and_bad_rows_are_reported_by_line(tmp_path):
    rows = ["1 .25 .25 .75 .25 .5 .75", "2 .5 .5 .1 .1", "1 .5 .5 .1 .1 .9", "", "1 30 20 60 40"]
    text(write("yolo", tmp_path), "\n".join(rows))
    dataset = load_dataset(tmp_path)
    assert contents(dataset)["a.jpg"] == [("cat", 20, 10, 60, 30)]
    assert [problem.line for problem in dataset.problems] == [2, 3, 5]


def test_an_image_without_a_label_file_is_background(tmp_path):
    write("yolo", tmp_path).unlink()
    dataset = load_dataset(tmp_path)
    assert (contents(dataset)["a.jpg"], kinds(dataset)) == ([], ["missing labels"])


def test_numbers_without_names_are_refused(roboflow):
    with pytest.raises(InputError, match=r"Add a classes\.txt"):
        load_dataset(roboflow)


def test_two_class_lists_must_agree(tmp_path):
    write("yolo", tmp_path)
    text(tmp_path / "other.names", "cat\ncafé\n")
    with pytest.raises(InputError, match="list different classes"):
        load_dataset(tmp_path)
