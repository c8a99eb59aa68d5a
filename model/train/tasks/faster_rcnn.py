"""The losses of Faster R-CNN's two stages, trained together (Ren et al. 2015)."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision import ops
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder, Matcher

from irdc.hw.driver.regions import LEAST_SIDE, POOLED, PROPOSAL_IOU
from irdc.hw.driver.scored import MAX_CANDIDATES, OFFSET_WEIGHTS, anchor_boxes
from irdc.hw.driver.spec import BOX_CHANNELS, Spec
from irdc.model.train.tasks.base import (
    SUMMED_KL,
    Answer,
    Truth,
    Verdict,
    in_rows,
    softmax_divergence,
)
from irdc.model.train.tasks.matching import BACKGROUND, match, match_all, misfit

ANCHOR_CODER, REGION_CODER = BoxCoder((1.0, 1.0, 1.0, 1.0)), BoxCoder(OFFSET_WEIGHTS)
ANCHORS_SAMPLED = 256
SMOOTHING = 1 / 9  # Of the L1 loss, as torchvision has it.


class _AnchorMatcher(Matcher):
    """An object also gets its best anchor, but not all those that tie, as round a small one do."""

    def set_low_quality_matches_(self, matches: Tensor, best: Tensor, overlaps: Tensor) -> None:
        anchors = overlaps.argmax(1)
        matches[anchors] = best[anchors]


def _sample(labels: Tensor, count: int, share: float) -> Tensor:
    """A mask of `count` labels at random, with at most that share of objects."""
    (objects,), (background,) = BalancedPositiveNegativeSampler(count, share)([labels])
    return (objects | background).bool()


@torch.no_grad()
def propose(spec: Spec, anchors: Tensor, values: Tensor) -> Tensor:
    """One picture's proposals, best first."""
    scores, best = values[:, BOX_CHANNELS].topk(min(MAX_CANDIDATES, len(values)))
    boxes = ANCHOR_CODER.decode_single(values[best, :BOX_CHANNELS], anchors[best])
    boxes = ops.clip_boxes_to_image(boxes, (spec.height, spec.width))
    large = ops.remove_small_boxes(boxes, LEAST_SIDE)
    return boxes[large][ops.nms(boxes[large], scores[large], PROPOSAL_IOU)]


def _first_stage(anchors: Tensor, values: Tensor, truth: Truth) -> dict[str, Tensor]:
    matcher = _AnchorMatcher(0.7, 0.3, allow_low_quality_matches=True)
    labels, wanted = match_all(anchors, len(values), truth, matcher, ANCHOR_CODER)
    counted = torch.stack([_sample(each, ANCHORS_SAMPLED, 0.5) for each in labels])
    matched, total = counted & (labels > BACKGROUND), counted.sum().clamp_min(1)
    entropy = functional.binary_cross_entropy_with_logits(
        values[counted][:, BOX_CHANNELS], matched[counted].float(), reduction="sum"
    )
    box = misfit(values[matched][:, :BOX_CHANNELS], wanted[matched], SMOOTHING)
    return {"proposal": (entropy + box) / total}


def _regions(spec: Spec, proposals: Tensor, truth: Truth) -> tuple[Tensor, Tensor, Tensor]:
    """A sample of one picture's proposals and objects: boxes, labels and offsets."""
    boxes = torch.cat([proposals, truth.boxes[~truth.ignore]])
    labels, wanted = match(boxes, truth, Matcher(0.5, 0.5), REGION_CODER)
    counted = _sample(labels, spec.proposals, 0.25)
    return boxes[counted], labels[counted], wanted[counted]


def _second_stage(spec: Spec, answer: Answer, boxes: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Each region's offsets, [regions, classes, 4], and logits."""
    crops = ops.roi_pool(answer.heads[0].float(), boxes, POOLED, 1 / spec.heads[0].stride)
    # Batch norm refuses a lone value a channel, and nothing at all.
    values = answer.regions(crops if len(crops) > 1 else crops.new_zeros(2, *crops.shape[1:]))
    offsets, logits = (
        values[: len(crops)].float().tensor_split([BOX_CHANNELS * len(spec.classes)], 1)
    )
    return offsets.unflatten(1, (-1, BOX_CHANNELS)), logits


def judge(spec: Spec, ours: Answer, truth: Truth, teacher: Answer | None) -> Verdict:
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
    terms["box"] = misfit(offsets[matched, labels[matched] - 1], wanted[matched], SMOOTHING) / total
    if teacher:
        taught = _second_stage(spec, teacher, boxes)[1]
        terms["kl"] = SUMMED_KL * softmax_divergence(logits, taught).sum() / len(values)
    return Verdict(terms, boxes, logits.softmax(1)[:, 1:].split([len(each) for each in boxes]))
