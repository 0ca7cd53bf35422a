"""Engines for `Detector` that run a `.tflite` file in another process, in a device's runtime."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from keras_yolov3.files.images import encode_photo
from keras_yolov3.inference.engines.engine import RawDetections
from keras_yolov3.inference.engines.litert import LiteRTEngine, to_rows
from tools import peers

HERE = Path(__file__).parent

DEVICES = {
    "gpu-float16": ("gpu", "float16"),
    "gpu-float32": ("gpu", "float32"),
    "arm": ("arm", "cpu"),
    "browser": ("web", "wasm"),
    "browser-gpu": ("web", "webgpu"),
}
"""Each one's peer, and how that is run."""


class DeviceEngine:
    batch_size = 1000  # each call starts the runtime anew

    def __init__(self, path: Path, device: str) -> None:
        self.path, self.spec = path.resolve(), LiteRTEngine(path).spec
        self.peer, self.mode = DEVICES[device]
        self.log = ""
        """What the runtime said during the last call."""

    def __call__(self, inputs: Sequence[np.ndarray]) -> list[RawDetections]:
        with TemporaryDirectory() as folder:
            run = self._in_browser if self.peer == "web" else self._in_litert
            return run(inputs, Path(folder))

    @property
    def ops_on_gpu(self) -> int:
        """As the accelerator itself counts them."""
        return sum(map(int, re.findall(r"(\d+) operations will run on the GPU", self.log)))

    def _in_litert(self, inputs: Sequence[np.ndarray], folder: Path) -> list[RawDetections]:
        np.save(folder / "inputs.npy", inputs)
        results = self._run("in_litert.py", self.path, folder / "inputs.npy", self.mode)
        return [
            to_rows([np.array(o, np.float32) for o in four], self.spec.size) for four in results
        ]

    def _in_browser(self, inputs: Sequence[np.ndarray], folder: Path) -> list[RawDetections]:
        manual = (peers.ROOT / "docs" / "mobile.md").read_text("utf-8")
        (script,) = re.findall(r"(?ms)^```js\n(.*?)^```", manual)
        (folder / "detector.js").write_text(script.replace('"wasm"', f'"{self.mode}"'), "utf-8")
        shutil.copy(HERE / "page.html", folder / "index.html")
        (folder / "model.tflite").symlink_to(self.path)
        (folder / "node_modules").symlink_to(peers.HOME / "web" / "node_modules")
        names = [f"{index}.png" for index in range(len(inputs))]
        (folder / "photos.json").write_text(json.dumps(names))
        for name, pixels in zip(names, inputs, strict=True):
            (folder / name).write_bytes(encode_photo(pixels, "PNG"))

        results = self._run("in_browser.py", folder)
        if "error" in results:
            raise RuntimeError(f"{results['error']}\n{self.log[-3000:]}")
        return [
            (
                np.array([one["box"] for one in found], np.float32).reshape(-1, 4),
                np.array([one["score"] for one in found], np.float32),
                np.array([one["label"] for one in found], np.int32),
            )
            for found in results
        ]

    def _run(self, script: str, *arguments: str | Path) -> Any:
        python, environment = peers.install(self.peer), dict(os.environ)
        for driver in (peers.HOME / self.peer).glob("mesa/share/vulkan/icd.d/*.json"):
            environment["VK_ICD_FILENAMES"] = str(driver)
        command: list[str | Path] = [*peers.OFFLINE, python, "-I", HERE / script, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        self.log = done.stderr
        if done.returncode:
            raise RuntimeError(self.log[-3000:])
        return json.loads(done.stdout.splitlines()[-1])
