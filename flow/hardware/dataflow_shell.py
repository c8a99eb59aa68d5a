"""The shells that a dataflow core can have, as its compiler sees them: timing, cost and wiring."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from irdc.flow.hardware import shell
from irdc.flow.hardware.resources import Resources
from irdc.flow.target import Target
from irdc.hw.driver import feeds, registers
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.memory import BURST_BEATS
from irdc.hw.driver.spec import Head, Spec

MAX_HEADS = 8
WORD_BYTES = 8
SMALL_INPUT = 64 * 64  # pixels; up to these, wide shells are listed without being asked for
LEAST_JOB_CYCLES = 100  # Eight jobs in flight cannot hide their own latency at a shorter period.
SHARING = 1.08  # Reads and writes that take turns leave gaps, as simulation shows.

Parameters = dict[str, int | str]


def _slices(values: Sequence[int]) -> str:
    return f"{32 * len(values)}'h" + "_".join(f"{value:08x}" for value in reversed(values))


@dataclass(frozen=True)
class Shell(ABC):
    """It gives the core `pixels` of `channels` bytes a beat, and takes a value from each head."""

    spec: Spec
    target: Target
    pixels: int = 1
    channels: int = 3

    module: ClassVar[str]

    @property
    def beats(self) -> int:
        return self.spec.height * self.spec.width // self.pixels

    @property
    def values(self) -> int:
        """Those of the largest head."""
        return max(head.cells * head.channels for head in self.spec.heads)

    @property
    def cap(self) -> str:
        """Why `cycles` is no less, as a clause."""
        if self.cycles > self.beats:
            return "the shell cannot read the picture and write the outputs any sooner"
        taken = "one pixel" if self.pixels == 1 else f"{self.pixels} pixels"
        return f"the shell takes in {taken} a cycle"

    @property
    def manifest(self) -> dict[str, str]:
        """Its fields of bundle.json."""
        return {"feed": self.feed}

    @property
    def connections(self) -> dict[str, str]:
        """The wires of each of its ports that has no namesake in irdc_top."""
        return {}

    @property
    @abstractmethod
    def feed(self) -> str: ...

    @property
    @abstractmethod
    def ports(self) -> tuple[shell.Port, ...]:
        """Those of irdc_top, besides its clock and reset."""

    @property
    @abstractmethod
    def cycles(self) -> int:
        """Its own frame period, for a picture of the network's size and dense outputs."""

    @property
    @abstractmethod
    def latency(self) -> int:
        """The cycles that it adds to the core's own."""

    @property
    @abstractmethod
    def memory_bytes(self) -> int:
        """What it reads and writes for a frame."""

    @property
    @abstractmethod
    def resources(self) -> Resources:
        """Fitted to Yosys's synth_xilinx."""

    def parameters(self, identity: int) -> Parameters:
        """Those of `module`, as SystemVerilog literals."""
        heads = self.spec.heads
        return {
            "HEIGHT": self.spec.height,
            "WIDTH": self.spec.width,
            "HEADS": len(heads),
            "CELLS": _slices([head.cells for head in heads]),
            "CHANNELS": _slices([head.channels for head in heads]),
        }


def _words(head: Head) -> int:
    return head.cells * registers.record_bytes(head) // WORD_BYTES


