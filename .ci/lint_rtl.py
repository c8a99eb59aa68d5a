"""Verilator's strictest lint on each module of the RTL library."""

import sys
import tempfile
from pathlib import Path

from irdc.flow.hardware import rtl
from irdc.sim import verilator

# An output that is left open, as in `.last_o()`, is on purpose.
LINT = "--lint-only", "-Wall", "-Wno-PINCONNECTEMPTY"


def main() -> int:
    files = sorted(rtl.LIBRARY.rglob("*.sv"))
    modules = [path.stem for path in files if f"\nmodule {path.stem}" in path.read_text()]
    modules.remove("irdc_compressor")  # It holds itself, so it is linted inside the popcount.
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for module in modules:
            sources = rtl.write_sources([module], Path(scratch))
            try:
                verilator.verilate(*LINT, "--top-module", module, *sources)
            except verilator.SimulationError as error:
                print(f"{module}: {error}")
                failures += 1
    print(f"Verilator lint: {len(modules) - failures} of {len(modules)} modules are clean")
    return 1 if failures or not modules else 0


if __name__ == "__main__":
    sys.exit(main())
