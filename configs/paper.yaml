# YOLOv3 as published: Darknet's loss and assignment, and the [net] values of its yolov3.cfg with
# the schedule scaled to the run. Not trained to the end here.
format_version: 3
model: yolov3
size: 416
crop: 0
optimizer: sgd
lr: 0.001
momentum: 0.9
weight_decay: 0.0005
warmup: 0.002  # burn_in 1000 of 500200 steps
decay: steps
batch_size: 64  # in one piece, where Darknet takes 16: lower it to fit the machine
augmentation: {flip: 0.5, scale: 0.3, shift: 0.1, colour: 0.5, mosaic: 0}
assignment: {match: shape, ratio: 1, reach: 0, contested: share}
loss:
  box: paper
  objectness: one
  ignore: predicted
  ignore_iou: 0.5
  box_weight: 1
  class_weight: 1
  balance: 0
  confusion_weight: 0
  divide_by: images
