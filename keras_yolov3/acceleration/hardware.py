"""What this machine offers, and the TensorFlow settings that make use of it."""

import os
import platform
from functools import cache
from pathlib import Path

from keras_yolov3.errors import InputError


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_flags() -> set[str]:
    info = Path("/proc/cpuinfo")
    return set(info.read_text().split()) if info.exists() else set()


def cpu_only() -> bool:
    """Whether TensorFlow sees no accelerator."""
    import tensorflow as tf

    return all(device.device_type == "CPU" for device in tf.config.get_visible_devices())


def require_tensorflow(job: str) -> None:
    """Refuse a job that builds TensorFlow graphs from a model, if Keras is on another backend."""
    import keras

    if (backend := keras.backend.backend()) != "tensorflow":
        raise InputError(
            f"{job} needs Keras's TensorFlow backend, and this process uses {backend}. "
            "Save the model, and open it in a process with KERAS_BACKEND=tensorflow."
        )
    check_not_forked()


def check_not_forked(library: str = "TensorFlow") -> None:
    """A fork inherits a library's thread pools without their threads, and would wait for ever."""
    if _first_to_use(library) != os.getpid():
        raise InputError(
            f"{library} cannot run in a process that was forked after it had started. Use "
            'multiprocessing.get_context("spawn"), threads, or a .tflite file.'
        )


@cache
def _first_to_use(library: str) -> int:
    return os.getpid()


def batch_of_one_is_slow() -> bool:
    """Whether convolving a batch of one with a kernel that is no constant is 100 times too slow.

    TensorFlow then asks oneDNN for a layout that only its reference code has on AVX2.
    """
    return uses_onednn() and "avx512f" not in cpu_flags() and cpu_only()


def uses_onednn() -> bool:
    by_default = "1" if cpu_flags() & {"avx512_vnni", "avx_vnni"} else "0"
    return (
        os.environ.get("TF_ENABLE_ONEDNN_OPTS", by_default) == "1"
        and platform.machine() == "x86_64"
    )


def prefer_onednn() -> None:
    """Have TensorFlow, if it is yet to load, use oneDNN's kernels on x86 Linux.

    It does so by itself only on recent CPUs, though they double training speed on older ones too.
    The catch is `batch_of_one_is_slow`, so only the command line, in its own process, calls this.
    """
    if platform.system() == "Linux" and platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
