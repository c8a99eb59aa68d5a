"""The engine's parameters for a board, and what they cost."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from irdc.flow.boards import Board
from irdc.flow.hardware import looped_shell, room
from irdc.flow.hardware.arithmetic import ceil_div
from irdc.flow.hardware.resources import NAMES, Resources
from irdc.flow.looped.isa import BEATS, BLOCK, LANES
from irdc.flow.target import DoesNotFit, Target
from irdc.hw.driver.errors import IrdcError

BRAM_WORDS, URAM_WORDS = 512, 4096  # Two of either are a word wide.
WORDS = [2**bits for bits in range(6, 13)]


@dataclass(frozen=True)
class Hardware:
    rows: int = BEATS  # Pixels at once.
    map_words: int = 1024  # For each row.
    weight_words: int = 1024  # For each of a block's filters.
    ultra: bool = False  # The weights are in UltraRAM.
    engines: int = 1

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Hardware":
        types = {name: type(value) for name, value in asdict(cls()).items()}
        if {name: type(value) for name, value in fields.items()} == types:
            found = cls(**fields)
            words = {found.map_words, found.weight_words}
            if 1 <= found.rows <= BEATS and words <= set(WORDS) and found.engines >= 1:
                return found
        raise IrdcError(f"this version of irdc has no looped engine like {dict(fields)}")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def lanes(self) -> int:
        return self.engines * self.rows * BLOCK * LANES

    def parameters(self) -> dict[str, int]:
        """Of irdc_looped."""
        return {name.upper(): value for name, value in asdict(self).items() if name != "engines"}

    def row(self, board: Board) -> Resources:
        """The mean of the engine's irdc_looped_row."""
        skew = 9 * (BLOCK + 1)  # Bits that wait a cycle for each row before their own.
        behind = (self.rows - 1) / 2
        lines = Resources(ff=skew * behind) if self.ultra else Resources(lut=skew * behind / 5.6)
        row = Resources(lut=2170, ff=2060, dsp=BLOCK + 1) + lines
        return row if board.family == "xc7" else row + Resources(lut=900, ff=2100)

    def parts(self, board: Board) -> dict[str, Resources]:
        """Fitted to Yosys, which for UltraScale+ puts no adder or register into a DSP slice."""
        rows, map_brams = self.rows, 2 * self.rows * ceil_div(self.map_words, BRAM_WORDS)
        weights = Resources(bram36=2 * BLOCK * ceil_div(self.weight_words, BRAM_WORDS))
        if self.ultra:
            weights = Resources(uram=2 * BLOCK * ceil_div(self.weight_words, URAM_WORDS))
        post = Resources(lut=7700 + 45 * rows, ff=12250 + 130 * rows, bram36=16, dsp=4 * BLOCK)
        if board.family != "xc7":
            post += Resources(lut=2400, ff=6300)
        engine = {
            "XNOR lanes and DSP slices": Resources(*(rows * n for n in self.row(board))),
            "array's inputs and outputs": Resources(lut=1800 + 135 * rows, ff=2300 + 180 * rows),
            "map memory": Resources(lut=270 * rows, ff=150 * rows, bram36=map_brams),
            "weight memory": weights + Resources(ff=BLOCK * LANES),
            "post-processor": post,
            "load, store and control": Resources(lut=4000, ff=5500, bram36=4.5),
        }
        copies = {
            name: Resources(*(self.engines * n for n in each)) for name, each in engine.items()
        }
        return copies | {"shell": looped_shell.resources(board, self.engines)}

    def resources(self, board: Board) -> Resources:
        return sum(self.parts(board).values(), Resources())


def _designs(board: Board) -> Iterator[Hardware]:
    """From the fastest down. Each engine works on a frame of its own."""
    for engines in range(board.memory.engines, 0, -1):
        for rows in (BEATS,) if engines > 1 else range(BEATS, 0, -1):
            for map_words in (2048, 1024) if engines > 1 else (2048, 1024, 512):
                yield Hardware(rows, map_words, URAM_WORDS, True, engines)
                if map_words < 2048:
                    yield Hardware(rows, map_words, map_words, False, engines)


def largest(target: Target) -> Hardware:
    """The board's design, which does not depend on the network."""
    board = target.board
    for hardware in _designs(board):
        if not (short := room.exceeded(hardware.resources(board), target)):
            return hardware
    needs = " and ".join(f"{amount:,g} {NAMES[name]}" for name, amount in short.items())
    raise DoesNotFit(f"the smallest engine needs {needs}, which is more than {board.name} may give")
