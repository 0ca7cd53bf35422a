"""Trains on two logical CPUs: `data out recipe run-to-resume`.

It prints how far a step is from one device's.
"""

import sys

import keras
import numpy as np
import tensorflow as tf

import keras_yolov3 as yolo

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
two = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
data, steps, start = yolo.load_dataset(sys.argv[1]), [], None
for strategy in tf.distribute.get_strategy(), two:
    with strategy.scope():
        model = yolo.YOLOv3(data.class_names, "yolov3-tiny", 0.125, 64)
        start = start or model.get_weights()
        model.set_weights(start)
        for block in model.blocks().values():
            if block.conv.batch_norm:
                block.norm.trainable = False
        model.compile(keras.optimizers.SGD(1.0))
    loss = model.fit(yolo.make_pipeline(data["train"], model).take(1), verbose=0).history["loss"]
    steps.append(
        np.concatenate(
            [loss, *((a - b).ravel() for a, b in zip(model.get_weights(), start, strict=True))]
        )
    )
print(np.abs(steps[0] - steps[1]).max() / np.abs(steps[0][1:]).max())

with two.scope():
    yolo.train(data, sys.argv[2], config=sys.argv[3])

    yolo.train(data, sys.argv[4], resume=True)

    try:
        yolo.train(
            data,
            f"{sys.argv[2]}/diverged",
            config=sys.argv[3],
            lr=1e9,
            optimizer="sgd",
            output_boost=1,
            class_boost=1,
        )
    except yolo.InputError as error:
        print(error, file=sys.stderr)
