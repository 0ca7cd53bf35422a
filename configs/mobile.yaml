# Three heads at a quarter of the width and a smaller input: about 4 MB as int8.
# A starting point: not trained to the end here.
format_version: 3
model: yolov3
width: 0.25
size: 320
epochs: 100
