"""What a job needs in memory and in its slot, and where its results are, for each schedule."""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from . import registers
from .buffers import ALIGNMENT, Block, Pool
from .bundle import Bundle
from .decode import Candidates, select
from .letterbox import Placement
from .looped import Entry, Executable
from .spec import Spec


class Job(NamedTuple):
    words: registers.Words
    blocks: list[Block]  # that it holds until its results have been read
    read: Callable[[], Any]  # its results, once it is done


class Dataflow:
    """The network is in the bitstream, and the shell writes a list of cells for each head."""

    engines = 1
    depth = registers.SLOTS  # jobs worth having in flight
    runs_roi_head = False

    def __init__(self, spec: Spec, pool: Pool) -> None:
        self._spec, self._pool = spec, pool
        self._lists: WeakKeyDictionary[Block, registers.ResultLists] = WeakKeyDictionary()
        self.job_bytes = sum(map(registers.list_bytes, spec.heads))

    def restart(self) -> None:
        pass

    def job(self, picture: registers.Words, level: int) -> Job:
        block = self._pool.take(self.job_bytes)
        if block not in self._lists:
            self._lists[block] = registers.ResultLists(self._spec, block.array)

        def read() -> list[Candidates]:
            block.buffer.invalidate()
            return self._lists[block].read(level)

        words = {**picture, registers.RESULTS: block.address, registers.LEVEL: level & 0xFFFF}
        return Job(words, [block], read)


class Looped:
    """The network is a program in memory. Each job goes to the engine with the least to do."""

    def __init__(self, bundle: Bundle, executable: Executable, pool: Pool) -> None:
        self._spec, self._pool = bundle.spec, pool
        self._network, self._roi_head = executable.network, executable.roi_head
        self._ports = bundle.memory.engine_ports
        self.engines, self.depth = bundle.engines, 2 * bundle.engines
        self.runs_roi_head = executable.roi_head is not None
        self.job_bytes = self._network.input_bytes + self._network.output_bytes

        self._program, self._weights = map(self._load, (executable.program, executable.weights))
        self._scratch = [pool.keep(executable.scratch_bytes) for _ in range(self.engines)]
        self._backlog = [0] * self.engines  # in cycles

    def restart(self) -> None:
        self._backlog = [0] * self.engines

    def job(self, picture: registers.Words, level: int) -> Job:
        spec, source = self._spec, self._pool.take(self._network.input_bytes)
        words = {
            **picture,
            registers.SHAPE: (spec.height - 1) << 16 | spec.width - 1,
            **registers.buffer(registers.PICTURE, source.address, source.size),
        }

        def candidates(outputs: list[NDArray[np.int16]]) -> list[Candidates]:
            pairs = zip(outputs, spec.heads, strict=True)
            return [select(output, level, head.scores) for output, head in pairs]

        return self._run(self._network, words, source, candidates)

    def roi_job(self, crops: NDArray[Any]) -> Job:
        """Its results are the RoI head's, for crops of [regions, channels, rows, columns]."""
        entry = self._roi_head
        assert entry is not None
        plain = np.zeros(entry.input_bytes, np.uint8)
        batch = entry.input.view(plain, np.uint8)
        batch[: len(crops)] = crops.transpose(0, 2, 3, 1) + entry.input_zero
        source = self._pool.take(entry.input_bytes + ALIGNMENT)
        self._store(plain, source)

        # Every job has a picture. This one's is a single pixel, which goes after the crops.
        words = {
            **registers.picture(Placement.of((1, 1), 1, 1), False, source.address, 3),
            registers.SHAPE: 0,
            **registers.buffer(registers.PICTURE, source.address + entry.input_bytes, ALIGNMENT),
        }
        count = len(crops)
        return self._run(entry, words, source, lambda found: found[0][:count].reshape(count, -1))

    def _run(
        self,
        entry: Entry,
        words: registers.Words,
        source: Block,
        finish: Callable[[list[NDArray[np.int16]]], Any],
    ) -> Job:
        engine = self._backlog.index(min(self._backlog))
        self._backlog[engine] += entry.cycles
        target = self._pool.take(entry.output_bytes)
        words |= {registers.ENTRY: engine << 26 | entry.start, registers.WORDS: entry.words}
        blocks = self._program, self._weights, self._scratch[engine], source, target
        for number, block in enumerate(blocks):
            words |= registers.buffer(number, block.address, block.size)

        def read() -> Any:
            self._backlog[engine] -= entry.cycles
            target.buffer.invalidate()
            plain = self._in_word_order(target, entry.output_bytes).ravel()
            return finish(entry.read(plain.view(np.uint8)))

        return Job(words, [source, target], read)

    def _load(self, contents: bytes) -> Block:
        block = self._pool.keep(len(contents))
        self._store(np.frombuffer(contents.ljust(block.size, b"\0"), np.uint8), block)
        return block

    def _store(self, plain: NDArray[np.uint8], block: Block) -> None:
        stored = self._in_word_order(block, plain.size)
        stored[...] = plain.view(np.uint64).reshape(stored.shape)
        block.buffer.flush()

    def _in_word_order(self, block: Block, size: int) -> NDArray[np.uint64]:
        """With two ports, 16 words are stored as their low halves, then their high ones."""
        lines = block.array[:size].view(np.uint64)
        return lines.reshape(-1, self._ports, ALIGNMENT // 8 // self._ports).swapaxes(1, 2)
