"""The multi-bit matrix unit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from irdc.flow.dataflow.units.base import Parameters
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.dataflow.units.requant import DSP_BITS
from irdc.flow.hardware.arithmetic import clog2, divisors
from irdc.flow.hardware.memory import Memory, to_bits
from irdc.flow.hardware.resources import Resources

MAX_SIMD = 100  # A PE is one cascade of slices, and a chip's columns are only so tall.
SKEWED_FOLDS = 8  # With more, the ring is too deep to have a bank for each lane.


@dataclass(frozen=True, kw_only=True, eq=False)
class DspMatrix(Matrix):
    """y = x @ weights. `weight_bits` holds every weight, and one less than every weight."""

    module = "irdc_matrix_dsp"

    weight_bits: int
    packed: bool = False  # Two PEs to a DSP slice.

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (values[0] @ self.weights.astype(np.float64)).astype(np.int64)

    @property
    def _slices(self) -> int:
        return self.simd if self.synapse_folds <= SKEWED_FOLDS else 1

    @property
    def _arithmetic_delay(self) -> int:
        return self.simd + 2

    def lane_choices(self) -> tuple[int, ...]:
        """Where a window's next width is too much for a cascade, a converter cuts its beats up."""
        whole = [n for n in super().lane_choices() if n <= MAX_SIMD]
        return *whole, *(n for n in divisors(self.channels) if whole[-1] < n <= MAX_SIMD)

    def _variants(self) -> Iterator[Self]:
        if self.simd <= MAX_SIMD:
            largest = max(self.in_type.high, -self.in_type.low) * (2 ** (self.weight_bits - 1) - 1)
            room = 2.0 ** (DSP_BITS - self.weight_bits - 1)
            yield replace(self, packed=self.pe % 2 == 0 and self.simd * largest < room)

    def parameters(self) -> Parameters:
        return {
            **super().parameters(),
            "IN_BITS": self.in_type.bits,
            "IN_SIGNED": self.in_type.signed,
            "WEIGHT_BITS": self.weight_bits,
            "PACKED": self.packed,
            "SKEWED": self._slices > 1,
        }

    def memories(self) -> list[Memory]:
        width = self.pe * self.weight_bits
        return [Memory("weights", width, self._computing, True, self.simd), *super().memories()]

    def contents(self) -> dict[str, np.ndarray]:
        lanes = self._padded(fill=0).astype(np.int64).reshape(-1, self.simd, self.pe).swapaxes(0, 1)
        if self.packed:
            lanes[..., 1::2] -= lanes[..., 0::2] < 0
        return {"weights": np.stack([to_bits(lane, self.weight_bits) for lane in lanes])}

    def logic(self) -> Resources:
        skew = self.in_type.bits * max(self.simd - self._slices - 1, 0)
        return super().logic() + Resources(
            lut=10 + skew + self.pe,
            ff=self.simd * (clog2(self._computing) + 1),
            dsp=self.simd * self.pe // (2 if self.packed else 1),
        )
