"""The file's real tensors in terms of integer ones, and the grids that quantisers round to."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from irdc.flow.graph import Tensor
from irdc.hw.driver.operators import OPERATORS


class RefusalError(Exception):
    """Why the node in hand has no hardware."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise RefusalError(reason)


def is_uniform(values: ArrayLike) -> bool:
    flat = np.ravel(values)
    return bool((flat == flat[0]).all())


class Term(NamedTuple):
    """gain·clip(tensor, low, high) + bias, with one of each number for every channel."""

    tensor: Tensor
    gain: np.ndarray
    bias: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, tensor: Tensor, gain: ArrayLike = 1, bias: ArrayLike = 0) -> "Term":
        numbers = gain, bias, -np.inf, np.inf
        return cls(tensor, *(np.full(tensor.channels, np.ravel(x), float) for x in numbers))

    @property
    def clips(self) -> bool:
        return bool((self.low > self.tensor.low).any() or (self.high < self.tensor.high).any())

    def clipped(self, least: float, most: float) -> "Term":
        """The term whose real value is clip(this one's, least, most)."""
        constant = self.gain == 0
        ends = (np.array([[least], [most]]) - self.bias) / np.where(constant, 1, self.gain)
        low, high = np.sort(ends, 0)
        return self._replace(
            bias=np.where(constant, self.bias.clip(least, most), self.bias),
            low=self.low.clip(low, high),
            high=self.high.clip(low, high),
        )


@dataclass(frozen=True)
class Value:
    """A sum of terms. If `flat`, the file holds it as one vector, channel after channel."""

    terms: tuple[Term, ...]
    flat: bool = False

    @classmethod
    def of(cls, tensor: Tensor, gain: ArrayLike = 1, bias: ArrayLike = 0) -> "Value":
        return cls((Term.of(tensor, gain, bias),))

    def affine(self, gain: ArrayLike = 1, bias: ArrayLike = 0) -> Self:
        first, *others = (t._replace(gain=t.gain * gain, bias=t.bias * gain) for t in self.terms)
        return replace(self, terms=(first._replace(bias=first.bias + bias), *others))

    @property
    def only(self) -> Term | None:
        """Its term, if it has just one and that does not clip."""
        return self.terms[0] if len(self.terms) == 1 and not self.terms[0].clips else None


@dataclass(frozen=True)
class Grid:
    """The integers clip(rounding(x / scale + zero), low, high), or if `signs`, x's sign."""

    scale: np.ndarray
    zero: np.ndarray
    low: int
    high: int
    rounding: str = "Round"
    signs: bool = False

    @classmethod
    def of(cls, scale: ArrayLike, zero: ArrayLike, low: int, high: int, rounding: str) -> "Grid":
        return cls(np.ravel(scale).astype(float), np.ravel(zero).astype(float), low, high, rounding)

    @property
    def uniform(self) -> bool:
        return is_uniform(self.scale) and is_uniform(self.zero)

    def integers(self, values: ArrayLike) -> np.ndarray:
        """For real values whose last axis is the channels, or has one value for them all."""
        steps = values / self.scale + self.zero
        if self.signs:
            return np.where(steps < 0, -1, 1)
        return OPERATORS[self.rounding](steps).clip(self.low, self.high).astype(np.int64)

    def after_clip(self, least: float, most: float) -> "Grid | None":
        """The grid that gives clip(x, least, most)'s integers from x, if there is one."""
        low, high = self.integers(np.array([[least], [most]]))
        if not (is_uniform(low) and is_uniform(high)) or (self.signs and low[0] == high[0]):
            return None
        return replace(self, low=int(low[0]), high=int(high[0]))

    def value(self, tensor: Tensor) -> Value:
        """The real values that its integers stand for."""
        return Value.of(tensor, self.scale, 0 if self.signs else -self.zero * self.scale)
