"""Writes a report as report.json, and as one self-contained page."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from irdc.flow.bundle.summary import SOURCES
from irdc.flow.hardware.resources import NAMES
from irdc.flow.templates import TEMPLATES
from irdc.model.atomic import write_atomically

FOLDING = ("SIMD", "PE", "REUSE", "LANES", "IN_LANES", "OUT_LANES", "DEPTH")


def _edges(layers: list[dict[str, Any]]) -> Iterator[tuple[int, int]]:
    """The rows at which each stream starts and ends."""
    writers = {name: row for row, layer in enumerate(layers) for name in layer["outputs"]}
    for row, layer in enumerate(layers):
        yield from ((writers[name], row) for name in layer["inputs"] if name in writers)


def write_report(folder: Path, report: dict[str, Any]) -> None:
    page = TEMPLATES.get_template("report.html.jinja").render(
        report, edges=list(_edges(report["layers"])), names=NAMES, sources=SOURCES, folding=FOLDING
    )
    write_atomically(folder / "report.html", page.encode())
    write_atomically(folder / "report.json", json.dumps(report, indent=1).encode())
