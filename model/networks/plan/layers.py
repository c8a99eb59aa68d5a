"""The two kinds of layer, and a list of them that keeps track of the feature map's size."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from irdc.model.recipe.schema import Recipe

Size = tuple[int, int]


@dataclass(frozen=True)
class Conv:
    inputs: int
    outputs: int
    kernel: int = 3
    stride: int = 1
    padding: int = 1
    dilation: int = 1
    groups: int = 1
    span: int = 0  # The convolutions that the shortcut to this one's end goes round: 0, 1 or 2.
    pooled: int = 1  # The shortcut's stride,
    shortcut_channels: int = 1  # and its channels where it starts.
    joined: bool = False  # The shortcut is Abs-MaxPooled and concatenated, not added.
    gated: bool = False
    pixels: int = 0  # Of the output.


@dataclass(frozen=True)
class Pool:
    kernel: int = 2
    stride: int = 2
    padding: int = 0


class Tap(NamedTuple):
    """The feature map after some number of layers, the stem aside."""

    depth: int
    channels: int
    size: Size
    stride: int


class Layers:
    """Each method appends to `layers`. `stages` has the last feature map of each stride."""

    def __init__(self, recipe: Recipe) -> None:
        self.method, self.shape = recipe.method, recipe.network
        self.layers: list[Conv | Pool] = []
        self.stages: list[Tap] = []
        self.image_size = self.size = recipe.image_size
        self.channels, self.stride = 3, 1

    def wide(self, channels: int) -> int:
        """One of the papers' widths, at the recipe's scale. A doubling stays a doubling."""
        return channels // 32 * max(1, round(32 * self.shape.scale))

    @property
    def tap(self) -> Tap:
        return Tap(len(self.layers), self.channels, self.size, self.stride)

    def end_stage(self) -> None:
        self.stages.append(self.tap)

    def _slide(self, reach: int, stride: int, padding: int, ceil: bool = False) -> None:
        spare = 2 * padding - reach + (stride - 1) * ceil
        self.size = (self.size[0] + spare) // stride + 1, (self.size[1] + spare) // stride + 1
        self.stride *= stride

    def stem(self, outputs: int, kernel: int, stride: int, padding: int) -> None:
        self.first = Conv(3, outputs, kernel, stride, padding)
        self._slide(kernel, stride, padding)
        self.channels = outputs

    def pool(self, kernel: int = 2, stride: int = 2) -> None:
        """Pools that overlap are padded. The others count a window that an edge cuts short."""
        self.layers.append(Pool(kernel, stride, padding := (kernel - 1) // 2))
        self._slide(kernel, stride, padding, ceil=not padding)

    def conv(
        self,
        outputs: int,
        kernel: int = 3,
        stride: int = 1,
        *,
        dilation: int = 1,
        padded: bool = True,
        depthwise: bool = False,
    ) -> None:
        inputs, padding = self.channels, kernel // 2 * dilation * padded
        self._slide((kernel - 1) * dilation + 1, stride, padding)
        span = int(self.method.shortcuts and padded)
        doubles = span and stride == 2 and outputs == 2 * inputs
        joined = bool(doubles) and self.method.downsample == "abs-max"
        self.layers.append(
            Conv(
                inputs,
                inputs if joined else outputs,
                kernel,
                stride,
                padding,
                dilation,
                groups=inputs if depthwise else 1,
                span=span,
                pooled=stride,
                shortcut_channels=inputs,
                joined=joined,
                gated=self.shape.gated == "all" and self.stride > 1,
                pixels=self.size[0] * self.size[1],
            )
        )
        self.channels = outputs

    def amend(self, index: int, **changes: Any) -> None:
        self.layers[index] = replace(self.layers[index], **changes)

    def pair(self, outputs: int, stride: int) -> None:
        """ResNet's basic block, whose own shortcut goes round both convolutions."""
        inputs = self.channels
        self.conv(outputs, stride=stride)
        self.conv(outputs)
        if not self.method.shortcuts:
            self.amend(-1, span=2, pooled=stride, shortcut_channels=inputs)
