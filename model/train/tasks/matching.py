"""Anchors or proposals matched to a picture's objects by overlap, with torchvision's matchers."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.models.detection._utils import BoxCoder, Matcher
from torchvision.ops import box_area, box_iou

from irdc.model.train.tasks.base import Truth

BACKGROUND, IGNORED = 0, -1  # Class c has the label c + 1.
EXCUSED = 0.5  # The share of a box within an ignored one that stops it being background.


def match(boxes: Tensor, truth: Truth, matcher: Matcher, coder: BoxCoder) -> tuple[Tensor, Tensor]:
    """Each box's label, and the offsets that would take it to its object."""
    wanted, ignored = truth.select(~truth.ignore), truth.boxes[truth.ignore]
    labels = truth.labels.new_full((len(boxes),), BACKGROUND)
    offsets = torch.zeros_like(boxes)
    if len(ignored):
        low = torch.maximum(boxes[:, None, :2], ignored[:, :2])
        shared = (torch.minimum(boxes[:, None, 2:], ignored[:, 2:]) - low).relu().prod(2)
        labels[shared.amax(1) > EXCUSED * box_area(boxes)] = IGNORED
    if len(wanted.boxes) and len(boxes):
        objects = matcher(box_iou(wanted.boxes, boxes))
        labels[objects == Matcher.BETWEEN_THRESHOLDS] = IGNORED
        found = objects >= 0
        labels[found] = wanted.labels[objects[found]] + 1
        offsets[found] = coder.encode_single(wanted.boxes[objects[found]], boxes[found])
    return labels, offsets


def match_all(
    anchors: Tensor, pictures: int, truth: Truth, matcher: Matcher, coder: BoxCoder
) -> tuple[Tensor, Tensor]:
    """The same anchors in every picture: labels [pictures, n] and offsets [pictures, n, 4]."""
    each = [
        match(anchors, truth.select(truth.pictures == n), matcher, coder) for n in range(pictures)
    ]
    labels, offsets = map(torch.stack, zip(*each, strict=True))
    return labels, offsets


def misfit(offsets: Tensor, wanted: Tensor, beta: float = 1) -> Tensor:
    return functional.smooth_l1_loss(offsets, wanted, reduction="sum", beta=beta)
