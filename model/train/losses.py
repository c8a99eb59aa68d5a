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

    A feature f stands for a bit that is +1 with probability p = sigmoid(2f), so its mean is tanh f.
    """
    each = []
    for logits in (2 * x.float() for x in features):
        entropy = functional.softplus(logits) - logits * logits.sigmoid()
        each.append(math.log(2) - entropy.mean((1, 2, 3)))
    return torch.stack(each).mean(0)


def sampled(features: Tensor) -> Tensor:
    """Features with the noise of sampling those bits: f + b − tanh f, whose mean is f.

    A feature that carries little information is drowned, so the bottleneck cannot be evaded by
    scaling all of them down.
    """
    mean = features.detach().tanh()
    bits = (2 * torch.rand_like(mean) - 1 < mean).to(mean.dtype) * 2 - 1
    return features + (bits - mean)


def simplicity(pixels: Tensor) -> Tensor:
    """How hard AutoBiDet compresses each picture: less, the more complex it is. The mean is 1.

    Complexity here is 1 plus the mean difference between neighbouring pixels.
    """
    x = pixels.float()
    down, across = (x.diff(dim=axis).abs().mean((1, 2, 3)) for axis in (2, 3))
    inverse = 1 / (1 + (down + across) / 2)
    return inverse / inverse.mean()


def sparse_prior(boxes: Tensor, scores: Tensor, labels: Tensor, every_class: bool) -> Tensor:
    """BiDet's eq. 6 for one picture, as its authors' code scales it. `labels` are the objects'.

    For each class that has objects, but more detections than objects, it is −Σ s·log s over the
    number of objects, where the detections' scores s are divided by their sum. The sum has no
    gradient, so a share above 1/e is raised and the others are lowered. The result is the mean
    over those classes. With `every_class`, as in AutoBiDet, those without objects count too.
    """
    rows, classes = (scores > PRIOR_SCORE).nonzero(as_tuple=True)
    found, best = scores[rows, classes].topk(min(len(rows), 2 * PRIOR_BOXES))
    rows, classes = rows[best], classes[best]
    kept = batched_nms(boxes[rows].detach(), found.detach(), classes, PRIOR_IOU)[:PRIOR_BOXES]
    found, classes, zeros = found[kept], classes[kept], scores.new_zeros(scores.shape[1])
    shares = found / zeros.index_add(0, classes, found.detach())[classes]
    entropies = zeros.index_add(0, classes, -shares * shares.log())
    objects, detections = (each.bincount(minlength=len(zeros)) for each in (labels, classes))
    crowded = (detections > objects) & ((objects > 0) | every_class)
    return (entropies / objects.clamp_min(1))[crowded].sum() / crowded.sum().clamp_min(1)
