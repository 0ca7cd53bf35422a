"""Runs Debian's libdarknet: `cfg weights input.npy result.npz score layer...`."""

import ctypes as c
import sys

import numpy as np

FLOATS = c.POINTER(c.c_float)


class Image(c.Structure):
    _fields_ = [("w", c.c_int), ("h", c.c_int), ("c", c.c_int), ("data", FLOATS)]


class Detection(c.Structure):
    _fields_ = [
        *[("box", c.c_float * 4), ("classes", c.c_int), ("prob", FLOATS), ("mask", FLOATS)],
        *[("objectness", c.c_float), ("sort_class", c.c_int)],
    ]


cfg, weights, pixels, result, score, *layers = sys.argv[1:]
lib = c.CDLL("/usr/lib/darknet/libdarknet.so")
lib.load_network.restype = c.c_void_p
lib.get_network_image_layer.restype = Image
lib.get_network_boxes.restype = c.POINTER(Detection)

net = c.c_void_p(lib.load_network(cfg.encode(), weights.encode(), 0))
planes = np.ascontiguousarray(np.load(pixels).transpose(2, 0, 1) / np.float32(255))
lib.network_predict(net, planes.ctypes.data_as(FLOATS))
images = [lib.get_network_image_layer(net, int(layer)) for layer in layers]
heads = [np.ctypeslib.as_array(i.data, (i.c, i.h, i.w)).transpose(1, 2, 0) for i in images]

count, (_, height, width) = c.c_int(), planes.shape
found = lib.get_network_boxes(
    net, width, height, c.c_float(float(score)), c.c_float(0), None, 0, c.byref(count)
)
lib.do_nms_sort(found, count, found[0].classes, c.c_float(0.45))
rows = [(*d.box, d.prob[k], k) for d in found[: count.value] for k in range(d.classes) if d.prob[k]]
np.savez(result, *heads, rows=np.array(rows))
