"""SSD's multibox loss (Liu et al. 2016)."""

import torch
from torch.nn import functional

from irdc.hw.driver.scored import OFFSET_WEIGHTS, anchor_boxes
from irdc.hw.driver.spec import BOX_CHANNELS, Spec
from irdc.model.train.tasks.base import (
    SUMMED_KL,
    Outputs,
    TaskLosses,
    Truth,
    in_rows,
    softmax_divergence,
)
from irdc.model.train.tasks.matching import BACKGROUND, Matcher, decode, match_all, smooth_l1

MATCHER = Matcher(0.5, 0.5, best_box=True, weights=OFFSET_WEIGHTS)
NEGATIVES = 3  # For each matched anchor, this many of the worst-scored background ones count.


def criterion(spec: Spec, ours: Outputs, truth: Truth, teacher: Outputs | None) -> TaskLosses:
    columns = BOX_CHANNELS + 1 + len(spec.classes)
    offsets, logits = in_rows(ours.heads, columns).tensor_split([BOX_CHANNELS], 2)
    anchors = torch.from_numpy(anchor_boxes(spec)).to(logits.device)
    labels, wanted = match_all(anchors, len(logits), truth, MATCHER)

    entropy = functional.cross_entropy(logits.mT, labels.clamp_min(0), reduction="none")
    matched, background = labels > BACKGROUND, labels == BACKGROUND
    ranks = entropy.detach().where(background, -1).argsort(1, descending=True).argsort(1)
    quota = NEGATIVES * matched.sum(1, keepdim=True).clamp_min(1)  # An empty picture teaches too.
    counted, total = matched | (background & (ranks < quota)), matched.sum().clamp_min(1)
    terms = {
        "class": entropy[counted].sum() / total,
        "box": smooth_l1(offsets[matched], wanted[matched]) / total,
    }
    if teacher:
        taught = in_rows(teacher.heads, columns)[..., BOX_CHANNELS:]
        terms["kl"] = SUMMED_KL * softmax_divergence(logits, taught).sum() / len(logits)
    boxes = decode(anchors, offsets / offsets.new_tensor(OFFSET_WEIGHTS))
    return TaskLosses(terms, boxes, logits.softmax(2)[..., 1:])
