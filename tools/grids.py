"""Draw `docs/grids.png`: each head's grid, with its anchors on the cell of one object."""

import numpy as np

from keras_yolov3.files.images import encode_photo
from keras_yolov3.geometry.coding import placed_anchors
from keras_yolov3.geometry.grid import predictor_table
from keras_yolov3.inference.drawing import draw_boxes
from keras_yolov3.model import YOLOv3
from tools.peers import ROOT

SIZE, BOX = 416, np.array([110, 142, 190, 282], np.float32)

panels = []
for head in YOLOv3(["object"], width=0.01).heads:
    pixels = np.full((SIZE, SIZE, 3), 250, np.uint8)
    cell = (BOX[:2] + BOX[2:]) / 2 // head.stride
    left, top = (cell * head.stride).astype(int)
    pixels[:: head.stride] = pixels[:, :: head.stride] = 210
    pixels[top : top + head.stride, left : left + head.stride] = 90
    table = predictor_table([head], (SIZE, SIZE))
    anchors = np.asarray(placed_anchors(table[(table[:, :2] == cell).all(axis=1)])).clip(
        0, SIZE - 1
    )
    names = [f"{w:g}x{h:g}" if max(w, h) > 100 else "" for w, h in head.anchors]
    pixels = draw_boxes(
        pixels, np.vstack([anchors, BOX]), np.array([1, 1, 1, 0]), [*names, "object"]
    )
    panels.append(np.pad(pixels, [(0, 0), (0, 12), (0, 0)], constant_values=255))
(ROOT / "docs" / "grids.png").write_bytes(encode_photo(np.hstack(panels)[:, :-12], "PNG"))
