"""The anchor-free head's box geometry. Boxes are x1, y1, x2, y2 in input pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from irdc.hw.driver.spec import BOX_CHANNELS
from irdc.model.train.tasks.base import in_rows


class Predictions(NamedTuple):
    """The cells of all heads, in one row."""

    centres: Tensor  # [cells, 2]
    strides: Tensor  # [cells]
    boxes: Tensor  # [pictures, cells, 4]
    logits: Tensor  # [pictures, cells, classes]


def predictions(heads: Sequence[Tensor], strides: Sequence[int]) -> Predictions:
    grids = []
    for head, stride in zip(heads, strides, strict=True):
        rows, columns = (torch.arange(n, device=head.device) + 0.5 for n in head.shape[2:])
        y, x = torch.meshgrid(rows, columns, indexing="ij")
        grids.append(stride * torch.stack([x, y, torch.ones_like(x)], -1).flatten(0, 1))
    centres, cell_strides = torch.cat(grids).split(2, -1)
    outputs = in_rows(heads, heads[0].shape[1])
    reach = outputs[..., :BOX_CHANNELS].clamp_max(8).exp() * cell_strides
    boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
    return Predictions(centres, cell_strides[:, 0], boxes, outputs[..., BOX_CHANNELS:].contiguous())


def iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union, element by element, with broadcasting."""
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = a.unbind(-1), b.unbind(-1)
    width, height = ax2.minimum(bx2) - ax1.maximum(bx1), ay2.minimum(by2) - ay1.maximum(by1)
    shared = width.relu() * height.relu()
    return shared / ((ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared + 1e-6)


def contains(boxes: Tensor, points: Tensor, margin: Tensor | float = 0) -> Tensor:
    """[boxes, points]: whether the point is in the box, or within `margin` of its centre."""
    centre = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = boxes[:, 2:] - centre
    across, down = (
        (points[:, n] - centre[:, n, None]).abs() <= reach[:, n, None].clamp(min=margin)
        for n in (0, 1)
    )
    return across & down
