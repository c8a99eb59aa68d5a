"""Boxes from heads whose scores are sigmoids: irdc's anchor-free one, and four YOLOs.

Each decoder takes a head, the (column, row) of some of its cells as [n, 2], and those cells' real
values as [n, channels]. It gives corners in cells, and each class's score.
"""

from collections.abc import Callable, Mapping

import numpy as np

from .decode import Floats
from .operators import sigmoid, softmax
from .spec import ANCHOR_FREE, BOX_CHANNELS, YOLOV3, YOLOV5, YOLOV8, YOLOX, Head

Decoded = tuple[Floats, Floats]

OBJECTNESS = BOX_CHANNELS  # the channel after a box's, in every YOLO but v8


def _exp(values: Floats) -> Floats:
    return np.exp(np.minimum(values, 50))  # Wider than any picture, and its area is finite.


def _from_sides(cells: Floats, distances: Floats) -> Floats:
    """`distances` run from a cell's centre to the left, top, right and bottom."""
    return np.concatenate([cells + 0.5 - distances[:, :2], cells + 0.5 + distances[:, 2:]], 1)


def _with_objectness(centres: Floats, sizes: Floats, values: Floats) -> Decoded:
    corners = np.concatenate([centres - sizes / 2, centres + sizes / 2], -1)
    chances = sigmoid(values[..., OBJECTNESS:]).reshape(-1, values.shape[-1] - OBJECTNESS)
    return corners.reshape(-1, 4), chances[:, :1] * chances[:, 1:]


def _by_anchor(head: Head, values: Floats) -> tuple[Floats, Floats]:
    """The anchors' sizes in cells, and the values as [n, anchors, fields]."""
    count = len(head.anchors)
    return np.array(head.anchors) / head.stride, values.reshape(-1, count, head.channels // count)


def anchor_free(head: Head, cells: Floats, values: Floats) -> Decoded:
    """The logarithms of the distances to the four sides, then a logit for each class."""
    return _from_sides(cells, _exp(values[:, :BOX_CHANNELS])), sigmoid(values[:, BOX_CHANNELS:])


def yolov3(head: Head, cells: Floats, values: Floats) -> Decoded:
    """Darknet's `get_yolo_box`: centre = cell + σ(t), size = anchor · exp(t)."""
    anchors, values = _by_anchor(head, values)
    centres = cells[:, None] + sigmoid(values[..., :2])
    return _with_objectness(centres, anchors * _exp(values[..., 2:4]), values)


def yolov5(head: Head, cells: Floats, values: Floats) -> Decoded:
    """YOLOv5's `Detect`: centre = cell + 2σ(t) − ½, size = anchor · (2σ(t))²."""
    anchors, values = _by_anchor(head, values)
    doubled = 2 * sigmoid(values[..., :BOX_CHANNELS])
    centres = cells[:, None] + doubled[..., :2] - 0.5
    return _with_objectness(centres, anchors * doubled[..., 2:] ** 2, values)


def yolox(head: Head, cells: Floats, values: Floats) -> Decoded:
    """YOLOX's `demo_postprocess`: centre = cell + t, size = exp(t)."""
    return _with_objectness(cells + values[:, :2], _exp(values[:, 2:4]), values)


def yolov8(head: Head, cells: Floats, values: Floats) -> Decoded:
    """Ultralytics' `DFL` and `dist2bbox`: each side's distance is the mean of a softmax's bins."""
    first = head.scores.start
    bins = first // BOX_CHANNELS
    sides = values[:, :first].reshape(-1, BOX_CHANNELS, bins)
    distances = softmax(sides) @ np.arange(bins, dtype=float) if bins > 1 else sides[..., 0]
    return _from_sides(cells, distances), sigmoid(values[:, first:])


DECODERS: Mapping[str, Callable[[Head, Floats, Floats], Decoded]] = {
    ANCHOR_FREE: anchor_free,
    YOLOV3: yolov3,
    YOLOV5: yolov5,
    YOLOV8: yolov8,
    YOLOX: yolox,
}
