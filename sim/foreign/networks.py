"""Five well-known networks at small widths, with their projects' heads.

Each takes a `Style`, since people place quantisers in more than one way.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from brevitas import nn as qnn
from brevitas import quant
from torch import Tensor, nn
from torch.nn import functional

from irdc.sim.foreign.layers import Wired, conv, pixels, signed

ANCHORS = ((4, 5), (6, 11), (12, 9)), ((11, 22), (23, 17), (22, 40)), ((41, 33), (50, 60), (62, 58))
BINS = 16


class Style(NamedTuple):
    """Quantisers follow activations, or with `at_inputs` precede layers. 0 bits is float."""

    bits: int = 4
    at_inputs: bool = False

    def start(self) -> nn.Module:
        return pixels() if self.bits else nn.Identity()

    def rounded(self) -> nn.Module:
        return signed(self.bits) if self.bits and not self.at_inputs else nn.Identity()

    def conv(
        self,
        inputs: int,
        outputs: int,
        size: int = 1,
        stride: int = 1,
        groups: int = 1,
        bias: bool = False,
    ) -> nn.Module:
        if not self.bits:
            return nn.Conv2d(
                inputs, outputs, size, stride, (size - 1) // 2, groups=groups, bias=bias
            )
        own = {"input_quant": quant.Int8ActPerTensorFloat, "input_bit_width": self.bits}
        options = {"weight_bit_width": self.bits, "weight_scaling_per_output_channel": True}
        options |= own if self.at_inputs and inputs != 3 else {}
        return conv(inputs, outputs, size, stride, groups=groups, bias=bias, **options)

    def unit(
        self,
        activation: Callable[[], nn.Module],
        inputs: int,
        outputs: int,
        size: int = 1,
        stride: int = 1,
        groups: int = 1,
    ) -> nn.Module:
        layer = self.conv(inputs, outputs, size, stride, groups)
        return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation(), self.rounded())

    def silu(self, inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
        return self.unit(nn.SiLU, inputs, outputs, size, stride)

    def classifier(self, inputs: int, classes: int) -> nn.Module:
        pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        if not self.bits:
            return nn.Sequential(*pool, nn.Linear(inputs, classes))
        own = {"input_quant": quant.Int8ActPerTensorFloat, "bias_quant": quant.Int32Bias}
        return nn.Sequential(
            *pool, qnn.QuantLinear(inputs, classes, **own if self.at_inputs else {})
        )


def _up(x: Tensor, other: Tensor) -> Tensor:
    return torch.cat([functional.interpolate(x, scale_factor=2), other], 1)


def _residual(*layers: nn.Module) -> nn.Module:
    return Wired(lambda x, branch: x + branch(x), nn.Sequential(*layers))


def yolov3_tiny(style: Style, classes: int, width: int = 4) -> nn.Module:
    """It gives its two maps raw, the coarse one first, as Darknet does."""

    def unit(inputs: int, outputs: int, size: int = 3) -> nn.Module:
        return style.unit(lambda: nn.LeakyReLU(0.1), inputs, outputs, size)

    def wiring(
        x: Tensor,
        early: nn.Module,
        late: nn.Module,
        coarse: nn.Module,
        reduce: nn.Module,
        fine: nn.Module,
    ) -> tuple[Tensor, Tensor]:
        deep = late(middle := early(x))
        return coarse(deep), fine(_up(reduce(deep), middle))

    w, fields = width, 3 * (5 + classes)
    pooled = (
        (unit(a, b), nn.MaxPool2d(2)) for a, b in ((3, w), (w, w), (w, 2 * w), (2 * w, 2 * w))
    )
    last_pool = nn.ZeroPad2d((0, 1, 0, 1)), nn.MaxPool2d(2, 1)
    return Wired(
        wiring,
        nn.Sequential(
            style.start(), *(part for pair in pooled for part in pair), unit(2 * w, 4 * w)
        ),
        nn.Sequential(
            nn.MaxPool2d(2),
            unit(4 * w, 4 * w),
            *last_pool,
            unit(4 * w, 8 * w),
            unit(8 * w, 4 * w, 1),
        ),
        nn.Sequential(unit(4 * w, 4 * w), style.conv(4 * w, fields, bias=True)),
        unit(4 * w, 2 * w, 1),
        nn.Sequential(unit(6 * w, 4 * w), style.conv(4 * w, fields, bias=True)),
    )


def _c3(style: Style, inputs: int, outputs: int, depth: int, shortcut: bool) -> nn.Module:
    half, join = outputs // 2, _residual if shortcut else nn.Sequential
    inner = (join(style.silu(half, half), style.silu(half, half, 3)) for _ in range(depth))
    return Wired(
        lambda x, deep, plain, last: last(torch.cat([deep(x), plain(x)], 1)),
        nn.Sequential(style.silu(inputs, half), *inner),
        style.silu(inputs, half),
        style.silu(outputs, outputs),
    )


def _c2f(style: Style, inputs: int, outputs: int, depth: int, shortcut: bool) -> nn.Module:
    def wiring(x: Tensor, first: nn.Module, last: nn.Module, *inner: nn.Module) -> Tensor:
        parts = list(first(x).chunk(2, 1))
        parts.extend(block(parts[-1]) for block in inner)
        return last(torch.cat(parts, 1))

    half, join = outputs // 2, _residual if shortcut else nn.Sequential
    inner = (join(style.silu(half, half, 3), style.silu(half, half, 3)) for _ in range(depth))
    return Wired(
        wiring, style.silu(inputs, outputs), style.silu((2 + depth) * half, outputs), *inner
    )


def _sppf(style: Style, width: int) -> nn.Module:
    def wiring(x: Tensor, first: nn.Module, last: nn.Module) -> Tensor:
        parts = [first(x)]
        parts.extend(functional.max_pool2d(parts[-1], 5, 1, 2) for _ in range(3))
        return last(torch.cat(parts, 1))

    return Wired(wiring, style.silu(width, width // 2), style.silu(2 * width, width))


def _pyramid(
    style: Style, block: Callable[..., nn.Module], w: int, first: int, depths: tuple[int, ...]
) -> nn.Module:
    """The body and neck that YOLOv5 and v8 share. Only v5 narrows a map before it upsamples."""

    def stage(inputs: int, outputs: int, depth: int) -> nn.Module:
        return nn.Sequential(
            style.silu(inputs, outputs, 3, 2), block(style, outputs, outputs, depth, True)
        )

    def wiring(x: Tensor, *parts: nn.Module) -> list[Tensor]:
        to_p3, to_p4, to_p5, narrow5, up4, narrow4, up3, down3, out4, down4, out5 = parts
        p5 = narrow5(to_p5(p4 := to_p4(p3 := to_p3(x))))
        p4 = narrow4(up4(_up(p5, p4)))
        p3 = up3(_up(p4, p3))
        p4 = out4(torch.cat([down3(p3), p4], 1))
        return [p3, p4, out5(torch.cat([down4(p4), p5], 1))]

    n4, n5 = (4 * w, 8 * w) if block is _c3 else (8 * w, 16 * w)
    narrow5, narrow4 = (style.silu(2 * n, n) if block is _c3 else nn.Identity() for n in (n5, n4))
    return Wired(
        wiring,
        nn.Sequential(
            style.start(),
            style.silu(3, w, first, 2),
            stage(w, 2 * w, depths[0]),
            stage(2 * w, 4 * w, depths[1]),
        ),
        stage(4 * w, 8 * w, depths[2]),
        nn.Sequential(stage(8 * w, 16 * w, depths[3]), _sppf(style, 16 * w)),
        narrow5,
        block(style, n5 + 8 * w, 8 * w, 1, False),
        narrow4,
        block(style, n4 + 4 * w, 4 * w, 1, False),
        style.silu(4 * w, 4 * w, 3, 2),
        block(style, 4 * w + n4, 8 * w, 1, False),
        style.silu(8 * w, 8 * w, 3, 2),
        block(style, 8 * w + n5, 16 * w, 1, False),
    )


def _cells(x: Tensor) -> Tensor:
    """[rows, columns, 2]: each cell's column and row."""
    rows, columns = (torch.arange(int(size)) for size in x.shape[2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), 2)


