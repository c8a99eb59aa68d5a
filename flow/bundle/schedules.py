"""The choice of schedule: dataflow where it fits and reaches the rate, and otherwise looped."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from irdc.flow.dataflow import design as dataflow
from irdc.flow.graph import Graph
from irdc.flow.looped import design as looped
from irdc.flow.target import DATAFLOW, LOOPED, SCHEDULES, DoesNotFit, Target
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Spec


class Design(Protocol):
    """What a schedule's `design.plan` returns."""

    def report(self) -> dict[str, Any]:
        """The compiler's predictions, as they go into report.json."""

    def write(self, folder: Path) -> dict[str, Any]:
        """Write rtl/ and any data files, and return the design's fields of bundle.json."""


PLANNERS: dict[str, Callable[[Graph, Spec, Target, Graph | None], Design]] = {
    DATAFLOW: dataflow.plan,
    LOOPED: looped.plan,
}


class Choice(NamedTuple):
    design: Design
    passed_over: dict[str, str]  # Why each schedule that comes first has no design.

    def report(self) -> dict[str, Any]:
        return self.design.report() | {"passed_over": self.passed_over}

    def write(self, folder: Path) -> dict[str, Any]:
        return self.design.write(folder)


def allowed(target: Target) -> tuple[str, ...]:
    return (target.schedule,) if target.schedule else SCHEDULES


def choose(graph: Graph, spec: Spec, target: Target, roi_head: Graph | None = None) -> Choice:
    reasons: dict[str, str] = {}
    for schedule in allowed(target):
        try:
            return Choice(PLANNERS[schedule](graph, spec, target, roi_head), reasons)
        except IrdcError as error:
            reasons[schedule] = str(error)
    lines = [f"{schedule}: {reason}" for schedule, reason in reasons.items()]
    raise DoesNotFit("\n".join(lines))
