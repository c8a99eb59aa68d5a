"""A comparison's results as CSV, a table with their spread, and a plot."""

import csv
import io
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from irdc.flow.compare.trials import Trial
from irdc.hw.driver.spec import CLASSIFIER
from irdc.model.atomic import write_atomically

# The heading, factor and format of each figure that the table shows. The CSV has them all.
COLUMNS = {
    "map": ("mAP", 100, ".1f"),
    "false_positives": ("False positives", 1, ",.0f"),
    "false_negatives": ("False negatives", 1, ",.0f"),
    "megabytes": ("MB", 1, ".2f"),
    "mflops": ("MFLOPs", 1, ",.1f"),
}


class Result(NamedTuple):
    trial: Trial
    run: Path
    figures: dict[str, float]


def rows(results: Sequence[Result]) -> dict[str, dict[str, list[float]]]:
    """For each row of the table, each figure's values over the repeats."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial, _, figures in results:
        for key, value in figures.items():
            found[trial.row][key].append(value)
    return found


def _heading(results: Sequence[Result], key: str) -> str:
    classifiers = all(result.trial.recipe.network.head == CLASSIFIER for result in results)
    return "Top-1" if key == "map" and classifiers else COLUMNS[key][0]


def markdown(results: Sequence[Result]) -> str:
    """Means, each with its standard deviation if the repeats differ."""

    def cell(values: Sequence[float], factor: float, style: str) -> str:
        spread = f" ± {factor * statistics.stdev(values):{style}}" if len(set(values)) > 1 else ""
        return f"{factor * statistics.mean(values):{style}}{spread}" if values else ""

    keys = [key for key in COLUMNS if any(key in result.figures for result in results)]
    lines = [["Recipe", "Runs", *(_heading(results, key) for key in keys)]]
    for name, row in rows(results).items():
        cells = (cell(row[key], *COLUMNS[key][1:]) for key in keys)
        lines.append([f"`{name}`".replace("|", r"\|"), str(len(row["map"])), *cells])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def _text(cell: str) -> str:
    """A spreadsheet would take a leading =, +, - or @ for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) else cell


def _csv(results: Sequence[Result]) -> str:
    keys = list(dict.fromkeys(key for result in results for key in result.figures))
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_text, ["recipe", "repeat", "run", *keys]))
    for trial, run, figures in results:
        writer.writerow([*map(_text, (trial.row, trial.repeat, run.name)), *map(figures.get, keys)])
    return file.getvalue()


def _plot(results: Sequence[Result]) -> bytes:
    scores = {name: [100 * value for value in row["map"]] for name, row in rows(results).items()}
    figure = Figure((7, 1 + 0.3 * len(scores)), layout="constrained")
    axes = figure.subplots()
    for place, values in enumerate(scores.values()):
        axes.barh(place, statistics.mean(values), color="C0", alpha=0.4)
        axes.plot(values, [place] * len(values), "k.")
    axes.set_yticks(range(len(scores)), list(scores), parse_math=False)
    axes.set(xlabel=f"{_heading(results, 'map')}: the mean, and each run")
    axes.set_ylim(len(scores) - 0.5, -0.5)
    file = io.BytesIO()
    figure.savefig(file, dpi=110)
    return file.getvalue()


def may_write(folder: Path) -> bool:
    """Whether `write` would replace only what it wrote itself."""
    starts = {"results.csv": b"recipe,repeat,run", "table.md": b"| Recipe "}
    found = {name: folder / name for name in starts if (folder / name).exists()}
    ours = all(path.read_bytes().startswith(starts[name]) for name, path in found.items())
    plot = folder / "plot.png"
    return ours and (not plot.exists() or (bool(found) and b"Matplotlib" in plot.read_bytes()))


def write(results: Sequence[Result], folder: Path) -> None:
    write_atomically(folder / "results.csv", _csv(results).encode())
    write_atomically(folder / "table.md", markdown(results).encode())
    write_atomically(folder / "plot.png", _plot(results))
