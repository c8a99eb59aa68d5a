"""The figures in a run's folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from irdc.hw.driver.spec import THRESHOLD
from irdc.model.data import Dataset
from irdc.model.metrics import Detections, Report
from irdc.model.metrics.top1 import Confusion

MOST_LABELLED_CURVES = 20


def plot_losses(history: Sequence[dict[str, float]], path: Path) -> None:
    figure = Figure((10, 4), layout="constrained")
    losses, accuracy = figure.subplots(1, 2)
    for name in history[-1]:
        if name not in ("images", "epoch", "seconds"):
            points = [(row["epoch"], row[name]) for row in history if name in row]
            axes = accuracy if name == "map" else losses
            axes.plot(*zip(*points, strict=True), ".-", label=name)
    losses.set(xlabel="epoch", ylabel="training loss", yscale="log")
    losses.legend()
    accuracy.set(xlabel="epoch", ylabel="validation mAP, or top-1 accuracy", ylim=(0, 1))
    figure.savefig(path)


def plot_precision_recall(report: Report, path: Path) -> None:
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for n, (name, curve) in enumerate(report.curves.items()):
        label = f"{report.per_class[name]:.3f} {name}".replace("$", r"\$")
        axes.plot(curve.recall, curve.precision, ("-", "--")[n // 10 % 2], label=label)
    title = f"{report.metric} mAP {report.map:.3f} on {report.images} validation pictures"
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title=title)
    if 0 < len(report.curves) <= MOST_LABELLED_CURVES:
        figure.legend(loc="outside right", fontsize="small")
    figure.savefig(path)


def plot_confusion(report: Confusion, path: Path) -> None:
    figure = Figure((8, 7), layout="constrained")
    axes = figure.subplots()
    shares = report.counts / report.counts.sum(1, keepdims=True).clip(1)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the row")
    title = f"top-1 accuracy {report.map:.3f} on {report.images} validation pictures"
    axes.set(xlabel="predicted", ylabel="true", title=title)
    if len(report.classes) <= MOST_LABELLED_CURVES:
        ticks = range(len(report.classes))
        axes.set_xticks(ticks, report.classes, rotation=90, parse_math=False)
        axes.set_yticks(ticks, report.classes, parse_math=False)
        for (row, column), count in np.ndenumerate(report.counts):
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(count), color=ink, ha="center", va="center", size=8)
    figure.savefig(path)


def plot_samples(dataset: Dataset, found: Sequence[Detections], path: Path) -> None:
    figure = Figure((12, 9))
    grid = figure.subplots(3, 4, subplot_kw={"frame_on": False, "xticks": [], "yticks": []})
    figure.subplots_adjust(0.01, 0.01, 0.99, 0.99, 0.03, 0.03)
    for axes, sample, detections in zip(grid.flat, dataset, found, strict=False):
        axes.imshow(sample.read(), extent=(0, sample.width, sample.height, 0))
        for (x1, y1, x2, y2), score, label in zip(*detections, strict=True):
            if score >= THRESHOLD:
                colour = f"C{label % 10}"
                axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour))
                text = f"{dataset.classes[label]} {score:.2f}"
                tag = {"color": colour, "pad": 0.5}
                axes.text(x1, y1, text, size=7, color="white", va="top", bbox=tag, parse_math=False)
    figure.savefig(path)
