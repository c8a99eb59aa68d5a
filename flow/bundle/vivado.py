"""A bundle's vivado/ folder: writing it, and running its scripts."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from irdc import hw
from irdc.flow.bundle import clocks
from irdc.flow.hardware import shell
from irdc.flow.target import Target
from irdc.flow.templates import TEMPLATES
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.errors import IrdcError
from irdc.hw.progress import tell, working

SCRIPTS = Path(hw.__file__).parent / "vivado"
BUILD, PACKAGE = "build.tcl", "package_ip.tcl"
_BATCH = "-mode", "batch", "-source"
_CLOCKS_TRIED = 24

# The ports to DDR, in the order in which they are given out. Those that share one of the memory
# controller's own ports (HP0 and HP1 on the Zynq-7000, HP1 and HP2 on UltraScale+) come apart.
_MEMORY_PORTS = {"xc7": ("HP0", "HP2", "HP1", "HP3"), "xcup": ("HP0", "HP1", "HP3", "HP2", "HPC0")}


def available() -> bool:
    return shutil.which("vivado") is not None


def command(bundle: Path, script: str = BUILD) -> str:
    """The shell command that runs one of a bundle's scripts."""
    return f"cd {shlex.quote(str(bundle / 'vivado'))} && {shlex.join(['vivado', *_BATCH, script])}"


def _masters(target: Target, engines: int) -> list[str]:
    """Each master's name, width and port. The pictures' master moves least, so it chooses last."""
    widths, ports = shell.masters(target.board, engines), _MEMORY_PORTS[target.board.family]
    if len(widths) > len(ports):
        raise IrdcError(f"{target.board.name} has {len(ports)} ports to memory, not {len(widths)}")
    names = sorted(widths, key=lambda name: name == "m_axi")
    return [f"{name} {widths[name]} {port}" for name, port in zip(names, ports, strict=False)]


def write_project(
    bundle: Path, target: Target, engines: int, identity: int, aim_mhz: float
) -> None:
    """Write bundle/vivado, once bundle/rtl is complete. It names no path outside the bundle."""
    folder, board = bundle / "vivado", target.board
    shutil.copytree(SCRIPTS, folder, dirs_exist_ok=True)
    if target.video:
        ports, masters = shell.video_ports(len(Bundle.open(bundle).spec.heads)), []
    else:
        ports, masters = shell.ports(board, engines), _masters(target, engines)
    choices = clocks.at_most(board, aim_mhz)[:_CLOCKS_TRIED]
    words = {
        "id": str(identity),
        "family": board.family,
        "part": board.part,
        "board_part": board.board_part,
        "design_mhz": f"{target.clock_mhz:g}",
        "aim_mhz": f"{choices[0].mhz:g}",
    }
    lists = {
        "clocks": ["{{{:g} {} {}}}".format(*clock) for clock in choices],
        "masters": masters,
        "memories": sorted(tcl_word(path.name) for path in (bundle / "rtl").glob("*.mem")),
    }
    lines = [f"set {name} {tcl_word(value)}" for name, value in words.items()]
    for name, items in lists.items():
        lines += [f"set {name} {{", *(f"  {item}" for item in items), "}"]
    (folder / "settings.tcl").write_text("\n".join(lines) + "\n")

    wrapper = TEMPLATES.get_template("irdc_wrapper.v.jinja").render(ports=ports)
    (folder / "irdc_wrapper.v").write_text(wrapper)


def run(bundle: Path, script: str = BUILD) -> None:
    """Run one of a bundle's scripts, and name each of Vivado's steps on standard error."""
    folder = bundle / "vivado"
    errors: list[str] = []
    with (
        working("Running Vivado"),
        subprocess.Popen(
            [shutil.which("vivado") or "vivado", *_BATCH, script],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as vivado,
    ):
        for line in vivado.stdout or ():
            kind, _, text = line.strip().partition(": ")
            if kind == "Command":
                tell(f"Vivado: {text.partition(' ')[0]}")
            elif kind == "NOTE":
                errors.clear()  # The script has dealt with them.
                tell(f"Vivado: {text}")
            elif kind == "ERROR":
                errors.append(text)
    if vivado.returncode:
        cause = errors[0] if errors else f"exit status {vivado.returncode}"
        raise IrdcError(f"Vivado failed: {cause}\nIts log is {folder / 'vivado.log'}")


def tcl_word(text: str) -> str:
    """Any text as one Tcl word of plain ASCII, in which nothing is substituted."""

    def escape(match: re.Match[str]) -> str:
        return "\\u" + match[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")

    return '"' + re.sub(r"[^\w .:-]", escape, text, flags=re.ASCII) + '"'
