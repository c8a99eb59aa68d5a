"""Frozen Brevitas network to standard QONNX."""

import warnings

import numpy as np
import onnx
import torch
from brevitas.export import export_qonnx

from irdc.flow.frontend.lowering.source import Source
from irdc.flow.frontend.nodes import attributes
from irdc.flow.frontend.qonnx_file import describe
from irdc.flow.frontend.quantiser import Quantiser
from irdc.flow.frontend.tidy import tidy
from irdc.hw.driver.program import Program, Step
from irdc.hw.driver.regions import POOLED
from irdc.model.integer.network import IntegerModel


def export_module(
    network: torch.nn.Module, height: int, width: int, outputs: int, channels: int = 3
) -> onnx.ModelProto:
    """Any Brevitas network that takes one picture, as tidy QONNX."""
    with warnings.catch_warnings(action="ignore"):
        model = export_qonnx(
            network,
            torch.zeros(1, channels, height, width),
            input_names=["image"],
            output_names=[f"head{index}" for index in range(outputs)],
            opset_version=13,
            dynamo=False,
        )
    tidy(model)
    return model


def _for_host(model: onnx.ModelProto) -> Program:
    """A frozen network's quantisers all have scale 1, and its weights are integers already."""
    source = Source(model)
    constants: dict[str, np.ndarray] = {}
    listed = []
    for node in source.nodes:
        operands, options = [name for name in node.input if name], attributes(node)
        options = {key: value for key, value in options.items() if not isinstance(value, bytes)}
        if node.op_type == "Quant":
            quantiser = Quantiser.of(node, source.constants)
            operands, options = operands[:1], {"low": quantiser.low, "high": quantiser.high}
        elif node.op_type == "BipolarQuant":
            operands = operands[:1]
        for name in (name for name in operands if name not in source.live):
            stored = source.producers[name].input[0] if name in source.producers else name
            constants[name] = source.constants[stored]
        listed.append((node.op_type, operands, options))
    names = source.input, *constants, *(node.output[0] for node in source.nodes)
    numbers = {name: number for number, name in enumerate(names)}
    steps = [Step(op, [numbers[name] for name in operands], rest) for op, operands, rest in listed]
    return Program(list(constants.values()), steps)


def export(network: IntegerModel) -> onnx.ModelProto:
    """The graph takes pixels from 0 to 255 as float32 NCHW, and its metadata names the classes."""
    spec, roi_head = network.spec, None
    model = export_module(network, spec.height, spec.width, len(spec.heads))
    if network.roi_head:
        channels = spec.heads[0].channels
        roi_head = _for_host(export_module(network.roi_head, POOLED, POOLED, 1, channels))
    describe(model, spec, roi_head)
    return model
