"""The paper's targets and loss as plain loops, sharing no code with the package."""

import itertools
import math


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def bce(target, p):
    return -target * math.log(p) - (1 - target) * math.log(1 - p)


def iou(a, b):
    """Of two (x, y, w, h) boxes, given by their centres."""
    w, h = (
        max(
            0,
            min(a[i] + a[i + 2] / 2, b[i] + b[i + 2] / 2)
            - max(a[i] - a[i + 2] / 2, b[i] - b[i + 2] / 2),
        )
        for i in (0, 1)
    )
    return w * h / (a[2] * a[3] + b[2] * b[3] - w * h)


def image_loss(outputs, heads, size, objects, box, objectness, ignore, ignore_iou, match):
    """`outputs[head][row][column][anchor]` are logits; `objects` are ((x, y, w, h), labels)."""

    def placed(head, cy, cx, anchor):
        s = heads[head].stride
        return (cx + 0.5) * s, (cy + 0.5) * s, *heads[head].anchors[anchor]

    def predicted(head, cy, cx, anchor):
        (tx, ty, tw, th, *_), s = outputs[head][cy][cx][anchor], heads[head].stride
        aw, ah = heads[head].anchors[anchor]
        return (sigmoid(tx) + cx) * s, (sigmoid(ty) + cy) * s, aw * math.exp(tw), ah * math.exp(th)

    total, responsible = 0, set()
    for (x, y, w, h), labels in objects:
        fits = {}
        for i, head in enumerate(heads):
            for anchor, shape in enumerate(head.anchors):
                key = i, int(y // head.stride), int(x // head.stride), anchor
                fits[key] = iou((x, y, w, h), placed(*key) if match == "placed" else (x, y, *shape))
        i, cy, cx, anchor = key = max(fits, key=fits.get)
        responsible.add(key)
        tx, ty, tw, th, to, *tc = outputs[i][cy][cx][anchor]
        s, (aw, ah) = heads[i].stride, heads[i].anchors[anchor]
        shape_error = (tw - math.log(w / aw)) ** 2 + (th - math.log(h / ah)) ** 2
        if box == "paper":
            k = 2 - w * h / (size[0] * size[1])
            total += k * (
                bce(x / s - cx, sigmoid(tx)) + bce(y / s - cy, sigmoid(ty)) + shape_error / 2
            )
        else:
            total += (sigmoid(tx) - x / s + cx) ** 2 + (sigmoid(ty) - y / s + cy) ** 2 + shape_error
        total += bce(1 if objectness == "one" else iou(predicted(*key), (x, y, w, h)), sigmoid(to))
        total += sum(bce(label in labels, sigmoid(t)) for label, t in enumerate(tc))

    for i, head in enumerate(heads):
        cells = range(size[0] // head.stride), range(size[1] // head.stride)
        for cy, cx, anchor in itertools.product(*cells, range(len(head.anchors))):
            own = (predicted if ignore == "predicted" else placed)(i, cy, cx, anchor)
            excused = any(iou(own, true) > ignore_iou for true, _ in objects)
            if (i, cy, cx, anchor) not in responsible and not excused:
                total += bce(0, sigmoid(outputs[i][cy][cx][anchor][4]))
    return total
