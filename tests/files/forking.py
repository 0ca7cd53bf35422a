"""Runs each line of its input, `[steps, signal, arguments]`, as a command in a forked process.

The process sends itself the signal at that step of its work on files. TensorFlow is imported once,
here, and started only in the forks.
"""

import itertools
import json
import os
import sys

import keras_yolov3.training.demo  # noqa: F401
from keras_yolov3.cli.main import main

for line in sys.stdin:
    steps, stop, arguments = json.loads(line)
    if not (child := os.fork()):
        counter = itertools.count(1)

        def step(event, details, steps=steps, stop=stop, counter=counter):
            changes = event in ("os.rename", "os.remove") or (
                event == "open"
                and not isinstance(details[0], int)
                and details[2] & (os.O_WRONLY | os.O_RDWR)
            )
            if changes and details[0] != os.devnull and next(counter) == steps:
                os.kill(os.getpid(), stop)

        os.dup2(2, 1)
        sys.addaudithook(step)
        os._exit(main(arguments))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
