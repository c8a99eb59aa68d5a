"""Convolutions and matrix products: padding, windows, and the unit that multiplies."""

from collections.abc import Sequence

import numpy as np
import onnx

from irdc.flow.dataflow.units import Depthwise, DspMatrix, Window, XnorMatrix, matrix_dsp
from irdc.flow.frontend.lowering.chain import NO_PADS, Chain, Constants, require
from irdc.flow.frontend.nodes import attributes
from irdc.model.integer.types import Integer


def pad(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    # FINN recodes -1 as 0 on the stream but not here, and `support` has checked the value.
    _, _, top, left, _, _, bottom, right = constants[node.input[1]].tolist()
    chain.pad((top, left, bottom, right))


def fm_padding(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    chain.pad(attributes(node)["Padding"])


def slide(
    chain: Chain,
    kernel: Sequence[int],
    stride: Sequence[int],
    dilation: Sequence[int],
    least: bool = False,
) -> None:
    for axis in (0, 1):
        total, reach = chain.pads[axis] + chain.pads[axis + 2], (kernel[axis] - 1) * dilation[axis]
        require(total <= reach, "its padding makes the output larger than the input")
    geometry = {"kernel": tuple(kernel), "stride": tuple(stride), "dilation": tuple(dilation)}
    chain.append(Window, pads=chain.pads, least=least, **geometry)
    chain.pads = NO_PADS


def window(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    slide(chain, *(attributes(node)[name] for name in ("ConvKernelDim", "Stride", "Dilation")))


def flatten(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    if (pixels := chain.shape[0] * chain.shape[1]) > 1:
        chain.append(Window, kernel=chain.shape[:2])
        chain.flattened = pixels


def _sum_type(kind: Integer, weights: np.ndarray) -> Integer:
    """Of the sums down each column. It is always signed."""
    rising, falling = (
        part.sum(0, dtype=np.int64) for part in (weights.clip(0), weights.clip(None, 0))
    )
    least, most = kind.low * rising + kind.high * falling, kind.high * rising + kind.low * falling
    return Integer.holding(min(least.min(), -2), most.max())


def _add_taps(chain: Chain, weights: np.ndarray) -> None:
    """`weights` is [taps, channels]."""
    total = _sum_type(chain.kind, weights)
    chain.append(Depthwise, taps=len(weights), weights=weights.astype(np.int16), sum_type=total)


def _xnor(chain: Chain, bits: np.ndarray, tap: int) -> None:
    total = Integer.holding(0, len(bits))
    chain.append(XnorMatrix, weights=bits.astype(np.int8), sum_type=total, tap=tap)


def _bit_planes(chain: Chain, weights: np.ndarray, tap: int) -> None:
    """Multi-bit weights on ±1, as an XNOR product for each bit and a weighted sum of those.

    An odd number of magnitude below 2ᵏ is Σ ±2ʲ over j < k. Other weights are ½((2w + 1) − 1).
    """
    all_odd = (weights & 1).all()
    odd = weights if all_odd else 2 * weights + 1
    count = int(np.abs(odd).max()).bit_length()
    digits = (odd + (2**count - 1)) >> 1
    planes, worths = [digits >> j & 1 for j in range(count)], [2**j for j in range(count)]
    if not all_odd:
        planes, worths = [*planes, np.zeros_like(digits)], [*worths, 1]
    _xnor(chain, np.hstack(planes), tap)
    _add_taps(chain, np.repeat(np.c_[worths], weights.shape[1], 1))
    half = 1 if all_odd else 0.5
    chain.gain, chain.bias = np.array([2.0 * half]), np.array([-half * sum(worths) * len(weights)])


def matrix(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    require(chain.pads == NO_PADS, "a 1×1 convolution cannot have padding")
    weights = constants[node.input[1]]
    require(np.abs(weights).max() < 128, "its weights must lie between -127 and 127")
    # The graph flattens channel by channel, and the stream pixel by pixel.
    order = np.arange(len(weights)).reshape(-1, chain.flattened).T.ravel()
    weights, chain.flattened = weights.astype(np.int8)[order], 1
    before = chain.layers[-1] if chain.layers else None
    tap = before.channels if isinstance(before, Window) else 0
    if chain.signs:
        return _bit_planes(chain, weights.astype(np.int16), tap)
    chain.scale()
    if attributes(node)["binaryXnorMode"]:
        return _xnor(chain, weights, tap)
    require(chain.kind.bits <= matrix_dsp.MAX_IN_BITS, "its input needs a quantiser")
    bits = Integer.holding(min(int(weights.min()), 0) - 1, weights.max()).bits
    total = _sum_type(chain.kind, weights)
    chain.append(DspMatrix, weights=weights, weight_bits=bits, sum_type=total, tap=tap)


def depthwise(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    """FINN would make a matrix of it, all zeros but for one in `channels`.

    `constants` holds the integer weights, and under the output's name, each filter's step.
    """
    options, weights = attributes(node), constants[node.input[1]]
    require(np.abs(weights).max() < 128, "its weights must lie between -127 and 127")
    require(chain.kind.bits <= matrix_dsp.MAX_IN_BITS, "its input needs a quantiser")
    gain, bias = (2, -1) if chain.signs else (chain.scale(), 0)
    chain.pad(options.get("pads", NO_PADS))
    slide(
        chain, weights.shape[2:], options.get("strides", (1, 1)), options.get("dilations", (1, 1))
    )
    taps, steps = weights.reshape(len(weights), -1).T, constants[node.output[0]]
    _add_taps(chain, taps.astype(np.int16))
    own_bias = constants[node.input[2]] if len(node.input) > 2 else 0
    chain.gain, chain.bias = gain * steps, bias * taps.sum(0) * steps + own_bias
