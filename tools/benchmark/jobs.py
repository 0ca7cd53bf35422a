"""The contests that are not inference: the training step, scoring, loading and anchors."""

import msgspec

from keras_yolov3.architecture.official import official_plan
from keras_yolov3.datasets.shapes import write_shapes
from keras_yolov3.training.devices import fastest_precision
from tools import peers
from tools.benchmark.materials import FOLDER, Network
from tools.benchmark.workers import Job, compare, print_table, race, started


def training_step(rounds: int) -> None:
    data, plan, precision = _data(), official_plan("yolov3", 3), fastest_precision()
    inputs = {index: shape[2] for index, shape in plan.kernel_shapes().items()}
    torch = msgspec.to_builtins(plan.layers), inputs, precision != "float32"
    jobs = {
        "stock Keras layers, float32": Job("steps.keras_step", (data, "yolov3", True)),
        f"PyTorch, channels last, {precision}": Job(
            "steps.torch_step", torch, [peers.install("torch")]
        ),
        f"ours, {precision}": Job("steps.keras_step", (data, "yolov3", False)),
    }
    compare("a yolov3 training step", jobs, rounds)


def input_pipeline(rounds: int) -> None:
    jobs = {
        "a yolov3-tiny step": Job("steps.keras_step", (_data(), "yolov3-tiny", False)),
        "ten batches with all augmentation, on one core": Job("steps.pipeline_batch", (_data(),)),
    }
    compare("the input pipeline", jobs, rounds)


def cache_memory() -> None:
    print("\n| cache budget, MB | photos | MB above idle |\n|---|--:|--:|")
    with started({str(mb): Job("steps.cache_memory", (_data(), mb)) for mb in (0, 500)}) as workers:
        for budget, worker in workers.items():
            print("| {} | {} | {:.0f} |".format(budget, *worker.first_result))


def scoring() -> None:
    with started(
        {name: Job("steps.scoring", (name,)) for name in ("pycocotools", "ours")}
    ) as workers:
        theirs, ours = (worker.first_result for worker in workers.values())
        if abs(theirs - ours) > 1e-6:
            raise SystemExit(f"Our AP is {ours}, but that of pycocotools is {theirs}.")
        print_table("scoring 5,000 images", race(workers, 1))


def loading() -> None:
    jobs = {
        "building": Job("steps.loading", ("",)),
        "loading": Job("steps.loading", (Network("yolov3").file("darknet"),)),
    }
    print("\n| yolov3 and its 248 MB of weights | s | MB above idle |\n|---|--:|--:|")
    with started(jobs) as workers:
        for name, worker in workers.items():
            print("| {} | {:.2f} | {:.0f} |".format(name, *worker.first_result))


def small_jobs(rounds: int) -> None:
    compare("anchors", {"9 for 860,000 boxes": Job("steps.anchors")}, rounds)
    compare(
        "the machine's peak",
        {"a matrix product of 17.2 GFLOP": Job("steps.matrix_product")},
        rounds,
    )


def _data() -> str:
    if not (folder := FOLDER / "shapes").exists():
        write_shapes(folder, {"train": 64, "val": 1}, (480, 640))
    return str(folder)
