"""The bodies: a stem, and stages of convolutions."""

from collections.abc import Callable
from functools import partial

from irdc.model.networks.plan.layers import Layers
from irdc.model.recipe.schema import STEM_STRIDE


def irdc(net: Layers) -> None:
    net.stem(net.shape.stem, STEM_STRIDE, STEM_STRIDE, padding=0)
    for stage, (width, depth) in enumerate(zip(net.shape.widths, net.shape.depths, strict=True)):
        for position in range(depth):
            net.conv(width, stride=2 if stage and not position else 1)
        net.end_stage()


def vgg16(net: Layers) -> None:
    """Its thirteen convolutions."""
    net.stem(net.wide(64), 3, 1, padding=1)
    for stage, (width, depth) in enumerate([(64, 1), (128, 2), (256, 3), (512, 3), (512, 3)]):
        if stage:
            net.pool()
        for _ in range(depth):
            net.conv(net.wide(width))
        net.end_stage()


def mobilenet_v1(net: Layers) -> None:
    net.stem(net.wide(32), 3, 2, padding=1)
    for stage, (width, depth) in enumerate([(64, 1), (128, 2), (256, 2), (512, 6), (1024, 2)]):
        for position in range(depth):
            net.conv(net.channels, stride=2 if stage and not position else 1, depthwise=True)
            net.conv(net.wide(width), kernel=1)
        net.end_stage()


def resnet(net: Layers, depths: tuple[int, ...]) -> None:
    net.stem(net.wide(64), 7, 2, padding=3)
    net.pool(3, 2)
    for stage, depth in enumerate(depths):
        for position in range(depth):
            net.pair(net.wide(64 << stage), stride=2 if stage and not position else 1)
        net.end_stage()


BODIES: dict[str, Callable[[Layers], None]] = {
    "irdc": irdc,
    "vgg16": vgg16,
    "mobilenet-v1": mobilenet_v1,
    "resnet18": partial(resnet, depths=(2, 2, 2, 2)),
    "resnet20": partial(resnet, depths=(2, 2, 3, 2)),
}
