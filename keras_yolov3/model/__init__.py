"""The network, its loss, and the way from its heads to detections.

Importing this registers the model with Keras, so that `keras.saving.load_model` can open it.
"""

from keras_yolov3.model.loss import YOLOLoss
from keras_yolov3.model.yolov3 import YOLOv3

__all__ = ["YOLOLoss", "YOLOv3"]
