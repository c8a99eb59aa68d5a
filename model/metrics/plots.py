"""Figures of a run's progress and of an evaluation."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from irdc.model.data import Dataset
from irdc.model.metrics import Curve, Detections, Report
from irdc.model.metrics.top1 import Confusion

MOST_NAMED = 30  # More classes than this are drawn without their names.
FILES = "precision-recall.png", "threshold.png", "confusion.png"
_ALL: dict[str, Any] = {"color": "black", "linewidth": 2.5, "zorder": 3}


def losses(history: Sequence[dict[str, float]]) -> Figure:
    figure = Figure((10, 4), layout="constrained")
    terms, accuracy = figure.subplots(1, 2)
    for name in history[-1]:
        if name not in ("images", "epoch", "seconds", "threshold"):
            points = [(row["epoch"], row[name]) for row in history if name in row]
            axes = accuracy if name == "map" else terms
            axes.plot(*zip(*points, strict=True), ".-", label=name)
    terms.set(xlabel="epoch", ylabel="training loss", yscale="log")
    terms.legend()
    accuracy.set(xlabel="epoch", ylabel="validation mAP, or top-1 accuracy", ylim=(0, 1))
    return figure


def _styled(report: Report) -> Iterator[tuple[str, Curve, dict[str, Any]]]:
    """Each class's curve in a style of its own, unless there are too many, and then the total."""
    named = len(report.curves) <= MOST_NAMED
    for n, (name, curve) in enumerate(report.curves.items()):
        style = {
            "color": f"C{n % 10}",
            "linestyle": ("-", "--", ":")[n // 10 % 3],
            "linewidth": 1.2,
        }
        yield (name, curve, style) if named else ("", curve, {"color": "0.7", "linewidth": 0.5})
    if len(report.outcomes.classes) > 1:
        yield "all classes together", report.outcomes.curve, _ALL


def _legend(figure: Figure, entries: dict[Any, str], title: str) -> None:
    named = {line: name for line, name in entries.items() if name}
    legend = figure.legend(named, named.values(), loc="outside right", fontsize=8, title=title)
    for text in legend.get_texts():
        text.set_parse_math(False)


def precision_recall(report: Report) -> Figure:
    """The legend gives the AP of the curves that are drawn, which may not be the metric's."""
    figure = Figure((8.5, 5.5), layout="constrained")
    axes = figure.subplots()
    kind, ap = ("11", Curve.eleven_point) if report.metric == "voc07" else ("all", Curve.area)
    entries = {}
    for name, curve, style in _styled(report):
        (line,) = axes.plot(curve.recall, curve.precision, **style)
        entries[line] = name if style is _ALL or not name else f"{ap(curve):.3f}  {name}"
    total = report.outcomes.total(report.threshold)
    (dot,) = axes.plot(total.recall, total.precision, "o", mfc="white", mec="black", zorder=4)
    entries[dot] = f"threshold {report.threshold:g}"
    mean = np.mean([ap(curve) for curve in report.curves.values()])
    title = f"Mean AP {mean:.3f} at IoU {report.outcomes.iou:g}, on {report.images:,} pictures"
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title=title)
    _legend(figure, entries, f"{kind}-point AP")
    return figure


def thresholds(report: Report) -> Figure:
    figure = Figure((13, 5.5), layout="constrained")
    panels = dict(
        zip(("precision", "recall", "F1"), figure.subplots(1, 3, sharey=True), strict=True)
    )
    entries = {}
    for name, curve, style in _styled(report):
        figures = curve.precision, curve.recall, curve.f1()
        for axes, values in zip(panels.values(), figures, strict=True):
            (line,) = axes.plot(curve.scores, values, drawstyle="steps-post", **style)
        entries[line] = name
    total = report.outcomes.total(report.threshold).figures()
    for name, axes in panels.items():
        axes.axvline(report.threshold, color="0.4", linewidth=1)
        title = f"{name} {total[name.lower()]:.3f} at threshold {report.threshold:g}"
        axes.set(xlabel="score threshold", xlim=(0, 1), ylim=(0, 1.02), title=title)
    _legend(figure, entries, f"IoU {report.outcomes.iou:g}")
    return figure


def confusion(report: Report | Confusion) -> Figure:
    if isinstance(report, Confusion):
        counts, rows, columns = report.counts, report.classes, report.classes
        title = f"Top-1 accuracy {report.map:.3f}"
    else:
        counts, classes = report.confusion, report.outcomes.classes
        used = np.flatnonzero((counts.sum(0) + counts.sum(1))[:-1]).tolist()
        counts = counts[np.ix_([*used, -1], [*used, -1])]
        rows, columns = ((*(classes[n] for n in used), last) for last in ("(nothing)", "(missed)"))
        title = f"Threshold {report.threshold:g} and IoU {report.outcomes.iou:g}"
    side = min(3.5 + 0.3 * len(rows), 12)
    figure = Figure((side + 1.5, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the row")
    axes.set(xlabel="predicted", ylabel="true")
    figure.suptitle(f"{title}, on {report.images:,} pictures")
    if len(rows) <= MOST_NAMED + 1:
        axes.set_xticks(range(len(columns)), columns, rotation=90, parse_math=False)
        axes.set_yticks(range(len(rows)), rows, parse_math=False)
        for row, column in np.argwhere(counts).tolist():
            ink = "white" if shares[row, column] > 0.5 else "black"
            count = str(counts[row, column])
            axes.text(column, row, count, color=ink, ha="center", va="center", size=8)
    return figure


def of_report(report: Report | Confusion) -> dict[str, Figure]:
    """By file name. A classifier has only its confusions."""
    if isinstance(report, Confusion):
        return {FILES[-1]: confusion(report)}
    figures = precision_recall(report), thresholds(report), confusion(report)
    return dict(zip(FILES, figures, strict=True))


def samples(dataset: Dataset, found: Sequence[Detections], threshold: float) -> Figure:
    figure = Figure((12, 9))
    grid = figure.subplots(3, 4, subplot_kw={"frame_on": False, "xticks": [], "yticks": []})
    figure.subplots_adjust(0.01, 0.01, 0.99, 0.99, 0.03, 0.03)
    for axes, sample, detections in zip(grid.flat, dataset, found, strict=False):
        step = max(sample.width, sample.height) // 600 + 1  # A photo would take seconds to draw.
        axes.imshow(sample.read()[::step, ::step], extent=(0, sample.width, sample.height, 0))
        for (x1, y1, x2, y2), score, label in zip(*detections, strict=True):
            if score >= threshold:
                colour = f"C{label % 10}"
                axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour))
                text = f"{dataset.classes[label]} {score:.2f}"
                tag = {"color": colour, "pad": 0.5}
                axes.text(x1, y1, text, size=7, color="white", va="top", bbox=tag, parse_math=False)
    return figure
