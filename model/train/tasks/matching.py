"""Anchors or proposals matched to a picture's objects by overlap, and the offsets between them."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_area, box_convert, box_iou

from irdc.hw.driver.scored import move
from irdc.model.train.tasks.base import Truth

BACKGROUND, IGNORED = 0, -1  # Class c has the label c + 1.
EXCUSED = 0.5  # The share of a box within an ignored one that stops it being background.


class Matcher(NamedTuple):
    """A box takes the object that it overlaps most, if their IoU reaches `positive`.

    It is background below `negative`, and ignored in between. With `best_box`, each object also
    takes the box that overlaps it most.
    """

    positive: float
    negative: float
    best_box: bool = False
    weights: tuple[float, ...] = (1, 1, 1, 1)  # Of the offsets


def encode(boxes: Tensor, objects: Tensor) -> Tensor:
    """The offsets that take each box to its object: the inverse of the driver's `move`."""
    (at, size), (to, wanted) = (
        box_convert(each, "xyxy", "cxcywh").split(2, 1) for each in (boxes, objects)
    )
    return torch.cat([(to - at) / size, (wanted / size).log()], 1)


def decode(boxes: Tensor, offsets: Tensor) -> Tensor:
    """The boxes after their offsets, as the driver finds them. There is no gradient."""
    moved = move(boxes.cpu().numpy(), offsets.detach().cpu().numpy())
    return torch.from_numpy(moved).to(boxes)


def match(boxes: Tensor, truth: Truth, matcher: Matcher) -> tuple[Tensor, Tensor]:
    """Each box's label, and the offsets that would take it to its object."""
    wanted, ignored = truth.select(~truth.ignore), truth.boxes[truth.ignore]
    labels = truth.labels.new_full((len(boxes),), BACKGROUND)
    offsets = torch.zeros_like(boxes)
    if len(ignored):
        low = torch.maximum(boxes[:, None, :2], ignored[:, :2])
        shared = (torch.minimum(boxes[:, None, 2:], ignored[:, 2:]) - low).relu().prod(2)
        labels[shared.amax(1) > EXCUSED * box_area(boxes)] = IGNORED
    if len(wanted.boxes) and len(boxes):
        overlaps = box_iou(wanted.boxes, boxes)
        overlap, objects = overlaps.max(0)
        labels[overlap >= matcher.negative] = IGNORED
        found = overlap >= matcher.positive
        if matcher.best_box:
            best = overlaps.argmax(1)
            found[best], objects[best] = True, torch.arange(len(best), device=best.device)
        labels[found] = wanted.labels[objects[found]] + 1
        weights = offsets.new_tensor(matcher.weights)
        offsets[found] = weights * encode(boxes[found], wanted.boxes[objects[found]])
    return labels, offsets


def match_all(
    anchors: Tensor, pictures: int, truth: Truth, matcher: Matcher
) -> tuple[Tensor, Tensor]:
    """The same anchors in every picture: labels [pictures, n] and offsets [pictures, n, 4]."""
    each = [match(anchors, truth.select(truth.pictures == n), matcher) for n in range(pictures)]
    labels, offsets = map(torch.stack, zip(*each, strict=True))
    return labels, offsets


def sample(labels: Tensor, count: int, share: float) -> Tensor:
    """A mask of `count` labels at random, with at most that share of objects."""
    order = torch.randperm(len(labels), device=labels.device)
    objects = order[labels[order] > BACKGROUND][: int(count * share)]
    background = order[labels[order] == BACKGROUND][: count - len(objects)]
    chosen = torch.cat([objects, background])
    return torch.zeros_like(labels, dtype=torch.bool).index_fill(0, chosen, True)


def smooth_l1(offsets: Tensor, wanted: Tensor, beta: float = 1) -> Tensor:
    return functional.smooth_l1_loss(offsets, wanted, reduction="sum", beta=beta)