def yolov5n(style: Style, classes: int, width: int = 2) -> nn.Module:
    """It gives [batch, boxes, 5 + classes]: centres and sizes in pixels, then probabilities."""

    def wiring(x: Tensor, pyramid: nn.Module, *heads: nn.Module) -> Tensor:
        tables = []
        for features, head, anchors, stride in zip(
            pyramid(x), heads, ANCHORS, (8, 16, 32), strict=True
        ):
            chances = head(features).unflatten(1, (3, -1)).permute(0, 1, 3, 4, 2).sigmoid()
            place, size, rest = chances.split((2, 2, classes + 1), 4)
            centres = (2 * place - 0.5 + _cells(features)) * stride
            sizes = (2 * size) ** 2 * torch.tensor(anchors).view(3, 1, 1, 2)
            tables.append(torch.cat([centres, sizes, rest], 4).flatten(1, 3))
        return torch.cat(tables, 1)

    heads = (style.conv(n * width, 3 * (5 + classes), bias=True) for n in (4, 8, 16))
    return Wired(wiring, _pyramid(style, _c3, width, 6, (1, 2, 3, 1)), *heads)


def yolov8n(style: Style, classes: int, width: int = 2) -> nn.Module:
    """It gives [batch, 4 + classes, boxes]: centres and sizes in pixels, then probabilities."""

    def branch(inputs: int, outputs: int) -> nn.Module:
        inner = style.silu(inputs, 4 * width, 3), style.silu(4 * width, 4 * width, 3)
        return nn.Sequential(*inner, style.conv(4 * width, outputs, bias=True))

    def wiring(x: Tensor, pyramid: nn.Module, mean: nn.Module, *heads: nn.Module) -> Tensor:
        maps = [head(features) for head, features in zip(heads, pyramid(x), strict=True)]
        bins, logits = torch.cat([each.flatten(2) for each in maps], 2).split(
            (4 * BINS, classes), 1
        )
        near, far = mean(bins.unflatten(1, (4, BINS)).transpose(1, 2).softmax(1))[:, 0].chunk(2, 1)
        points = torch.cat([_cells(each).flatten(0, 1) for each in maps]).T + 0.5
        strides = torch.cat(
            [torch.full_like(each[0, 0], 8 << n).flatten() for n, each in enumerate(maps)]
        )
        boxes = torch.cat([points + (far - near) / 2, near + far], 1)
        return torch.cat([boxes * strides, logits.sigmoid()], 1)

    mean = nn.Conv2d(BINS, 1, 1, bias=False)
    mean.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)
    heads = (
        Wired(
            lambda x, *both: torch.cat([each(x) for each in both], 1),
            branch(n * width, 4 * BINS),
            branch(n * width, classes),
        )
        for n in (4, 8, 16)
    )
    return Wired(wiring, _pyramid(style, _c2f, width, 3, (1, 2, 2, 1)), mean, *heads)


