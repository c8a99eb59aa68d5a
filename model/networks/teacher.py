"""A float detector on a pretrained ResNet, for the binary one to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import BOX_CHANNELS
from irdc.model.networks.model import DetectionModel
from irdc.model.networks.plan import plan_of
from irdc.model.recipe.schema import Recipe


class FloatModel(DetectionModel):
    """Like the binary detector it has no top-down path, so both give an object the same head.

    The backbone's stem and first stage stay as pretrained, which saves a third of the training.
    """

    backbone: Any
    mean: Tensor
    deviation: Tensor

    def __init__(self, recipe: Recipe, classes: Sequence[str], pretrained: bool = False) -> None:
        super().__init__(recipe, classes)
        name, stages = recipe.network.backbone, len(recipe.network.widths)
        if not timm.models.is_model_in_modules(name, ["resnet"]) or stages > 4:
            raise IrdcError(f"network.backbone: {name} is not a timm ResNet with {stages} stages")
        try:
            self.backbone = timm.create_model(
                name, pretrained, features_only=True, out_indices=range(1, stages + 1)
            )
        except (OSError, RuntimeError) as error:
            raise IrdcError(f"cannot fetch the pretrained {name}: {error}") from None
        self.widths = self.backbone.feature_info.channels()
        for key, statistic in (("mean", "mean"), ("deviation", "std")):
            value = 255 * torch.tensor(self.backbone.pretrained_cfg[statistic]).view(3, 1, 1)
            self.register_buffer(key, value, persistent=False)
        plan, (height, width) = plan_of(recipe, classes), recipe.image_size
        heads = (
            replace(head, rows=-(-height // head.stride), columns=-(-width // head.stride))
            for head in plan.spec.heads
        )
        self.spec = replace(plan.spec, heads=tuple(heads))  # A ResNet rounds every size up.
        self.head_stages = plan.head_stages
        self.heads = nn.ModuleList()
        for stage in self.head_stages:
            width = self.widths[stage]
            output = nn.Conv2d(width // 2, BOX_CHANNELS + len(classes), 1)
            self.initialise(output)
            hidden = nn.Conv2d(width, width // 2, 3, padding=1, bias=False)
            self.heads.append(nn.Sequential(hidden, nn.BatchNorm2d(width // 2), nn.ReLU(), output))
        for module in self._fixed():
            module.requires_grad_(False)

    def _fixed(self) -> list[nn.Module]:
        return [self.backbone.conv1, self.backbone.bn1, self.backbone.layer1]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._fixed():
            module.eval()
        return self

    def features(self, pixels: Tensor) -> list[Tensor]:
        return self.backbone((pixels - self.mean) / self.deviation)
