"""A program as it is written: what is on chip, and what each instruction must wait for."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irdc.flow.hardware.arithmetic import ceil_div, clog2, round_up
from irdc.flow.looped import isa
from irdc.flow.looped.footprint import Read
from irdc.flow.looped.hardware import Hardware
from irdc.flow.looped.isa import BLOCK, RUN_BLOCKS, WORD_BYTES, Fields, Region, Target, Unit
from irdc.flow.looped.maps import ALIGNMENT, Buffer
from irdc.flow.looped.post import CONSTANT_WORDS

RECENT_RUNS = 2
PIECE_BYTES = 4096  # Of weights that are loaded ahead of their time.
_FILE = Buffer(Region.WEIGHTS, 0, 0)


class Instruction(NamedTuple):
    unit: Unit
    waits: tuple[int, int, int]  # How many each unit must have finished.
    fields: Fields
    layer: int
    steps: int = 0  # The cycles that a run takes for each turn of the banks.


class Constants:
    """The weights file: all that is the same for every frame, with nothing in it twice."""

    def __init__(self) -> None:
        self.contents = bytearray()
        self._offsets: dict[bytes, int] = {}

    def add(self, data: bytes) -> range:
        if data not in self._offsets:
            self._offsets[data] = len(self.contents)
            self.contents += data.ljust(round_up(len(data), ALIGNMENT), b"\0")
        return range(self._offsets[data], self._offsets[data] + len(data))


@dataclass(eq=False)
class Resident:
    start: int
    stop: int
    unloaded: list[Read]
    patch: range | None = None  # What has been loaded over a part of it.


class _Memory:
    """One on-chip memory. What is new goes where it has the least to wait for."""

    def __init__(self, size: int) -> None:
        self.residents: dict[Hashable, Resident] = {}
        self.runs = np.zeros(size, np.int64)  # That must be finished before each word is free.

    def busy_until(self, start: int, stop: int) -> int:
        return int(self.runs[start:stop].max(initial=0))

    def allocate(self, key: Hashable, size: int, long_ago: int, reads: Iterable[Read]) -> Resident:
        last = len(self.runs) - size
        starts = {0, last}
        for other in self.residents.values():
            starts.update(start for start in (other.stop, other.start - size) if 0 < start < last)
        # The ends are best, since they leave the most room in one piece.
        start = min(
            starts, key=lambda n: (max(self.busy_until(n, n + size), long_ago), min(n, last - n), n)
        )
        self.residents = {
            name: other
            for name, other in self.residents.items()
            if other.stop <= start or start + size <= other.start
        }
        self.residents[key] = Resident(start, start + size, list(reads))
        return self.residents[key]


# For each memory that holds constants: a chunk's bytes, and the chunks that are allotted as one.
_CHUNKS = {
    Target.WEIGHTS: (WORD_BYTES, BLOCK),
    Target.TAPS: (4, 1),
    Target.TABLE: (2, 1),
    Target.CONSTANTS: (WORD_BYTES, CONSTANT_WORDS),
}


def linear(target: Target, address: int, chunk: int, chunks: int, stride: int = 1) -> Fields:
    """A load of chunks that follow one another in memory."""
    ones = dict.fromkeys(("runs", "rows", "span", "pixels", "pitch", "bottom", "right"), 1)
    sizes = {"size": clog2(chunk) - 1, "chunks": chunks, "beats": chunks, "width": 3}
    return {"target": target, "address": address, "stride": stride, **sizes, **ones}


def _pieces(target: Target, extent: range, size: int) -> Iterator[Read]:
    """Loads of some bytes of the weights file, `size` at a time."""
    chunk, _ = _CHUNKS[target]
    for start in extent[::size]:
        fields = linear(
            target, _FILE.address + start, chunk, min(size, extent.stop - start) // chunk
        )
        yield Read({**fields, "word": (start - extent.start) // chunk}, _FILE)


def _size(target: Target, extent: range) -> int:
    return ceil_div(len(extent), math.prod(_CHUNKS[target]))


class Program:
    def __init__(self, hardware: Hardware) -> None:
        self.instructions: list[Instruction] = []
        self.layer = self.layers = 0  # The one that is being written, and how many there are.
        sizes = hardware.map_words, hardware.weight_words, isa.TAP_ENTRIES, isa.TABLE_ENTRIES
        self._memories = [_Memory(size) for size in (*sizes, 2 * RUN_BLOCKS)]
        self._loads = self._runs = self._long_ago = 0
        self._stored_runs = [-1]  # For each count of stores, the runs that those come from.
        self._stores: dict[Buffer, np.ndarray] = {}  # That each row of a buffer is complete after.
        self._wanted: list[Instruction] = []  # The loads for the next run.

    def begin(self, layers: int) -> int:
        """Start some layers, and return the number of the first."""
        self.layers, self._long_ago = self.layers + layers, self._runs - RECENT_RUNS
        return self.layers - layers

    def _rows(self, buffer: Buffer, extent: range) -> np.ndarray:
        if buffer not in self._stores:
            self._stores[buffer] = np.zeros(buffer.rows, np.int64)
        return self._stores[buffer][buffer.span(extent)]

    def _load(self, memory: _Memory, resident: Resident, count: int) -> None:
        """Some of what it lacks. Each read's `word` counts from its start."""
        reads, resident.unloaded = resident.unloaded[:count], resident.unloaded[count:]
        for fields, buffer, extent in reads:
            _, each = _CHUNKS.get(fields["target"], (0, 1))
            placed = {**fields, "word": resident.start * each + fields.get("word", 0)}
            stores = int(self._rows(buffer, extent).max()) if extent else 0
            waits = 0, memory.busy_until(resident.start, resident.stop), stores
            self._wanted.append(Instruction(Unit.LOAD, waits, placed, self.layer))

    def need(
        self,
        target: Target,
        key: Hashable,
        size: int,
        reads: Iterable[Read],
        patch: Read | None = None,
    ) -> int:
        """Have something on chip for the next run, and return where it starts."""
        memory = self._memories[target]
        if (resident := memory.residents.get(key)) is None:
            resident = memory.allocate(key, size, self._long_ago, reads)
            busy = memory.busy_until(resident.start, resident.stop)
            assert busy <= self._runs, "it has taken the place of something that the same run needs"
        if patch and resident.patch != patch.extent:
            resident.patch = patch.extent
            resident.unloaded.append(patch)
        self._load(memory, resident, len(resident.unloaded))
        memory.runs[resident.start : resident.stop] = self._runs + 1
        return resident.start

    def need_constant(
        self, target: Target, extent: range, copy: Hashable = None, patch: Read | None = None
    ) -> int:
        """The same for some bytes of the weights file."""
        if not extent:
            return 0
        reads = _pieces(target, extent, len(extent))
        return self.need(target, (extent, copy), _size(target, extent), reads, patch)

    def reserve(self, extent: range) -> None:
        """Make room for a later run's weights. `load_ahead` then brings them."""
        memory, key = self._memories[Target.WEIGHTS], (extent, None)
        if extent and key not in memory.residents:
            reads = _pieces(Target.WEIGHTS, extent, PIECE_BYTES)
            resident = memory.allocate(key, _size(Target.WEIGHTS, extent), self._long_ago, reads)
            memory.runs[resident.start : resident.stop] = self._runs  # Keeps others away.

    def load_ahead(self) -> None:
        memory = self._memories[Target.WEIGHTS]
        if resident := next((each for each in memory.residents.values() if each.unloaded), None):
            self._load(memory, resident, 1)

    def _ready(self, load: Instruction) -> float:
        """The runs after which a load can start. A store ends a little after its run."""
        _, runs, stores = load.waits
        return max(runs, self._stored_runs[stores] + 0.5)

    def run(self, fields: Fields, steps: int, after_stores: bool) -> None:
        """Loads go in order, so those that can start soonest come first."""
        self.instructions += sorted(self._wanted, key=self._ready)
        self._loads, self._runs, self._wanted = self._loads + len(self._wanted), self._runs + 1, []
        waits = self._loads, 0, (len(self._stored_runs) - 1) * after_stores
        self.instructions.append(Instruction(Unit.RUN, waits, fields, self.layer, steps))

    def store(self, fields: Fields, written: Iterable[tuple[Buffer, range]]) -> None:
        for buffer, extent in written:
            self._rows(buffer, extent)[:] = len(self._stored_runs)
        self._stored_runs.append(self._runs)
        self.instructions.append(Instruction(Unit.STORE, (0, 0, 0), fields, self.layer))

    def encode(self) -> bytes:
        return b"".join(isa.encode(*instruction[:3]) for instruction in self.instructions)
