"""Boxes from networks whose scores are a softmax: SSD's anchors, and a classifier's one box."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .decode import Floats, Scored
from .operators import softmax
from .spec import BOX_CHANNELS, UNIT, Spec

OFFSET_WEIGHTS = 10.0, 10.0, 5.0, 5.0  # what a detector's offsets have been multiplied by
MAX_CANDIDATES = 2000  # proposals that go to NMS
_MAX_GROWTH = math.log(1000 / 16)


@cache
def anchor_boxes(spec: Spec) -> Floats:
    """[n, 4] corners, by head, row, column and anchor. A head's cells divide the input evenly."""
    boxes = []
    for head in (head for head in spec.heads if head.anchors):
        y, x = np.divmod(np.arange(head.cells), head.columns)
        pitch = spec.width / head.columns, spec.height / head.rows
        centres, half = (np.stack([x, y], 1)[:, None] + 0.5) * pitch, np.array(head.anchors) / 2
        boxes.append(np.concatenate([centres - half, centres + half], 2).reshape(-1, 4))
    return np.concatenate(boxes).astype(np.float32)


def move(boxes: Floats, offsets: Floats) -> Floats:
    """Shift each centre by (dx, dy) sizes, and scale each size by exp(dw, dh)."""
    sizes = boxes[..., 2:] - boxes[..., :2]
    centres = boxes[..., :2] + sizes * (0.5 + offsets[..., :2])
    half = sizes / 2 * np.exp(np.minimum(offsets[..., 2:], _MAX_GROWTH))
    return np.concatenate([centres - half, centres + half], -1)


def real(output: NDArray[Any], columns: int) -> Floats:
    """An output's real values, in rows of that length."""
    return output.reshape(-1, columns).astype(np.float32) / UNIT


def ssd(spec: Spec, outputs: Sequence[NDArray[Any]]) -> Scored:
    """Each anchor has four offsets, the background's logit, and the classes'."""
    values = np.concatenate([real(o, BOX_CHANNELS + 1 + len(spec.classes)) for o in outputs])
    corners = move(anchor_boxes(spec), values[:, :BOX_CHANNELS] / OFFSET_WEIGHTS)
    return Scored(corners[:, None], softmax(values[:, BOX_CHANNELS:])[:, 1:])


def classifier(spec: Spec, logits: Floats) -> Scored:
    whole = np.array([[[0, 0, spec.width, spec.height]]], np.float32)
    return Scored(whole, softmax(logits.reshape(1, -1)))
