"""Writes layers and requantisers whose float32 arithmetic is exact.

Every gain and bias is an integer over a power of two, with so few bits that nothing which does not
saturate is ever rounded. So ONNX runtimes and the hardware give the same integers.
"""

from typing import NamedTuple

import numpy as np

from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.windows import conv_options
from irdc.flow.graph.ops.conv import FLOAT32_BITS, WEIGHT
from irdc.flow.graph.ops.requant import MAX_GAIN_BITS, MAX_SHIFT
from irdc.flow.graph.window import Window
from irdc.model.integer.gptq import round_weights

_EXACT = 2.0**FLOAT32_BITS
_DAMPING = 0.01


class Stored(NamedTuple):
    """A float tensor is scale·`name` + bias, by channel. `name` holds integers up to `largest`."""

    name: str
    scale: np.ndarray
    bias: np.ndarray
    largest: int
    origin: str = ""  # The layer that its rounding is charged to.

    def affine(self, gain: np.ndarray, bias: np.ndarray) -> "Stored":
        return self._replace(scale=self.scale * gain, bias=self.bias * gain + bias)


class Sums(NamedTuple):
    """A layer that is not yet rounded: `weights` ∗ input + bias, on the input's real values."""

    input: Stored
    weights: np.ndarray  # [filters, rows, columns, channels of a group]
    bias: np.ndarray
    window: Window | None  # A linear layer has none.
    patches: np.ndarray  # Samples of the real values under the window.
    origin: str  # Its name in the file.

    def affine(self, gain: np.ndarray, bias: np.ndarray) -> "Sums":
        gains = np.reshape(gain, (-1, 1, 1, 1))
        return self._replace(weights=self.weights * gains, bias=self.bias * gain + bias)


class Target(NamedTuple):
    """Real values are to become scale·(n − zero) + bias, for whole n from `low` to `high`."""

    scale: np.ndarray
    bias: np.ndarray
    low: int
    high: int
    zero: int = 0
    rectified: bool = False  # Whether n − zero is to be 0 at least.

    @property
    def largest(self) -> int:
        return max(self.high - self.zero, self.zero - self.low)


def _units(gains: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """For each channel, the finest 2ᵏ whose reciprocal can be the unit of sums up to `bound`."""
    # The hardware has one shift for all channels, so the largest gain limits every unit.
    shared = 2.0 ** (MAX_GAIN_BITS - 2) / max(np.abs(gains).max(), 2.0**-MAX_SHIFT)
    return 2.0 ** np.floor(np.log2(np.minimum(_EXACT / bound, min(shared, 2.0**MAX_SHIFT))))


def _finish(editor: Editor, total: str, bias: np.ndarray, target: Target, rank: int) -> Stored:
    total = editor.add("Add", total, _by_channel(bias, rank))
    total = editor.add("Relu", total) if target.rectified else total
    name = editor.quant(total, 1, target.low, target.high, target.zero, "FLOOR")
    return Stored(name, target.scale, target.bias, target.largest)


def _by_channel(values: np.ndarray, rank: int) -> np.ndarray:
    return values.reshape(1, -1, *[1] * (rank - 2))


def requantise(editor: Editor, parts: list[Stored], target: Target, rank: int) -> Stored:
    """The sum of one or two stored tensors."""
    gains = np.array([part.scale / target.scale for part in parts])
    bias = (sum(part.bias for part in parts) - target.bias) / target.scale + 0.5
    bound = np.array([part.largest for part in parts]) @ np.abs(gains)
    if len(parts) == 1:  # Beyond this, it saturates whatever float32 drops.
        bound = np.minimum(bound, target.largest + np.abs(bias))
    units = _units(gains, 1.1 * (bound + np.abs(bias) + target.high))
    products = [
        editor.add("Mul", part.name, _by_channel(np.rint(gain * units) / units, rank))
        for part, gain in zip(parts, gains, strict=True)
    ]
    total = editor.add("Add", *products) if products[1:] else products[0]
    return _finish(editor, total, np.rint(bias * units) / units, target, rank)


def _nearest(weights: np.ndarray) -> np.ndarray:
    return np.rint(weights).clip(-WEIGHT.high, WEIGHT.high)


def _rounded(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """[groups, filters, n] weights that multiply inputs like these, [groups, samples, n]."""
    if inputs.shape[1] < inputs.shape[2]:  # Too few samples to show how the inputs correlate.
        return _nearest(weights)
    centred = inputs - inputs.mean(1, keepdims=True)
    covariance = (centred.swapaxes(1, 2) @ centred).astype(float)
    return round_weights(weights, covariance, _nearest, _DAMPING)


def layer(editor: Editor, sums: Sums, target: Target) -> tuple[Stored, np.ndarray]:
    """The layer with 8-bit weights, and the real variance that they add to each filter's output.

    A filter's gain has few bits, and the step of its weights is made to suit that gain.
    """
    given, (filters, *kernel, width) = sums.input, sums.weights.shape
    groups = len(given.scale) // width

    def by_group(values: np.ndarray) -> np.ndarray:
        """[n, rows, columns, channels] to [groups, n, values under a filter]."""
        split = np.moveaxis(values.reshape(len(values), -1, groups, width), 2, 0)
        return split.reshape(groups, len(values), -1)

    real = sums.weights.reshape(groups, filters // groups, -1)
    scale, offset = (by_group(np.broadcast_to(x, (1, *kernel, len(x)))) for x in given[1:3])
    weights = real * scale / target.scale.reshape(groups, -1, 1)
    bias = (sums.bias + (real * offset).sum(2).ravel() - target.bias) / target.scale + 0.5

    magnitudes = np.abs(weights).reshape(filters, -1)
    safe = 1.1 * magnitudes.sum(1) * given.largest / _EXACT  # No sum can then outgrow float32.
    gain = np.maximum(magnitudes.max(1) / WEIGHT.high, safe)
    units = _units(gain, 2.2 * (target.high - target.low + np.abs(bias)))
    gain = np.maximum(np.ceil(gain * units), 1) / units

    inputs = ((by_group(sums.patches) - offset) / scale).astype(np.float32)
    exact = weights / gain.reshape(groups, -1, 1)
    whole = _rounded(exact, inputs)
    wanted = inputs @ exact.astype(np.float32).swapaxes(1, 2)
    errors = (wanted - np.rint(inputs) @ whole.astype(np.float32).swapaxes(1, 2)).swapaxes(0, 1)
    errors = errors.reshape(len(errors), filters) * gain
    bias = np.rint((bias + errors.mean(0)) * units) / units

    stored: np.ndarray = whole.reshape(sums.weights.shape).transpose(0, 3, 1, 2)
    stored = stored if sums.window else stored.reshape(filters, -1).T
    operands = given.name, editor.quant(stored, 1, -WEIGHT.high, WEIGHT.high)
    if sums.window:
        total, rank = editor.add("Conv", *operands, **conv_options(sums.window, groups)), 4
    else:
        total, rank = editor.add("MatMul", *operands), 2
    total = editor.add("Mul", total, _by_channel(gain, rank))
    return _finish(editor, total, bias, target, rank), errors.var(0) * target.scale**2
