"""Faster R-CNN's RoI head as an integer graph, for a schedule that can run it."""

import onnx
from onnx import TensorProto, helper

from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.lowering import lower
from irdc.flow.frontend.tidy import tidy
from irdc.flow.graph import Graph, Tensor
from irdc.flow.graph.form import OPSET, QONNX
from irdc.hw.driver.program import Program
from irdc.hw.driver.regions import POOLED

_CROP = "region"


def _as_qonnx(program: Program, features: Tensor) -> onnx.ModelProto:
    shape = 1, features.channels, POOLED, POOLED
    crop = helper.make_tensor_value_info(_CROP, TensorProto.FLOAT, shape)
    graph = helper.make_graph([], "roi_head", [crop], [])
    editor = Editor(helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)]))
    names = [editor.quant(_CROP, 1, features.low, features.high)]
    names += map(editor.operand, program.constants)
    for index, (operator, operands, options) in enumerate(program.steps):
        editor.origin, inputs = f"roi_head/{operator}_{index}", [names[n] for n in operands]
        if operator == "Quant":
            names.append(editor.quant(inputs[0], 1, options["low"], options["high"]))
        elif operator == "BipolarQuant":
            names.append(editor.add(operator, inputs[0], 1, domain=QONNX))
        else:
            names.append(editor.add(operator, *inputs, **options))
    editor.finish([names[-1]])
    tidy(editor.model)
    return editor.model


def lower_roi_head(model: onnx.ModelProto, features: Tensor) -> Graph | None:
    """From one region's pooled `features` to its offsets and logits, if the model has regions."""
    program = qonnx_file.roi_head_of(model)
    return lower(_as_qonnx(program, features)) if program else None
