# The full network on Pascal VOC, for a GPU. Add `--weights darknet53.conv.74` if you have it.
# A starting point: not trained to the end here.
format_version: 3
model: yolov3
size: 416x416
epochs: 150
batch_size: 32
lr: 0.001
warmup: 0.02
augmentation: {scale: 0.6, colour: 0.4, mosaic: 1}
mosaic_until: 0.9
cache_megabytes: 8192
