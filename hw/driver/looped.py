"""A network compiled for the looped engine, and the two files that hold it."""

import json
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .buffers import ALIGNMENT, aligned
from .errors import IrdcError
from .registers import MAX_PICTURE_BYTES

PROGRAM, WEIGHTS = "program.bin", "weights.bin"
WORD_BYTES = 16

_MAGIC = b"irdc"
_HEADER = struct.Struct("<4sII")  # the magic, the hardware's ID, the CRC-32 of what follows


class Tensor(NamedTuple):
    """Where an array lies in a buffer, in bytes."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def end(self) -> int:
        """With the padding of its last row."""
        extents = zip(self.shape, self.strides, strict=True)
        return self.offset + max(count * stride for count, stride in extents)

    def view(self, memory: NDArray[np.uint8], dtype: DTypeLike) -> NDArray[Any]:
        return np.ndarray(self.shape, dtype, memory.data, self.offset, self.strides)


def picture_tensor(height: int, width: int) -> Tensor:
    """A picture as the shell's scaler leaves it: four bytes a pixel, and rows of whole words."""
    return Tensor(0, (height, width, 3), (-(-4 * width // WORD_BYTES) * WORD_BYTES, 4, 1))


class Entry(NamedTuple):
    """One program: the network, or a two-stage detector's RoI head."""

    start: int  # its first word
    words: int
    cycles: int  # that it is predicted to take
    input: Tensor  # of uint8
    outputs: tuple[tuple[Tensor, ...], ...]  # of int16; an output's parts join on their last axis
    input_zero: int = 0  # the byte that stands for a zero in the input

    @property
    def input_bytes(self) -> int:
        return aligned(self.input.end)

    @property
    def output_bytes(self) -> int:
        return aligned(max(part.end for parts in self.outputs for part in parts))

    def read(self, memory: NDArray[np.uint8]) -> list[NDArray[np.int16]]:
        """A copy of the outputs."""
        return [
            np.concatenate([part.view(memory, "<i2") for part in parts], axis=-1)
            for parts in self.outputs
        ]


@dataclass(frozen=True)
class Executable:
    program: bytes
    weights: bytes
    scratch_bytes: int  # for each engine
    network: Entry
    roi_head: Entry | None = None

    def dma_bytes(self, engines: int) -> int:
        """The contiguous memory that it needs to run one frame at a time."""
        entries = filter(None, (self.network, self.roi_head))
        jobs = sum(entry.input_bytes + entry.output_bytes for entry in entries)
        fixed = len(self.program) + len(self.weights) + engines * self.scratch_bytes
        return fixed + jobs + MAX_PICTURE_BYTES + 16 * ALIGNMENT

    def save(self, folder: Path, hardware_id: int) -> int:
        """Write both files, and return a checksum that stands for all that they hold."""
        weights_crc = _write(folder / WEIGHTS, hardware_id, self.weights)
        layout = weights_crc, self.scratch_bytes, self.network, self.roi_head
        text = json.dumps(layout, default=int).encode()
        return _write(folder / PROGRAM, hardware_id, text + b"\n" + self.program)

    @classmethod
    def load(cls, folder: Path, hardware_id: int, checksum: int) -> "Executable":
        text, _, program = _read(folder / PROGRAM, hardware_id, checksum).partition(b"\n")
        weights_crc, scratch_bytes, network, roi_head = json.loads(text)
        weights = _read(folder / WEIGHTS, hardware_id, weights_crc)
        return cls(program, weights, scratch_bytes, _entry(network), roi_head and _entry(roi_head))


def _entry(fields: list[Any]) -> Entry:
    def tensor(offset: int, shape: list[int], strides: list[int]) -> Tensor:
        return Tensor(offset, tuple(shape), tuple(strides))

    start, words, cycles, source, outputs, input_zero = fields
    parts = tuple(tuple(tensor(*part) for part in output) for output in outputs)
    return Entry(start, words, cycles, tensor(*source), parts, input_zero)


def _write(path: Path, hardware_id: int, contents: bytes) -> int:
    checksum = zlib.crc32(contents)
    path.write_bytes(_HEADER.pack(_MAGIC, hardware_id, checksum) + contents)
    return checksum


def _read(path: Path, hardware_id: int, checksum: int) -> bytes:
    try:
        with path.open("rb") as file:
            header, contents = file.read(_HEADER.size), file.read()
    except OSError as error:
        raise IrdcError(f"cannot read {path}: {error.strerror}") from None
    magic, made_for, stated = _HEADER.unpack(header.ljust(_HEADER.size))
    if magic != _MAGIC or stated != zlib.crc32(contents):
        raise IrdcError(f"{path} is damaged: copy it or build the bundle again")
    if made_for != hardware_id:
        raise IrdcError(
            f"{path} was made for other hardware: "
            f"its ID is {made_for:#010x}, and the bundle's is {hardware_id:#010x}"
        )
    if stated != checksum:
        raise IrdcError(f"{path} belongs to another network than the rest of its bundle")
    return contents
