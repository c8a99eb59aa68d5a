"""Layers that need no operator of their own, or no hardware of their own."""

from dataclasses import replace

import numpy as np

from irdc.flow.graph.operator import Operator
from irdc.flow.graph.ops.blocks import DepthToSpace
from irdc.flow.graph.ops.concat import Concat
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.graph.ops.gather import Gather
from irdc.flow.graph.ops.pool import MAX, Pool
from irdc.flow.graph.tensor import Tensor
from irdc.flow.graph.window import Pair, Window


def split_groups(conv: Conv) -> list[Operator]:
    """A grouped convolution as an ordinary one for each group, side by side."""
    operators: list[Operator] = []
    channels = np.split(np.arange(conv.input.channels), conv.groups)
    for group, weights in enumerate(np.split(conv.weights, conv.groups)):
        name = f"{conv.name}/group{group}"
        picked = Gather(
            name=f"{name}/input", inputs=conv.inputs, origin=conv.origin, indices=channels[group]
        )
        own = {"name": name, "inputs": (picked.output,), "weights": weights}
        operators += [picked, replace(conv, groups=1, reference=None, **own)]  # type: ignore[arg-type]
    sums = tuple(operator.output for operator in operators[1::2])
    joined = Concat(name=conv.name, inputs=sums, origin=conv.origin, reference=conv.reference)
    return [*operators, joined]


def dense(conv: Conv, groups: int = 1) -> Conv:
    """A convolution of fewer groups, whose weights are zero between those that it merges."""
    (filters, *kernel, width), merged = conv.weights.shape, conv.groups // groups
    weights = np.zeros((filters, *kernel, merged, width), conv.weights.dtype)
    places = np.arange(filters) * conv.groups // filters % merged
    weights[np.arange(filters), :, :, places] = conv.weights
    return replace(conv, weights=weights.reshape(filters, *kernel, -1), groups=groups)


def _phases(taps: int, stride: int, dilation: int, pad: int) -> tuple[np.ndarray, int]:
    """The tap, or −1, that output row stride·q + phase takes from input row q + offset.

    Return it as [phase, offset − first], with the first offset.
    """
    offsets, phases = np.divmod(np.arange(taps) * dilation - pad, stride)
    first = min(int(-offsets.max()), 0)
    table = np.full((stride, int(-offsets.min()) - first + 1), -1)
    table[phases, -offsets - first] = np.arange(taps)
    return table, first


def transposed_conv(
    name: str,
    tensor: Tensor,
    weights: np.ndarray,
    *,
    size: Pair,
    stride: Pair,
    dilation: Pair = (1, 1),
    pads: Pair = (0, 0),
    pad_value: int = 0,
    origin: str = "",
) -> list[Operator]:
    """A transposed convolution as an ordinary one that gives a block of pixels for each input.

    `weights` is [filters, rows, columns, channels], `size` is the output's rows and columns, and
    `pads` is ONNX's top and left. The last operator has `name`.
    """
    (down, top), (across, left) = map(_phases, weights.shape[1:3], stride, dilation, pads)
    padded = np.pad(weights, ((0, 0), (0, 1), (0, 1), (0, 0)))  # Tap −1 is zero.
    blocks = padded[:, down[:, None, :, None], across[None, :, None, :]]
    kernel = blocks.shape[3:5]
    bottom, right = (
        -(-size[axis] // stride[axis]) + kernel[axis] - 1 + first - tensor.shape[axis]
        for axis, first in enumerate((top, left))
    )
    conv = Conv(
        name=f"{name}/blocks",
        inputs=(tensor,),
        origin=origin,
        weights=np.moveaxis(blocks, 0, 2).reshape(-1, *kernel, tensor.channels),
        pads=(-top, -left, bottom, right),
        pad_value=pad_value,
    )
    spread = DepthToSpace(name=f"{name}/spread", inputs=(conv.output,), origin=origin, block=stride)
    rows, columns, _ = spread.out_shape
    if (rows, columns) == size:
        return [conv, replace(spread, name=name)]
    crop = Window((1, 1), pads=(0, 0, size[0] - rows, size[1] - columns))
    cropped = Pool(name=name, inputs=(spread.output,), origin=origin, rule=MAX, window=crop)
    return [conv, spread, cropped]
