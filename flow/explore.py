"""Frame rate against resources, for a model or for a recipe that has not been trained."""

from collections.abc import Sequence
from pathlib import Path

import onnx
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from irdc.flow import models
from irdc.flow.boards import Board, board_names, load_board
from irdc.flow.dataflow import fitting, report
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.lowering.cut import lower
from irdc.flow.hardware.resources import NAMES
from irdc.model import catalog


def open_model(name: str, classes: int, overrides: Sequence[str] = ()) -> onnx.ModelProto:
    """`classes` and `overrides` apply to a recipe. With overrides, a name means the recipe."""
    if overrides or catalog.is_recipe(name):
        # These import PyTorch, which a model that is already exported does not need.
        from irdc.flow.frontend.export import export
        from irdc.model.checkpoint import open_network
        from irdc.model.integer.freeze import freeze

        return export(freeze(open_network(name, classes, overrides)))
    return qonnx_file.load(models.resolve(name))


def explore(model: onnx.ModelProto, board: Board, clock_mhz: float) -> list[report.Report]:
    """The estimates for a range of designs, the fastest first."""
    spec, points = qonnx_file.spec_of(model), {}
    for design in fitting.frontier(lower(model), spec, board):
        figures = report.estimate(design.network, spec, board, clock_mhz)
        points[figures["cycles_per_frame"]] = {
            "fps": round(clock_mhz * 1e6 / figures["cycles_per_frame"], 1),
            "fits": bool(design.load <= 1),
            **{key: figures[key] for key in ("latency_cycles", "resources")},
        }
    return list(points.values())


def survey(model: onnx.ModelProto, clock_mhz: float) -> list[fitting.Prospect]:
    """How each shipped board would do."""
    network, spec = lower(model), qonnx_file.spec_of(model)
    return [fitting.prospect(network, spec, load_board(name), clock_mhz) for name in board_names()]


def plot(points: Sequence[report.Report], board: Board, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    rates = [point["fps"] for point in points]
    for (key, name), total, usable in zip(
        NAMES.items(), fitting.capacity(board), fitting.USABLE, strict=True
    ):
        (line,) = axes.plot(
            rates, [point["resources"][key] / total for point in points], "o-", label=name
        )
        axes.axhline(usable, color=line.get_color(), linestyle=":", linewidth=1)
    axes.set(
        xscale="log", xlabel="frames/s", ylabel="estimated use; dotted is the limit", ylim=(0, None)
    )
    axes.set_title(board.name, parse_math=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
