"""Frozen Brevitas network to standard QONNX."""

import warnings

import onnx
import torch
from brevitas.export import export_qonnx

from irdc.flow.frontend.gate_export import whole_gates
from irdc.flow.frontend.host import host_program
from irdc.flow.frontend.qonnx_file import TRAINED_ON, describe, record
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.tidy import tidy
from irdc.hw.driver.regions import POOLED
from irdc.model.integer.network import IntegerModel


def export_module(
    network: torch.nn.Module,
    height: int,
    width: int,
    outputs: int,
    channels: int = 3,
    for_host: bool = False,
) -> onnx.ModelProto:
    """Any Brevitas network that takes one picture, as tidy QONNX."""
    gated = torch.nn.Identity() if for_host else network  # The host runs a gate step by step.
    with warnings.catch_warnings(action="ignore"), whole_gates(gated) as fill_in:
        model = export_qonnx(
            network,
            torch.zeros(1, channels, height, width),
            input_names=["image"],
            output_names=[f"head{index}" for index in range(outputs)],
            opset_version=13,
            dynamo=False,
        )
    fill_in(model)
    tidy(model)
    return model


def export(network: IntegerModel) -> onnx.ModelProto:
    """The graph takes pixels from 0 to 255 as float32 NCHW, and its metadata names the classes."""
    spec, roi_head = network.spec, None
    model = export_module(network, spec.height, spec.width, len(spec.heads))
    if network.roi_head:
        channels = spec.heads[0].channels
        source = Source(export_module(network.roi_head, POOLED, POOLED, 1, channels, for_host=True))
        roi_head = host_program(source, source.nodes, [source.input], source.outputs)
    describe(model, spec, roi_head)
    if network.trained_on is not None:
        record(model, {TRAINED_ON: network.trained_on})
    return model
