"""The RTL library: irdc's own modules, and those that it takes from FINN."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import irdc.hw
from irdc.hw.driver.errors import IrdcError

LIBRARY = Path(irdc.hw.__file__).parent / "rtl"
FINN_LINT = "GENUNNAMED", "PROCASSINIT", "SELRANGE", "UNUSED", "VARHIDDEN", "WIDTH"
_QUIET = "".join(f"/* verilator lint_off {rule} */\n" for rule in FINN_LINT)
# Each of FINN's modules: its file, and the patterns to replace so that open tools read it.
FINN_MODULES = {
    "fifo": (
        "fifo/hdl/fifo.sv",
        {
            r"`default_nettype \w+": "",  # slang refuses it inside a module.
            r"typedef struct \{": "typedef struct packed {",  # Verilator cannot fold the other.
            r'RAM_STYLE = "distributed" \*': 'ram_style = "distributed" *',  # Yosys minds the case.
            r"(?s)assert\(.*?\bend\b": "",  # Yosys writes these into netlists that it cannot read.
            r"(?m)^module ": f"{_QUIET}module ",
        },
    ),
    "vpc": (
        "dwc/hdl/vpc.sv",
        {
            r"`default_nettype \w+": "",
            r"\{ default: '0 \}": "{ default: 'x }",  # Data needs no reset.
            r"(?m)^module ": f"{_QUIET}module ",
        },
    ),
}
PRIMITIVES = "irdc_primitives"

# A module that is instantiated, or a package that is imported.
_USES = re.compile(r"^\s*(?:import )?(\w+)(?:\s+#\(|\s+u_\w+ \(|::)", re.MULTILINE)


def patched(text: str, patches: Mapping[str, str], name: str) -> str:
    for pattern, replacement in patches.items():
        text, count = re.subn(pattern, replacement, text)
        if not count:
            raise IrdcError(
                f"FINN's {name} has nothing that matches {pattern}: "
                "install the version of finn-plus that irdc asks for"
            )
    return text


@cache
def _library() -> dict[str, str]:
    """The text of each module, by name."""
    texts = {path.stem: path.read_text() for path in sorted(LIBRARY.rglob("*.sv"))}
    finn = Path(str(distribution("finn-plus").locate_file("finn/finn-rtllib")))
    for module, (path, patches) in FINN_MODULES.items():
        texts[module] = patched((finn / path).read_text(encoding="utf-8"), patches, path)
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