def _collector(head: Head) -> Resources:
    """Its buffer holds a burst, and any record that it may have to take back."""
    filters = bool(head.scores) and head.cells > 1
    record = registers.record_bytes(head) // WORD_BYTES
    depth = 1 << (23 + (record if filters else 1)).bit_length()
    multiplexer = 64 * max(1, depth // 256) if depth > 64 else 0
    cell_bits = (head.cells - 1).bit_length()
    return Resources(lut=137 + 6 * cell_bits + depth * 3 // 2 + multiplexer, ff=80 + 3 * cell_bits)


class MemoryShell(Shell):
    """It has registers, reads pictures from memory, and writes results there."""

    module = "irdc_shell"
    pipeline_cycles: ClassVar[int]  # from the first read to the last write, memory aside

    @property
    @abstractmethod
    def picture_bytes(self) -> int: ...

    @property
    def ports(self) -> tuple[shell.Port, ...]:
        return shell.ports(self.target.board, engines=0)

    @property
    def memory_bytes(self) -> int:
        return self.picture_bytes + WORD_BYTES * sum(map(_words, self.spec.heads))

    @property
    def cycles(self) -> int:
        memory, clock_mhz, heads = self.target.board.memory, self.target.clock_mhz, self.spec.heads
        less, more = sorted((self.picture_bytes, self.memory_bytes - self.picture_bytes))

        def alone(size: int) -> float:
            return memory.port_cycles(size, clock_mhz, 8 * WORD_BYTES)

        # While reads and writes overlap, they share the memory's speed.
        both = max(alone(less), SHARING * memory.total_cycles(2 * less, clock_mhz))
        rest = max(alone(more - less), memory.total_cycles(more - less, clock_mhz))
        writing = sum(_words(head) + -(-_words(head) // BURST_BEATS) for head in heads)
        return max(self.beats, math.ceil(both + rest), writing, self.values)

    @property
    def latency(self) -> int:
        memory, clock_mhz = self.target.board.memory, self.target.clock_mhz
        last_burst = WORD_BYTES * min(BURST_BEATS, max(map(_words, self.spec.heads)))
        sending = round(memory.port_cycles(last_burst, clock_mhz, 8 * WORD_BYTES))
        return self.pipeline_cycles + 2 * memory.latency_cycles(clock_mhz) + sending

    @property
    def resources(self) -> Resources:
        return sum(map(_collector, self.spec.heads), Resources())

    def parameters(self, identity: int) -> Parameters:
        scores = [head.scores for head in self.spec.heads]
        return {
            "ID": _slices([identity]),
            **super().parameters(identity),
            "SCORES": _slices([n for s in scores for n in (s.start, s.stop, s.step)]),
            "PIXELS": self.pixels,
            "COLOURS": self.channels,
        }


class ScalingShell(MemoryShell):
    """It scales pictures of any size, and gives a pixel a cycle."""

    pipeline_cycles = 22

    @property
    def feed(self) -> str:
        return feeds.SCALER

    @property
    def picture_bytes(self) -> int:
        return shell.picture_bytes(self.spec)

    @property
    def resources(self) -> Resources:
        side_bits = (self.beats - 1).bit_length()
        return super().resources + Resources(lut=1320 + 4 * side_bits, ff=1410, dsp=6)


class WideShell(MemoryShell):
    """It gives several pixels a cycle, and leaves the scaling to the driver."""

    pipeline_cycles = 9

    @property
    def feed(self) -> str:
        return feeds.GREY if self.channels == 1 else feeds.RGB

    @property
    def picture_bytes(self) -> int:
        return -(-self.beats * self.pixels * self.channels // WORD_BYTES) * WORD_BYTES

    @property
    def cycles(self) -> int:
        return max(super().cycles, LEAST_JOB_CYCLES)

    @property
    def resources(self) -> Resources:
        lanes = self.pixels * self.channels
        # Each byte of a beat is chosen from every place in a word where a beat can start.
        inputs = math.lcm(lanes, WORD_BYTES)
        counters = 3 * self.beats.bit_length()
        return super().resources + Resources(lut=400 + 11 * inputs, ff=455 + 4 * inputs + counters)


class VideoShell(Shell):
    """It takes AXI4-Stream video of the network's size, and gives a stream for each head."""

    module = "irdc_video_shell"

    @property
    def feed(self) -> str:
        return feeds.VIDEO

    @property
    def ports(self) -> tuple[shell.Port, ...]:
        return shell.video_ports(len(self.spec.heads))

    @property
    def connections(self) -> dict[str, str]:
        heads = range(len(self.spec.heads))[::-1]
        return {
            f"m_axis_{signal}": "{" + ", ".join(f"m_axis_head{k}_{signal}" for k in heads) + "}"
            for signal in ("tdata", "tkeep", "tlast", "tvalid", "tready")
        }

    @property
    def cycles(self) -> int:
        return max(self.beats, self.values)

    @property
    def cap(self) -> str:
        return "each head gives one value a cycle" if self.values > self.beats else super().cap

    @property
    def latency(self) -> int:
        return 3

    @property
    def memory_bytes(self) -> int:
        return 0

    @property
    def resources(self) -> Resources:
        counted = self.beats, *(head.cells * head.channels for head in self.spec.heads)
        bits, heads = sum((count - 1).bit_length() for count in counted), len(self.spec.heads)
        return Resources(lut=45 + 22 * heads + bits // 3, ff=90 + 37 * heads + bits)


def _check(spec: Spec) -> None:
    if max(spec.height, spec.width) > registers.MAX_SIDE:
        raise IrdcError(
            f"the network's input is {spec.width}×{spec.height}, "
            f"and the shell takes at most {registers.MAX_SIDE} a side"
        )
    if not 1 <= len(spec.heads) <= MAX_HEADS:
        raise IrdcError(
            f"the network has {len(spec.heads)} outputs; the shell takes 1 to {MAX_HEADS}"
        )


def choices(spec: Spec, target: Target, grey: bool = False) -> list[Shell]:
    """The shells for a core, each faster than the last. A `grey` core can take grey pixels."""
    _check(spec)
    if target.video:
        return [VideoShell(spec, target)]
    found: list[Shell] = [ScalingShell(spec, target)]
    needs_more = target.fps and target.fps * found[0].cycles > target.clock_mhz * 1e6
    if needs_more or (not target.fps and spec.height * spec.width <= SMALL_INPUT):
        for pixels in (2, 4, 8) if grey else (2,):  # A beat is at most a word.
            wide = WideShell(spec, target, pixels, 1 if grey else 3)
            if spec.height * spec.width % pixels == 0 and wide.cycles < found[-1].cycles:
                found.append(wide)
    return found
