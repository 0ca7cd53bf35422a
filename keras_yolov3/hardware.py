"""What this machine offers, and the TensorFlow settings that make use of it."""

import os
import platform
from pathlib import Path


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_flags() -> set[str]:
    info = Path("/proc/cpuinfo")
    return set(info.read_text().split()) if info.exists() else set()


def prefer_onednn() -> None:
    """Have TensorFlow, if it is yet to load, use oneDNN's kernels on x86 Linux.

    It does so by itself only on the newest CPUs, though they double training speed on older ones.
    """
    if platform.system() == "Linux" and platform.machine() == "x86_64":
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
