"""Frame rate against resources in both schedules, even for a recipe that has not been trained."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from irdc.flow import models
from irdc.flow.boards import Board, board_names
from irdc.flow.bundle import schedules, steps, summary
from irdc.flow.bundle.options import target_for
from irdc.flow.bundle.summary import Report
from irdc.flow.dataflow.design import frontier
from irdc.flow.hardware import room
from irdc.flow.hardware.resources import NAMES
from irdc.flow.target import DATAFLOW, LOOPED, Target
from irdc.hw.driver.errors import IrdcError
from irdc.model import catalog, outputs

PLOT = "explore plot"  # What irdc writes the picture as.

Point = dict[str, Any]


def open_model(
    name: str | models.Choice, classes: int = catalog.CLASSES, overrides: Sequence[str] = ()
) -> steps.Build:
    """`classes` and `overrides` apply to a recipe. With overrides, a name means the recipe."""
    choice = (
        name if isinstance(name, models.Choice) else models.Choice(name, None, classes, overrides)
    )
    return steps.front(choice.file())


def _loads(report: Report) -> dict[str, float]:
    """What the design needs of each resource, over what is usable."""
    used, usable = report["resources"], report["usable"]
    return {key: used[key] / max(usable[key], 0.5) for key in summary.shown_resources(report)}


def _point(report: Report) -> Point:
    used, usable = report["resources"], report["usable"]
    excesses = [
        f"{used[key]:,g} {NAMES.get(key, key)} where {int(usable[key]):,} are usable"
        for key, load in _loads(report).items()
        if load > 1
    ]
    fps = summary.frame_rate(report)
    return {
        "fps": round(fps, 1) if fps >= 10 else float(f"{fps:.3g}"),
        "why": f"it needs {', and '.join(excesses)}" if excesses else report["bottleneck"],
        **{
            key: report[key]
            for key in ("schedule", "fits", "latency_cycles", "resources", "usable")
        },
    }


def _attempts(model: steps.Build, target: Target) -> Iterator[tuple[str, Report | str]]:
    """Each schedule's design for the target, or why it has none."""
    for schedule in schedules.allowed(target):
        try:
            design = schedules.PLANNERS[schedule](model.graph, model.spec, target, model.roi_head)
            yield schedule, design.report()
        except IrdcError as error:
            yield schedule, str(error)


class BoardFit(NamedTuple):
    """What `irdc build` would make of a target."""

    board: str
    fits: bool
    schedule: str | None
    fps: float | None
    scarcest: str | None  # The resource with the largest `load`:
    load: float | None  # what the design needs, over what is usable
    schedules: dict[str, Point]  # Each one's design, or only `fits` and `why` if it has none.

    def __str__(self) -> str:
        lines = [f"{self.board} does not hold it"]
        if self.fps:
            rate = summary.rounded_rate(self.fps)
            lines = [f"{self.board} holds it at {rate} frames/s, {self.schedule}"]
        for name, point in self.schedules.items():
            outcome = f"{summary.rounded_rate(point['fps'])} frames/s" if point["fits"] else "no"
            lines.append(f"  {name}: {outcome}. {point['why'][:1].upper()}{point['why'][1:]}")
        return "\n".join(lines)


def fit_on_board(model: steps.Build, target: Target) -> BoardFit:
    attempts = dict(_attempts(model, target))
    points: dict[str, Point] = {
        name: {"fits": False, "why": found} if isinstance(found, str) else _point(found)
        for name, found in attempts.items()
    }
    for name, found in attempts.items():
        if not isinstance(found, str):
            scarcest, load = max(_loads(found).items(), key=lambda item: item[1])
            return BoardFit(
                target.board.name, True, name, points[name]["fps"], scarcest, load, points
            )
    return BoardFit(target.board.name, False, None, None, None, None, points)


def survey(model: steps.Build, clock_mhz: float | None = None, **options: Any) -> list[BoardFit]:
    """How each shipped board would do. `options` are those of `target_for`."""
    return [
        fit_on_board(model, target_for(name, clock_mhz=clock_mhz, **options))
        for name in board_names()
    ]


def explore(
    model: steps.Build, board: Board, clock_mhz: float | None = None, **options: Any
) -> list[Point]:
    """A range of dataflow designs and the looped one, the fastest first."""
    target = replace(target_for(board, clock_mhz=clock_mhz, **options), fps=None)
    reports = []
    if DATAFLOW in schedules.allowed(target):
        with suppress(IrdcError):  # `fit_on_board` says why a schedule has no design.
            reports += [design.report() for design in frontier(model.graph, model.spec, target)]
    if LOOPED in schedules.allowed(target):
        attempts = _attempts(model, replace(target, schedule=LOOPED))
        reports += [found for _, found in attempts if not isinstance(found, str)]
    distinct = {(report["cycles_per_frame"], report["schedule"]): report for report in reports}
    return [_point(distinct[key]) for key in sorted(distinct)]


def with_choice(points: Sequence[Point], found: BoardFit) -> list[Point]:
    """The points and the design that a build would make, which alone has `chosen` set."""
    merged = [point | {"chosen": False} for point in points]
    if found.schedule:
        merged.append(found.schedules[found.schedule] | {"chosen": True})
    distinct = {(-point["fps"], point["schedule"]): point for point in merged}
    return [distinct[key] for key in sorted(distinct)]


def plot(points: Sequence[Point], board: Board, path: Path, fps: float | None = None) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, capacity = figure.subplots(), room.available(board)
    counted = [key for key in NAMES if points and all(key in p["resources"] for p in points)]
    keys = [key for key in counted if capacity[key]]
    for index, key in enumerate(keys):
        total, colour = capacity[key], f"C{index}"
        for schedule, style in (DATAFLOW, "o-"), (LOOPED, "D"):
            shown = [point for point in points if point["schedule"] == schedule]
            shares = [point["resources"][key] / total for point in shown]
            axes.plot([point["fps"] for point in shown], shares, style, color=colour)
        axes.axhline(points[0]["usable"][key] / total, color=colour, linestyle=":", linewidth=1)
        axes.plot([], [], color=colour, label=NAMES[key])
    axes.plot([], [], "o-", color="grey", label=DATAFLOW)
    axes.plot([], [], "D", color="grey", label=LOOPED)
    if fps:
        axes.axvline(fps, color="black", linewidth=1, label=f"{fps:g} frames/s")
    axes.set(xscale="log", xlabel="frames/s", ylabel="estimated use; dotted is the limit")
    axes.set_ylim(0, min(axes.get_ylim()[1], 3))
    axes.set_title(board.name, parse_math=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    outputs.write_figure(path, figure, PLOT)
