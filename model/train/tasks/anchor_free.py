"""The losses of the anchor-free head.

Its channels are the logarithms of a box's left, top, right and bottom distances from the cell's
centre, in strides, and then a logit for each class.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from irdc.hw.driver.spec import Spec
from irdc.model.train.tasks.assign import assign
from irdc.model.train.tasks.base import Outputs, TaskLosses, Truth
from irdc.model.train.tasks.boxes import Predictions, contains, predictions

TEACHER_CONFIDENCE = 0.2


def quality_focal(logits: Tensor, targets: Tensor) -> Tensor:
    """(sigmoid(x) − y)² · cross entropy, for each element (Li et al. 2020)."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (logits.sigmoid() - targets).square() * entropy


def _ignored(found: Predictions, truth: Truth) -> Tensor:
    """[pictures, cells, classes]: where an ignored box, or an unlabelled region, may be."""
    box, cell = contains(truth.boxes, found.centres).nonzero(as_tuple=True)
    pictures, cells, classes = found.logits.shape
    mask = found.logits.new_zeros((pictures, cells, classes + 1), dtype=torch.bool)
    mask[truth.pictures[box], cell, truth.labels[box]] = True
    return mask[..., :-1] | mask[..., -1:]


def label_losses(found: Predictions, truth: Truth) -> tuple[Tensor, Tensor]:
    """The class loss and the GIoU box loss, each divided by the matches' total quality."""
    wanted = truth.select(~truth.ignore)
    objects, cells, quality = assign(found, wanted)
    pictures = wanted.pictures[objects]
    targets = torch.zeros_like(found.logits)
    targets[pictures, cells, wanted.labels[objects]] = quality
    counted = (targets > 0) | ~_ignored(found, truth.select(truth.ignore))
    total = quality.sum().clamp_min(1)
    giou_loss = generalized_box_iou_loss(found.boxes[pictures, cells], wanted.boxes[objects])
    return (
        quality_focal(found.logits, targets) * counted
    ).sum() / total, giou_loss @ quality / total


def class_divergence(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """KL divergence from the teacher's class probabilities (IR-DC Net, eq. 10).

    Each class is a Bernoulli variable. Cells count by the square of the highest score that either
    network gives them, or the background would drown the objects.
    """
    teacher = teacher_logits.sigmoid()
    divergence = (
        teacher * (teacher_logits - logits)
        + functional.softplus(logits)
        - functional.softplus(teacher_logits)
    )
    weight = logits.detach().maximum(teacher_logits).amax(-1).sigmoid().square()
    return (divergence.sum(-1) * weight).sum() / weight.sum().clamp_min(1)


def box_imitation(found: Predictions, teacher: Predictions) -> Tensor:
    """GIoU loss against the boxes that the teacher is confident of."""
    scores = teacher.logits.amax(-1).sigmoid()
    confident = scores > TEACHER_CONFIDENCE
    weight = scores[confident].square()
    giou_loss = generalized_box_iou_loss(found.boxes[confident], teacher.boxes[confident])
    return giou_loss @ weight / weight.sum().clamp_min(1)


def criterion(spec: Spec, ours: Outputs, truth: Truth, teacher: Outputs | None) -> TaskLosses:
    strides = [head.stride for head in spec.heads]
    found = predictions(ours.heads, strides)
    terms = dict(zip(("class", "box"), label_losses(found, truth), strict=True))
    if teacher:
        cropped = [
            theirs[:, :, : head.shape[2], : head.shape[3]]
            for theirs, head in zip(teacher.heads, ours.heads, strict=True)
        ]
        taught = predictions(cropped, strides)
        terms["kl"] = class_divergence(found.logits, taught.logits)
        terms["teacher_box"] = box_imitation(found, taught)
    return TaskLosses(terms, found.boxes, found.logits.sigmoid())
