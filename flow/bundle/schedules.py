"""The choice of schedule: dataflow where it fits and reaches the rate, and otherwise looped."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from irdc.flow.graph import Graph
from irdc.flow.target import SCHEDULES, DoesNotFit, Target
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Spec


class Design(Protocol):
    """What a schedule's `design.plan` returns."""

    def report(self) -> dict[str, Any]:
        """The compiler's predictions, as they go into report.json."""

    def write(self, folder: Path) -> dict[str, Any]:
        """Write rtl/ and any data files, and return the design's fields of bundle.json."""


class Choice(NamedTuple):
    design: Design
    passed_over: dict[str, str]  # Why each schedule that comes first has no design.

    def report(self) -> dict[str, Any]:
        return self.design.report() | {"passed_over": self.passed_over}

    def write(self, folder: Path) -> dict[str, Any]:
        return self.design.write(folder)


def allowed(target: Target) -> tuple[str, ...]:
    return (
        (target.schedule,)
        if target.schedule
        else tuple(
            name
            for name in SCHEDULES
            if find_spec(f"irdc.flow.{name}") and find_spec(f"irdc.flow.{name}.design")
        )
    )


def plan(
    schedule: str, graph: Graph, spec: Spec, target: Target, roi_head: Graph | None = None
) -> Design:
    return import_module(f"irdc.flow.{schedule}.design").plan(graph, spec, target, roi_head)


def choose(graph: Graph, spec: Spec, target: Target, roi_head: Graph | None = None) -> Choice:
    reasons: dict[str, str] = {}
    for schedule in allowed(target):
        try:
            return Choice(plan(schedule, graph, spec, target, roi_head), reasons)
        except IrdcError as error:
            reasons[schedule] = str(error)
    lines = [f"{schedule}: {reason}" for schedule, reason in reasons.items()]
    raise DoesNotFit("\n".join(lines))
