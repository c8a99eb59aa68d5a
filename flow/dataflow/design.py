"""The dataflow schedule, as a build sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irdc.flow.dataflow import fitting, report, top
from irdc.flow.dataflow.finn_ops import to_graph
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.hardware import shell
from irdc.flow.target import DATAFLOW, Target
from irdc.hw.driver.spec import Spec

FINN_GRAPH = "finn.onnx"


@dataclass(frozen=True)
class Design:
    network: Pipeline
    spec: Spec
    target: Target

    def report(self) -> report.Report:
        figures = report.estimate(self.network, self.spec, self.target.board, self.target.clock_mhz)
        shares = fitting.USABLE._asdict()
        usable = {key: total * shares[key] for key, total in figures["available"].items()}
        return figures | {
            "schedule": DATAFLOW,
            "memory_bytes_per_frame": shell.memory_bytes(self.spec),
            "usable": usable,
            "fits": all(figures["resources"][key] <= usable[key] for key in usable),
            "bottleneck": f"The slowest stage takes {figures['cycles_per_frame']:,} cycles.",
            "parts": [{"name": "shell", "resources": shell.resources(self.spec)}],
        }

    def write(self, folder: Path) -> dict[str, Any]:
        to_graph(self.network).save(folder / FINN_GRAPH)
        return {"id": top.write_rtl(self.network, self.spec, folder / "rtl")}


def plan(network: Pipeline, spec: Spec, target: Target) -> Design:
    shell.parameters(spec, 0)  # Refuses what the shell cannot take, before any slow step.
    fitted = fitting.fit(network, spec, target.board, target.clock_mhz, target.fps)
    return Design(fitted, spec, target)


def frontier(network: Pipeline, spec: Spec, target: Target) -> Iterator[Design]:
    for found in fitting.frontier(network, spec, target.board):
        yield Design(found.network, spec, target)
