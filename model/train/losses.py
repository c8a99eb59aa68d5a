"""The methods' own loss terms, which suit every kind of head."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import batched_nms

from irdc.model.quantisers import standardise

SHARE_SHARPNESS = 4
PRIOR_SCORE, PRIOR_IOU, PRIOR_BOXES = 0.03, 0.45, 200  # What BiDet counts as a detection.


def information_retention(weight: Tensor) -> Tensor:
    """Quantisation error, plus what the bits' entropy lacks of one bit (IR-DC Net, eq. 8, 11).

    With ŵ a standardised filter and α = mean|ŵ|, the error is mean (ŵ − α·sign ŵ)² = 1 − α². The
    share of +1 is estimated as the mean of a ramp, (1 + clip(4ŵ, −1, 1)) / 2, to have a gradient.
    """
    standard = standardise(weight)
    error = 1 - standard.abs().mean((1, 2, 3)).square()
    balance = functional.hardtanh(SHARE_SHARPNESS * standard).mean((1, 2, 3))
    share = ((1 + balance) / 2).clamp(1e-6, 1 - 1e-6)
    entropy = -(share * share.log2() + (1 - share) * (1 - share).log2())
    return (error + 1 - entropy).mean()


def feature_imitation(features: Tensor, teacher: Tensor) -> Tensor:
    """Mean squared error against the teacher's feature map, scaled to a mean square of 1."""
    rows, columns = features.shape[2:]  # A ResNet rounds its first stage's size up, the stem down.
    teacher = teacher[:, :, :rows, :columns].float()
    return (features - teacher * torch.rsqrt(teacher.square().mean() + 1e-8)).square().mean()


def feature_information(features: Sequence[Tensor]) -> Tensor:
    """For each picture, BiDet's I(X; F): the mean of KL(Bernoulli(p) ‖ Bernoulli(½)) over a map.

    A feature f is +1 with probability p = sigmoid(2f), so that its mean is tanh(f).
    """
    each = []
    for logits in (2 * x.float() for x in features):
        entropy = functional.softplus(logits) - logits * logits.sigmoid()
        each.append(math.log(2) - entropy.mean((1, 2, 3)))
    return torch.stack(each).mean(0)


def offset_information(mean: Tensor, log_deviation: Tensor) -> Tensor:
    """KL(N(mean, deviation²) ‖ N(0, 1)) of BiDet's box offsets, for each element."""
    return (mean.square() + (2 * log_deviation).exp() - 1) / 2 - log_deviation


def simplicity(pixels: Tensor) -> Tensor:
    """How hard AutoBiDet compresses each picture: less, the more complex it is. The mean is 1.

    Complexity here is 1 plus the mean difference between neighbouring pixels.
    """
    x = pixels.float()
    down, across = (x.diff(dim=axis).abs().mean((1, 2, 3)) for axis in (2, 3))
    inverse = 1 / (1 + (down + across) / 2)
    return inverse / inverse.mean()


def sparse_prior(boxes: Tensor, scores: Tensor, by_class: bool) -> Tensor:
    """−(1/m)·Σ s·log s over one picture's m detections, whose scores s sum to 1 (BiDet, eq. 6).

    With `by_class`, as in AutoBiDet, they sum to 1 within each class, so that classes do not vie.
    """
    rows, classes = (scores > PRIOR_SCORE).nonzero(as_tuple=True)
    found, best = scores[rows, classes].topk(min(len(rows), 2 * PRIOR_BOXES))
    rows, classes = rows[best], classes[best]
    kept = batched_nms(boxes[rows].detach(), found.detach(), classes, PRIOR_IOU)[:PRIOR_BOXES]
    found, groups = found[kept], classes[kept] * by_class
    shares = found / found.new_zeros(scores.shape[1]).index_add(0, groups, found)[groups]
    return -(shares * shares.log()).sum() / max(len(shares), 1)
