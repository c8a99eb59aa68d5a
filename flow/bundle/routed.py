"""Reads the reports that Vivado leaves of a routed design."""

import re
from pathlib import Path
from typing import Any

from irdc.flow.hardware.resources import Resources
from irdc.hw.driver.errors import IrdcError

UTILIZATION, TIMING, POWER = REPORTS = "utilization.rpt", "timing.rpt", "power.rpt"

_ROWS = {
    "lut": "(?:Slice|CLB) LUTs",
    "ff": "(?:Slice|CLB) Registers",
    "bram36": "Block RAM Tile",
    "dsp": "DSPs",
    "uram": "URAM",
    "slice": "Slice",
}
_NOT_ON_EVERY_CHIP = "uram", "slice"


def _search(pattern: str, report: Path, what: str) -> re.Match[str]:
    match = re.search(pattern, report.read_text(encoding="latin-1"), re.MULTILINE)
    if not match:
        raise IrdcError(f"{report} has no {what}")
    return match


def _cell(row: str, report: Path, what: str) -> float:
    text = _search(rf"^\| {row}\*? +\| +([\d.]+)\b", report, what)[1]
    return float(text) if "." in text else int(text)


def read_utilization(report: Path) -> dict[str, float]:
    """The totals of `report_utilization`. Block RAM comes in halves."""
    text = report.read_text(encoding="latin-1")
    return dict.fromkeys(Resources._fields, 0) | {
        name: _cell(row, report, name)
        for name, row in _ROWS.items()
        if name not in _NOT_ON_EVERY_CHIP or f"\n| {row}  " in text
    }


def read_timing(report: Path) -> dict[str, float]:
    """The worst slacks of `report_timing_summary`, in nanoseconds. Negative is a failure."""
    table = _search(r"^ +(WNS\(ns\).*)\n[ -]+\n((?: +-?[\d.]+){12})", report, "timing summary")
    values = dict(zip(re.split(r"  +", table[1].strip()), table[2].split(), strict=True))
    columns = {"setup": "WNS(ns)", "hold": "WHS(ns)", "pulse_width": "WPWS(ns)"}
    return {f"{name}_slack_ns": float(values[column]) for name, column in columns.items()}


def read_power(report: Path) -> float:
    """The whole chip's watts, processors included, as `report_power` estimates them."""
    return _cell(r"Total On-Chip Power \(W\)", report, "total power")


def figures(folder: Path, clock_mhz: float) -> dict[str, Any]:
    """What report.json takes from a bundle's vivado/ folder, for a design that runs at a clock."""
    return {
        "source": "vivado",
        "resources": read_utilization(folder / UTILIZATION),
        "timing": {"clock_mhz": clock_mhz, **read_timing(folder / TIMING)},
        "power_w": read_power(folder / POWER),
    }
