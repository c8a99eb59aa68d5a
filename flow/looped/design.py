"""The looped schedule, as a build sees it.

`lowering` makes layers of the graph's operators, `tiling` cuts each to fit on chip, `emit` writes
its instructions, and `timing` predicts how long those take.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irdc.flow.graph import Graph
from irdc.flow.hardware import looped_shell
from irdc.flow.hardware.arithmetic import round_up
from irdc.flow.looped import hardware as sizing
from irdc.flow.looped import interleaving, maps, report, tiling, timing
from irdc.flow.looped.emit import emit
from irdc.flow.looped.hardware import Hardware
from irdc.flow.looped.isa import BLOCK, REGION_BITS, WORD_BYTES, Region
from irdc.flow.looped.layer import Layer
from irdc.flow.looped.lowering import lower
from irdc.flow.looped.maps import BYTES, Buffer, Coding, Map, View
from irdc.flow.looped.program import Constants, Program
from irdc.flow.looped.report import Pass
from irdc.flow.target import DoesNotFit, Target
from irdc.hw.driver.looped import Entry, Executable, Tensor, picture_tensor
from irdc.hw.driver.spec import Spec

MIB = 2**20
MAX_RUNS = 100_000


@dataclass(frozen=True)
class Design:
    hardware: Hardware
    executable: Executable
    passes: list[Pass]
    spec: Spec
    target: Target

    def report(self) -> dict[str, Any]:
        return report.estimate(self.hardware, self.executable, self.passes, self.spec, self.target)

    def write(self, folder: Path) -> dict[str, Any]:
        board, hardware = self.target.board, self.hardware
        parameters = hardware.parameters()
        return looped_shell.write_design(
            folder, board, hardware.engines, parameters, self.executable
        )


def _input(tensor: Tensor, coding: Coding, channels: int) -> View:
    """The engine's view of what the shell or the driver has put in the input buffer."""
    images, rows, columns = (1, *tensor.shape[:-1])[-3:]
    pitches = (tensor.end, *tensor.strides[:-1])[-3:]
    buffer = Buffer(Region.INPUT, tensor.end, pitches[1])
    return View(buffer, (images, rows, columns, channels), pitches, 3, coding)  # type: ignore[arg-type]


def _output(views: Map, batched: bool) -> tuple[Tensor, ...]:
    first = int(not batched)
    return tuple(
        Tensor(view.buffer.offset + view.offset, view.shape[first:], (*view.pitches, 2)[first:])
        for view in views
    )


class _Compiler:
    """Programs that share their weights file, and the scratch buffer, which they use in turn."""

    def __init__(self, hardware: Hardware, target: Target) -> None:
        self.hardware, self.board = hardware, target.board
        self.bus = timing.Bus(target.board.memory, target.clock_mhz, hardware.engines)
        self.constants, self.code, self.scratch_bytes = Constants(), b"", 0
        self.passes: list[Pass] = []

    def require(self, size: int) -> None:
        """Refuse a network that needs this much memory."""
        most = min(self.board.memory.dma_mib * MIB, self.hardware.engines << REGION_BITS)
        if size > most:
            raise DoesNotFit(
                f"the network needs at least {size / MIB:,.0f} MiB of DMA memory, and "
                f"{self.board.name} has {most // MIB:,}: use a smaller picture or fewer weights"
            )

    def plan_memory(self, stretches: Sequence[Sequence[Layer]]) -> int:
        """Place the buffers of layers that run together, or in turn. Return the scratch bytes."""
        lives: dict[Region, dict[Buffer, range]] = {region: {} for region in Region}
        for index, layers in enumerate(stretches):
            for buffer in (buffer for layer in layers for buffer in layer.buffers):
                born = lives[buffer.region].get(buffer, range(index, 0)).start
                lives[buffer.region][buffer] = range(born, index + 1)
        scratch_bytes = maps.place(lives[Region.SCRATCH])
        output_bytes = maps.place(dict.fromkeys(lives[Region.OUTPUT], range(1)))
        self.require(self.hardware.engines * scratch_bytes + output_bytes)
        return scratch_bytes

    def compile(self, graph: Graph, tensor: Tensor, coding: Coding) -> Entry:
        hardware, bus = self.hardware, self.bus
        layers, outputs = lower(graph, _input(tensor, coding, graph.input.channels))
        self.plan_memory([[layer] for layer in layers])  # Refuses before any slow step.
        tilings = [tiling.choose(layer, hardware, bus) for layer in layers]
        if (runs := sum(each.runs for each in tilings)) > MAX_RUNS:
            raise DoesNotFit(f"the program would take {runs:,} runs, and the most is {MAX_RUNS:,}")

        stretches = list(interleaving.stretches(tilings, hardware, bus))
        scratch_bytes = self.plan_memory([[t.layer for t in each.tilings] for each in stretches])
        self.scratch_bytes, program = max(self.scratch_bytes, scratch_bytes), Program(hardware)
        for stretch in stretches:
            emit(stretch, program, self.constants, hardware.rows)
        profiles = timing.profile(program.instructions, bus)
        self.passes += map(Pass, (t for stretch in stretches for t in stretch.tilings), profiles)

        try:
            start, code = len(self.code) // WORD_BYTES, program.encode()
        except OverflowError as error:
            raise DoesNotFit(f"the network is too large for the instructions: {error}") from None
        self.code += code
        cycles = sum(round(profile.cycles) for profile in profiles)
        parts = tuple(_output(views, batched=len(tensor.shape) > 3) for views in outputs)
        return Entry(start, len(code) // WORD_BYTES, cycles, tensor, parts, coding.zero)

    def roi_head(self, graph: Graph, regions: int) -> Entry:
        rows, columns, channels = graph.input.shape
        pixel = round_up(channels, BLOCK)
        strides = rows * columns * pixel, columns * pixel, pixel, 1
        coding = Coding.holding(graph.input.low, graph.input.high)
        if coding.wide:
            raise DoesNotFit("a RoI head takes features of at most 8 bits")
        return self.compile(graph, Tensor(0, (regions, rows, columns, channels), strides), coding)


def plan(graph: Graph, spec: Spec, target: Target, roi_head: Graph | None = None) -> Design:
    hardware = Hardware.from_json(target.hardware) if target.hardware else sizing.largest(target)
    compiler = _Compiler(hardware, target)
    network = compiler.compile(graph, picture_tensor(spec.height, spec.width), BYTES)
    second = compiler.roi_head(roi_head, spec.proposals) if roi_head else None
    weights = bytes(compiler.constants.contents)
    executable = Executable(compiler.code, weights, compiler.scratch_bytes, network, second)
    compiler.require(executable.dma_bytes(hardware.engines))

    design = Design(hardware, executable, compiler.passes, spec, target)
    fps = target.clock_mhz * 1e6 / report.period(hardware, executable, spec, target)
    if target.fps and fps < target.fps:
        raise DoesNotFit(
            f"the engine on {target.board.name} reaches {fps:,.2f} frames/s, not {target.fps:g}"
        )
    return design
