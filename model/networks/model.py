"""A network as it is trained: the layers of a recipe's blueprint, with weights."""

import math
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from irdc.hw.driver.spec import ANCHOR_FREE, BOX_CHANNELS, FASTER_RCNN, SSD, Spec
from irdc.model.networks.blueprint import IMAGE, REGIONS, Size, within
from irdc.model.networks.graph import ModuleGraph
from irdc.model.networks.heads import describe
from irdc.model.networks.layers import Conv
from irdc.model.recipe.schema import Recipe

FIRST_SCORE = 0.01
# Leaving these of a timm backbone as they are saves a third of the training.
FIXED_IN_BACKBONE = "backbone.conv1", "backbone.bn1", "backbone.layer1"


class DetectionModel(ModuleGraph):
    """Pixels [n, 3, height, width], from 0 to 255, to the real values of the heads in `spec`.

    A classifier is a detector whose one box is the picture. With an `image_size`, it takes
    pictures of that size with the layers and anchors of the recipe's.
    """

    trained_on: str | None = None  # Fingerprints of its training pictures, if they are known.

    def __init__(
        self, recipe: Recipe, classes: Sequence[str], image_size: Size | None = None
    ) -> None:
        super().__init__()
        self.recipe, self.classes = recipe, tuple(classes)
        self.blueprint = blueprint = describe(recipe, len(classes))
        size, kind = image_size or recipe.image_size, recipe.network.head
        proposals = recipe.network.proposals if kind == FASTER_RCNN else 0
        self.spec = Spec(*size, self.classes, blueprint.heads(size), kind, proposals)
        for node in blueprint.nodes:
            if node.inputs:
                self.add_node(node.name, node.make(), (each.name for each in node.inputs))
        for conv in self.convs().values():
            if conv.bias is not None:
                self._initialise_output(conv.weight, conv.bias)
        for module in self._fixed():
            module.requires_grad_(False)

    @torch.no_grad()
    def _initialise_output(self, weight: Tensor, bias: Tensor) -> None:
        """Start with low scores, and with boxes three cells wide or on their anchors."""
        nn.init.normal_(weight, std=0.005)
        bias.zero_()
        if self.spec.kind == ANCHOR_FREE:
            bias[:BOX_CHANNELS] = math.log(1.5)
            bias[BOX_CHANNELS:] = -math.log(1 / FIRST_SCORE - 1)
        elif self.spec.kind == SSD:
            background = bias.view(-1, BOX_CHANNELS + 1 + len(self.classes))[:, BOX_CHANNELS]
            background.fill_(-math.log(FIRST_SCORE))

    def _nodes(self, parts: Sequence[str]) -> list[str]:
        return [name for name in self.inputs if any(within(name, part) for part in parts)]

    def _fixed(self) -> list[nn.Module]:
        parts = *self.recipe.optimiser.fixed, *FIXED_IN_BACKBONE
        return [self.get_submodule(name) for name in self._nodes(parts)]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._fixed():
            module.eval()
        return self

    def convs(self, parts: Sequence[str] | None = None) -> dict[str, Conv]:
        """The convolutions, or those within some parts, by name and in order."""
        names = self.inputs if parts is None else self._nodes(parts)
        nodes = {name: self.get_submodule(name) for name in names}
        return {name: module for name, module in nodes.items() if isinstance(module, Conv)}

    def block_convs(self) -> dict[str, Conv]:
        """Those that the method quantises: all but the stem and the outputs."""
        return self.convs(self.blueprint.blocks)

    @property
    def body_parts(self) -> list[str]:
        stages = range(1, len(self.recipe.network.resolved_body().stages) + 1)
        return ["backbone", "stem", *(f"stage{number}" for number in stages)]

    def pretrained_parameters(self) -> set[Tensor]:
        """The body's, if they come from timm."""
        network = self.recipe.network
        names = self._nodes(self.body_parts) if network.backbone or network.pretrained else []
        return {p for name in names for p in self.get_submodule(name).parameters()}

    @property
    def widths(self) -> list[int]:
        """The channels of each of `features`."""
        return [node.channels for node in self.blueprint.features]

    @property
    def head_features(self) -> list[int]:
        """Which of `features` each head reads."""
        return [self.blueprint.features.index(node) for node in self.blueprint.reads]

    def features(self, pixels: Tensor) -> list[Tensor]:
        """The last feature map of each stage, then each of the neck's."""
        return self.run({IMAGE: pixels}, [node.name for node in self.blueprint.features])

    def predict(self, features: Sequence[Tensor]) -> list[Tensor]:
        given = {node.name: x for node, x in zip(self.blueprint.features, features, strict=True)}
        return self.run(given, [node.name for node in self.blueprint.outputs])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.run({IMAGE: pixels}, [node.name for node in self.blueprint.outputs])

    def regions(self, crops: Tensor) -> Tensor:
        """A two-stage detector's RoI head, as `irdc.hw.driver.regions` describes it."""
        assert self.blueprint.roi_output
        return self.run({REGIONS: crops}, [self.blueprint.roi_output.name])[0].flatten(1)
