"""Writes a bundle's rtl/ folder: the library modules, the memory files and the top level."""

from pathlib import Path

import numpy as np

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.base import Unit
from irdc.flow.hardware.arithmetic import power_of_two
from irdc.flow.hardware.dataflow_shell import Shell
from irdc.flow.hardware.memory import column_bits, to_hex
from irdc.flow.hardware.shell import TOP, write_top
from irdc.flow.templates import TEMPLATES


def _write_rom(bits: np.ndarray, block: bool, path: Path, first: int) -> None:
    """Write [words, width] as irdc_rom reads it: a file for each column."""
    depth, width = bits.shape
    if block:
        bits = np.pad(bits, ((0, power_of_two(max(depth, 2)) - depth), (0, 0)))
    step = column_bits(width, depth, block)
    for low in range(0, width, step):
        file = path.with_name(f"{first + low}_{path.name}") if first + low else path
        file.write_text(to_hex(bits[:, low : low + step]))


def instantiate(unit: Unit, folder: Path) -> dict[str, str]:
    """Write a unit's memory files, and return its module's parameters as literals."""
    parameters = {name: str(int(value)) for name, value in unit.parameters().items()}
    parameters |= {f"{name.upper()}_BLOCK": "1" for name in unit.block}
    for name, bits in unit.contents().items():
        file = f"{unit.name}_{name}.mem"
        parameters[f"{name.upper()}_FILE"] = f'"{file}"'
        for index, copy in enumerate([bits] if bits.ndim == 2 else bits):
            _write_rom(copy, name in unit.block, folder / file, index * copy.shape[1])
    return parameters


def write_rtl(network: Pipeline, shell: Shell, folder: Path) -> int:
    """Return the design's ID, which is a digest of everything else in the folder."""
    folder.mkdir(parents=True)
    instances = [(unit, instantiate(unit, folder)) for unit in network.units]

    def top(identity: int) -> str:
        return TEMPLATES.get_template(f"{TOP}.sv.jinja").render(
            network=network, instances=instances, shell=shell, identity=identity
        )

    return write_top(
        top,
        [shell.module, "irdc_extend", "irdc_reset_tree", *(unit.module for unit in network.units)],
        folder,
    )
