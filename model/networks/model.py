"""A network as it is trained: any body, with any head and any method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from irdc.hw.driver.spec import ANCHOR_FREE, BOX_CHANNELS, SSD, Spec
from irdc.model.networks.blocks import Block, Head, Stem
from irdc.model.networks.plan import Conv, plan_of
from irdc.model.networks.wiring import max_pool, through
from irdc.model.quantisers.method import Quantisers
from irdc.model.recipe.schema import Recipe

FIRST_SCORE = 0.01


class DetectionModel(nn.Module, ABC):
    """Pixels [n, 3, height, width], from 0 to 255, to the real values of the heads in `spec`.

    A classifier is a detector whose one box is the picture.
    """

    heads: nn.ModuleList
    spec: Spec
    widths: Sequence[int]  # Of each stage.
    head_stages: Sequence[int]

    def __init__(self, recipe: Recipe, classes: Sequence[str]) -> None:
        super().__init__()
        self.recipe = recipe
        self.classes = tuple(classes)

    @abstractmethod
    def features(self, pixels: Tensor) -> list[Tensor]:
        """Each stage's last feature map."""

    def predict(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [head(features[n]) for head, n in zip(self.heads, self.head_stages, strict=True)]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.predict(self.features(pixels))

    def regions(self, crops: Tensor) -> Tensor:
        """A two-stage detector's RoI head, as `irdc.hw.driver.regions` describes it."""
        raise NotImplementedError

    @torch.no_grad()
    def initialise(self, head: nn.Conv2d) -> None:
        """Start with low scores, and with boxes three cells wide or on their anchors."""
        assert head.bias is not None
        nn.init.normal_(head.weight, std=0.005)
        head.bias.zero_()
        if self.spec.kind == ANCHOR_FREE:
            head.bias[:BOX_CHANNELS] = math.log(1.5)
            head.bias[BOX_CHANNELS:] = -math.log(1 / FIRST_SCORE - 1)
        elif self.spec.kind == SSD:
            background = head.bias.view(-1, BOX_CHANNELS + 1 + len(self.classes))[:, BOX_CHANNELS]
            background.fill_(-math.log(FIRST_SCORE))


class QuantisedModel(DetectionModel):
    def __init__(self, recipe: Recipe, classes: Sequence[str]) -> None:
        super().__init__(recipe, classes)
        self.plan = plan = plan_of(recipe, classes)
        self.spec = plan.spec
        self.widths = [tap.channels for tap in plan.stages]
        self.head_stages = plan.head_stages

        quantisers = Quantisers(recipe)
        self.stem = Stem(plan.stem, quantisers)
        self.blocks = nn.ModuleList(
            Block(layer, quantisers) if isinstance(layer, Conv) else max_pool(layer)
            for layer in plan.layers
        )
        self.heads = nn.ModuleList(
            Head(output, quantisers) if output.channels else nn.Identity()
            for output in plan.outputs
        )
        self.last = Head(plan.last, quantisers) if plan.last else None
        for head in self.modules():
            if isinstance(head, Head):
                self.initialise(head)

    def features(self, pixels: Tensor) -> list[Tensor]:
        depths = [n + 1 for n in self.plan.trunk]
        maps = through((self.blocks[depth - 1] for depth in depths), self.stem(pixels))
        ends = [tap.depth for tap in self.plan.stages]
        return [x for depth, x in zip([0, *depths], maps, strict=True) if depth in ends]

    def regions(self, crops: Tensor) -> Tensor:
        assert self.last is not None
        *_, x = through((self.blocks[n] for n in self.plan.regional), crops)
        return self.last(x).flatten(1)
