"""A report in words: its verdict, its notes, and a few lines for the terminal."""

from typing import Any, NamedTuple

from irdc.flow.hardware.netlist import MOST_LOADS
from irdc.flow.hardware.resources import NAMES

Report = dict[str, Any]

SOURCES = {"estimate": "estimated", "yosys": "synthesised by Yosys", "vivado": "routed by Vivado"}
FITS, TIGHT, TOO_LARGE = "fits", "tight", "too-large"


class FitStatus(NamedTuple):
    level: str
    headline: str
    reason: str


def frame_rate(report: Report) -> float:
    return report["clock_mhz"] * 1e6 / report["cycles_per_frame"]


def rounded_rate(fps: float) -> str:
    return f"{fps:,.0f}" if fps >= 100 else f"{fps:.3g}"


def shown_resources(report: Report) -> dict[str, str]:
    """The names of the resources that were counted and that the board has."""
    keys = (key for key in report["resources"] if report["available"].get(key))
    return {key: NAMES.get(key, key) for key in keys}


def level(report: Report, key: str) -> str:
    used = report["resources"][key]
    if used > report["available"][key]:
        return TOO_LARGE
    return FITS if report["source"] == "vivado" or used <= report["usable"][key] else TIGHT


def verdict(report: Report) -> FitStatus:
    used, available, usable = report["resources"], report["available"], report["usable"]
    names = shown_resources(report)

    def share(key: str) -> str:
        return f"{used[key] / available[key]:.0%} of the {names[key]}"

    if over := [key for key in names if level(report, key) == TOO_LARGE]:
        return FitStatus(TOO_LARGE, "Does not fit", f"It needs {' and '.join(map(share, over))}.")
    if tight := [key for key in names if level(report, key) == TIGHT]:
        limits = (
            f"{share(key)}, where {usable[key] / available[key]:.0%} is the limit" for key in tight
        )
        return FitStatus(TIGHT, "Over its limits", f"It takes {', and '.join(limits)}.")
    fullest = max(names, key=lambda key: used[key] / available[key])
    return FitStatus(FITS, "Fits", f"It takes {share(fullest)}, and less of all else.")


def notes(report: Report) -> list[str]:
    """Sentences on what the figures do not show."""
    found = [f"Not {name}: {why}." for name, why in report.get("passed_over", {}).items()]
    if timing := report.get("timing"):
        rate = frame_rate(report) * timing["clock_mhz"] / report["clock_mhz"]
        found.append(
            f"Vivado met timing, and the driver sets {timing['clock_mhz']:g} MHz. That gives "
            f"{rounded_rate(rate)} frames/s if memory keeps up. "
            f"Vivado estimates {report['power_w']:.2f} W for the whole chip."
        )
    if "logic_delay_ns" in report:
        found.append(
            f"Yosys gives {report['logic_delay_ns']:.2f} ns of logic delay, without routing."
        )
    if loads := report.get("largest_fanout"):
        over = f" That is over irdc's bound of {MOST_LOADS:,}, and may lower the clock."
        found.append(
            f"The busiest net, the clock aside, has {loads:,} loads.{over * (loads > MOST_LOADS)}"
        )
    if report.get("untrained"):
        found.append("The weights are random: this bundle shows size and speed, and finds nothing.")
    if report["input_adapted"]:
        found.append(
            "The network is from elsewhere. `irdc import` can say how to normalise its pixels."
        )
    if difference := report["difference_from_qonnx"]:
        found.append(
            f"On the test frame, outputs differ from the QONNX file's by up to {difference} "
            "integer steps, since its gains are not integers over a power of two."
        )
    return found


def summarise(report: Report) -> str:
    height, width, _ = report["input_shape"]
    rate, used, available = frame_rate(report), report["resources"], report["available"]
    shares = (
        f"{used[key]:,g} {name} ({used[key] / available[key]:.0%})"
        for key, name in shown_resources(report).items()
    )
    figures = [
        f"{rounded_rate(rate)} frames/s",
        f"{report['latency_cycles'] / report['clock_mhz'] / 1e3:.2f} ms latency",
        f"{report['memory_bytes_per_frame'] / 1e6:.3g} MB of memory traffic a frame",
    ]
    if report["binary_macs_per_frame"]:
        figures.append(f"{2e-12 * report['binary_macs_per_frame'] * rate:.3g} binary TOPS")
    return "\n".join(
        [
            f"{report['model']} on {report['board']}: {verdict(report).headline.lower()}. "
            f"{width}×{height} pixels, {report['schedule']} schedule, {report['clock_mhz']:g} MHz",
            f"predicted: {', '.join(figures)}",
            f"{SOURCES[report['source']]}: {', '.join(shares)}",
            f"bottleneck: {report['bottleneck']}",
            *(f"note: {note}" for note in notes(report)),
        ]
    )
