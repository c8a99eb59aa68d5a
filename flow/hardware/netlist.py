"""The Xilinx cells that Yosys has mapped a design to, and how they are wired."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_LOADS = 1024  # On one net, which leaves routing a fair chance at 200 MHz.
CONSTANTS = {"$false", "$true", "$undef"}
CLOCK_PINS = {"CLK", "WCLK", "CLKARDCLK", "CLKBWRCLK"}


class Cell(NamedTuple):
    kind: str
    nets: dict[str, str]  # By pin, such as "DI[2]". Pins that are tied off are left out.
    parameters: dict[str, str]  # Numbers are in binary.

    @property
    def flip_flop(self) -> bool:
        return self.kind.startswith("FD")

    @property
    def control_set(self) -> tuple[str | None, str | None]:
        """A flip-flop's enable and its reset. Only those that agree in both can share a slice."""
        return self.nets.get("CE"), self.nets.get("R") or self.nets.get("S")


@dataclass
class Netlist:
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)

    @classmethod
    def from_blif(cls, lines: Iterable[str]) -> "Netlist":
        netlist = cls()
        for line in lines:
            match line.split():
                case [".inputs", *nets]:
                    netlist.inputs += nets
                case [".outputs", *nets]:
                    netlist.outputs += nets
                case [".names", source, alias]:
                    netlist.cells.append(Cell("wire", {"I": source, "O": alias}, {}))
                case [".subckt", kind, *connections]:
                    pairs = (connection.split("=", 1) for connection in connections)
                    wired = {pin: net for pin, net in pairs if net not in CONSTANTS}
                    netlist.cells.append(Cell(kind, wired, {}))
                case [".param", name, value] if not name.startswith("INIT"):
                    netlist.cells[-1].parameters[name] = value.strip('"')
        return netlist

    def fanout(self) -> Counter[str]:
        """The loads on each net but the clock. Resets and enables count like any other."""
        loads = Counter(self.inputs)
        for cell in self.cells:
            loads.update(cell.nets.values())
        loads.subtract(loads.keys())  # Each net's driver.
        for cell in self.cells:
            for pin in cell.nets.keys() & ({"C"} if cell.flip_flop else CLOCK_PINS):
                del loads[cell.nets[pin]]
        return loads

    def control_sets(self) -> list[int]:
        """How many flip-flops there are in each control set."""
        return sorted(Counter(cell.control_set for cell in self.cells if cell.flip_flop).values())
