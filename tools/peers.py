"""Environments for the programs that we are tested and measured against.

They cannot share ours: each pins another TensorFlow or OpenCV. `python -m tools.peers NAME...`
installs them under `.peers`, or wherever `KERAS_YOLOV3_PEERS` points.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("KERAS_YOLOV3_PEERS") or ROOT / ".peers")

INSTALLS = {
    "litert": [["ai-edge-litert", "numpy"]],
    "device": [["ai-edge-litert", "msgspec", "opencv-python-headless", "pillow", "tqdm"]],
    "mediapipe": [["mediapipe"]],
    "serving": [["tensorflow-cpu==2.20.*"], ["--no-deps", "tensorflow-serving-api==2.20.*"]],
    "openvino": [["openvino", "nncf", "opencv-python-headless"]],
    "torch": [["torch", "torchvision", "ultralytics"]],
}


def find(name: str) -> Path | None:
    """The peer's Python, if it is installed."""
    return HOME / name / "bin" / "python" if (HOME / name / "installed").exists() else None


def install(name: str) -> Path:
    """The peer's Python, installed first if need be."""
    python, uv = HOME / name / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    if not find(name):
        subprocess.run(
            [*uv, "venv", "--clear", "--python", sys.executable, HOME / name], check=True
        )
        for packages in INSTALLS[name]:
            subprocess.run(
                [*uv, "pip", "install", "--compile-bytecode", "--python", python, *packages],
                check=True,
            )
        (HOME / name / "installed").touch()
    return python


if __name__ == "__main__":
    for peer in sys.argv[1:]:
        install(peer)
