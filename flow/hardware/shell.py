"""The AXI shell as the compiler sees it: ports, parameters, timing and cost."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from irdc.flow.boards import Board
from irdc.flow.hardware import rtl
from irdc.hw.cache import digest
from irdc.hw.driver import registers
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.memory import BURST_BEATS
from irdc.hw.driver.spec import Head, Spec

TOP = "irdc_top"
MAX_HEADS = 8
PIPELINE_CYCLES = 19  # through the scaler and the writer


class Port(NamedTuple):
    name: str
    direction: Literal["input", "output"]
    width: int

    @property
    def declaration(self) -> str:
        bits = f"[{self.width - 1}:0] " if self.width > 1 else ""
        return f"{self.direction:6} wire {bits}{self.name}"


def _interface(prefix: str, master: bool, **channels: dict[str, int]) -> list[Port]:
    ports = []
    for channel, payload in channels.items():
        sends = master == (channel in ("aw", "w", "ar"))
        for signal, width in {**payload, "valid": 1, "ready": 1}.items():
            drives = sends != (signal == "ready")
            ports.append(
                Port(f"{prefix}_{channel}{signal}", "output" if drives else "input", width)
            )
    return ports


def masters(board: Board, engines: int) -> dict[str, int]:
    """The width of each AXI master of irdc_top: the pictures', then any looped engines'."""
    count = engines * board.memory.engine_ports
    return {"m_axi": 64, **{f"m_axi_mem{k}": board.memory_port_bits for k in range(count)}}


def _ports(widths: Mapping[str, int]) -> tuple[Port, ...]:
    burst = {"addr": 32, "len": 8, "size": 3, "burst": 2, "cache": 4, "prot": 3}
    found = _interface(
        "s_axi",
        master=False,
        aw={"addr": 12},
        w={"data": 32, "strb": 4},
        b={"resp": 2},
        ar={"addr": 12},
        r={"data": 32, "resp": 2},
    )
    for name, bits in widths.items():
        found += _interface(
            name,
            master=True,
            aw=burst,
            w={"data": bits, "strb": bits // 8, "last": 1},
            b={"resp": 2},
            ar=burst,
            r={"data": bits, "resp": 2, "last": 1},
        )
    return tuple(found)


PORTS = _ports({"m_axi": 64})  # of a dataflow design, on any board


def ports(board: Board, engines: int) -> tuple[Port, ...]:
    """The ports of irdc_top, besides its clock and reset."""
    return _ports(masters(board, engines))


def write_top(render: Callable[[int], str], modules: Iterable[str], folder: Path) -> int:
    """Finish an rtl/ folder with `modules` and the top level that `render` gives for an ID.

    Return that ID, which is a digest of everything else in the folder.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sources = [source.name for source in rtl.write_sources(modules, folder)]
    identity = int(digest([render(0), *sorted(folder.iterdir())])[:8], 16)
    (folder / f"{TOP}.sv").write_text(render(identity))
    (folder / "sources.f").write_text("".join(f"{name}\n" for name in [*sources, f"{TOP}.sv"]))
    return identity


def parameters(spec: Spec, identity: int) -> dict[str, int | str]:
    """The parameters of irdc_shell, as SystemVerilog literals."""
    if max(spec.height, spec.width) > registers.MAX_SIDE:
        raise IrdcError(
            f"the network's input is {spec.width}×{spec.height}, "
            f"and the shell takes at most {registers.MAX_SIDE} a side"
        )
    if not 1 <= len(spec.heads) <= MAX_HEADS:
        raise IrdcError(
            f"the network has {len(spec.heads)} outputs; the shell takes 1 to {MAX_HEADS}"
        )
    scores = [head.scores for head in spec.heads]
    return {
        "ID": _slices([identity]),
        "HEIGHT": spec.height,
        "WIDTH": spec.width,
        "HEADS": len(spec.heads),
        "CELLS": _slices([head.cells for head in spec.heads]),
        "CHANNELS": _slices([head.channels for head in spec.heads]),
        "SCORES": _slices([n for s in scores for n in (s.start, s.stop, s.step)]),
    }


def _slices(values: Sequence[int]) -> str:
    return f"{32 * len(values)}'h" + "_".join(f"{value:08x}" for value in reversed(values))


def _words(head: Head) -> int:
    return head.cells * registers.record_bytes(head) // 8


def picture_bytes(spec: Spec) -> int:
    """What is read of a picture of the network's size. Each row is read in whole 64-bit words."""
    row = 3 * spec.width
    return spec.height * (row + 8 - math.gcd(row, 8))


def _traffic(spec: Spec) -> tuple[int, int]:
    return picture_bytes(spec), 8 * sum(map(_words, spec.heads))


def memory_bytes(spec: Spec) -> int:
    """What the shell moves for a picture of the network's size and dense outputs."""
    return sum(_traffic(spec))


def cycles_per_frame(spec: Spec, board: Board, clock_mhz: float) -> int:
    """The shell's own frame period, for the same."""
    memory = board.memory
    one_way = memory.port_cycles(max(_traffic(spec)), clock_mhz, 64)
    waiting = math.ceil(max(one_way, memory.total_cycles(memory_bytes(spec), clock_mhz)))
    writing = sum(_words(head) + -(-_words(head) // BURST_BEATS) for head in spec.heads)
    elements = max(head.cells * head.channels for head in spec.heads)
    return max(spec.height * spec.width, waiting, writing, elements)


def latency_cycles(spec: Spec, board: Board, clock_mhz: float) -> int:
    """What the shell and the memory add to the core's own latency."""
    memory = board.memory
    last_burst = 8 * min(BURST_BEATS, max(map(_words, spec.heads)))
    sending = round(memory.port_cycles(last_burst, clock_mhz, 64))
    return PIPELINE_CYCLES + 2 * memory.latency_cycles(clock_mhz) + sending


def _buffer_luts(head: Head) -> int:
    """A collector's buffer holds a burst and any record that it may have to take back."""
    filters = bool(head.scores) and head.cells > 1
    depth = 1 << (23 + (registers.record_bytes(head) // 8 if filters else 1)).bit_length()
    multiplexer = 64 * max(1, depth // 256) if depth > 64 else 0
    return depth * 3 // 2 + multiplexer


def resources(spec: Spec) -> dict[str, int]:
    """Fitted to Yosys's synth_xilinx."""
    side_bits = (spec.height * spec.width - 1).bit_length()
    cell_bits = sum((head.cells - 1).bit_length() for head in spec.heads)
    heads = sum(137 + _buffer_luts(head) for head in spec.heads)
    return {
        "lut": 1380 + 4 * side_bits + 6 * cell_bits + heads,
        "ff": 1650 + 3 * cell_bits + 140 * len(spec.heads),
        "bram36": 0,
        "dsp": 6,
    }
