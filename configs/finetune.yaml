# From COCO weights to a few hundred photos, gently: the heads settle before the backbone moves.
# A starting point: not trained to the end here.
format_version: 3
model: yolov3-tiny-coco
epochs: 30
freeze: 2
lr: 0.001
