"""The shell round the looped engines, as their compiler sees it: its files, timing and cost."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irdc.flow.boards import Board
from irdc.flow.hardware import shell
from irdc.flow.hardware.resources import Resources
from irdc.flow.templates import TEMPLATES
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.looped import Executable, picture_tensor
from irdc.hw.driver.spec import Spec

READERS = 2  # parts of an engine that read memory: its program's, and its data's


def write_design(
    folder: Path,
    board: Board,
    engines: int,
    parameters: Mapping[str, int | str],
    executable: Executable,
    module: str = "irdc_looped",
) -> dict[str, Any]:
    """Write rtl/, the program and the weights, and return their fields of bundle.json.

    The RTL holds `engines` of `module`, with `parameters`. Nothing of the network is in it.
    """
    if not 1 <= engines <= board.memory.engines:
        raise IrdcError(f"{board.name} has memory ports for {board.memory.engines} looped engines")
    names = list(shell.masters(board, engines))[1:]
    each = board.memory.engine_ports

    def render(identity: int) -> str:
        return TEMPLATES.get_template("looped_top.sv.jinja").render(
            ports=shell.ports(board, engines),
            identity=identity,
            masters=[names[start : start + each] for start in range(0, len(names), each)],
            readers=READERS,
            module=module,
            parameters={name: int(value) for name, value in parameters.items()},
        )

    modules = "irdc_looped_shell", "irdc_shell_dock", module
    identity = shell.write_top(render, modules, folder / "rtl")
    checksum = executable.save(folder, identity)
    return {"id": identity, "engines": engines, "program_checksum": checksum}


def scaler_bytes(spec: Spec) -> int:
    """What the scaler reads and writes for a picture of the network's size."""
    return shell.picture_bytes(spec) + picture_tensor(spec.height, spec.width).end


def scaler_cycles(spec: Spec, board: Board, clock_mhz: float) -> int:
    """How long the scaler takes for that picture, while no engine uses the memory."""
    waiting = board.memory.total_cycles(scaler_bytes(spec), clock_mhz)
    writing = board.memory.transfer_cycles(
        0, picture_tensor(spec.height, spec.width).end, clock_mhz
    )
    return math.ceil(max(spec.height * spec.width, waiting, writing))


def resources(board: Board, engines: int) -> Resources:
    """The shell and its docks, fitted to Yosys's synth_xilinx."""
    return Resources(lut=1735 + 785 * engines, ff=1425 + 840 * engines, dsp=6)
