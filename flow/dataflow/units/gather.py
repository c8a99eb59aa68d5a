"""Channels picked out of each pixel."""

import math
from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Parameters
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.dataflow.units.reorder import Reorder
from irdc.flow.dataflow.units.tile import Tile
from irdc.flow.graph import Shape
from irdc.flow.graph.ops import gather
from irdc.flow.hardware.arithmetic import clog2, divisors
from irdc.flow.hardware.memory import Memory, to_bits


@dataclass(frozen=True, kw_only=True, eq=False)
class Gather(Reorder):
    """y[c] = x[indices[c]]. Whole beats move, so the runs of neighbours limit the lanes."""

    module = "irdc_channel_gather"

    indices: np.ndarray

    @property
    def block_pixels(self) -> int:
        return 1

    @property
    def out_shape(self) -> Shape:
        return *self.shape[:2], len(self.indices)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return values[0][..., self.indices]

    def lane_choices(self) -> tuple[int, ...]:
        runs = np.flatnonzero(np.diff(self.indices, prepend=-2) != 1)
        return divisors(math.gcd(self.channels, len(self.indices), *runs, *self.indices[runs]))

    def parameters(self) -> Parameters:
        width = self.lanes * self.in_type.bits
        return {"WIDTH": width, "IN_BEATS": self.beats, "OUT_BEATS": self._out_beats}

    @property
    def _order(self) -> Memory:
        return Memory("order", max(clog2(self.beats), 1), self._out_beats, read_only=True)

    def memories(self) -> list[Memory]:
        return [self._order, *super().memories()]

    def contents(self) -> dict[str, np.ndarray]:
        beats = self.indices[:: self.lanes, None] // self.lanes
        return {"order": to_bits(beats, self._order.width)}


@map_operator.register
def _(operator: gather.Gather, mapper: Mapper) -> Encoded:
    x, indices = mapper.encoded(operator.input), operator.indices
    if np.array_equal(indices, np.arange(len(indices)) % operator.input.channels):
        picked = mapper.add(Tile, x, to_channels=len(indices))
    else:
        picked = mapper.add(Gather, x, indices=indices)
    return picked.like(x)._replace(bias=np.broadcast_to(x.bias, operator.input.channels)[indices])
