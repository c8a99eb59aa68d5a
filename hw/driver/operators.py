"""ONNX's operators in numpy, for the layers that the host runs. Names and options are ONNX's."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]

NO_PADS = 0, 0, 0, 0


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(np.minimum(-x, 80)))  # exp(80) is finite in float32.


def softmax(x: Array, axis: int = -1) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def _log_softmax(x: Array, axis: int = -1) -> Array:
    x = x - x.max(axis, keepdims=True)
    return x - np.log(np.exp(x).sum(axis, keepdims=True))


def _div(a: Array, b: Array) -> Array:
    """Integers, such as a TopK's indices, are rounded towards 0."""
    return (a / b).astype(a.dtype) if a.dtype.kind == "i" else a / b


def _hard_sigmoid(x: Array, alpha: float = 0.2, beta: float = 0.5) -> Array:
    return (alpha * x + beta).clip(0, 1)


def _pad(x: Array, pads: Sequence[int], value: Any = 0, **_: Any) -> Array:
    return np.pad(x, np.reshape(pads, (2, -1)).T, constant_values=value)


def _windows(
    x: Array,
    kernel: Sequence[int],
    fill: float,
    strides: Sequence[int] = (1, 1),
    pads: Sequence[int] = NO_PADS,
    dilations: Sequence[int] = (1, 1),
    **_: Any,
) -> Array:
    """[n, channels, rows, columns, taps down, taps across]."""
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    padded = _pad(x, [0, 0, *pads[:2], 0, 0, *pads[2:]], fill)
    steps = [slice(None, None, step) for step in (1, 1, *strides, *dilations)]
    return sliding_window_view(padded, tuple(spans), (2, 3))[tuple(steps)]


def _conv(x: Array, weight: Array, bias: Array | None = None, group: int = 1, **more: Any) -> Array:
    windows = _windows(x, weight.shape[2:], 0, **more)
    if group > 1:
        windows = windows.reshape(len(x), group, -1, *windows.shape[2:])
        filters = weight.reshape(group, -1, *weight.shape[1:])
        sums = np.einsum("ngcyxij,gfcij->ngfyx", windows, filters)
        sums = sums.reshape(len(x), -1, *sums.shape[3:])
    else:
        sums = np.tensordot(windows, weight, ((1, 4, 5), (1, 2, 3))).transpose(0, 3, 1, 2)
    return sums if bias is None else sums + bias[:, None, None]


def _max_pool(x: Array, kernel_shape: Sequence[int], ceil_mode: int = 0, **more: Any) -> Array:
    pads = list(more.pop("pads", NO_PADS))
    for axis, stride in enumerate(more.get("strides", ())):
        pads[axis + 2] += ceil_mode * (stride - 1)
    return _windows(x, kernel_shape, -np.inf, pads=pads, **more).max((4, 5))


def _gemm(a: Array, b: Array, c: Any = 0, alpha: float = 1, beta: float = 1, **more: int) -> Array:
    return (
        alpha * (a.T if more.get("transA") else a) @ (b.T if more.get("transB") else b) + beta * c
    )


def _batch_norm(x: Array, *constants: Array, epsilon: float = 1e-5, **_: Any) -> Array:
    gain, bias, mean, variance = (each.reshape(-1, *[1] * (x.ndim - 2)) for each in constants)
    return (x - mean) / np.sqrt(variance + epsilon) * gain + bias


def _slice(x: Array, starts: Array, ends: Array, axes: Array, steps: Array) -> Array:
    index = [slice(None)] * x.ndim
    for axis, *cut in zip(
        axes.tolist(), starts.tolist(), ends.tolist(), steps.tolist(), strict=True
    ):
        index[axis] = slice(*cut)
    return x[tuple(index)]


def _reduction(function: Callable[..., Array]) -> Callable[..., Array]:
    def run(x: Array, axes: Sequence[int] | None = None, keepdims: int = 1, **_: Any) -> Array:
        return function(x, None if axes is None else tuple(axes), keepdims=bool(keepdims))

    return run


def _top_indices(x: Array, count: Array, axis: int = -1, largest: int = 1, **_: Any) -> Array:
    order = np.argsort(-x if largest else x, axis, kind="stable")
    return order.take(np.arange(count.item()), axis)


def _arg_max(x: Array, axis: int = 0, keepdims: int = 1, **_: Any) -> Array:
    return np.expand_dims(x.argmax(axis), axis) if keepdims else x.argmax(axis)


def _quant(x: Array, *grid: Array, low: int, high: int, rounding: str = "Round") -> Array:
    """`grid` is the scale and the zero point, unless they are 1 and 0."""
    if not grid:
        return OPERATORS[rounding](x).clip(low, high)
    scale, zero = grid
    return (_quant(x / scale + zero, low=low, high=high, rounding=rounding) - zero) * scale


# Each result depends only on the operands' values at its own place.
ELEMENTWISE: Mapping[str, Callable[..., Array]] = {
    "Abs": np.abs,
    "Add": np.add,
    "BipolarQuant": lambda x, scale=1: np.where(x < 0, np.float32(-1), np.float32(1)) * scale,
    "Ceil": np.ceil,
    "Clip": np.clip,
    "Div": _div,
    "Elu": lambda x, alpha=1.0: np.where(x < 0, alpha * np.expm1(np.minimum(x, 0)), x),
    "Exp": np.exp,
    "Floor": np.floor,
    "GreaterOrEqual": np.greater_equal,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda x: x * _hard_sigmoid(x, 1 / 6),
    "Identity": np.asarray,
    "LeakyRelu": lambda x, alpha=0.01: np.where(x < 0, alpha * x, x),
    "Log": np.log,
    "Max": lambda *parts: reduce(np.maximum, parts),
    "Min": lambda *parts: reduce(np.minimum, parts),
    "Mul": np.multiply,
    "Neg": np.negative,
    "PRelu": lambda x, slope: np.where(x < 0, slope * x, x),
    "Pow": lambda x, power: np.power(x, power.astype(x.dtype)),
    "Quant": _quant,
    "Relu": lambda x: np.maximum(x, 0),
    "Round": np.rint,
    "Sigmoid": sigmoid,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "Where": np.where,
}

OPERATORS: Mapping[str, Callable[..., Array]] = {
    **ELEMENTWISE,
    "ArgMax": _arg_max,
    "BatchNormalization": _batch_norm,
    "Cast": lambda x, to, **_: x.astype(np.float32 if to == 1 else np.intp),  # 1 is ONNX's FLOAT.
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Conv": _conv,
    "Gather": lambda x, indices, axis=0: x.take(indices.astype(np.intp), axis),
    "GatherElements": lambda x, indices, axis=0: np.take_along_axis(x, indices, axis),
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "LogSoftmax": _log_softmax,
    "MatMul": np.matmul,
    "MaxPool": _max_pool,
    "Pad": _pad,
    "ReduceMax": _reduction(np.max),
    "ReduceMean": _reduction(np.mean),
    "ReduceSum": _reduction(np.sum),
    "Reshape": lambda x, shape, **_: x.reshape(shape),
    "Slice": _slice,
    "Softmax": softmax,
    "TopK": _top_indices,  # Its second output. The first is a GatherElements of that.
    "Transpose": lambda x, perm=None: x.transpose(perm),
}
