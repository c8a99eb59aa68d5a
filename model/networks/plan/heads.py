"""What each kind of head adds to a body, and where it reads it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.regions import POOLED
from irdc.hw.driver.spec import ANCHOR_FREE, BOX_CHANNELS, CLASSIFIER, FASTER_RCNN, SSD, Head, Spec
from irdc.model.networks.plan import anchors
from irdc.model.networks.plan.bodies import BODIES
from irdc.model.networks.plan.layers import Conv, Layers, Pool, Tap
from irdc.model.recipe.schema import Recipe

REGION_STRIDE = 16
MAX_WEIGHTS = 250_000_000


class Output(NamedTuple):
    """A multi-bit convolution on a feature map. With no channels, it is the feature map itself."""

    tap: Tap
    channels: int
    kernel: int = 1
    anchors: tuple[tuple[int, int], ...] = ()
    averaged: bool = False  # It reads the mean of the map.

    def head(self) -> Head:
        rows, columns = (1, 1) if self.averaged else self.tap.size
        channels = self.channels or self.tap.channels
        return Head(self.tap.stride, rows, columns, channels, self.anchors)


@dataclass(frozen=True)
class Plan:
    """`layers` run in order, but for `regional`: those run on each region, and feed `last`."""

    stem: Conv
    layers: Sequence[Conv | Pool]
    stages: Sequence[Tap]  # The feature maps that the outputs read, and others that end a stage.
    outputs: Sequence[Output]
    spec: Spec
    regional: range = range(0)
    last: Output | None = None

    @property
    def trunk(self) -> list[int]:
        """The indices of the layers that run once a picture."""
        return [n for n in range(len(self.layers)) if n not in self.regional]

    @property
    def head_stages(self) -> list[int]:
        """The index of the stage that each output reads."""
        return [self.stages.index(output.tap) for output in self.outputs]


def _anchor_free(net: Layers, classes: int) -> list[Output]:
    stages, heads = {tap.stride: tap for tap in net.stages}, net.shape.heads
    if list(heads) != [stride for stride in stages if stride in heads]:
        raise IrdcError(f"network.heads must be ascending strides out of {list(stages)}")
    if heads[-1] != net.stride:
        raise IrdcError(f"network.heads must include the last stage's stride, {net.stride}")
    return [Output(stages[stride], BOX_CHANNELS + classes) for stride in heads]


def _classifier(net: Layers, classes: int) -> list[Output]:
    return [Output(net.tap, classes, averaged=True)]


def _ssd(net: Layers, classes: int) -> list[Output]:
    """Six maps: the body's last two, and four more (Liu et al. 2016)."""
    vgg = net.shape.body == "vgg16"
    if vgg:
        net.pool(3, 1)
        net.conv(net.wide(1024), dilation=6)
        net.conv(net.wide(1024), kernel=1)
        net.stages[-1] = net.tap
    for extra, width in enumerate((512, 256, 256, 256)):
        net.conv(net.wide(width // 2), kernel=1)
        shrinks = vgg and extra >= 2 and min(net.size) >= 3  # SSD300 goes from 5 cells to 3 to 1.
        net.conv(net.wide(width), stride=1 if shrinks else 2, padded=not shrinks)
        net.end_stage()
    taps = net.stages[-6:]
    each = BOX_CHANNELS + 1 + classes
    boxes = anchors.ssd(net.image_size, len(taps))
    return [Output(t, len(b) * each, 3, b) for t, b in zip(taps, boxes, strict=True)]


def _faster_rcnn(net: Layers, classes: int) -> list[Output]:
    """The body up to stride 16, and a proposal network on it (Ren et al. 2015)."""
    net.stages = [tap for tap in net.stages if tap.stride <= REGION_STRIDE]
    _, net.channels, net.size, net.stride = features = net.stages[-1]
    net.conv(net.wide(512))
    net.end_stage()
    boxes = anchors.proposals(net.image_size)
    return [Output(features, 0), Output(net.tap, len(boxes) * (BOX_CHANNELS + 1), anchors=boxes)]


HEADS: dict[str, Callable[[Layers, int], list[Output]]] = {
    ANCHOR_FREE: _anchor_free,
    CLASSIFIER: _classifier,
    SSD: _ssd,
    FASTER_RCNN: _faster_rcnn,
}


def _gate(net: Layers, chosen: Sequence[int]) -> None:
    blocks = [n for n, layer in enumerate(net.layers) if isinstance(layer, Conv)]
    if any(not -len(blocks) <= block < len(blocks) for block in chosen):
        raise IrdcError(f"network.gated must name blocks from 0 to {len(blocks) - 1}")
    for block in chosen:
        net.amend(blocks[block], gated=True)


def plan_of(recipe: Recipe, classes: Sequence[str]) -> Plan:
    shape, net = recipe.network, Layers(recipe)
    BODIES[shape.body](net)
    body = net.tap
    outputs = HEADS[shape.head](net, len(classes))
    convs = (layer for layer in net.layers if isinstance(layer, Conv))
    weights = sum(conv.inputs // conv.groups * conv.outputs * conv.kernel**2 for conv in convs)
    if weights > MAX_WEIGHTS:
        raise IrdcError(f"the network has {weights:,} weights, and the limit is {MAX_WEIGHTS:,}")
    if shape.gated != "all":
        _gate(net, shape.gated)
    heads = tuple(output.head() for output in outputs)
    spec = Spec(*recipe.image_size, tuple(classes), heads, shape.head)
    plan = Plan(net.first, net.layers, net.stages, outputs, spec)
    if shape.head != FASTER_RCNN:
        return plan

    # The rest of the body is the RoI head, as with ResNets it usually is.
    regional, side = range(outputs[0].tap.depth, body.depth), POOLED
    for n in regional:
        side = -(-side // net.layers[n].stride)
        net.amend(n, pixels=side**2)
    channels = (BOX_CHANNELS + 1) * len(classes) + 1
    last = Output(body._replace(size=(side, side)), channels, averaged=True)
    spec = replace(spec, proposals=shape.proposals)
    return replace(plan, spec=spec, regional=regional, last=last)
