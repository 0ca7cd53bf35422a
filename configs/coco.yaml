# The full network on COCO, for GPUs. A starting point: not trained to the end here.
format_version: 3
model: yolov3
size: 416x416
epochs: 300
batch_size: 64
lr: 0.001
warmup: 0.01
augmentation: {scale: 0.6, colour: 0.4, mosaic: 1}
mosaic_until: 0.95
cache_megabytes: 16384
