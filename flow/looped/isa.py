"""The engine's instructions and sizes, as its SystemVerilog package defines them."""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

from irdc.flow.hardware.rtl import LIBRARY

Fields = Mapping[str, Any]  # A field that is itself a struct holds Fields. One left out is 0.

_TEXT = re.sub("//.*", "", (LIBRARY / "looped/irdc_looped_pkg.sv").read_text(encoding="utf-8"))
_NUMBERS = {name: int(value) for name, value in re.findall(r"unsigned (\w+) = (\d+);", _TEXT)}
_ENUMS = re.findall(r"enum logic \[(\d+):0\] \{(.*?)\} (\w+);", _TEXT)

BLOCK, LANES, BEATS, SLOTS = (_NUMBERS[name] for name in ("Block", "Lanes", "Beats", "Slots"))
RUN_BLOCKS, RING_BLOCKS = _NUMBERS["RunBlocks"], _NUMBERS["RingBlocks"]
TAP_ENTRIES, TABLE_ENTRIES = _NUMBERS["TapEntries"], _NUMBERS["TableEntries"]
SUM_BITS, COARSE_BITS = _NUMBERS["SumBits"], _NUMBERS["CoarseBits"]
ARRAY_BITS, RUN_CYCLES = _NUMBERS["ArrayBits"], _NUMBERS["RunCycles"]
INSTRUCTION_WORDS = _NUMBERS["InstructionWords"]
WORD_BYTES = LANES // 8


class Unit(IntEnum):
    LOAD, RUN, STORE = range(3)


class Target(IntEnum):
    MAP, WEIGHTS, TAPS, TABLE, CONSTANTS = range(5)


class Kind(IntEnum):
    XNOR, DENSE, DEPTHWISE = range(3)


class Region(IntEnum):
    """The shell's buffers, which are the top three bits of an address."""

    PROGRAM, WEIGHTS, SCRATCH, INPUT, OUTPUT = range(5)


REGION_BITS = 29


def _layouts() -> tuple[dict[str, int], dict[str, dict[str, tuple[int, str]]]]:
    """The bits of each type, and the lowest bit and the type of each struct's fields."""
    bits = {"logic": 1} | {name: int(top) + 1 for top, _, name in _ENUMS}
    structs: dict[str, dict[str, tuple[int, str]]] = {}
    for body, name in re.findall(r"struct packed \{(.*?)\} (\w+);", _TEXT, re.DOTALL):
        structs[name], bits[name] = {}, 0
        for kind, top, field in reversed(re.findall(r"(\w+) +(?:\[(\d+):0\] +)?(\w+);", body)):
            if top:
                bits[kind := f"logic{top}"] = int(top) + 1
            structs[name][field] = bits[name], kind
            bits[name] += bits[kind]
    return bits, structs


_BITS, _STRUCTS = _layouts()


def most(struct: str, field: str) -> int:
    """The greatest value that a field holds."""
    return 2 ** _BITS[_STRUCTS[struct][field][1]] - 1


def pack(struct: str, fields: Fields) -> int:
    """A struct's bits. A negative number becomes its two's complement."""
    packed, layout = 0, _STRUCTS[struct]
    for name, value in fields.items():
        start, kind = layout[name]
        number = pack(kind, value) if kind in _STRUCTS else int(value)
        size = 1 << _BITS[kind]
        if not -size // 2 <= number < size:
            raise OverflowError(f"{name} = {number} does not fit the engine's {struct}")
        packed |= number % size << start
    return packed


def encode(unit: Unit, waits: tuple[int, int, int], fields: Fields) -> bytes:
    """An instruction that starts once each unit has finished as many as `waits` says."""
    header = dict(zip(("unit", "loads", "runs", "stores"), (unit, *waits), strict=True))
    body = pack(f"{unit.name.lower()}_t", fields)
    whole = body << _BITS["header_t"] | pack("header_t", header)
    return whole.to_bytes(INSTRUCTION_WORDS * WORD_BYTES, "little")
