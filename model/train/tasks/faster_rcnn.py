"""The losses of Faster R-CNN's two stages, trained together (Ren et al. 2015)."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision import ops

from irdc.hw.driver.regions import LEAST_SIDE, POOLED, PROPOSAL_IOU
from irdc.hw.driver.scored import MAX_CANDIDATES, OFFSET_WEIGHTS, anchor_boxes
from irdc.hw.driver.spec import BOX_CHANNELS, Spec
from irdc.model.train.tasks.base import (
    SUMMED_KL,
    Outputs,
    TaskLosses,
    Truth,
    in_rows,
    softmax_divergence,
)
from irdc.model.train.tasks.matching import (
    BACKGROUND,
    Matcher,
    decode,
    match,
    match_all,
    sample,
    smooth_l1,
)

ANCHOR_MATCHER = Matcher(0.7, 0.3, best_box=True)
REGION_MATCHER = Matcher(0.5, 0.5, weights=OFFSET_WEIGHTS)
ANCHORS_SAMPLED = 256
SMOOTHING = 1 / 9  # Of the L1 loss, as torchvision has it.


@torch.no_grad()
def propose(spec: Spec, anchors: Tensor, values: Tensor) -> Tensor:
    """One picture's proposals, best first."""
    scores, best = values[:, BOX_CHANNELS].topk(min(MAX_CANDIDATES, len(values)))
    boxes = decode(anchors[best], values[best, :BOX_CHANNELS])
    boxes = ops.clip_boxes_to_image(boxes, (spec.height, spec.width))
    large = ops.remove_small_boxes(boxes, LEAST_SIDE)
    return boxes[large][ops.nms(boxes[large], scores[large], PROPOSAL_IOU)]


def _first_stage(anchors: Tensor, values: Tensor, truth: Truth) -> dict[str, Tensor]:
    labels, wanted = match_all(anchors, len(values), truth, ANCHOR_MATCHER)
    counted = torch.stack([sample(each, ANCHORS_SAMPLED, 0.5) for each in labels])
    matched, total = counted & (labels > BACKGROUND), counted.sum().clamp_min(1)
    entropy = functional.binary_cross_entropy_with_logits(
        values[counted][:, BOX_CHANNELS], matched[counted].float(), reduction="sum"
    )
    box = smooth_l1(values[matched][:, :BOX_CHANNELS], wanted[matched], SMOOTHING)
    return {"proposal": (entropy + box) / total}


def _regions(spec: Spec, proposals: Tensor, truth: Truth) -> tuple[Tensor, Tensor, Tensor]:
    """A sample of one picture's proposals and objects: boxes, labels and offsets."""
    boxes = torch.cat([proposals, truth.boxes[~truth.ignore]])
    labels, wanted = match(boxes, truth, REGION_MATCHER)
    counted = sample(labels, spec.proposals, 0.25)
    return boxes[counted], labels[counted], wanted[counted]


def _second_stage(spec: Spec, outputs: Outputs, boxes: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Each region's offsets, [regions, classes, 4], and logits."""
    crops = ops.roi_pool(outputs.heads[0].float(), boxes, POOLED, 1 / spec.heads[0].stride)
    # Batch norm refuses a lone value a channel, and nothing at all.
    values = outputs.regions(crops if len(crops) > 1 else crops.new_zeros(2, *crops.shape[1:]))
    offsets, logits = (
        values[: len(crops)].float().tensor_split([BOX_CHANNELS * len(spec.classes)], 1)
    )
    return offsets.unflatten(1, (-1, BOX_CHANNELS)), logits


def criterion(spec: Spec, ours: Outputs, truth: Truth, teacher: Outputs | None) -> TaskLosses:
    values = in_rows(ours.heads[1:], BOX_CHANNELS + 1)
    anchors = torch.from_numpy(anchor_boxes(spec)).to(values.device)
    terms = _first_stage(anchors, values, truth)

    sampled = [
        _regions(spec, propose(spec, anchors, picture), truth.select(truth.pictures == n))
        for n, picture in enumerate(values)
    ]
    boxes, each_labels, each_wanted = map(list, zip(*sampled, strict=True))
    labels, wanted = torch.cat(each_labels), torch.cat(each_wanted)
    offsets, logits = _second_stage(spec, ours, boxes)
    matched, total = labels > BACKGROUND, max(len(labels), 1)
    terms["class"] = functional.cross_entropy(logits, labels, reduction="sum") / total
    terms["box"] = (
        smooth_l1(offsets[matched, labels[matched] - 1], wanted[matched], SMOOTHING) / total
    )
    if teacher:
        taught = _second_stage(spec, teacher, boxes)[1]
        terms["kl"] = SUMMED_KL * softmax_divergence(logits, taught).sum() / len(values)
    return TaskLosses(terms, boxes, logits.softmax(1)[:, 1:].split([len(each) for each in boxes]))
