"""SSD's multibox loss (Liu et al. 2016)."""

import torch
from torch.nn import functional
from torchvision.models.detection._utils import BoxCoder, SSDMatcher

from irdc.hw.driver.scored import OFFSET_WEIGHTS, anchor_boxes
from irdc.hw.driver.spec import BOX_CHANNELS, Spec
from irdc.model.train.tasks.base import (
    SUMMED_KL,
    Answer,
    Truth,
    Verdict,
    in_rows,
    softmax_divergence,
)
from irdc.model.train.tasks.matching import BACKGROUND, match_all, misfit

MATCHER, CODER = SSDMatcher(0.5), BoxCoder(OFFSET_WEIGHTS)
NEGATIVES = 3  # For each matched anchor, this many of the worst-judged background ones count.


def judge(spec: Spec, ours: Answer, truth: Truth, teacher: Answer | None) -> Verdict:
    columns = BOX_CHANNELS + 1 + len(spec.classes)
    offsets, logits = in_rows(ours.heads, columns).tensor_split([BOX_CHANNELS], 2)
    anchors = torch.from_numpy(anchor_boxes(spec)).to(logits.device)
    labels, wanted = match_all(anchors, len(logits), truth, MATCHER, CODER)

    entropy = functional.cross_entropy(logits.mT, labels.clamp_min(0), reduction="none")
    matched, background = labels > BACKGROUND, labels == BACKGROUND
    ranks = entropy.detach().where(background, -1).argsort(1, descending=True).argsort(1)
    quota = NEGATIVES * matched.sum(1, keepdim=True).clamp_min(1)  # An empty picture teaches too.
    counted, total = matched | (background & (ranks < quota)), matched.sum().clamp_min(1)
    terms = {
        "class": entropy[counted].sum() / total,
        "box": misfit(offsets[matched], wanted[matched]) / total,
    }
    if teacher:
        taught = in_rows(teacher.heads, columns)[..., BOX_CHANNELS:]
        terms["kl"] = SUMMED_KL * softmax_divergence(logits, taught).sum() / len(logits)
    boxes = CODER.decode_single(offsets.detach().transpose(0, 1).flatten(1), anchors)
    boxes = boxes.view(len(anchors), -1, BOX_CHANNELS).transpose(0, 1)
    return Verdict(terms, boxes, logits.softmax(2)[..., 1:])
