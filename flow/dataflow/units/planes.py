"""Few-bit activations as planes of bits, for XNOR lanes."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.dataflow.units.base import Parameters
from irdc.flow.dataflow.units.reorder import Reorder
from irdc.flow.graph import BIT, Shape
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer


@dataclass(frozen=True, kw_only=True, eq=False)
class BitPlanes(Reorder):
    """Each pixel becomes one pixel for each bit of x − the least x, the lowest bit first."""

    module = "irdc_planes"

    @property
    def block_pixels(self) -> int:
        return 1

    @property
    def out_shape(self) -> Shape:
        return self.shape[0], self.shape[1] * self.in_type.bits, self.channels

    @property
    def out_type(self) -> Integer:
        return BIT

    def compute(self, *values: np.ndarray) -> np.ndarray:
        counts = values[0][:, :, None] - self.in_type.low
        return (counts >> np.arange(self.in_type.bits)[:, None] & 1).reshape(self.out_shape)

    def parameters(self) -> Parameters:
        bits, signed = self.in_type
        return {"LANES": self.lanes, "BEATS": self.beats, "BITS": bits, "SIGNED": signed}

    def logic(self) -> Resources:
        return super().logic() + Resources(lut=self.lanes)
