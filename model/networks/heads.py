"""What each kind of head makes of a body, and so the whole network that a recipe describes."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from operator import mul

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.regions import POOLED
from irdc.hw.driver.spec import ANCHOR_FREE, BOX_CHANNELS, CLASSIFIER, FASTER_RCNN, SSD
from irdc.model.networks import anchors, bodies
from irdc.model.networks.blocks import Builder
from irdc.model.networks.blueprint import (
    POINTWISE,
    REGIONS,
    SAME,
    Anchors,
    Blueprint,
    Node,
    Window,
    within,
)
from irdc.model.networks.bodies import Stages
from irdc.model.recipe.schema import Recipe

REGION_STRIDE = 16
SSD_MAPS, SSD_EXTRAS = 6, (512, 256, 256, 256)


def _add_head(net: Builder, read: Node, output: Node, boxes: Anchors = ()) -> None:
    net.blueprint.reads.append(read)
    net.blueprint.outputs.append(output)
    net.blueprint.anchors.append(boxes)


def _body(net: Builder) -> Stages:
    return bodies.stages(net, net.stem(), net.body.stages)


def _with_heads(stages: Stages, strides: tuple[int, ...]) -> Stages:
    by_stride = {x.stride: name for name, x in stages.items()}
    if list(strides) != [stride for stride in by_stride if stride in strides]:
        raise IrdcError(f"network.heads must be ascending strides out of {list(by_stride)}")
    if strides[-1] != max(by_stride):
        raise IrdcError(f"network.heads must include the last stage's stride, {max(by_stride)}")
    return {by_stride[stride]: stages[by_stride[stride]] for stride in strides}


def _anchor_free(net: Builder, classes: int) -> None:
    if net.network.backbone:
        from irdc.model.networks import backbone  # timm takes seconds to import.

        stages, hidden = backbone.stages(net), backbone.hidden
    else:
        stages, hidden = _body(net), _hidden
    net.blueprint.features += stages.values()
    maps = _with_heads(stages, net.network.heads)
    if net.network.neck == "top-down":
        maps = bodies.top_down(net, maps)
        net.blueprint.features += maps.values()
    exact = net.body.head_weights == "power-of-two"
    for stage, x in maps.items():
        name = f"heads.{stage}"
        _add_head(net, x, net.output(name, hidden(net, name, x), BOX_CHANNELS + classes, 1, exact))


def _hidden(net: Builder, name: str, x: Node) -> Node:
    for number in range(net.network.head_depth):
        x = net.block(f"{name}.{number}", x, x.channels)
    return x


def _averaged(net: Builder, name: str, x: Node, width: int) -> Node:
    return net.output(name, net.mean(f"{name}.mean", x), width)


def _classifier(net: Builder, classes: int) -> None:
    net.blueprint.features += _body(net).values()
    x = net.blueprint.features[-1]
    _add_head(net, x, _averaged(net, "heads.classifier", x, classes))


def _ssd(net: Builder, classes: int) -> None:
    """Six maps: the body's last two, and four more (Liu et al. 2016)."""
    stages, scaled, dilated = _body(net), net.network.scaled, net.body.ssd == "dilated"
    *_, (last, x) = stages.items()
    if dilated:  # In place of VGG's fully connected layers
        x = net.pool("fc.pool", x, 3, 1)
        x = net.block("fc.0", x, scaled(1024), Window(3, padding=6, dilation=6))
        x = stages[last] = net.block("fc.1", x, scaled(1024), POINTWISE)
    for number, width in enumerate(SSD_EXTRAS, 1):
        name = f"extra{number}"
        x = net.block(f"{name}.0", x, scaled(width // 2), POINTWISE)
        side = min(net.blueprint.sizes(net.recipe.image_size)[x.name])
        shrinks = dilated and number > 2 and side >= 3  # SSD300 goes from 5 cells to 3 to 1.
        window = Window(3) if shrinks else SAME._replace(stride=2)
        x = stages[name] = net.block(f"{name}.1", x, scaled(width), window)
    net.blueprint.features += stages.values()
    read = list(stages.items())[-SSD_MAPS:]
    for (stage, x), boxes in zip(read, anchors.ssd(net.recipe.image_size, len(read)), strict=True):
        width = len(boxes) * (BOX_CHANNELS + 1 + classes)
        _add_head(net, x, net.output(f"heads.{stage}", x, width, kernel=3), boxes)


def _faster_rcnn(net: Builder, classes: int) -> None:
    """The body up to stride 16, and a proposal network on it (Ren et al. 2015).

    The rest of the body is the RoI head, as with ResNets it usually is.
    """
    stem, listed = net.stem(), net.body.stages
    strides = accumulate(map(bodies.reduction, listed), mul)
    shared = max(1, sum(stem.stride * stride <= REGION_STRIDE for stride in strides))
    net.blueprint.features += bodies.stages(net, stem, listed[:shared]).values()
    features = net.blueprint.features[-1]

    crops = replace(features, name=REGIONS, inputs=(), resize=lambda _: (POOLED, POOLED))
    net.blueprint.nodes.append(crops)
    x = net.clip("roi.clip", crops)
    *_, x = x, *bodies.stages(net, x, listed[shared:], first=shared + 1).values()
    net.blueprint.roi_output = _averaged(net, "roi", x, (BOX_CHANNELS + 1) * classes + 1)

    x = net.block("proposals.0", features, net.network.scaled(512))
    net.blueprint.features.append(x)
    boxes = anchors.proposals(net.recipe.image_size)
    _add_head(net, features, net.clip("heads.features.clip", features))
    _add_head(net, x, net.output("heads.proposals", x, len(boxes) * (BOX_CHANNELS + 1)), boxes)


HEADS: dict[str, Callable[[Builder, int], None]] = {
    ANCHOR_FREE: _anchor_free,
    CLASSIFIER: _classifier,
    SSD: _ssd,
    FASTER_RCNN: _faster_rcnn,
}


def _check_names(key: str, parts: list[str], layers: list[str]) -> None:
    for part in parts:
        if not any(within(layer, part) for layer in layers):
            known = ", ".join(dict.fromkeys(layer.split(".")[0] for layer in layers))
            raise IrdcError(f"{key}: there is no {part}. Name one of {known}, or a block in one")


def describe(recipe: Recipe, classes: int) -> Blueprint:
    def built(gated: list[int]) -> Blueprint:
        net = Builder(recipe, gated)
        HEADS[recipe.network.head](net, classes)
        return net.blueprint

    blueprint, gated = built([]), recipe.network.gated
    blueprint.sizes(recipe.image_size)
    layers = [node.name for node in blueprint.nodes if node.inputs]
    projections = [name.removesuffix(".conv") for name in layers if name.endswith(".shortcut.conv")]
    _check_names("network.bits", list(recipe.network.bits), blueprint.blocks + projections)
    _check_names("optimiser.fixed", list(recipe.optimiser.fixed), layers)
    if gated == "all" or not gated or recipe.network.backbone:
        return blueprint
    count = len(blueprint.blocks)  # Negative numbers count from the end, which is known only now.
    if any(not -count <= block < count for block in gated):
        raise IrdcError(f"network.gated must name blocks from 0 to {count - 1}")
    return built([block % count for block in gated])
