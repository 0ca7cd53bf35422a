"""Time what users call beside the peers, and print Markdown tables. Linux only."""

import argparse
from collections.abc import Callable

from tools.benchmark import inference, jobs
from tools.benchmark.inference import FEW, KERAS, MAIN, OTHERS, contest
from tools.benchmark.materials import Network

FULL, TINY = Network("yolov3"), Network("yolov3-tiny")


def variants(rounds: int) -> None:
    contest(TINY, FEW, rounds, score=0.005)
    contest(TINY, [*FEW, "model.keras", "OpenVINO int8", "int8.onnx"], rounds, batch=16)
    for changes in {"size": 320}, {"size": 608}, {"classes": 1}:
        contest(Network("yolov3-tiny", **changes), FEW, rounds)


PARTS: dict[str, Callable[[int], None]] = {
    "step": lambda rounds: jobs.training_step(rounds // 3),
    "tiny": lambda rounds: contest(TINY, MAIN, rounds),
    "overheads": lambda rounds: inference.overheads(TINY, rounds),
    "yolov3": lambda rounds: contest(FULL, MAIN + KERAS, rounds),
    "interfaces": lambda rounds: contest(TINY, FEW + KERAS + OTHERS, rounds),
    "variants": variants,
    "commands": lambda rounds: inference.commands(TINY, rounds // 3),
    "pipeline": jobs.input_pipeline,
    "cache": lambda _: jobs.cache_memory(),
    "scoring": lambda _: jobs.scoring(),
    "loading": lambda _: jobs.loading(),
    "small": jobs.small_jobs,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tools.benchmark", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=PARTS, help="these parts, not all")
    parser.add_argument(
        "--quick", action="store_true", help="tiny and its overheads, in few rounds"
    )
    parser.add_argument("--trained", metavar="WEIGHTS", help="also a trained Darknet model, at 320")
    args = parser.parse_args()
    rounds = 3 if args.quick else 7
    usual = ["tiny", "overheads"] if args.quick else list(PARTS)
    for part in usual if args.only is None else args.only:
        PARTS[part](rounds)
    if args.trained:
        contest(Network(args.trained, 320), MAIN, rounds)
