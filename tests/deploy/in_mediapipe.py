"""MediaPipe's ObjectDetector, with the manual's padding: `model height width photo...`."""

import json
import sys

import cv2
import mediapipe as mp
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

model, height, width, *photos = sys.argv[1:]
results = []
with vision.ObjectDetector.create_from_options(
    vision.ObjectDetectorOptions(BaseOptions(model))
) as detector:
    for photo in photos:
        pixels = cv2.imread(photo, cv2.IMREAD_COLOR_RGB)
        h, w = pixels.shape[:2]
        scale = max(h / int(height), w / int(width))
        padded = np.full((round(int(height) * scale), round(int(width) * scale), 3), 128, np.uint8)
        top, left = (padded.shape[0] - h) // 2, (padded.shape[1] - w) // 2
        padded[top : top + h, left : left + w] = pixels
        rows = []
        for found in detector.detect(mp.Image(mp.ImageFormat.SRGB, padded)).detections:
            box = found.bounding_box
            x, y = box.origin_x - left, box.origin_y - top
            corners = np.clip([x, y, x + box.width, y + box.height], 0, [w, h, w, h]).tolist()
            rows += [[corners, each.score, each.category_name] for each in found.categories]
        results.append(rows)
print(json.dumps(results))
