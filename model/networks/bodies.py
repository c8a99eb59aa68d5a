"""The body and the neck: stages of blocks, and a top-down path between their outputs."""

from collections.abc import Iterator, Sequence
from itertools import count

from irdc.model.networks.blocks import Builder
from irdc.model.networks.blueprint import POINTWISE, SAME, Node, Window
from irdc.model.recipe.architecture import Stage

Stages = dict[str, Node]  # Each stage's last feature map, by the stage's name


def _plain(net: Builder, names: Iterator[str], x: Node, width: int, window: Window) -> Node:
    return net.block(next(names), x, width, window)


def _separable(net: Builder, names: Iterator[str], x: Node, width: int, window: Window) -> Node:
    """MobileNet's pair: a depthwise 3×3 convolution, then a 1×1."""
    first, second = next(names), next(names)
    y = net.block(first, x, x.channels, window, depthwise=True, only_reader=second)
    return net.block(second, y, width, POINTWISE)


def _basic(net: Builder, names: Iterator[str], x: Node, width: int, window: Window) -> Node:
    """ResNet's pair. A shortcut goes round both, unless the method gives each its own."""
    first, second = next(names), next(names)
    y = net.block(first, x, width, window, only_reader=second)
    return net.block(second, y, width, shortcut=None if net.method.shortcuts else x)


UNITS = {"plain": _plain, "separable": _separable, "basic": _basic}


def reduction(stage: Stage) -> int:
    return stage.stride * (2 if stage.pool else 1)


def stages(net: Builder, x: Node, listed: Sequence[Stage], first: int = 1) -> Stages:
    """Stages numbered from `first`, whose blocks are numbered from 0: `stage2.0`."""
    ends = {}
    for number, stage in enumerate(listed, first):
        name = f"stage{number}"
        names = map(f"{name}.{{}}".format, count())
        if stage.pool:
            x = net.pool(f"{name}.pool", x, 2, 2)
        for position in range(stage.depth):
            window = SAME._replace(stride=1 if position else stage.stride)
            x = UNITS[stage.unit](net, names, x, stage.width, window)
        ends[name] = x
    return ends


def top_down(net: Builder, maps: Stages) -> Stages:
    """A feature pyramid (Lin et al. 2017): each map gains the upsampled result of the next."""
    width, levels = net.network.scaled(net.network.neck_width), {}
    above = None
    for stage, x in reversed(maps.items()):
        name = f"neck.{stage}"
        if above:
            above = net.upsample(f"{name}.upsample", above, above.stride // x.stride)
        first, second = f"{name}.0", f"{name}.1"
        x = net.block(first, x, width, POINTWISE, shortcut=above, only_reader=second)
        above = levels[stage] = net.block(second, x, width)
    return {stage: levels[stage] for stage in maps}
