"""Blocks of pixels to channels, and back."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.dataflow.units.reorder import Expand
from irdc.flow.dataflow.units.window import slide
from irdc.flow.graph import Shape
from irdc.flow.graph.ops import blocks
from irdc.flow.hardware.arithmetic import divisors


@dataclass(frozen=True, kw_only=True, eq=False)
class DepthToSpace(Expand):
    @property
    def out_shape(self) -> Shape:
        return blocks.spread_shape(self.shape, self.factor)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return blocks.spread(values[0], self.factor)

    def lane_choices(self) -> tuple[int, ...]:
        return divisors(self.out_shape[2])


@map_operator.register
def _spread(operator: blocks.DepthToSpace, mapper: Mapper) -> Encoded:
    x = mapper.uniform(operator.input)
    return mapper.add(DepthToSpace, x, factor=operator.block).like(x)


@map_operator.register
def _collect(operator: blocks.SpaceToDepth, mapper: Mapper) -> Encoded:
    return slide(mapper, mapper.uniform(operator.input), operator.window)
