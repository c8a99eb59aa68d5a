"""What the XNOR and DSP matrix units share: folding, timing and the rings at either end."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from irdc.flow.dataflow.units.base import Pace, Parameters, Unit, queue
from irdc.flow.dataflow.units.matrix_feed import Ring, column
from irdc.flow.dataflow.units.taps import tap_lanes
from irdc.flow.graph import Shape
from irdc.flow.hardware.arithmetic import ceil_div, clog2, divisors, power_of_two, round_up
from irdc.flow.hardware.memory import Memory
from irdc.flow.hardware.resources import Resources
from irdc.model.integer.types import Integer

LEAST_RING = 32  # A shallower LUT RAM is no smaller.
MAX_PE = 128


class _Results(Memory):
    """The drain's ring, which has an output register wherever it goes."""

    def cost(self, block: bool) -> Resources:  # type: ignore[override]
        return super().cost(block)._replace(ff=self.width)


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix(Unit):
    """Multiplies each pixel by `weights`, which is [channels, neurons].

    PE processing elements each take SIMD values a cycle. Neither has to divide its dimension.
    """

    weights: np.ndarray
    sum_type: Integer
    tap: int = 0  # The channels of the window that feeds it, if one does.
    simd: int = 1
    pe: int = 1
    result_lanes: int = 1
    reuse: int = 1  # Pixels that share each read of the weights.
    vectors_depth: int = LEAST_RING
    results_depth: int = LEAST_RING

    @property
    def neurons(self) -> int:
        return self.weights.shape[1]

    @property
    def products(self) -> int:
        """In a frame. Each bit plane has its own, so they may outnumber `macs`."""
        return self.pixels * self.weights.size

    @property
    def synapse_folds(self) -> int:
        return ceil_div(self.channels, self.simd)

    @property
    def neuron_folds(self) -> int:
        return ceil_div(self.neurons, self.pe)

    @property
    def out_type(self) -> Integer:
        return self.sum_type

    @property
    def out_shape(self) -> Shape:
        return *self.shape[:2], self.neurons

    @property
    def out_lanes(self) -> int:
        return self.result_lanes

    def _padded(self, fill: int) -> np.ndarray:
        """The weights as [neuron fold, synapse fold, SIMD, PE]."""
        rows, columns = self.synapse_folds * self.simd, self.neuron_folds * self.pe
        spare = (0, rows - self.channels), (0, columns - self.neurons)
        padded = np.pad(self.weights, spare, constant_values=fill)
        return padded.reshape(-1, self.simd, self.neuron_folds, self.pe).transpose(2, 0, 1, 3)

    # Time. Each of these three is in cycles a pixel.

    @property
    def _gathering(self) -> int:
        return self.synapse_folds * self.simd // self.lanes

    @property
    def _computing(self) -> int:
        return self.synapse_folds * self.neuron_folds

    @property
    def _draining(self) -> int:
        return self.neurons // self.result_lanes

    @property
    def cycles(self) -> int:
        return self.pixels * max(self._gathering, self._computing, self._draining)

    @property
    def _slices(self) -> int:
        """The parts of an input word that the feed sends a cycle apart."""
        return 1

    @property
    def _slice(self) -> int:
        return ceil_div(self.simd, self._slices)

    @property
    @abstractmethod
    def _arithmetic_delay(self) -> int:
        """Cycles from the feed's first slice until its partial sums reach the accumulators."""

    @property
    def delay(self) -> int:
        return self._arithmetic_delay + 9

    def pace(self, period: int) -> Pace:
        pixel = period / self.pixels
        # Results leave a word at a time, unless a group of pixels has to be put back in order.
        working = self.reuse * pixel if self.reuse > 1 else pixel * self.pe / self.neurons
        filler = 0 if self.tap else pixel * (self._gathering - self.beats) / self._gathering
        return Pace(lag=self.reuse * pixel + working + filler, pause=filler)

    def finish(self, arrivals: np.ndarray) -> np.ndarray:
        group = self.reuse * self._computing
        gathered = queue(arrivals, self._gathering) + self._gathering - self.beats
        starts = queue(gathered[self.reuse - 1 :: self.reuse], group)
        if self.reuse == 1:
            last_word = ceil_div(
                self.neurons - (self.neuron_folds - 1) * self.pe, self.result_lanes
            )
            ends = starts + max(self.synapse_folds + self._draining, group + last_word)
        else:
            ends = np.repeat(starts + group - self.reuse + self._draining, self.reuse)
        return queue(ends, self._draining) + self.delay - 2

    # Folding

    @abstractmethod
    def _variants(self) -> Iterator[Self]:
        """The ways worth comparing to build this SIMD and PE, if there are any."""

    def with_rings(self, period: int) -> Self:
        """Size the rings so that the unit keeps up a frame every `period` cycles."""
        budget = period / self.pixels
        handover = self._slices + 5
        # While one group is replayed the next arrives. A window can make up for the cycles lost
        # between the two, if it has them to spare; otherwise the ring has to cover them.
        catches_up = self.tap and self.reuse * (budget - self._gathering) >= handover
        cover = 0 if catches_up else math.ceil(handover * self.synapse_folds / budget) + 1
        vectors = 2 * self.reuse * self.synapse_folds + cover
        in_flight = math.ceil((self.delay + 1) * self.neuron_folds / budget) + 3
        results = in_flight + (self.reuse > 1) * (2 * self.reuse - 1) * self.neuron_folds
        return replace(
            self,
            vectors_depth=power_of_two(max(vectors, LEAST_RING)),
            results_depth=power_of_two(max(results, LEAST_RING)),
        )

    def lane_choices(self) -> tuple[int, ...]:
        return tap_lanes(self.tap or self.channels, self.channels)

    def _shapes(self, budget: int, result_lanes: int) -> Iterator[tuple[int, int, int]]:
        """SIMD, PE and input lanes that take at most `budget` cycles a pixel."""
        tap = self.tap or self.channels
        ins = [n for n in self.lane_choices() if n * budget >= self.channels][:2]
        ins = [n for n in ins if n <= tap] or ins[:1]  # Several taps a beat make a window dearer.
        # Memories fill best when a pixel takes a simple fraction of a power of two cycles.
        targets = {
            budget,
            *(power_of_two(budget * parts + 1) // 2 // parts for parts in (1, 3, 5, 7)),
        }
        for pe in range(result_lanes, min(self.neurons + 1, MAX_PE) + 1, result_lanes):
            neuron_folds = ceil_div(self.neurons, pe)
            if pe - max(result_lanes, 2) >= ceil_div(self.neurons, neuron_folds):
                continue  # Fewer PEs would be as quick.
            for target, lanes in product(targets, ins):
                if synapse_folds := target // neuron_folds:
                    simd = round_up(ceil_div(self.channels, synapse_folds), lanes)
                    if round_up(self.channels, simd) <= lanes * budget:
                        yield simd, pe, lanes

    def folds(self, period: int) -> Iterator[Self]:
        budget = period // self.pixels
        if not budget:
            return
        result_lanes = next(n for n in divisors(self.neurons) if n * budget >= self.neurons)
        fewest = 0
        for simd, pe, lanes in sorted(
            set(self._shapes(budget, result_lanes)), key=lambda shape: (shape[0] * shape[1], shape)
        ):
            if fewest and simd * pe > 1.5 * fewest + 64:
                break
            folded = replace(self, simd=simd, pe=pe, lanes=lanes, result_lanes=result_lanes)
            for variant in folded._variants():
                fewest = fewest or simd * pe
                yield variant.with_rings(period)

    # Hardware

    @property
    def _column(self) -> int:
        return column(self.simd, self.lanes, self.in_type.bits)

    def parameters(self) -> Parameters:
        return {
            "MW": self.channels,
            "MH": self.neurons,
            "SIMD": self.simd,
            "PE": self.pe,
            "IN_LANES": self.lanes,
            "OUT_LANES": self.result_lanes,
            "OUT_BITS": self.sum_type.bits,
            "COLUMN": self._column,
            "VECTORS_DEPTH": self.vectors_depth,
            "RESULTS_DEPTH": self.results_depth,
        }

    def memories(self) -> list[Memory]:
        bits = self.in_type.bits
        width, cut, piece = (bits * values for values in (self.simd, self._column, self._slice))
        return [
            Ring("vectors", width, self.vectors_depth, column_bits=cut, slice_bits=piece),
            _Results("results", self.pe * self.sum_type.bits, self.results_depth),
        ]

    def logic(self) -> Resources:
        """Of the feed and the drain."""
        word, beat = self.pe * self.sum_type.bits, self.result_lanes * self.sum_type.bits
        addresses = clog2(self.vectors_depth) + clog2(self.results_depth)
        accumulators = word * (self.synapse_folds > 1)
        # Sums that wait three cycles or more do it in LUTs.
        in_luts, in_flip_flops = (1, 1) if self.reuse > 4 else (0, max(self.reuse - 1, 1))
        return Resources(
            lut=10 + 5 * addresses + (1 + in_luts) * accumulators + word / 3 + beat,
            ff=40 + 4 * addresses + word + 2 * beat + in_flip_flops * accumulators,
        )
