"""What every hardware unit tells the compiler."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from irdc.flow.graph import Shape
from irdc.flow.hardware.arithmetic import divisors
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer

Parameters = dict[str, int]


class Pace(NamedTuple):
    """How a unit keeps up with streams that carry their frames at an even rate, in cycles."""

    lag: float = 0  # From a frame's start at the input to its start at the output, less `delay`.
    early: float = 0  # How far ahead of that even rate the output can be forced out.
    pause: float = 0  # How far behind that even rate the input can be left waiting.


def queue(arrivals: np.ndarray, service: float) -> np.ndarray:
    """The earliest times from `arrivals` on that are at least `service` apart."""
    ramp = service * np.arange(len(arrivals))
    return np.maximum.accumulate(arrivals - ramp) + ramp


@dataclass(frozen=True, kw_only=True, eq=False)
class Unit(ABC):
    """One instance of an RTL module.

    A stream carries a frame in raster order, channel fastest, `lanes` values to a beat with the
    first in the lowest bits. The defaults describe a unit that works value by value.
    """

    kinds: ClassVar[dict[str, type["Unit"]]] = {}  # Every unit, by its class's name.
    module: ClassVar[str]

    name: str = ""
    origin: str = ""  # The QONNX node that it comes from.
    macs: int = 0  # The network's multiply-accumulates that it does in a frame.
    inputs: tuple[str, ...] = ("in",)
    outputs: tuple[str, ...] = ("out",)
    shape: Shape  # Of the first input.
    in_type: Integer
    lanes: int = 1  # Of each input.
    block: tuple[str, ...] = ()  # The memories that are in block RAM.

    def __init_subclass__(cls) -> None:
        Unit.kinds[cls.__name__] = cls

    # Streams

    @property
    def in_types(self) -> tuple[Integer, ...]:
        return (self.in_type,)

    @property
    def in_shapes(self) -> tuple[Shape, ...]:
        return (self.shape,) * len(self.in_types)

    @property
    def out_type(self) -> Integer:
        return self.in_type

    @property
    def out_shape(self) -> Shape:
        return self.shape

    @property
    def out_lanes(self) -> int:
        return self.lanes

    @property
    def channels(self) -> int:
        return self.shape[2]

    @property
    def pixels(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def beats(self) -> int:
        """In one input pixel."""
        return self.channels // self.lanes

    def compute(self, *values: np.ndarray) -> np.ndarray:
        """What each output carries, given a frame of int64 on each input."""
        return values[0]

    # Time

    @property
    def cycles(self) -> int:
        """From one frame to the next, if nothing else holds it up."""
        return self.pixels * self.beats

    @property
    @abstractmethod
    def delay(self) -> int:
        """Cycles that a value spends in pipeline registers."""

    def pace(self, period: int) -> Pace:
        return Pace()

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        """When each output pixel is complete, given when each input pixel is, on an idle unit."""
        return queue(arrivals, self.cycles / self.pixels) + self.delay

    def folds(self, period: int) -> Iterator[Self]:
        """The foldings worth comparing that take at most `period` cycles a frame, if any do."""
        for lanes in self.lane_choices():
            if (folded := replace(self, lanes=lanes)).cycles <= period:
                yield folded
                return

    def lane_choices(self) -> tuple[int, ...]:
        return divisors(self.channels)

    # Hardware

    @abstractmethod
    def parameters(self) -> Parameters:
        """Of the RTL module, apart from those that place and name its memories."""

    @abstractmethod
    def logic(self) -> Resources:
        """What Yosys makes of everything but the memories."""

    def memories(self) -> list[Memory]:
        return []

    def contents(self) -> dict[str, np.ndarray]:
        """The bits of each read-only memory, [words, width]. Copies come first, if it has them."""
        return {}

    def resources(self) -> Resources:
        costs = (memory.cost(memory.name in self.block) for memory in self.memories())
        return sum(costs, self.logic())
