"""Learning from a trained detector."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from irdc.model.networks.blocks import LATENT_DEVIATION
from irdc.model.networks.model import DetectionModel, QuantisedModel
from irdc.model.quantisers import standardise
from irdc.model.train.losses import feature_imitation


class Adapters(nn.ModuleList):
    """1×1 convolutions from each stage to the teacher's features. Only training has them."""

    def __init__(self, student: DetectionModel, teacher: DetectionModel) -> None:
        pairs = zip(student.widths, teacher.widths, strict=True)
        super().__init__(nn.Conv2d(ours, theirs, 1) for ours, theirs in pairs)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.005)

    def forward(self, features: Sequence[Tensor], hints: Sequence[Tensor]) -> Tensor:
        """The mean imitation loss, with each stage counting twice as much as the one before."""
        stages = enumerate(zip(self, features, hints, strict=True))
        losses = [2**n * feature_imitation(adapt(x), hint) for n, (adapt, x, hint) in stages]
        return torch.stack(losses).sum() / (2 ** len(self) - 1)


@torch.no_grad()
def inherit_filters(student: QuantisedModel, resnet: nn.Module) -> None:
    """Start each stage's convolutions from those of a ResNet's stage, where they fit.

    A tenth of the random start stays, as some pretrained filters are dead.
    """
    first = resnet.get_submodule("conv1")
    if isinstance(first, nn.Conv2d) and len(first.weight) >= len(student.stem.conv.weight):
        stem = student.stem.conv.weight
        shrunk = nn.functional.adaptive_avg_pool2d(first.weight[: len(stem)], stem.shape[-1])
        stem.copy_(0.7 * nn.functional.normalize(shrunk.flatten(1)).view_as(stem) + 0.1 * stem)
    depths = [0, *(tap.depth for tap in student.plan.stages)]
    for stage, (start, end) in enumerate(pairwise(depths), 1):
        layers = resnet.get_submodule(f"layer{stage}").modules()
        sources = [m.weight for m in layers if isinstance(m, nn.Conv2d) and m.kernel_size == (3, 3)]
        for block, source in zip(student.blocks[start:end], sources, strict=False):
            weight = block.get_parameter("conv.weight")
            source = source[: weight.shape[0], : weight.shape[1]]
            if source.shape == weight.shape:
                weight.copy_(LATENT_DEVIATION * standardise(source) + 0.1 * weight)


def for_inference(teacher: DetectionModel, dtype: torch.dtype) -> DetectionModel:
    """Fix the teacher, and fold each batch norm of a float one into the convolution before it."""
    teacher.eval().requires_grad_(False)
    if teacher.recipe.network.backbone:
        for parent in list(teacher.modules()):
            for (name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, name, fuse_conv_bn_eval(conv, norm).to(dtype))
                    setattr(parent, norm_name, nn.Identity())
    return teacher
