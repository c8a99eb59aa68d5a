"""Where a stream goes to several units."""

from dataclasses import dataclass

from irdc.flow.dataflow.units.base import Parameters, Unit
from irdc.flow.hardware.resources import Resources


@dataclass(frozen=True, kw_only=True, eq=False)
class Fork(Unit):
    module = "irdc_fork"
    delay = 0

    def parameters(self) -> Parameters:
        return {"WIDTH": self.lanes * self.in_type.bits, "OUTPUTS": len(self.outputs)}

    def logic(self) -> Resources:
        return Resources(lut=3 * len(self.outputs), ff=len(self.outputs))
