"""Environments for the programs that we are tested and measured against.

They cannot share ours: each pins another TensorFlow or OpenCV, or is no Python package at all.
`python -m tools.peers NAME...` installs them under `.peers`, or wherever `KERAS_YOLOV3_PEERS`
points. `gpu` needs micromamba, `web` needs npm and Chromium, and `arm` needs Debian's qemu-user.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("KERAS_YOLOV3_PEERS") or ROOT / ".peers").resolve()

OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
"""Put before a command that would call an outside host. It leaves only loopback."""

_WITHOUT_TENSORFLOW = [
    ["ai-edge-litert", "av", "filelock", "google-crc32c", "hotcoco", "lxml", "msgspec"],
    ["opencv-python-headless", "pillow", "pillow-heif", "protobuf", "pyyaml"],
    ["simplejpeg", "tqdm"],
]
INSTALLS: dict[str, list[list[str]]] = {
    "litert": [["ai-edge-litert", "numpy"]],
    "device": _WITHOUT_TENSORFLOW,
    "tracking": [*_WITHOUT_TENSORFLOW, ["rich", "supervision"], ["--no-deps", "trackers"]],
    "mediapipe": [["mediapipe"]],
    "serving": [["tensorflow-cpu==2.20.*"], ["--no-deps", "tensorflow-serving-api==2.20.*"]],
    "openvino": [*_WITHOUT_TENSORFLOW, ["openvino", "nncf"]],
    "labelling": [["datumaro", "label-studio-sdk"]],  # CVAT imports through Datumaro
    "torch": [["torch", "torchvision", "ultralytics", "lap", "onnx"]],
    "oldest": [["tensorflow==2.21.0", "keras==3.13.2", "-r", str(ROOT / "pyproject.toml")]],
    "gpu": [["ai-edge-litert", "numpy"]],
    "web": [],
}

_UV = [sys.executable, "-m", "uv", "--quiet", "--no-config"]
_CORTEX_A76 = {
    "proc/cpuinfo": "processor: 0\nCPU implementer: 0x41\nCPU architecture: 8\nCPU part: 0xd0b\n",
    "sys/devices/system/cpu/possible": "0\n",
    "sys/devices/system/cpu/present": "0\n",
}
"""One core of a Raspberry Pi 5, and of many phones."""


def find(name: str) -> Path | None:
    """The peer's Python, if it is installed."""
    record = HOME / name / "installed"
    current = record.exists() and record.read_text() == _recipe(name)
    return HOME / name / "bin" / "python" if current else None


def install(name: str) -> Path:
    """The peer's Python, installed first if need be."""
    folder = HOME / name
    if not find(name):
        if name == "arm":
            _arm_python(folder)
        else:
            _environment(folder, INSTALLS[name])
        if name == "gpu":  # a Vulkan driver that runs on the CPU, and has float16
            _run("micromamba", "create", "-qyp", folder / "mesa", "conda-forge::mesa-lavapipe")
        if name == "web":
            _run("npm", "install", "--silent", "--prefix", folder, "@litertjs/core@2")
        (folder / "installed").write_text(_recipe(name))
    return folder / "bin" / "python"


def _recipe(name: str) -> str:
    """What a peer is made of, so that it is installed again when that changes."""
    return str(INSTALLS.get(name)).replace(str(ROOT), "")


def _environment(folder: Path, installs: list[list[str]]) -> None:
    _run(*_UV, "venv", "--clear", "--python", sys.executable, folder)
    for packages in installs:
        _run(*_UV, "pip", "install", "--compile-bytecode", "--python", folder, *packages)


def _arm_python(folder: Path) -> None:
    """Debian's arm64 Python with LiteRT's aarch64 wheel, unpacked and run by QEMU."""
    root, apt = folder / "root", folder / "apt"
    for part in apt / "lists" / "partial", apt / "archives" / "partial", folder / "bin":
        part.mkdir(parents=True, exist_ok=True)
    settings = {"APT::Architecture": "arm64", "APT::Architectures": "arm64", "Dir::State": apt}
    settings |= {"Dir::State::status": os.devnull, "Dir::Cache": apt}
    apt_get = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    _run(*apt_get, "update")
    _run(*apt_get, "install", "--download-only", "--no-install-recommends", "python3", "libstdc++6")
    for package in (apt / "archives").glob("*.deb"):
        _run("dpkg-deb", "--extract", package, root)

    python = (root / "usr" / "bin" / "python3").resolve()
    _run(
        *(*_UV, "pip", "install", "--python", sys.executable, "ai-edge-litert", "numpy"),
        *("--python-platform", "aarch64-manylinux_2_34"),
        *("--python-version", python.name.removeprefix("python")),
        *("--target", root / "usr" / "lib" / "python3" / "dist-packages"),
    )
    # XNNPACK chooses its kernels by these files, and crashes on the host's.
    for file, text in _CORTEX_A76.items():
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).write_text(text)
    command = shlex.join(["qemu-aarch64", "-cpu", "cortex-a76", "-L", str(root), str(python)])
    (folder / "bin" / "python").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "bin" / "python").chmod(0o755)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


if __name__ == "__main__":
    for peer in sys.argv[1:]:
        install(peer)
