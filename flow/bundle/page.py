"""Writes a report as report.json, and as one self-contained page."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from irdc.flow.bundle import summary
from irdc.flow.bundle.summary import Report
from irdc.flow.templates import TEMPLATES
from irdc.model.atomic import write_atomically

FOLDING = ("SIMD", "PE", "REUSE", "LANES", "IN_LANES", "OUT_LANES", "DEPTH")
_REMAINDERS = {
    "estimate": "Rounding",
    "yosys": "Yosys's count, less the estimate",
    "vivado": "Vivado's count with its interconnect, less the estimate",
}


class Slice(NamedTuple):
    """One row's piece of the drawn graph, as the tracks that its dot and its lines are on."""

    dot: int
    arriving: list[int]
    passing: list[int]
    leaving: list[int]


def _slices(layers: list[Report]) -> Iterator[Slice]:
    """Each row draws its own piece, so the graph stays with the rows however they wrap."""
    last_reader = {name: row for row, layer in enumerate(layers) for name in layer["inputs"]}
    tracks: dict[str, int] = {}

    def free() -> int:
        return next(track for track in count() if track not in tracks.values())

    for row, layer in enumerate(layers):
        arriving = [tracks[name] for name in layer["inputs"] if name in tracks]
        tracks = {name: track for name, track in tracks.items() if last_reader[name] > row}
        passing = list(tracks.values())
        dot = min(set(arriving) - set(passing), default=free())
        leaving = [name for name in layer["outputs"] if last_reader.get(name, row) > row]
        for name in leaving:
            tracks[name] = free() if dot in tracks.values() else dot
        yield Slice(dot, arriving, passing, [tracks[name] for name in leaving])


def _remainder(report: Report, users: list[Report]) -> Report:
    """The row that makes the others add up to the design's total."""
    itemised = {key for user in users for key in user["resources"]}
    rest = {
        key: total - sum(user["resources"].get(key, 0) for user in users)
        for key, total in report["resources"].items()
        if key in itemised
    }
    return {"name": _REMAINDERS[report["source"]], "resources": rest}


def _cycles_by_bound(layers: list[Report]) -> list[tuple[str, int]]:
    cycles: Counter[str] = Counter()
    for layer in layers:
        if "bound" in layer:
            cycles[layer["bound"]] += layer["cycles"]
    return cycles.most_common()


def write_report(folder: Path, report: Report) -> None:
    layers = report["layers"]
    slices = list(_slices(layers))
    users = [row for row in (*layers, *report["parts"]) if "resources" in row]
    page = TEMPLATES.get_template("report.html.jinja").render(
        report,
        report=report,
        summary=summary,
        slices=slices,
        tracks=1 + max(max([piece.dot, *piece.leaving]) for piece in slices),
        users=users,
        remainder=_remainder(report, users),
        bounds=_cycles_by_bound(layers),
        folding=FOLDING,
    )
    write_atomically(folder / "report.html", page.encode(errors="replace"))
    write_atomically(folder / "report.json", json.dumps(report, indent=1).encode())
