"""A bundle's vivado/ folder: writing it, running it, and reading the reports that it leaves."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

from irdc import hw
from irdc.flow.boards import Board
from irdc.flow.hardware.shell import PORTS
from irdc.hw.driver.errors import IrdcError

SCRIPTS = Path(hw.__file__).parent / "vivado"
_ARGUMENTS = "-mode", "batch", "-source", "build.tcl"

# The kind and parameters of each of irdc_top's interfaces, for IP integrator.
_INTERFACES = {
    "clk_i": ("signal:clock:1.0", "ASSOCIATED_BUSIF s_axi:m_axi, ASSOCIATED_RESET rst_ni"),
    "rst_ni": ("signal:reset:1.0", "POLARITY ACTIVE_LOW"),
    "s_axi": ("interface:aximm:1.0", "PROTOCOL AXI4LITE"),
    "m_axi": (
        "interface:aximm:1.0",
        "PROTOCOL AXI4, MAX_BURST_LENGTH 16, SUPPORTS_NARROW_BURST 0, "
        "NUM_READ_OUTSTANDING 8, NUM_WRITE_OUTSTANDING 8",
    ),
}
_RESOURCES = {
    "lut": "(?:Slice|CLB) LUTs",
    "ff": "(?:Slice|CLB) Registers",
    "bram36": "Block RAM Tile",
    "dsp": "DSPs",
}


class Routed(TypedDict):
    """The whole design after routing, with its interconnect."""

    resources: dict[str, float]
    timing: dict[str, float]


def available() -> bool:
    return shutil.which("vivado") is not None


def command(bundle: Path) -> str:
    """The shell command that builds a bundle's bitstream."""
    return f"cd {shlex.quote(str(bundle / 'vivado'))} && {shlex.join(['vivado', *_ARGUMENTS])}"


def write_project(bundle: Path, board: Board, clock_mhz: float) -> None:
    """Write bundle/vivado, once bundle/rtl is complete. It names no path outside the bundle."""
    folder = bundle / "vivado"
    shutil.copytree(SCRIPTS, folder, dirs_exist_ok=True)
    settings = {
        "family": board.family,
        "part": board.part,
        "board_part": board.board_part,
        "clock_mhz": f"{clock_mhz:g}",
    }
    lines = [f"set {name} {tcl_word(value)}\n" for name, value in settings.items()]
    memories = sorted(tcl_word(path.name) for path in (bundle / "rtl").glob("*.mem"))
    lines.append("set memories {\n" + "".join(f"  {name}\n" for name in memories) + "}\n")
    (folder / "settings.tcl").write_text("".join(lines))
    (folder / "irdc_wrapper.v").write_text(_wrapper())


def run(bundle: Path) -> Routed:
    """Build irdc.bit and irdc.hwh in the bundle, naming each step on standard error."""
    folder = bundle / "vivado"
    errors = []
    with subprocess.Popen(
        [shutil.which("vivado") or "vivado", *_ARGUMENTS],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as vivado:
        for line in vivado.stdout or ():
            if line.startswith("Command: "):
                print(f"Vivado: {line.split()[1]}", file=sys.stderr)
            elif line.startswith("ERROR: "):
                errors.append(line.removeprefix("ERROR: ").strip())
    if vivado.returncode:
        cause = errors[0] if errors else f"exit status {vivado.returncode}"
        raise IrdcError(f"Vivado failed: {cause}\nIts log is {folder / 'vivado.log'}")
    return Routed(
        resources=read_utilization(folder / "utilization.rpt"),
        timing=read_timing(folder / "timing.rpt"),
    )


def read_utilization(report: Path) -> dict[str, float]:
    """The totals of `report_utilization`. Block RAM comes in halves."""
    used = {}
    for name, row in _RESOURCES.items():
        text = _search(rf"^\| {row}\*? +\| +([\d.]+) \|", report, name)[1]
        used[name] = float(text) if "." in text else int(text)
    return used


def read_timing(report: Path) -> dict[str, float]:
    """The worst slacks of `report_timing_summary`, in nanoseconds. Negative is a failure."""
    table = _search(r"^ +(WNS\(ns\).*)\n[ -]+\n((?: +-?[\d.]+){12})", report, "timing summary")
    values = dict(zip(re.split(r"  +", table[1].strip()), table[2].split(), strict=True))
    columns = {"setup": "WNS(ns)", "hold": "WHS(ns)", "pulse_width": "WPWS(ns)"}
    return {f"{name}_slack_ns": float(values[column]) for name, column in columns.items()}


def tcl_word(text: str) -> str:
    """Any text as one Tcl word of plain ASCII, in which nothing is substituted."""

    def escape(match: re.Match[str]) -> str:
        return "\\u" + match[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")

    return '"' + re.sub(r"[^\w .:-]", escape, text, flags=re.ASCII) + '"'


def _search(pattern: str, report: Path, what: str) -> re.Match[str]:
    match = re.search(pattern, report.read_text(encoding="latin-1"), re.MULTILINE)
    if not match:
        raise IrdcError(f"{report} has no {what}")
    return match


def _wrapper() -> str:
    """irdc_top in Verilog-2001, as a block design needs it, with its interfaces spelt out."""
    ports = [("clk_i", "input", 1), ("rst_ni", "input", 1), *PORTS]
    declarations, described = [], set()
    for name, direction, width in ports:
        bus, _, signal = name.rpartition("_")
        if bus not in _INTERFACES:
            bus, signal = name, bus
        kind, parameters = _INTERFACES[bus]
        lines = [f'(* X_INTERFACE_INFO = "xilinx.com:{kind} {bus} {signal.upper()}" *)']
        if bus not in described:
            described.add(bus)
            lines.append(f'(* X_INTERFACE_PARAMETER = "{parameters}" *)')
        lines.append(f"{direction} wire {f'[{width - 1}:0] ' if width > 1 else ''}{name}")
        declarations.append("\n".join(f"    {line}" for line in lines))
    connections = [f"      .{name}({name})" for name, _, _ in ports]
    return (
        "// Generated by irdc.\nmodule irdc_wrapper (\n"
        + ",\n".join(declarations)
        + "\n);\n  irdc_top u_top (\n"
        + ",\n".join(connections)
        + "\n  );\nendmodule\n"
    )
