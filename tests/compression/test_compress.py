import json
import shutil

import msgspec
import pytest

import keras_yolov3 as yolo
from keras_yolov3.compression import compress as compressing
from keras_yolov3.compression import cutting
from keras_yolov3.compression import search as searching
from keras_yolov3.compression.search import Goal, Search, Step
from keras_yolov3.training.run_folder import RunWriter
from tests.support import contents, small_model


def searched(ap_at, **goal):
    """A whole search, in which each step hits its aim and has the AP that `ap_at` gives."""
    search = Search(source="", data={}, goal=Goal(**goal), steps=[Step(90, 0.5, (32, 32), 1)])
    while aim := search.next_aim():
        search.steps.append(
            Step(aim.milliseconds, ap_at(aim.milliseconds), (32, 32), 1, aim.parent)
        )
        search.seconds += 60 * (aim.minutes or 0)
    return search


def test_the_search_leaps_and_then_closes_in_on_the_limit():
    search = searched(lambda ms: 0.495 if ms > 6 else 0.3, minutes=12)
    times = [step.milliseconds for step in search.steps]
    assert times == pytest.approx([90, 30, 10, 3.33, 5.77, 7.60, 6.62], abs=0.01)
    assert search.chosen == 6
    assert search.seconds == pytest.approx(12 * 60)


def test_a_slow_cut_leaves_fewer_steps_that_are_long_enough_to_train():
    search = Search(source="", data={}, goal=Goal(minutes=6), steps=[Step(90, 0.5, (32, 32), 1)])
    assert search.training_minutes(share=1, cutting=0.1) == pytest.approx(0.9)
    assert search.training_minutes(share=1, cutting=0.5) == 3
    assert search.training_minutes(share=1, cutting=2) == 4
    search.steps.append(Step(30, 0.5, (32, 32), 1))
    search.seconds = 5 * 60
    assert search.next_aim() is None


def test_the_source_is_kept_if_nothing_faster_holds():
    assert searched(lambda ms: 0.48).chosen == 0
    assert searched(lambda ms: 0.48, max_loss=0.03).chosen == 6


def test_a_latency_is_reached_in_equal_steps_whatever_it_costs():
    search = searched(lambda ms: 0.1, latency=20)
    assert [step.milliseconds for step in search.steps] == pytest.approx([90, 40.9, 18.6], abs=0.1)
    assert search.chosen == 2
    assert len(searched(lambda ms: 0.1, latency=100).steps) == 1


@pytest.fixture(scope="module")
def compressed(run, shapes, tmp_path_factory):
    """One step, which was interrupted in its third epoch and resumed."""
    out, save_epoch = tmp_path_factory.mktemp("compressed") / "fast", RunWriter.save_epoch

    def interrupted(writer, model, progress):
        if len(progress.history) == 3:
            raise KeyboardInterrupt
        save_epoch(writer, model, progress)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compressing, "_EPOCHS", 12)
        patch.setattr(searching, "_MOST_STEPS", 1)
        patch.setattr(searching, "_LEAP", 1.3)
        # Weights stand in for time, so that the machine's load decides nothing.
        for module in compressing, cutting:
            patch.setattr(module, "time_network", lambda model: model.count_params() / 1e4)
        patch.setattr(compressing, "time_file", lambda *_: 1.0)
        with patch.context() as broken, pytest.raises(KeyboardInterrupt):
            broken.setattr(RunWriter, "save_epoch", interrupted)
            yolo.compress(run, shapes, out, max_loss=0.5)
        before = (out / "steps/1/log.csv").read_text()
        yolo.compress(run, shapes, out, resume=True)
    assert (out / "log.csv").read_text().startswith(before)
    return out


def test_the_result_is_an_ordinary_run_of_a_smaller_model(compressed, run, shapes):
    source, model = yolo.load_model(run), yolo.load_model(compressed)
    assert {path.name for path in run.glob("*.*")} < {path.name for path in compressed.iterdir()}
    assert model.count_params() < source.count_params() / 1.3
    assert (model.class_names, model.spec.multi_label) == (source.class_names, False)
    old, new = (yolo.Recipe.from_file(folder / "recipe.yaml") for folder in (run, compressed))
    assert (new.augmentation, new.crop) == (old.augmentation, old.crop)
    state = Search.read(compressed / "compression.json")
    assert yolo.evaluate(compressed / "model.tflite", shapes).ap == state.steps[1].ap > 0.2
    assert "1 (chosen)" in (compressed / "report.html").read_text()


def test_it_resumes_only_as_it_began(compressed, run, shapes):
    before = contents(compressed)
    for model, options, message in [
        (run, {}, "already holds a run"),
        (run, {"resume": True, "max_loss": 0.1}, "max_loss was 0.5"),
        (run, {"resume": True, "size": 64}, "the model is another"),
        (compressed, {"overwrite": True}, "one of the inputs"),
        (compressed / "steps/1", {"overwrite": True}, "one of the inputs"),
    ]:
        with pytest.raises(yolo.InputError, match=message):
            yolo.compress(model, shapes, compressed, **options)
    assert contents(compressed) == before


def test_overwriting_leaves_nothing_of_the_old_run(cli, compressed, run, shapes, tmp_path):
    out = shutil.copytree(compressed, tmp_path / "again")
    (out / "notes.txt").write_text("mine")
    names = yolo.load_model(run).class_names[:0:-1]
    options = "--latency", 1e6, "--overwrite", "--classes", *names
    status, printed, _ = cli("compress", run, shapes, "--out", out, *options)
    assert status == 0
    assert "The source is kept, since it is fast enough." in printed
    assert yolo.Detector(out / "model.tflite").class_names == tuple(names[::-1])
    left = {path.name for path in contents(out) if not path.name.startswith(".")}
    assert left == {"compression.json", "model.keras", "model.tflite", "report.html", "notes.txt"}


def test_a_search_that_cannot_begin_writes_nothing(run, shapes, tmp_path):
    for model, options, message in [
        (small_model(), {}, "classes that the model lacks"),
        (run, {"latency": 5, "max_loss": 0.1}, "max_loss cannot be used"),
        (run, {"latency": 0}, "latency"),
        (run, {"minutes": float("nan")}, "minutes"),
        (run, {"resume": True}, "nothing to resume"),
    ]:
        with pytest.raises(yolo.InputError, match=message):
            yolo.compress(model, shapes, tmp_path / "out", **options)
    assert not contents(tmp_path)


def test_a_later_formats_search_is_refused(compressed, tmp_path):
    state = msgspec.to_builtins(Search.read(compressed / "compression.json"))
    (path := tmp_path / "compression.json").write_text(json.dumps(state | {"format_version": 99}))
    with pytest.raises(yolo.InputError, match="Upgrade"):
        Search.read(path)
