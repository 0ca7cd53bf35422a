format_version: 2
model: yolov3-tiny
weights: null
cfg: null
names: null
width: 0.03125
size: [64, 64]
resize: letterbox
anchors:
- [8.0, 8.0]
- [9.0, 9.0]
- [11.0, 11.0]
- [13.0, 13.0]
- [15.0, 15.0]
- [18.0, 18.0]
multi_label: false
epochs: 12
minutes: null
patience: null
batch_size: 4
freeze: 0
seed: 0
optimizer: adamw
lr: 0.01
output_boost: 5.0
momentum: 0.8
weight_decay: 0.05
warmup: 0.1
decay: cosine
augmentation: {flip: 0.5, scale: 0.1, shift: 0.1, colour: 0.2, mosaic: 0.0}
mosaic_until: 0.75
assignment: {match: shape, ratio: 2.0, reach: 0.15, contested: move}
loss: {box: giou, objectness: iou, ignore: none, ignore_iou: 0.5, box_weight: 5.0,
  class_weight: 0.5, balance: 0.5, divide_by: positives, log_heads: 0}
precision: float32
cache_megabytes: 2048.0
