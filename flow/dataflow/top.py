"""Writes a bundle's rtl/ folder: the library modules, the memory files and the top level."""

from pathlib import Path

import numpy as np

from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.base import Unit
from irdc.flow.hardware.arithmetic import power_of_two
from irdc.flow.hardware.dataflow_shell import Shell
from irdc.flow.hardware.memory import to_hex
from irdc.flow.hardware.shell import TOP, write_top
from irdc.flow.templates import TEMPLATES


def instantiate(unit: Unit, folder: Path) -> dict[str, str]:
    """Write a unit's memory files, and return its module's parameters as literals."""
    parameters = {name: str(int(value)) for name, value in unit.parameters().items()}
    parameters |= {f"{name.upper()}_BLOCK": "1" for name in unit.block}
    for name, bits in unit.contents().items():
        stem = f"{unit.name}_{name}"
        if name in unit.block:
            spare = power_of_two(max(bits.shape[-2], 2)) - bits.shape[-2]
            bits = np.pad(bits, [(0, 0), (0, spare), (0, 0)][-bits.ndim :])
        if bits.ndim == 2:
            parameters[f"{name.upper()}_FILE"] = f'"{stem}.mem"'
            (folder / f"{stem}.mem").write_text(to_hex(bits))
        else:
            parameters[f"{name.upper()}_FILE"] = f'"{stem}"'
            for index, copy in enumerate(bits):
                (folder / f"{stem}_{index}.mem").write_text(to_hex(copy))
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
        top, [shell.module, "irdc_extend", *(unit.module for unit in network.units)], folder
    )
