"""Run in a peer's environment: RUNTIME FILE PHOTO... gives each photo's detections as JSON."""

import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
runtime, file, *photos = sys.argv[1:]

if runtime == "opencv":
    import cv2

    net, found = cv2.dnn.readNetFromONNX(file), []
    for photo in photos:
        net.setInput(cv2.imread(photo, cv2.IMREAD_COLOR_RGB)[None])
        *columns, count = net.forward(["boxes", "scores", "labels", "num_detections"])
        found.append([column[0, : count.item()].tolist() for column in columns])
    print(json.dumps(found))
else:
    import keras_yolov3 as yolo

    if runtime == "avx2":
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    detector = yolo.Detector(file, 0.005, precision="bfloat16" if runtime == "bfloat16" else None)
    results = [detector(photos[0]), *detector(photos[1:])]  # alone, and as a batch
    if not os.fork():  # where a batch would wait for ever
        signal.alarm(20)
        with suppress(yolo.InputError):
            detector(photos)
            os._exit(1)
        os._exit(0)
    assert os.wait()[1] == 0
    assert type(detector.engine).__name__ == "OpenVINOEngine"
    assert not {"tensorflow", "openvino_telemetry"} & {name.split(".")[0] for name in sys.modules}
    print(json.dumps([[part.tolist() for part in (r.boxes, r.scores, r.labels)] for r in results]))
