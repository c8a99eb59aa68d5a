"""A report in a few lines, for the terminal."""

from typing import Any

from irdc.flow.hardware.resources import NAMES

SOURCES = {"estimate": "estimated", "yosys": "synthesised by Yosys", "vivado": "routed by Vivado"}


def summarise(report: dict[str, Any]) -> str:
    height, width, _ = report["input_shape"]
    hertz = report["clock_mhz"] * 1e6
    rate = hertz / report["cycles_per_frame"]
    used, available = report["resources"], report["available"]
    shares = (
        f"{used[key]:,g} {name} ({used[key] / available[key]:.0%})" for key, name in NAMES.items()
    )
    lines = [
        f"{report['board']} at {report['clock_mhz']:g} MHz, {width}×{height} pixels",
        f"predicted: {rate:,.1f} frames/s, "
        f"{1e3 * report['latency_cycles'] / hertz:.2f} ms latency, "
        f"{2e-12 * report['binary_macs_per_frame'] * rate:.2f} binary TOPS "
        f"on {report['xnor_lanes']:,} XNOR lanes ({report['lanes_busy']:.0%} busy)",
        f"{SOURCES[report['source']]}: {', '.join(shares)}",
    ]
    if "logic_delay_ns" in report:
        lines.append(f"logic delay by Yosys, without routing: {report['logic_delay_ns']:.2f} ns")
    if report["input_adapted"]:
        lines.append(
            "note: the file's input is not RGB bytes, so it gets pixels from 0 to 1, or grey"
        )
    if difference := report["difference_from_qonnx"]:
        lines.append(
            f"note: on the test frame, outputs differ from the QONNX file's by up to {difference}, "
            "since its gains are not integers over a power of two"
        )
    return "\n".join(lines)
