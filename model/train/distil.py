"""Learning from a trained detector."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch.nn.utils import fuse_conv_bn_eval

from irdc.model.networks.model import DetectionModel
from irdc.model.quantisers.weights import LATENT_DEVIATION, standardise
from irdc.model.train.losses import feature_imitation


def is_lowered(student: DetectionModel, teacher: DetectionModel) -> bool:
    """Whether the student is the teacher in fewer bits: the same layers, and calibrated."""
    ours, theirs = (
        {name: conv.weight.shape for name, conv in each.convs().items()}
        for each in (student, teacher)
    )
    return student.recipe.method.is_calibrated and ours == theirs


def imitation(features: Sequence[Tensor], hints: Sequence[Tensor]) -> Tensor:
    """The features' relative squared error, for a student whose channels are its teacher's."""
    pairs = ((x.float(), hint.float()) for x, hint in zip(features, hints, strict=True))
    errors = [mse_loss(x, hint) / (hint.square().mean() + 1e-8) for x, hint in pairs]
    return torch.stack(errors).mean()


class Adapters(nn.ModuleList):
    """1×1 convolutions from each stage to the teacher's features. Only training has them.

    If only the teacher has a neck, its maps are not imitated.
    """

    def __init__(self, student: DetectionModel, teacher: DetectionModel) -> None:
        pairs = zip(student.widths, teacher.widths, strict=False)
        super().__init__(nn.Conv2d(ours, theirs, 1) for ours, theirs in pairs)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.005)

    def forward(self, features: Sequence[Tensor], hints: Sequence[Tensor]) -> Tensor:
        """The mean imitation loss, with each stage counting twice as much as the one before."""
        stages = enumerate(zip(self, features, hints, strict=False))
        losses = [2**n * feature_imitation(adapt(x), hint) for n, (adapt, x, hint) in stages]
        return torch.stack(losses).sum() / (2 ** len(self) - 1)


@torch.no_grad()
def inherit_filters(student: DetectionModel, resnet: nn.Module) -> None:
    """Start each stage's convolutions from those of a ResNet's stage, where they fit.

    A tenth of the random start stays, as some pretrained filters are dead.
    """
    first, stem = resnet.get_submodule("conv1"), student.get_parameter("stem.conv.weight")
    if isinstance(first, nn.Conv2d) and len(first.weight) >= len(stem):
        shrunk = nn.functional.adaptive_avg_pool2d(first.weight[: len(stem)], stem.shape[-1])
        stem.copy_(0.7 * nn.functional.normalize(shrunk.flatten(1)).view_as(stem) + 0.1 * stem)
    for stage in range(1, len(student.recipe.network.widths) + 1):
        layers = resnet.get_submodule(f"layer{stage}").modules()
        sources = [m.weight for m in layers if isinstance(m, nn.Conv2d) and m.kernel_size == (3, 3)]
        for conv, source in zip(student.convs([f"stage{stage}"]).values(), sources, strict=False):
            weight = conv.weight
            source = source[: weight.shape[0], : weight.shape[1]]
            if source.shape == weight.shape:
                weight.copy_(LATENT_DEVIATION * standardise(source) + 0.1 * weight)


def for_inference(teacher: DetectionModel, dtype: torch.dtype) -> DetectionModel:
    """Fix the teacher, and fold each batch norm into the convolution before it."""
    teacher.eval().requires_grad_(False)
    if teacher.recipe.network.backbone:
        for parent in list(teacher.get_submodule("backbone").modules()):
            for (name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, name, fuse_conv_bn_eval(conv, norm).to(dtype))
                    setattr(parent, norm_name, nn.Identity())
    for conv in teacher.convs().values():
        if conv.norm is not None:
            conv.fold_norm()
            conv.to(dtype).requires_grad_(False)
    return teacher
