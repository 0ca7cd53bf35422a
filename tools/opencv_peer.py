"""OpenCV DNN from a photo to boxes, the way that its users write it, but vectorised."""

from pathlib import Path

import cv2
import numpy as np

RawDetections = tuple[np.ndarray, np.ndarray, np.ndarray]


def suppressed(boxes: np.ndarray, scores: np.ndarray, threshold: float) -> RawDetections:
    """OpenCV's per-class NMS over `[N, 4]` centres and shapes and `[N, C]` scores, as corners."""
    rows, labels = np.nonzero(scores > threshold)
    corner, shape, scores = (
        boxes[rows, :2] - boxes[rows, 2:] / 2,
        boxes[rows, 2:],
        scores[rows, labels],
    )
    kept = cv2.dnn.NMSBoxesBatched(np.hstack([corner, shape]), scores, labels, threshold, 0.45)  # type: ignore[arg-type]
    best = np.array(kept, int)[:100]
    return np.hstack([corner, corner + shape])[best], scores[best], labels[best]


class OpenCVDetector:
    """Stretches, as `blobFromImage` does."""

    def __init__(self, cfg: Path, weights: Path, size: tuple[int, int], score: float) -> None:
        # Without `thresh`, OpenCV zeroes every score under 0.2.
        text = cfg.read_text().replace("[yolo]", f"[yolo]\nthresh={score}")
        self.net = cv2.dnn.readNetFromDarknet(
            np.frombuffer(text.encode(), np.uint8), np.fromfile(weights, np.uint8)
        )
        self.size, self.score = size, score

    def forward(self, bgr: np.ndarray, layers: list[str] | None = None) -> list[np.ndarray]:
        self.net.setInput(cv2.dnn.blobFromImage(bgr, 1 / 255, self.size[::-1], swapRB=True))
        return list(self.net.forward(layers or self.net.getUnconnectedOutLayersNames()))

    def __call__(self, photo: Path) -> RawDetections:
        bgr = cv2.imread(str(photo))
        assert bgr is not None, f"OpenCV cannot read {photo}"
        rows, extent = np.concatenate(self.forward(bgr)), np.array(bgr.shape[1::-1] * 2)
        rows = rows[rows[:, 4] > self.score]
        boxes, scores, labels = suppressed(rows[:, :4] * extent, rows[:, 5:], self.score)
        return boxes.clip(0, extent), scores, labels
