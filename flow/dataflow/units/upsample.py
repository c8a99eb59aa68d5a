"""Nearest-neighbour upsampling."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.dataflow.units.reorder import Expand
from irdc.flow.graph import Shape
from irdc.flow.graph.ops import upsample


@dataclass(frozen=True, kw_only=True, eq=False)
class Upsample(Expand):
    @property
    def out_shape(self) -> Shape:
        return self.shape[0] * self.factor[0], self.shape[1] * self.factor[1], self.channels

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return upsample.repeat(values[0], self.factor)


@map_operator.register
def _(operator: upsample.Upsample, mapper: Mapper) -> Encoded:
    x = mapper.encoded(operator.input)
    return mapper.add(Upsample, x, factor=operator.factor).like(x)
