"""A small frozen network as a list of numpy steps, since a board has no ONNX runtime.

Operators and their options have ONNX's names. Every value is exact in float32.
"""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]

BATCH = 16  # Inputs that go through together, which bounds the memory.


def _pad(x: Array, pads: Sequence[int], value: Any = 0, **_: Any) -> Array:
    return np.pad(x, np.reshape(pads, (2, -1)).T, constant_values=value)


def _windows(x: Array, kernel: Sequence[int], strides: Sequence[int]) -> Array:
    """[n, channels, rows, columns, taps down, taps across]."""
    return sliding_window_view(x, tuple(kernel), (2, 3))[:, :, :: strides[0], :: strides[1]]


def _conv(
    x: Array, weight: Array, *, strides: Sequence[int], pads: Sequence[int], group: int, **_: Any
) -> Array:
    windows = _windows(_pad(x, [0, 0, *pads[:2], 0, 0, *pads[2:]]), weight.shape[2:], strides)
    if group > 1:
        return np.einsum("ncyxij,cij->ncyx", windows, weight[:, 0])
    return np.tensordot(windows, weight, ((1, 4, 5), (1, 2, 3))).transpose(0, 3, 1, 2)


def _max_pool(x: Array, *, strides: Sequence[int], **_: Any) -> Array:
    """Windows that do not overlap, including those that an edge cuts short."""
    for axis, size in enumerate(strides, 2):
        x = np.maximum.reduceat(x, np.arange(0, x.shape[axis], size), axis)
    return x


OPERATORS: Mapping[str, Callable[..., Array]] = {
    "Add": np.add,
    "BipolarQuant": lambda x: np.where(x < 0, np.float32(-1), np.float32(1)),
    "Cast": lambda x, **_: x.astype(np.intp),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Conv": _conv,
    "Gather": lambda x, indices, axis=0: x.take(indices.astype(np.intp), axis),
    "GreaterOrEqual": np.greater_equal,
    "Identity": np.asarray,
    "MaxPool": _max_pool,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Pad": _pad,
    "Quant": lambda x, low, high: np.rint(x).clip(low, high),
    "ReduceSum": lambda x, axes, keepdims: x.sum(tuple(axes), keepdims=bool(keepdims)),
    "Reshape": lambda x, shape, **_: x.reshape(shape),
    "Sub": np.subtract,
    "Where": np.where,
}


class Step(NamedTuple):
    operator: str
    inputs: Sequence[int]  # Values are numbered: the input, the constants, then each step's result.
    options: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Program:
    constants: Sequence[Array]
    steps: Sequence[Step]

    def __call__(self, inputs: Array) -> Array:
        results = []
        for start in range(0, len(inputs), BATCH):
            values = [inputs[start : start + BATCH].astype(np.float32), *self.constants]
            for operator, operands, options in self.steps:
                values.append(OPERATORS[operator](*(values[n] for n in operands), **options))
            results.append(values[-1])
        return np.concatenate(results)

    def to_bytes(self) -> bytes:
        """An npz file. Weights go in as bytes, which compress much faster than floats."""
        narrow = [_narrowed(values) for values in self.constants]
        file = io.BytesIO()
        np.savez_compressed(file, *narrow, steps=json.dumps(self.steps))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Program":
        try:
            with np.load(io.BytesIO(content)) as file:
                steps = [Step(*step) for step in json.loads(file["steps"].item())]
                stored = [file[f"arr_{n}"] for n in range(len(file.files) - 1)]
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
            raise ValueError("it is damaged") from None
        return cls([c.astype(np.float32) if c.dtype == np.int8 else c for c in stored], steps)


def _narrowed(values: Array) -> Array:
    small = values.dtype == np.float32 and np.abs(values).max(initial=0) < 128
    return values.astype(np.int8) if small and not (values % 1).any() else values
