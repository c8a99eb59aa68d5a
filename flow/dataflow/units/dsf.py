"""IR-DC's dynamic scale factor."""

from dataclasses import dataclass, fields

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit, queue
from irdc.flow.dataflow.units.mapper import Encoded, Mapper, map_operator
from irdc.flow.graph.ops.dynamic_scale import DynamicScale, Gate
from irdc.flow.hardware.arithmetic import clog2
from irdc.flow.hardware.memory import Memory, line, to_bits
from irdc.flow.hardware.resources import Resources


@dataclass(frozen=True, kw_only=True, eq=False)
class Dsf(Gate, Unit):
    module = "irdc_dsf"
    delay = 10

    @property
    def _turnaround(self) -> int:
        """Cycles from a frame's last beat until its first has both factors, if that is later."""
        return max(15 - self.beats, 10 + clog2(self.lanes) - (self.pixels - 1) * self.beats)

    @property
    def cycles(self) -> int:
        # The next frame can enter only as this one leaves.
        return self.pixels * self.beats + max(self._turnaround, 0)

    def pace(self, period: int) -> Pace:
        # The factors are ready sooner than this when the frame arrives at full speed.
        wait = 19 + clog2(self.lanes)
        return Pace(lag=period + wait, pause=wait)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        start = queue(arrivals, self.beats)[-1] + self._turnaround + self.delay
        return start + self.beats * np.arange(1, self.pixels + 1)

    def parameters(self) -> Parameters:
        return {
            "PIXELS": self.pixels,
            "BEATS": self.beats,
            "LANES": self.lanes,
            **dict(zip(("LEFT", "CENTRE", "RIGHT"), self.channel_kernel, strict=True)),
            "MEAN_SHIFT": self.mean_shift,
            "CHANNEL_SHIFT": self.channel_shift,
            "SPATIAL_SHIFT": self.spatial_shift,
            "GATE_SHIFT": self.gate_shift,
        }

    def memories(self) -> list[Memory]:
        width = 8 * self.lanes
        return [
            Memory("frame", width, max(self.pixels * self.beats - 1, 4)),
            Memory("channel", width, self.beats + 4),
            Memory("spatial", 8, self.pixels + 4),
            Memory("kernel", width, self.beats, read_only=True),
            Memory("sigmoid", 8, 256, read_only=True, copies=self.lanes),
            *line("sums", self.lanes * (8 + clog2(self.pixels)), self.beats - 1),
            *line("replay", width, self.beats),
        ]

    def contents(self) -> dict[str, np.ndarray]:
        return {
            "kernel": to_bits(self.spatial_kernel.reshape(self.beats, self.lanes), 8),
            "sigmoid": to_bits(self.sigmoid[:, None], 8),
        }

    def logic(self) -> Resources:
        # A tap that is a power of two is only a shift.
        taps = sum(tap < 0 or tap & (tap - 1) != 0 for tap in self.channel_kernel)
        return Resources(
            lut=60 + 4 * clog2(self.cycles) + 140 * self.lanes,
            ff=260 + 250 * self.lanes,
            dsp=(3 + taps) * self.lanes,
        )


@map_operator.register
def _(operator: DynamicScale, mapper: Mapper) -> Encoded:
    constants = {field.name: getattr(operator, field.name) for field in fields(Gate)}
    return mapper.add(Dsf, mapper.decoded(operator.input), **constants)
