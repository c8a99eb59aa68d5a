"""Finds the design for a board: the smallest at a frame rate, or else the fastest that fits."""

from collections.abc import Iterator
from typing import NamedTuple

from irdc.flow.boards import Board, board_names, load_board
from irdc.flow.dataflow import folding
from irdc.flow.dataflow.folding import Design
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units import DspMatrix, XnorMatrix
from irdc.flow.hardware import shell
from irdc.flow.hardware.resources import NAMES, Resources
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Spec

# The rest is for routing, and for the interconnect that Vivado adds.
USABLE = Resources(lut=0.8, ff=0.8, bram36=0.95, dsp=0.95, uram=1)
PERIOD_TOLERANCE = 1.01
MAX_PERIOD = 2**32
FRONTIER_POINTS = 12
PATIENCE = 4  # Doublings of the period without a smaller design, before giving up.


def capacity(board: Board) -> Resources:
    return Resources(board.lut, board.ff, board.bram36, board.dsp, board.uram)


def _budget(board: Board, spec: Spec) -> Resources:
    """What the layers may use."""
    amounts = zip(capacity(board), USABLE, Resources(**shell.resources(spec)), strict=True)
    return Resources(*(max(total * share - taken, 1e-3) for total, share, taken in amounts))


def cycles_per_frame(network: Pipeline, spec: Spec) -> int:
    return max(network.cycles, shell.cycles_per_frame(spec))


def _at(network: Pipeline, spec: Spec, budget: Resources, period: int) -> Design | None:
    """The design for `period`, with FIFOs for the rate that it turns out to reach."""
    if period < shell.cycles_per_frame(spec):
        return None
    design = folding.fold(network, period, budget)
    if design and (reached := cycles_per_frame(design.network, spec)) < period:
        return _at(network, spec, budget, reached)
    return design


def _least_period(network: Pipeline, budget: Resources) -> float:
    """No design that fits is faster: an XNOR takes over half a LUT, and a DSP slice does two."""
    xnors, multiplies = (
        sum(layer.macs for layer in network.layers if isinstance(layer, kind))
        for kind in (XnorMatrix, DspMatrix)
    )
    return max(xnors / budget.lut, multiplies / budget.dsp) / 2


def _fastest(network: Pipeline, spec: Spec, budget: Resources) -> Design:
    """The fastest design that fits, or if none does, the one that comes closest."""
    period = too_fast = shell.cycles_per_frame(spec)
    least = min(_least_period(network, budget), MAX_PERIOD)
    while period < least:
        too_fast, period = period, 2 * period
    closest, stale = None, 0
    while not (design := _at(network, spec, budget, period)) or design.load > 1:
        if design and closest and design.load > closest.load / PERIOD_TOLERANCE:
            if (stale := stale + 1) == PATIENCE:
                return closest
        elif design:
            closest, stale = design, 0
        too_fast, period = period, 2 * period

    while (period := cycles_per_frame(design.network, spec)) > too_fast * PERIOD_TOLERANCE + 1:
        middle = round((period * too_fast) ** 0.5)
        if (faster := _at(network, spec, budget, middle)) and faster.load <= 1:
            design = faster
        else:
            too_fast = middle
    return design


def frontier(network: Pipeline, spec: Spec, board: Board) -> Iterator[Design]:
    """The smallest design at each of a range of speeds, from the fastest there is."""
    budget, period, found = _budget(board, spec), shell.cycles_per_frame(spec), 0
    while found < FRONTIER_POINTS:
        if design := _at(network, spec, budget, period):
            found += 1
            yield design
        period = round(period * 2**0.5 + 1)


def _scarcest(design: Design, budget: Resources) -> str:
    return max(NAMES, key=lambda name: getattr(design.used, name) / getattr(budget, name))


class Prospect(NamedTuple):
    """The fastest design on a board, or else the one that comes closest to fitting."""

    board: str
    fits: bool
    fps: float
    scarcest: str  # The resource with the largest `load`:
    load: float  # what the layers need, over what is usable

    def __str__(self) -> str:
        if self.fits:
            return f"{self.board} holds it at {self.fps:,g} frames/s"
        return f"{self.board} is {self.load:.3g} times too small, first in {NAMES[self.scarcest]}"


def prospect(network: Pipeline, spec: Spec, board: Board, clock_mhz: float) -> Prospect:
    budget = _budget(board, spec)
    design = _fastest(network, spec, budget)
    rate = clock_mhz * 1e6 / cycles_per_frame(design.network, spec)
    fps = int(rate) if rate >= 100 else float(f"{rate:.3g}")
    return Prospect(board.name, bool(design.load <= 1), fps, _scarcest(design, budget), design.load)


def _excess(design: Design, budget: Resources) -> str:
    """The resource that is most overfilled, and the layers that use most of it."""
    name = _scarcest(design, budget)
    layers = sorted(
        design.network.named().layers, key=lambda layer: -getattr(layer.resources(), name)
    )
    largest = ", ".join(
        f"{layer.origin or layer.name} ({layer.resources().rounded()[name]:,g})"
        for layer in layers[:3]
    )
    return (
        f"it needs {design.used.rounded()[name]:,g} {NAMES[name]} where "
        f"{int(getattr(budget, name)):,} are usable, most of all in {largest}"
    )


def fit(
    network: Pipeline, spec: Spec, board: Board, clock_mhz: float, fps: float | None
) -> Pipeline:
    """Fold the layers and put converters and FIFOs between them, or say why that cannot be done."""
    budget = _budget(board, spec)
    if fps is None:
        design: Design | None = _fastest(network, spec, budget)
    else:
        design = _at(network, spec, budget, int(clock_mhz * 1e6 / fps))
    if design and design.load <= 1:
        return design.network.named()

    goal = f"the network does not fit {board.name}" + (f" at {fps:,g} frames/s" if fps else "")
    if design:
        problem = f"{goal}: {_excess(design, budget)}"
        others = (load_board(name) for name in board_names() if name != board.name)
        advice = f"{'; '.join(str(prospect(network, spec, b, clock_mhz)) for b in others)}."
    else:
        problem = f"no board reaches {fps:,g} frames/s with this network at {clock_mhz:g} MHz"
        advice = "A cycle moves at most one pixel, one tap of a window and one value of an output."
    if fps and (fastest := _fastest(network, spec, budget)).load <= 1:
        rate = clock_mhz * 1e6 / cycles_per_frame(fastest.network, spec)
        if rate >= fps:
            return fastest.network.named()
        advice += f" On {board.name} it reaches {int(rate):,} frames/s."
    raise IrdcError(f"{problem}.\n{advice}")
