"""Contenders in processes of their own, timed in turns so that the machine's noise falls on all.

Run as a script, this file is the worker. It needs only the standard library, so that it starts in
any peer's environment.
"""

import contextlib
import importlib
import json
import os
import re
import resource
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Job(NamedTuple):
    """`function(*arguments)` sets a contender up, and returns the call that is to be timed."""

    function: str
    arguments: tuple = ()
    python: Sequence[str | Path] = (sys.executable,)
    """The command that starts it."""
    onednn: bool = True


class Timing(NamedTuple):
    milliseconds: float
    """The median call."""
    start_seconds: float
    """Imports, loading and the first call."""
    peak_megabytes: float


class Worker:
    def __init__(self, job: Job) -> None:
        env = os.environ | {
            "TF_ENABLE_ONEDNN_OPTS": str(int(job.onednn)),
            "TF_CPP_MIN_LOG_LEVEL": "3",
        }
        command = [
            *job.python,
            "-m",
            __name__,
            job.function,
            json.dumps(job.arguments, default=str),
        ]
        started = time.perf_counter()
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT, env=env
        )
        self.first_result = self._reply()
        self.start_seconds = time.perf_counter() - started

    def time(self, seconds: float) -> list[float]:
        """The durations of as many calls as fill that time, and at least one."""
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        durations, self.peak_megabytes = self._reply()
        return durations

    def _reply(self) -> Any:
        assert self.process.stdout, "the worker's output is piped"
        if not (line := self.process.stdout.readline()):
            raise RuntimeError(f"{self.process.args!r} failed")
        self.process.send_signal(signal.SIGSTOP)  # or its idle threads spin on the next one's time
        return json.loads(line)


def peak_megabytes() -> float:
    """Of this process, or of the largest that it has run."""
    own = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1000


@contextlib.contextmanager
def started(jobs: Mapping[str, Job]) -> Iterator[dict[str, Worker]]:
    workers: dict[str, Worker] = {}
    try:
        for name, job in jobs.items():
            workers[name] = Worker(job)
        yield workers
    finally:
        for worker in workers.values():
            worker.process.kill()
            worker.process.communicate()


def race(workers: Mapping[str, Worker], rounds: int, seconds: float = 0.15) -> dict[str, Timing]:
    turns = [
        {name: worker.time(seconds) for name, worker in workers.items()} for _ in range(rounds)
    ]
    return {
        name: Timing(
            1e3 * statistics.median(call for turn in turns for call in turn[name]),
            worker.start_seconds,
            worker.peak_megabytes,
        )
        for name, worker in workers.items()
    }


def print_table(title: str, timings: Mapping[str, Timing]) -> None:
    """In Markdown, with each speed relative to the first row's."""
    print(f"\n| {title} | ms | speed | start, s | peak MB |\n|---|--:|--:|--:|--:|")
    first = next(iter(timings.values())).milliseconds
    for name, (ms, start, peak) in timings.items():
        print(f"| {name} | {ms:.2f} | {first / ms:.2f}× | {start:.1f} | {peak:.0f} |", flush=True)


def compare(title: str, jobs: Mapping[str, Job], rounds: int) -> None:
    with started(jobs) as workers:
        print_table(title, race(workers, rounds))


def _serve(function: str, arguments: str) -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    module, _, name = function.rpartition(".")
    call = getattr(importlib.import_module(f"tools.benchmark.{module}"), name)(
        *json.loads(arguments)
    )
    print(json.dumps(call(), default=lambda array: array.tolist()), file=replies)
    for seconds in map(float, sys.stdin):
        durations: list[float] = []
        while sum(durations) < seconds:
            start = time.perf_counter()
            call()
            durations.append(time.perf_counter() - start)
        print(json.dumps([durations, peak_megabytes()]), file=replies)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
