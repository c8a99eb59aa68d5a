"""The binary matrix unit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from irdc.flow.dataflow.units.base import Parameters
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.hardware.arithmetic import ceil_div, clog2, divisors
from irdc.flow.hardware.memory import Memory, column_bits
from irdc.flow.hardware.popcount import Tree, popcount_tree, recode
from irdc.flow.hardware.resources import Resources

MAX_REUSE = 16
MAX_SIMD = 2304
LEAST_SLICE = 9  # Lanes. Fewer do not fill the popcount's first two ranks.


@dataclass(frozen=True, kw_only=True)
class _Weights(Memory):
    """It has an output register only where irdc_matrix_xnor needs one for speed."""

    parts: int

    @classmethod
    def of(cls, simd: int, pe: int, words: int, parts: int) -> "_Weights":
        return cls("weights", ceil_div(simd, parts) * pe, words * parts, True, parts=parts)

    @cache  # noqa: B019 (as in Memory)
    def cost(self, block: bool) -> Resources:
        registered = self.parts > 3 if block else self.depth > 256
        columns = ceil_div(self.width, column_bits(self.width, self.depth, block))
        ff = registered * self.width + (1 + columns) * clog2(self.depth)
        return super().cost(block)._replace(ff=ff)


@cache
def _best_parts(simd: int, pe: int, words: int, reuse: int) -> set[int]:
    """The numbers of reads to a weight word that fill LUTs best, and block RAM."""
    costs = {
        parts: (memory.cost(False).lut, memory.cost(True)[2::-2])
        for parts in range(1, min(reuse, ceil_div(simd, LEAST_SLICE)) + 1)
        if (memory := _Weights.of(simd, pe, words, parts))
    }
    return {min(costs, key=lambda parts: costs[parts][block]) for block in (False, True)}


@dataclass(frozen=True, kw_only=True, eq=False)
class XnorMatrix(Matrix):
    """y[j] is the number of i for which x[i] = weights[i, j], all of them 0 or 1."""

    module = "irdc_matrix_xnor"

    parts: int = 1  # Reads of the memory that make up one word of weights.

    def compute(self, *values: np.ndarray) -> np.ndarray:
        signs = [2 * bits.astype(np.float32) - 1 for bits in (values[0], self.weights)]
        return ((signs[0] @ signs[1]).astype(np.int64) + self.channels) // 2

    @property
    def _slices(self) -> int:
        return self.parts

    @property
    def _tree(self) -> Tree:
        return popcount_tree(self._slice, self.parts)

    @property
    def _arithmetic_delay(self) -> int:
        return 1 + self._tree.levels

    def _variants(self) -> Iterator[Self]:
        for reuse in divisors(self.pixels):
            if reuse <= MAX_REUSE and self.simd <= MAX_SIMD:
                for parts in _best_parts(self.simd, self.pe, self._computing, reuse):
                    yield replace(self, reuse=reuse, parts=parts)

    def parameters(self) -> Parameters:
        return {**super().parameters(), "REUSE": self.reuse, "PARTS": self.parts}

    def memories(self) -> list[Memory]:
        weights = _Weights.of(self.simd, self.pe, self._computing, self.parts)
        return [weights, *super().memories()]

    def contents(self) -> dict[str, np.ndarray]:
        words = self._padded(fill=1).astype(np.uint8).reshape(-1, self.simd, self.pe)
        words = np.pad(words, ((0, 0), (0, -self.simd % self.parts), (0, 0)), constant_values=1)
        pieces = recode(words.reshape(-1, self._slice, self.pe))
        return {"weights": pieces.reshape(len(pieces), -1)}

    def logic(self) -> Resources:
        lanes = self._slice * self.parts
        return super().logic() + Resources(
            lut=20 + self.pe * self._tree.luts + lanes // 3,
            ff=self.pe * (self._tree.ffs + lanes) + 4 * lanes // 3 + 5 * self.parts,
        )
