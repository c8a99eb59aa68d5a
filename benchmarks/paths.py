"""List the slowest paths, the busiest nets and the flip-flops of a module or a bundle, by Yosys.

python benchmarks/paths.py irdc_fifo WIDTH=64 DEPTH=512 BLOCK=1
python benchmarks/paths.py build/irdc-voc/rtl
"""

import argparse
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from irdc.flow.hardware import delays, rtl, synthesis


def register(name: str) -> str:
    """One name for all the bits and copies of a register."""
    return re.sub(r"\[\d+\]|\$[^ ]*", "", name)


def show(result: Path, over_ns: float, rows: int) -> None:
    netlist = synthesis.netlist(result)
    print(synthesis.resources(result).rounded(), synthesis.cells(result))
    print(f"{synthesis.logic_delay_ns(result)} ns, {len(netlist.control_sets())} control sets")

    late: dict[str, list[delays.Endpoint]] = {}
    for end in delays.endpoints(netlist, over_ns):
        late.setdefault(register(end.name), []).append(end)
    print(f"\n{len(late)} registers are later than {over_ns} ns")
    for name, ends in list(late.items())[:rows]:
        print(f"{ends[0].picoseconds:6} {name} ({len(ends)} pins)")
        if steps := ends[0].steps:
            cells = " ".join(f"{step.kind}@{step.picoseconds}" for step in steps)
            print(f"       from {steps[0].net}: {cells}")

    print("\nFan-out")
    for net, loads in netlist.fanout().most_common(min(rows, 10)):
        print(f"{loads:6} {net}")
    print("\nFlip-flops")
    counts = Counter(register(cell.nets["Q"]) for cell in netlist.cells if cell.flip_flop)
    for name, count in counts.most_common(min(rows, 10)):
        print(f"{count:6} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("design", help="a module of the library, or a bundle's rtl folder")
    parser.add_argument("parameters", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--top", default="irdc_top", help="the module to take from a folder")
    parser.add_argument("--memories", type=Path, help="a folder with a module's .mem files")
    parser.add_argument("--over", type=float, default=delays.LIMIT_NS, metavar="NS")
    parser.add_argument("--rows", type=int, default=30)
    options = parser.parse_args()
    parameters = dict(text.split("=", 1) for text in options.parameters)
    with tempfile.TemporaryDirectory() as scratch:
        folder, top = Path(options.design), options.top
        if folder.is_dir():
            sources = (folder / "sources.f").read_text().split()
        else:
            folder, top = Path(scratch), options.design
            sources = [path.name for path in rtl.write_sources([top], folder)]
            for path in options.memories.glob("*.mem") if options.memories else ():
                shutil.copy(path, folder)
        show(synthesis.synthesise(folder, sources, top, parameters), options.over, options.rows)


if __name__ == "__main__":
    main()
