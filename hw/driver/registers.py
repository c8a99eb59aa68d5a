"""The shell's registers and memory formats, as docs/shell.md describes them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .decode import Candidates
from .errors import IrdcError
from .letterbox import Placement
from .spec import Head, Spec

Words = dict[int, int]  # what to write to a slot, by offset

IDENTITY, CONTROL, STATUS, SUBMITTED = 0x0, 0x4, 0x8, 0xC
RUNNING, STOPPED, READ_ERROR, WRITE_ERROR, OUT_OF_BOUNDS, BAD_PROGRAM = 1, 2, 4, 8, 16, 32
COMPLETED_SHIFT = 8  # where STATUS counts jobs, above those bits
FRAME_MASK = 15  # jobs are counted modulo 16

SLOTS = 8
SOURCE, LAYOUT, Y_STEP, X_STEP = 0x00, 0x04, 0x08, 0x14  # within a slot
RESULTS, LEVEL, STARTED, DONE = 0x20, 0x24, 0x28, 0x2C
ENTRY, WORDS, SHAPE, BASES, SIZES = 0x30, 0x34, 0x38, 0x400, 0x420  # of a looped design
PROGRAM, WEIGHTS, SCRATCH, INPUT, OUTPUT, PICTURE = range(6)  # its buffers

MAX_SIDE = 4096  # of a picture, and of a network's input
MAX_PICTURE_BYTES = 8 << 20  # A larger picture costs more to copy than to scale on the host,
MAX_TILED_BYTES = 48 << 20  # unless the copy serves many tiles.
LINE = 128  # bytes in a whole burst; each list of results starts on a multiple


def slot_offset(frame: int) -> int:
    return 0x200 + 0x40 * (frame % SLOTS)


@lru_cache(maxsize=64)
def _scaling(place: Placement) -> Words:
    words: Words = {}
    for first, axis in (Y_STEP, place.y), (X_STEP, place.x):
        span, last = axis.offset | (axis.span.stop - 1) << 16, (int(axis.samples()[-1]) + 255) >> 8
        words |= {first: axis.step, first + 4: span, first + 8: last}
    return words


def picture(place: Placement, bgr: bool, source: int, stride: int) -> Words:
    """Tells the scaler of a picture at address `source`, whose rows are `stride` bytes apart."""
    words = _scaling(place)
    last_byte = 3 * words[X_STEP + 8] + 2
    return {SOURCE: source, LAYOUT: stride | last_byte << 16 | bgr << 30, **words}


def buffer(number: int, address: int, size: int) -> Words:
    """Gives a looped engine one of its buffers."""
    return {BASES + 4 * number: address, SIZES + 4 * number: size}


def record_bytes(head: Head) -> int:
    """A cell's 32-bit number and 16-bit channels, padded to 64-bit words."""
    return (head.channels + 5) // 4 * 8


def list_bytes(head: Head) -> int:
    return -(-head.cells * record_bytes(head) // LINE) * LINE


class ResultLists:
    """A view of one frame's results: for each head, records up to that of its last cell."""

    def __init__(self, spec: Spec, memory: NDArray[np.uint8]) -> None:
        self._lists = []
        for head in spec.heads:
            records = memory[: head.cells * record_bytes(head)].view("<i2").reshape(head.cells, -1)
            numbers = records.reshape(-1).view("<u4")[:: record_bytes(head) // 4]
            self._lists.append((numbers, records[:, 2 : 2 + head.channels], head.scores))
            memory = memory[list_bytes(head) :]

    def read(self, level: int) -> list[Candidates]:
        """A copy of the cells that reach `level`."""
        found = []
        for numbers, values, scores in self._lists:
            last = int((numbers == len(numbers) - 1).argmax())
            if numbers[last] != len(numbers) - 1:
                raise IrdcError("the accelerator's results did not reach the host's memory")
            logits = values[last, scores.start : scores.stop : scores.step].tolist()
            count = last + (max(logits, default=level) >= level)
            found.append(Candidates(numbers[:count].astype(np.intp), values[:count].copy()))
        return found