def resnet18(style: Style, classes: int, width: int = 4) -> nn.Module:
    """Neither side of a sum has a quantiser of its own."""

    def block(inputs: int, outputs: int, stride: int) -> nn.Module:
        shortcut = nn.Sequential(style.conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs))
        return Wired(
            lambda x, branch, side, rounded: rounded((branch(x) + side(x)).relu()),
            nn.Sequential(
                style.unit(nn.ReLU, inputs, outputs, 3, stride),
                style.conv(outputs, outputs, 3),
                nn.BatchNorm2d(outputs),
            ),
            shortcut if stride > 1 else nn.Identity(),
            style.rounded(),
        )

    layers = [style.start(), style.unit(nn.ReLU, 3, width, 7, 2), nn.MaxPool2d(3, 2, 1)]
    for inputs, outputs in ((1, 1), (1, 2), (2, 4), (4, 8)):
        layers += (
            block(inputs * width, outputs * width, outputs // inputs),
            block(outputs * width, outputs * width, 1),
        )
    return nn.Sequential(*layers, style.classifier(8 * width, classes))


def mobilenet_v2(style: Style, classes: int, width: int = 4) -> nn.Module:
    def block(inputs: int, outputs: int, stride: int) -> nn.Module:
        wide = 3 * inputs
        expand, spread = (
            style.unit(nn.ReLU6, inputs, wide),
            style.unit(nn.ReLU6, wide, wide, 3, stride, wide),
        )
        join = _residual if (inputs, stride) == (outputs, 1) else nn.Sequential
        return join(expand, spread, style.unit(nn.Identity, wide, outputs))

    layers = [style.start(), style.unit(nn.ReLU6, 3, width, 3, 2)]
    for inputs, outputs, repeats in ((1, 2, 1), (2, 2, 2), (2, 3, 2), (3, 4, 1)):
        layers.append(block(inputs * width, outputs * width, 2))
        layers += (block(outputs * width, outputs * width, 1) for _ in range(repeats))
    last = style.unit(nn.ReLU6, 4 * width, 8 * width)
    return nn.Sequential(*layers, last, style.classifier(8 * width, classes), nn.Softmax(1))
