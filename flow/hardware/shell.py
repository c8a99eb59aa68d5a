"""The AXI shell as the compiler sees it: ports, parameters, timing and cost."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from irdc.hw.driver import registers
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import BOX_CHANNELS, Head, Spec

MAX_HEADS = 8
BURST_WORDS = registers.LINE // 8


class Port(NamedTuple):
    name: str
    direction: Literal["input", "output"]
    width: int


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


_BURST = {"addr": 32, "len": 8, "size": 3, "burst": 2, "cache": 4, "prot": 3}
PORTS = (
    *_interface(
        "s_axi",
        master=False,
        aw={"addr": 12},
        w={"data": 32, "strb": 4},
        b={"resp": 2},
        ar={"addr": 12},
        r={"data": 32, "resp": 2},
    ),
    *_interface(
        "m_axi",
        master=True,
        aw=_BURST,
        w={"data": 64, "strb": 8, "last": 1},
        b={"resp": 2},
        ar=_BURST,
        r={"data": 64, "resp": 2, "last": 1},
    ),
)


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
    return {
        "ID": _slices([identity]),
        "HEIGHT": spec.height,
        "WIDTH": spec.width,
        "HEADS": len(spec.heads),
        "CELLS": _slices([head.cells for head in spec.heads]),
        "CHANNELS": _slices([head.channels for head in spec.heads]),
    }


def _slices(values: Sequence[int]) -> str:
    return f"{32 * len(values)}'h" + "_".join(f"{value:08x}" for value in reversed(values))


def _words(head: Head) -> int:
    return head.cells * registers.record_bytes(head) // 8


def cycles_per_frame(spec: Spec) -> int:
    """The shell's own frame period, for pictures of the network's size and dense outputs."""
    writing = sum(_words(head) + -(-_words(head) // BURST_WORDS) for head in spec.heads)
    elements = max(head.cells * head.channels for head in spec.heads)
    return max(spec.height * spec.width, writing, elements)


def latency_cycles(spec: Spec) -> int:
    """What the shell and the simulated memory add to the core's first pixel to last element."""
    last_burst = min(BURST_WORDS, max(map(_words, spec.heads)))
    return 79 + last_burst


def _buffer_luts(head: Head) -> int:
    """A collector's buffer holds a burst and any record that it may have to take back."""
    filters = head.channels > BOX_CHANNELS and head.cells > 1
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
