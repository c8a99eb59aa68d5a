"""The many ways in which files spell a network, brought to the one that the later steps read."""

import onnx
from onnx import helper, numpy_helper, version_converter

from irdc.flow.frontend import gates, tidy
from irdc.flow.frontend.forms.channels_last import to_channels_first
from irdc.flow.frontend.forms.moves import name_moves
from irdc.flow.frontend.forms.qcdq import fuse_qcdq
from irdc.flow.frontend.forms.spellings import fold_quantised_constants, respell
from irdc.flow.frontend.nodes import CHANNELS_LAST, CUSTOM, attributes, opset, picture_input, refuse
from irdc.flow.graph.form import OPSET, QONNX
from irdc.hw.driver.errors import IrdcError

OLD_DOMAINS = "onnx.brevitas", "finn.custom_op.general"  # Where QONNX's operators once were.
_IR_VERSION = 8  # Before 4, every weight had to be an input too.


def _one_picture(model: onnx.ModelProto) -> None:
    """An exporter writes a fixed batch size into each Reshape."""
    graph = model.graph
    batch = picture_input(graph).type.tensor_type.shape.dim[0].dim_value
    tidy.check(model)
    del graph.value_info[:]
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    tidy.fold_constants(model)
    targets = {node.input[1] for node in graph.node if node.op_type == "Reshape"}
    for tensor in graph.initializer:
        if batch > 1 and tensor.name in targets:
            shape = numpy_helper.to_array(tensor).copy()
            shape[0] = 1 if shape[0] == batch else shape[0]
            tensor.CopyFrom(numpy_helper.from_array(shape, tensor.name))


def _known_domains(model: onnx.ModelProto) -> None:
    faults = []
    for node in model.graph.node:
        if node.domain in ("", "ai.onnx"):
            node.domain = ""
            nested = any(isinstance(each, onnx.GraphProto) for each in attributes(node).values())
            if not onnx.defs.has(node.op_type):
                faults.append((node, "ONNX has no such operator"))
            elif nested and not gates.is_gate(node):
                faults.append((node, "hardware has no branches or loops: export by tracing"))
        elif node.op_type in CUSTOM:
            node.domain = QONNX
        elif node.domain != CHANNELS_LAST:
            reason = "it is neither a standard operator nor an integer quantiser"
            faults.append((node, f"{reason}: give the file as it was exported"))
    refuse(faults)
    version = opset(model)
    del model.opset_import[:]
    model.opset_import.extend([helper.make_opsetid("", version), helper.make_opsetid(QONNX, 1)])
    model.ir_version = max(model.ir_version, _IR_VERSION)


def _modern_opset(model: onnx.ModelProto) -> None:
    if opset(model) < OPSET:
        tidy.settle(model)  # The converter needs some shapes.
        try:
            model.CopyFrom(version_converter.convert_version(model, OPSET))
        except (RuntimeError, version_converter.ConvertError) as error:
            raise IrdcError(f"ONNX cannot convert it: export it at opset {OPSET}") from error


def standardise(model: onnx.ModelProto) -> None:
    """Change a model in place. Its tensors keep their names."""
    _known_domains(model)
    _one_picture(model)
    to_channels_first(model)
    _modern_opset(model)
    tidy.settle(model)
    for step in (fuse_qcdq, fold_quantised_constants, respell, name_moves):
        step(model)
        tidy.settle(model)
    tidy.tidy(model)
