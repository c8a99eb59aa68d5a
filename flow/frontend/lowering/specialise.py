"""Gives each node of a lowered chain the hardware layer that runs it.

The transposes that FINN leaves need no hardware, since every stream is channel-last.
"""

from collections.abc import Callable, Mapping

import numpy as np
import onnx

from irdc.flow.dataflow.units import Threshold, Tile
from irdc.flow.frontend.lowering import pools, products
from irdc.flow.frontend.lowering.chain import Chain, Constants, require
from irdc.flow.frontend.nodes import attributes


def _operand(chain: Chain, node: onnx.NodeProto, constants: Constants) -> np.ndarray:
    (values,) = (constants[name] for name in node.input if name in constants)
    per_channel = values.size == chain.shape[2] and values.size in (
        *values.shape[-3:][:1],
        values.shape[-1] if chain.shape[:2] == (1, 1) else 0,
    )
    require(values.size == 1 or per_channel, "constants must be one value, or one a channel")
    chain.require_linear()
    return values.astype(np.float64).ravel()


def _mul(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    factor = _operand(chain, node, constants) ** (-1 if node.op_type == "Div" else 1)
    chain.gain, chain.bias = chain.gain * factor, chain.bias * factor


def _add(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    term = _operand(chain, node, constants)
    chain.bias = chain.bias - term if node.op_type == "Sub" else chain.bias + term


def _relu(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    chain.rectified = True


def _thresholding(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    require(not chain.rectified, "the sign of a ReLU is always +1")
    chain.make_rising()
    gain = chain.per_channel(chain.gain)
    limits = chain.per_channel(constants[node.input[1]].ravel() - chain.bias)
    constant = np.where(limits > 0, np.inf, -np.inf)
    levels = np.divide(limits, gain, out=constant, where=gain != 0)
    thresholds = np.ceil(levels).clip(chain.kind.low, chain.kind.high + 1).astype(np.int64)
    chain.append(Threshold, thresholds=thresholds)
    chain.gain, chain.bias = np.ones(1), np.zeros(1)


def _sign(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    """A sign that no XNOR unit reads. FINN has no layer for it."""
    _thresholding(chain, node, {node.input[1]: np.zeros(1)})
    chain.gain, chain.bias = np.array([2.0]), np.array([-1.0])


def _gather(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    chain.scale()
    indices = constants.get(node.input[1], np.empty(0))
    repeats = np.array_equal(indices, np.arange(indices.size) % chain.shape[2])
    require(
        attributes(node).get("axis") == 1 and indices.size and repeats,
        "it must repeat the channels in order",
    )
    chain.append(Tile, to_channels=indices.size)


HANDLERS: Mapping[str, Callable[[Chain, onnx.NodeProto, Constants], None]] = {
    "Add": _add,
    "AveragePool": pools.average_pool,
    "BipolarQuant": _sign,
    "Conv": products.depthwise,
    "ConvolutionInputGenerator": products.window,
    "Div": _mul,
    "FMPadding": products.fm_padding,
    "Flatten": products.flatten,
    "Gather": _gather,
    "GlobalAveragePool": pools.whole_frame,
    "MVAU": products.matrix,
    "MaxPool": pools.max_pool,
    "Mul": _mul,
    "Pad": products.pad,
    "ReduceMean": pools.whole_frame,
    "ReduceSum": pools.whole_frame,
    "Relu": _relu,
    "Reshape": products.flatten,
    "Sub": _add,
    "Thresholding": _thresholding,
}


def extend(chain: Chain, node: onnx.NodeProto, constants: Constants) -> None:
    if node.op_type not in ("Identity", "Transpose"):
        require(node.op_type in HANDLERS, "its inputs and weights must both be quantised")
        HANDLERS[node.op_type](chain, node, constants)
