import json
import shutil
import subprocess
import sys
import zipfile

import keras
import pytest

import keras_yolov3 as yolo


def test_help_inspect_and_tflite_do_not_load_tensorflow(run, shapes, photos):
    commands = [
        ["inspect", shapes],
        ["anchors", shapes],
        ["detect", run / "model.tflite", photos[0]],
        ["evaluate", run / "model.tflite", shapes],
    ]
    script = (
        "import json, sys; from keras_yolov3.cli.main import main\n"
        "assert not any(main(command) for command in json.loads(sys.argv[1]))\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, json.dumps(commands, default=str)], check=True)


def test_tensorflow_starts_in_silence(run, shapes):
    command = [
        sys.executable,
        "-m",
        "keras_yolov3",
        "evaluate",
        run / "model.keras",
        shapes,
        "--json",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    metrics = json.loads(done.stdout)
    assert done.stderr == ""
    assert metrics["ap"] == pytest.approx(yolo.evaluate(run / "model.tflite", shapes).ap, abs=0.005)
    assert list(metrics["per_class"]) == ["disc", "square", "triangle"]


def test_anchors_prints_the_curve(cli, shapes):
    status, out, _ = cli("anchors", shapes, "-k", 4, "--size", 128)
    lines = out.splitlines()
    assert (status, len(lines[1].split()), "at 96x128" in lines[0]) == (0, 4, True)
    assert float(lines[4].split()[1]) < float(lines[-1].split()[1]) <= 1


@pytest.fixture
def mess(run, shapes, photos, saved_model, tmp_path, monkeypatch):
    """A working folder with good inputs and bad ones."""
    monkeypatch.chdir(tmp_path)
    for name, target in {"run": run, "data": shapes, "photo.jpg": photos[0]}.items():
        (tmp_path / name).symlink_to(target)
    for suffix in "keras", "tflite":
        (tmp_path / f"cut.{suffix}").write_bytes((run / f"model.{suffix}").read_bytes()[:50_000])
    for name in "notes.txt", "junk.weights", "junk.mp4", "there.tflite":
        (tmp_path / name).write_text("epochs = lots and lots")
    shutil.copytree(saved_model, tmp_path / "cut-model")
    (tmp_path / "cut-model" / "saved_model.pb").write_bytes(b"\x08\x01\x12\xff")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "named"),
    [
        *(
            (f"{start} {bad}", bad)
            for start in (
                "inspect",
                "anchors",
                "train --out o",
                "records --out o",
                "evaluate run/model.tflite",
            )
            for bad in ("gone", "photo.jpg")
        ),
        *(
            (command.format(bad), bad)
            for command in (
                "evaluate {} data",
                "detect {} photo.jpg --out o",
                "export {} --out o.tflite",
                "train data --out o --model {}",
            )
            for bad in (
                "gone.keras",
                "notes.txt",
                "cut.keras",
                "cut.tflite",
                "junk.weights",
                "cut-model",
            )
        ),
        ("detect run/model.tflite gone.jpg", "gone.jpg"),
        ("detect run/model.tflite notes.txt", "notes.txt"),
        ("detect run/model.tflite junk.mp4", "junk.mp4"),
        ("detect run/model.tflite photo.jpg --score 7", "7"),
        ("evaluate run/model.tflite data --split tset", "'test'"),
        ("export run/model.keras --out there.tflite --overwrite", "never replaced"),
        ("export run/model.keras --out o.tflite --size 100", "100"),
        ("export run/model.keras --out o.tflite --quantize int8", "--data"),
        ("export run/model.keras --out o", "format"),
        ("train data --out run", "--resume"),
        ("train data --out run --overwrite --model run/model.keras", "one of the inputs"),
        ("train data --out o --resume", "no run to resume"),
        ("train data --out run --resume --epochs 99", "epochs 24"),
        ("train data --out data/o", "inside the dataset"),
        ("train data --out o --size 100", "100"),
        ("train data --out o --epochs 0", "epochs"),
        ("train data --out o --model yolov3-tony", "'yolov3-tiny'"),
        ("train data --out o --config notes.txt", "notes.txt"),
        ("train data --out o --names notes.txt", "names"),
        ("inspect data --size 320", "--out"),
        ("export run/model.keras --out o.tflite --images data", "--data"),
        ("demo --out run --overwrite", "no demo"),
        ("demo --out notes.txt", "notes.txt"),
    ],
)
def test_bad_input_gets_a_short_message_and_leaves_nothing(cli, mess, command, named):
    before = sorted(mess.rglob("*"))
    status, out, err = cli(*command.split())
    assert (status, out) == (2, "")
    assert named in err
    assert len(err) < 600
    assert sorted(mess.rglob("*")) == before


@pytest.mark.parametrize("options", ["ro", "size=4k"], ids=["read-only", "full"])
def test_a_disk_that_takes_nothing(need, mess, options):
    """Every writing command, on a real file system that is mounted for this process alone."""
    alone = ["unshare", "--map-root-user", "--mount"]
    need(
        shutil.which("unshare") and not subprocess.run([*alone, "true"]).returncode,
        "`unshare --mount`",
    )
    commands = [
        *("demo", "inspect data", "records data", "detect run/model.tflite photo.jpg"),
        "train data --model yolov3-tiny --width 0.1 --size 32 --epochs 1",
        *(
            f"export run/model.keras --format {kind}"
            for kind in ("tflite", "savedmodel", "darknet")
        ),
    ]
    script = (
        "import sys, pathlib; from keras_yolov3.cli.main import main\n"
        "for n, command in enumerate(sys.argv[1:]):\n"
        "    assert main([*command.split(), '--out', f'disk/{n}.tflite']) == 2, command\n"
        "    assert not [p for p in pathlib.Path('disk').rglob('*') if p.is_file()], command"
    )
    (mess / "disk").mkdir()
    mount = f'mount -t tmpfs -o {options} tmpfs disk && exec "$@"'
    done = subprocess.run(
        [*alone, "sh", "-c", mount, "-", sys.executable, "-c", script, *commands],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert len(errors) == len(commands)
    assert all("disk" in line and ("Read-only" in line or "No space" in line) for line in errors), (
        errors
    )


def test_a_keras_file_that_holds_code_is_refused(cli, mess):
    keras.Sequential([keras.Input([1]), keras.layers.Lambda(lambda x: x)]).save("code.keras")
    status, _, err = cli("detect", "code.keras", "photo.jpg")
    assert (status, "not a YOLOv3" in err) == (2, True)

    # Code in the one part of our own files that Keras would build objects from is never looked at.
    with zipfile.ZipFile("code.keras") as code, zipfile.ZipFile("run/model.keras") as ours:
        config = json.loads(ours.read("config.json"))
        config["config"]["plan"]["layers"][0] = json.loads(code.read("config.json"))
        with zipfile.ZipFile("mixed.keras", "w") as mixed:
            mixed.writestr("config.json", json.dumps(config))
            mixed.writestr("model.weights.h5", ours.read("model.weights.h5"))
    status, _, err = cli("detect", "mixed.keras", "photo.jpg")
    assert (status, "damaged" in err) == (2, True)
