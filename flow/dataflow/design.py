"""The dataflow schedule: a unit for every operator, all of them at work at once.

`mapping` turns operators into units, and `fitting` searches for the frame period. For each period
that it tries, `folding` sizes the units and `timing` puts width converters and FIFOs between them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from irdc.flow.dataflow import finn_ops, report, top
from irdc.flow.dataflow.fitting import Fitter, fitters
from irdc.flow.dataflow.folding import Folded
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.graph import Graph
from irdc.flow.hardware.dataflow_shell import Shell
from irdc.flow.target import Target
from irdc.hw.driver.spec import Spec

UNITS = "dataflow.onnx"
SCALER_HOLDS_BACK = "The scaler holds it back. With a higher --fps, the driver scales instead."


@dataclass(frozen=True)
class Design:
    network: Pipeline
    shell: Shell
    bottleneck: str

    @classmethod
    def of(cls, fitter: Fitter, folded: Folded) -> "Design":
        return cls(folded.network.named(), fitter.shell, fitter.bottleneck(folded))

    def report(self) -> report.Report:
        figures = report.estimate(self.network, self.shell)
        return figures | {"bottleneck": self.bottleneck}

    def write(self, folder: Path) -> dict[str, Any]:
        finn_ops.save(self.network, folder / UNITS)
        return {
            "id": top.write_rtl(self.network, self.shell, folder / "rtl"),
            **self.shell.manifest,
        }


def plan(graph: Graph, spec: Spec, target: Target, roi_head: Graph | None = None) -> Design:
    """A two-stage detector's `roi_head` gets no hardware here: the driver runs it.

    Only a frame rate that needs a wider shell gets one, since the driver then has to scale.
    """
    fitter, *wider = fitters(graph, spec, target)
    while wider and (target.fps or 0) * fitter.shell_cycles > target.clock_mhz * 1e6:
        fitter = wider.pop(0)
    design = Design.of(fitter, fitter.fit())
    if wider and not target.fps and design.network.cycles <= fitter.shell_cycles:
        faster = wider[0].smallest(fitter.shell_cycles - 1)
        if faster and faster.load <= 1:
            return replace(design, bottleneck=SCALER_HOLDS_BACK)
    return design


def frontier(graph: Graph, spec: Spec, target: Target) -> Iterator[Design]:
    """The smallest design at each of a range of speeds, whether it fits or not."""
    remaining = fitters(graph, spec, target)
    while remaining:
        fitter = remaining.pop()
        for folded in fitter.frontier():
            if remaining and fitter.period(folded) >= remaining[-1].shell_cycles:
                break
            yield Design.of(fitter, folded)
