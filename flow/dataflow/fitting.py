"""Finds the design for a target: the smallest at a frame rate, or else the fastest that fits."""

from collections.abc import Iterator
from functools import cached_property

from irdc.flow.dataflow import folding, mapping
from irdc.flow.dataflow.folding import Folded
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.matrix_dsp import DspMatrix
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.graph import Graph
from irdc.flow.graph.ops.conv import Conv
from irdc.flow.hardware import dataflow_shell, room, slices
from irdc.flow.hardware.resources import NAMES, Resources
from irdc.flow.target import DoesNotFit, Target
from irdc.hw.driver.spec import Spec

BITS_HELD = Resources(lut=64, bram36=36 * 1024)
PERIOD_TOLERANCE = 1.01
SLICES_TO_SAVE = 1.25  # No move of memories rescues a design with a higher load than this.
MAX_PERIOD = 2**32
FRONTIER_POINTS = 12
PATIENCE = 4  # Doublings of the period without a smaller design, before giving up.


class Fitter:
    """The search for a core behind one shell. `slower` is that for the shell before it."""

    def __init__(self, graph: Graph, shell: dataflow_shell.Shell, slower: "Fitter | None") -> None:
        self.graph, self.shell, self.target, self.slower = graph, shell, shell.target, slower
        self.shell_cycles = self.shell.cycles
        amounts = zip(room.usable(self.target), self.shell.resources, strict=True)
        self.budget = Resources(*(max(total - taken, 1e-3) for total, taken in amounts))
        self.limits: room.Amounts = self.budget._asdict()
        if (most := room.limits(self.target).get("slice")) is not None:
            self.limits["slice"] = max(most - self._amounts(self.shell.resources)["slice"], 1e-3)

    def _amounts(self, used: Resources) -> room.Amounts:
        return room.amounts(used, self.target.board)

    def _loads(self, design: Folded) -> dict[str, float]:
        """The share that a design takes of what the shell leaves of each resource."""
        return {name: used / self.limits[name] for name, used in self._amounts(design.used).items()}

    def _fold(self, network: Pipeline, period: int) -> Folded | None:
        """Where slices run out, LUTs are made as scarce, which moves memories to block RAM."""
        budget, designs = self.budget, []
        for _ in range(2):
            design = folding.fold(network, self.shell.pixels * self.shell.channels, period, budget)
            if not design:
                return None
            loads = self._loads(design)
            designs.append(design._replace(load=max(loads.values())))
            if not 1 < loads.get("slice", 0) < SLICES_TO_SAVE:
                break
            excess = slices.CELLS * (loads["slice"] - 1) * self.limits["slice"]
            budget = budget._replace(lut=min(max(design.used.lut - excess, 1), budget.lut))
        return min(designs, key=lambda each: each.load)

    @cached_property
    def mappings(self) -> list[Pipeline]:
        """With every multi-bit product on DSP slices, and if it may help, with some as planes."""
        moved = mapping.worth_bit_planes(self.graph, self.budget)
        return [mapping.map_to_units(self.graph, each) for each in ([(), moved] if moved else [()])]

    def period(self, design: Folded) -> int:
        return max(design.network.cycles, self.shell_cycles)

    def rate(self, design: Folded) -> float:
        return self.target.clock_mhz * 1e6 / self.period(design)

    def smallest(self, period: int) -> Folded | None:
        """The design for `period`, with FIFOs for the rate that it turns out to reach."""
        if period < self.shell_cycles:
            return None
        designs = (self._fold(network, period) for network in self.mappings)
        design = min(filter(None, designs), key=lambda each: each.load, default=None)
        if design and (reached := self.period(design)) < period:
            return self.smallest(reached)
        return design

    def _least_period(self, network: Pipeline) -> float:
        """No design that fits is faster: an XNOR takes over half a LUT, and a slice does two."""
        xnors, multiplies = (
            sum(unit.products for unit in network.units if isinstance(unit, kind))
            for kind in (XnorMatrix, DspMatrix)
        )
        return max(xnors / self.budget.lut, multiplies / self.budget.dsp) / 2

    def fastest(self) -> Folded:
        """The fastest design that fits, or if none does, the one that comes closest."""
        period = too_fast = self.shell_cycles
        least = min(*map(self._least_period, self.mappings), MAX_PERIOD)
        while period < least:
            too_fast, period = period, 2 * period
        closest, stale = None, 0
        while not (design := self.smallest(period)) or design.load > 1:
            if design and closest and design.load > closest.load / PERIOD_TOLERANCE:
                if (stale := stale + 1) == PATIENCE:
                    return closest
            elif design:
                closest, stale = design, 0
            too_fast, period = period, 2 * period

        while (period := self.period(design)) > too_fast * PERIOD_TOLERANCE + 1:
            middle = round((period * too_fast) ** 0.5)
            if (faster := self.smallest(middle)) and faster.load <= 1:
                design = faster
            else:
                too_fast = middle
        return design

    def frontier(self) -> Iterator[Folded]:
        """The smallest design at each of a range of speeds, from the fastest there is."""
        period, found = self.shell_cycles, 0
        while found < FRONTIER_POINTS:
            if design := self.smallest(period):
                found += 1
                yield design
            period = round(period * 2**0.5 + 1)

    def _scarcest(self, design: Folded) -> str:
        loads = self._loads(design)
        return max(loads, key=loads.__getitem__)

    def _excess(self, design: Folded) -> str:
        """The resource that is most overfilled, and the layers that use most of it."""
        name = self._scarcest(design)
        needs = [
            (self._amounts(unit.resources())[name], unit.origin or unit.name)
            for unit in design.network.named().units
        ]
        needs.sort(key=lambda need: -need[0])
        largest = ", ".join(f"{layer} ({amount:,g})" for amount, layer in needs[:3])
        return (
            f"its layers need {self._amounts(design.used)[name]:,g} {NAMES[name]} where "
            f"{int(self.limits[name]):,} are usable, most of all {largest}"
        )

    def _cap(self, period: int) -> str | None:
        """What no amount of hardware can make fast enough for `period`, if anything."""
        if period < self.shell_cycles:
            return self.shell.cap
        for unit in self.mappings[0].units:
            if not folding.keeps_up(unit, period):
                return f"{unit.origin or unit.name} can do no more in a cycle"
        return None

    def bottleneck(self, design: Folded) -> str:
        """One sentence on what keeps the design from being faster."""
        period = self.period(design)
        if cap := self._cap(int(period / PERIOD_TOLERANCE)):
            return f"It cannot go faster, as {cap}."
        if self.target.fps:
            return "Its layers are folded to the rate that was asked for."
        return f"A faster design would run out of {NAMES[self._scarcest(design)]}."

    def _require_room_for_weights(self) -> None:
        """This refuses a large network before any time goes into folding it."""
        convs = (op for op in self.graph.operators if isinstance(op, Conv))
        bits = sum(conv.weights.size * conv.weight_type.bits for conv in convs)
        space = sum(count * held for count, held in zip(self.budget, BITS_HELD, strict=True))
        if bits > space:
            raise DoesNotFit(
                f"it keeps every weight on the chip, and its {bits / 1e6:.3g} Mbit are more than "
                f"the {space / 1e6:.3g} Mbit that the usable LUTs and block RAM could hold"
            )

    def fit(self) -> Folded:
        """The design for the target, or `DoesNotFit` with the reason."""
        self._require_room_for_weights()
        board, fps = self.target.board.name, self.target.fps
        if fps:
            period = int(self.target.clock_mhz * 1e6 / fps)
            if (wanted := self.smallest(period)) and wanted.load <= 1:
                return wanted
        fitter, fastest = self, self.fastest()
        # The rate in a refusal must be one that can be asked for, with the shell that it then gets.
        while fitter.slower and fitter.period(fastest) >= fitter.slower.shell_cycles:
            fitter = fitter.slower
            fastest = fitter.fastest()
        if fastest.load > 1:
            raise DoesNotFit(f"it does not fit {board}: {fitter._excess(fastest)}")
        if not fps or fitter.rate(fastest) >= fps:
            return fastest
        reason = self._excess(wanted) if wanted else self._cap(period)
        reached = f"{int(rate):,}" if (rate := fitter.rate(fastest)) >= 100 else f"{rate:.3g}"
        raise DoesNotFit(
            f"it reaches {reached} frames/s on {board}. For {fps:,g} frames/s, {reason}"
        )


def fitters(graph: Graph, spec: Spec, target: Target) -> list[Fitter]:
    """One for each shell, each faster than the one before."""
    grey = mapping.after_luma(graph)
    found: list[Fitter] = []
    for shell in dataflow_shell.choices(spec, target, grey=bool(grey)):
        core = grey if grey and shell.channels == 1 else graph
        found.append(Fitter(core, shell, found[-1] if found else None))
    return found
