"""Task-aligned assignment (TOOD, Feng et al. 2021) of a whole batch's objects to cells at once."""

from typing import NamedTuple

import torch
from torch import Tensor

from irdc.model.train.tasks.base import Truth
from irdc.model.train.tasks.boxes import Predictions, contains, iou

CELLS_PER_OBJECT = 10
IOU_POWER = 4
CELLS_ACROSS = 1.25, 4  # The sizes of object that a head takes, in its strides.


class Matches(NamedTuple):
    objects: Tensor  # [m], indices into the truth
    cells: Tensor  # [m]
    quality: Tensor  # [m], the score that the cell should give


def _candidates(found: Predictions, boxes: Tensor) -> Tensor:
    """[objects, cells]: the cells in or nearest to each object, on the heads that suit its size.

    Left to choose, training settles on the finer heads and never uses the deepest layers.
    """
    fewest, most = CELLS_ACROSS
    sizes = (boxes[:, 2:] - boxes[:, :2]).prod(1).sqrt()
    sizes = sizes.clamp(max=most * found.strides[-1])
    # The heads may skip strides, so the finest one that is coarse enough always suits.
    coarse_enough = sizes[:, None] <= most * found.strides
    finest = found.strides.where(coarse_enough, torch.inf).amin(1, keepdim=True)
    suits = coarse_enough & (found.strides <= finest.maximum(sizes[:, None] / fewest))
    return suits & contains(boxes, found.centres, margin=found.strides / 2)


@torch.no_grad()
def assign(found: Predictions, truth: Truth) -> Matches:
    """Give each object the candidate cells that have the highest score · IoU⁴.

    A cell that several objects want goes to the one it overlaps most. An object's best cell is
    asked to score the best IoU that any of its cells reaches, and the rest in proportion.
    """
    pictures, cells, _ = found.logits.shape
    overlap = iou(found.boxes[truth.pictures], truth.boxes[:, None])
    scores = found.logits[truth.pictures, :, truth.labels].sigmoid()
    alignment = (scores * overlap.pow(IOU_POWER) + 1e-20) * _candidates(found, truth.boxes)
    alignment, chosen = alignment.topk(min(CELLS_PER_OBJECT, cells))
    overlap = overlap.gather(1, chosen) * (alignment > 0)

    slots = truth.pictures[:, None] * cells + chosen
    best = overlap.new_zeros(pictures * cells)
    best.scatter_reduce_(0, slots.flatten(), overlap.flatten(), "amax")
    won = (alignment > 0) & (overlap == best[slots])
    alignment, overlap = alignment * won, overlap * won
    quality = alignment / alignment.amax(1, keepdim=True) * overlap.amax(1, keepdim=True)
    return Matches(won.nonzero()[:, 0], chosen[won], quality[won])
