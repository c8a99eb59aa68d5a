"""The RTL library, and how a layer becomes an instance of one of its modules."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

import irdc.hw
from irdc.flow.dataflow.units import Layer
from irdc.flow.dataflow.units.arithmetic import power_of_two
from irdc.flow.dataflow.units.memory import to_hex

LIBRARY = Path(irdc.hw.__file__).parent / "rtl"
FINN_MODULES = {"fifo": "fifo/hdl/fifo.sv", "vpc": "dwc/hdl/vpc.sv"}
FINN_LINT = "GENUNNAMED", "PROCASSINIT", "SELRANGE", "UNUSED", "VARHIDDEN", "WIDTH"
FINN_PATCHES = {
    r"`default_nettype \w+": "",  # slang refuses it inside a module.
    r"typedef struct \{": "typedef struct packed {",  # Verilator cannot fold an unpacked one.
    r'RAM_STYLE = "distributed" \*': 'ram_style = "distributed" *',  # Yosys minds the case.
    r"(?s)assert\(.*?\bend\b": "",  # Yosys writes assertions into a netlist that it cannot read.
    r"(?m)^module ": "".join(f"/* verilator lint_off {rule} */\n" for rule in FINN_LINT)
    + "module ",
}
PRIMITIVES = "irdc_primitives"

# A module that is instantiated, or a package that is imported.
_USES = re.compile(r"^\s*(?:import )?(\w+)(?:\s+#\(|\s+u_\w+ \(|::)", re.MULTILINE)


@cache
def _library() -> dict[str, str]:
    """The text of each module, by name."""
    texts = {path.stem: path.read_text() for path in sorted(LIBRARY.rglob("*.sv"))}
    finn = Path(str(distribution("finn-plus").locate_file("finn/finn-rtllib")))
    for module, path in FINN_MODULES.items():
        texts[module] = (finn / path).read_text(encoding="utf-8")
        for pattern, replacement in FINN_PATCHES.items():
            texts[module] = re.sub(pattern, replacement, texts[module])
    return texts


def write_sources(modules: Iterable[str], folder: Path) -> list[Path]:
    """Copy these modules and all that they instantiate, and return the files in compile order."""
    library = _library()
    ordered: dict[str, None] = {}

    def visit(module: str) -> None:
        if module.startswith(("LUT6", "CARRY4")):
            module = PRIMITIVES
        if module in library and module not in ordered:
            for child in sorted(set(_USES.findall(library[module])) - {module}):
                visit(child)
            ordered[module] = None

    for module in modules:
        visit(module)
    for module in ordered:
        (folder / f"{module}.sv").write_text(library[module], encoding="utf-8")
    return [folder / f"{module}.sv" for module in ordered]


def instantiate(layer: Layer, folder: Path) -> dict[str, str]:
    """Write a layer's memory files, and return its module's parameters as literals."""
    parameters = {name: str(int(value)) for name, value in layer.parameters().items()}
    parameters |= {f"{name.upper()}_BLOCK": "1" for name in layer.block}
    for name, bits in layer.contents().items():
        stem = f"{layer.name}_{name}"
        if name in layer.block:
            spare = power_of_two(max(bits.shape[-2], 2)) - bits.shape[-2]
            bits = np.pad(bits, [(0, 0), (0, spare), (0, 0)][-bits.ndim :])
        if bits.ndim == 2:
            parameters[f"{name.upper()}_FILE"] = f'"{stem}.mem"'
            (folder / f"{stem}.mem").write_text(to_hex(bits))
        else:
            parameters[f"{name.upper()}_FILE"] = f'"{stem}"'
            for index, copy in enumerate(bits):
                (folder / f"{stem}{index:02}.mem").write_text(to_hex(copy))
    return parameters
