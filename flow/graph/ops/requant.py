"""Multiply, shift and saturate: a batch norm, a change of scale and a quantiser in one."""

from dataclasses import dataclass

import numpy as np

from irdc.flow.graph.form import Form
from irdc.flow.graph.operator import Operator
from irdc.model.integer.types import Integer

MAX_IN_BITS = 32
MAX_GAIN_BITS = 18  # Signed, as the narrower input of a DSP slice's multiplier is.
MAX_SHIFT = 30


def fixed_point(gain: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Integers g, b and a shift with (g·x + b) >> shift = ⌊gain·x + bias⌋ for integer x.

    That is exact if the gains are integers over a power of two that fit a DSP slice's multiplier.
    Other gains are rounded to fit.
    """
    shift = 0
    while (
        shift < MAX_SHIFT
        and (gain * 2.0**shift % 1).any()
        and np.abs(gain).max() * 2.0 ** (shift + 1) < 2 ** (MAX_GAIN_BITS - 1) - 1
    ):
        shift += 1
    scale = 2.0**shift
    return np.rint(gain * scale).astype(np.int64), np.floor(bias * scale).astype(np.int64), shift


def is_identity(gain: np.ndarray, bias: np.ndarray, shift: int) -> bool:
    return bool(shift == 0 and (gain == 1).all() and not bias.any())


def shifted(total: np.ndarray, shift: int, even: bool) -> np.ndarray:
    """total >> shift. With `even`, a shift that drops only zeros gives an even result."""
    ties = even and total % 2**shift == 0
    return total >> shift & ~np.int64(ties)


def write_shifted(form: Form, total: str, shift: int, even: bool) -> str:
    real = form.node("Mul", total, form.constant(2.0**-shift))
    if even:
        return form.node("Round", form.node("Sub", real, form.constant(0.5)))
    return form.node("Floor", real)


@dataclass(frozen=True, kw_only=True, eq=False)
class Scaling:
    """y[c] = clip((x[c]·gain[c] + bias[c]) >> shift, low, high).

    The bias includes the half that makes the shift round. So a shift that drops only zeros was a
    tie, and with `even` it goes to the even neighbour, as in QONNX.
    """

    gain: np.ndarray
    bias: np.ndarray
    shift: int
    low: int
    high: int
    even: bool = False

    @property
    def out_type(self) -> Integer:
        return Integer.holding(self.low, self.high)

    def compute(self, *values: np.ndarray) -> np.ndarray:
        total = values[0] * self.gain + self.bias
        return shifted(total, self.shift, self.even).clip(self.low, self.high)


@dataclass(frozen=True, kw_only=True, eq=False)
class Requant(Scaling, Operator):
    def write(self, form: Form, *values: str) -> str:
        product = form.node("Mul", values[0], form.constant(self.gain))
        total = form.node("Add", product, form.constant(self.bias))
        return form.clip(write_shifted(form, total, self.shift, self.even), self.low, self.high)
