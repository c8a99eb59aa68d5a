"""A network's description: a graph of layers with their shapes and integer types, but no weights.

It takes milliseconds to make, so a recipe's mistakes are found before anything is allocated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from torch import nn

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Head
from irdc.model.quantisers.activations import Coding

IMAGE, REGIONS = "image", "regions"  # The inputs. Only a two-stage detector has the second.

Size = tuple[int, int]
Anchors = tuple[tuple[int, int], ...]


class Window(NamedTuple):
    kernel: int = 1
    stride: int = 1
    padding: int = 0
    dilation: int = 1
    ceil: bool = False  # A last window that the edge cuts short counts.

    @property
    def reach(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    def output_size(self, size: Size) -> Size:
        spare = 2 * self.padding - self.reach + (self.stride - 1) * self.ceil
        return (size[0] + spare) // self.stride + 1, (size[1] + spare) // self.stride + 1


POINTWISE, SAME = Window(1), Window(3, padding=1)


@dataclass(frozen=True, eq=False)
class Node:
    """A layer, and the feature map that it gives. An input has no layer."""

    name: str
    channels: int
    coding: Coding
    stride: int = 1  # In pixels of the picture.
    inputs: tuple["Node", ...] = field(default=(), repr=False)
    make: Callable[[], nn.Module] = nn.Identity
    resize: Callable[[Size], Size] = POINTWISE.output_size


@dataclass
class Blueprint:
    nodes: list[Node] = field(default_factory=list)  # Each comes after its inputs.
    blocks: list[str] = field(default_factory=list)  # In the order in which `gated` counts them.
    features: list[Node] = field(default_factory=list)  # What ends each stage and neck level.
    outputs: list[Node] = field(default_factory=list)  # One for each head.
    reads: list[Node] = field(default_factory=list)  # The feature map that each head starts from.
    anchors: list[Anchors] = field(default_factory=list)  # Of each head.
    roi_output: Node | None = None

    def sizes(self, image: Size) -> dict[str, Size]:
        """Every map's rows and columns, for pictures of a size."""
        sizes: dict[str, Size] = {}
        for node in self.nodes:
            first, *others = [sizes[each.name] for each in node.inputs] or [image]
            sizes[node.name] = node.resize(first)
            problem = f"image_size {image[0]}x{image[1]} does not suit this network"
            if min(sizes[node.name]) < 1:
                raise IrdcError(f"{problem}: it is too small to reach {node.name}")
            if any(other != first for other in others):
                multiple = max(each.stride for each in self.nodes)
                raise IrdcError(f"{problem}: its neck needs sides that are multiples of {multiple}")
        return sizes

    def heads(self, image: Size) -> tuple[Head, ...]:
        sizes = self.sizes(image)
        pairs = zip(self.outputs, self.anchors, strict=True)
        return tuple(Head(n.stride, *sizes[n.name], n.channels, anchors) for n, anchors in pairs)

    def add(
        self, name: str, make: Callable[[], nn.Module], inputs: Sequence[Node], **changes: object
    ) -> Node:
        """A layer whose output is like its first input, but for `changes`."""
        like = replace(
            inputs[0], name=name, inputs=tuple(inputs), make=make, resize=POINTWISE.output_size
        )
        self.nodes.append(replace(like, **changes))  # type: ignore[arg-type]
        return self.nodes[-1]


def within(name: str, part: str) -> bool:
    """Whether a layer is `part`, or inside it: `stage2.0.conv` is within `stage2`."""
    return f"{name}.".startswith(f"{part}.")
