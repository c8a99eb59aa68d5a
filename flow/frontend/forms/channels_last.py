"""Turns the channels-last parts of a graph channels-first, and drops the transposes between them.

A channels-last tensor `x` is replaced by `x:nchw`.
"""

import onnx
from onnx import helper

from irdc.flow.frontend.editor import Editor
from irdc.flow.frontend.nodes import QUANTISERS, TO_FIRST, TO_LAST, attributes, is_channels_last
from irdc.flow.frontend.source import Source
from irdc.hw.driver.operators import ELEMENTWISE

NCHW = ":nchw"


class _Converter:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.source, self.editor = Source(model), Editor(model)
        self.turned: set[str] = set()  # Tensors that have a channels-first twin.

    def first(self, name: str) -> str:
        """An operand of a channels-last node, for its channels-first twin."""
        values = self.source.constants.get(name)
        if name in self.turned:
            return name + NCHW
        if not name or (values is not None and values.size == 1):
            return name
        if values is None:
            return self.editor.add("Transpose", name, perm=TO_FIRST)
        shape = (1,) * (4 - values.ndim) + values.shape
        return self.editor.operand(values.reshape(shape).transpose(TO_FIRST))

    def twin(self, node: onnx.NodeProto) -> onnx.NodeProto | None:
        """The channels-first node that gives `node`'s channels-last result, if there is one."""
        op_type, domain = node.op_type, node.domain
        options, inputs = attributes(node), list(node.input)
        follows = not self.turned.isdisjoint(inputs)
        if (
            op_type == "Transpose"
            and options.get("perm") == TO_LAST
            and inputs[0] in self.source.live
        ):
            op_type, options = "Identity", {}
        elif domain.endswith("channels_last") or op_type == "MaxPoolNHWC":
            count = 2 if op_type == "Conv" else 1
            op_type, domain = op_type.removesuffix("NHWC"), ""
            inputs[:count] = map(self.first, inputs[:count])
        elif options.get("data_layout") == b"NHWC":
            inputs[0], options["data_layout"] = self.first(inputs[0]), "NCHW"
        elif follows and op_type == "Concat":
            inputs, options["axis"] = [*map(self.first, inputs)], TO_LAST[options["axis"]]
        elif (
            follows
            and op_type != "MultiThreshold"
            and op_type in (*ELEMENTWISE, *QUANTISERS, "Cast", "Trunc")
        ):
            inputs = [*map(self.first, inputs)]
        else:
            return None
        outputs = [node.output[0] + NCHW]
        return helper.make_node(op_type, inputs, outputs, node.name, domain=domain, **options)

    def restore(self, name: str) -> str:
        """Give a tensor in its own layout too, which stays only if some node has no twin."""
        self.turned.add(name)
        return self.editor.add("Transpose", name + NCHW, output=name, perm=TO_LAST)

    def convert(self, node: onnx.NodeProto) -> str | None:
        back = node.op_type == "Transpose" and attributes(node).get("perm") == TO_FIRST
        if back and node.input[0] in self.turned:
            return self.editor.add("Identity", node.input[0] + NCHW, output=node.output[0])
        if twin := self.twin(node):
            self.editor.nodes.append(twin)
            return self.restore(node.output[0])
        return None


def to_channels_first(model: onnx.ModelProto) -> None:
    graph = model.graph
    signs = (
        n.domain.endswith("channels_last") or b"NHWC" in n.SerializeToString() for n in graph.node
    )
    if not (is_channels_last(picture := graph.input[0]) or any(signs)):
        return
    converter = _Converter(model)
    if is_channels_last(picture):
        converter.restore(picture.name)
        sizes = [picture.type.tensor_type.shape.dim[axis].dim_value for axis in TO_FIRST]
        element = picture.type.tensor_type.elem_type
        picture.CopyFrom(helper.make_tensor_value_info(picture.name + NCHW, element, sizes))
    converter.editor.visit(converter.convert)
    outputs = converter.source.outputs
    converter.editor.finish([name + NCHW * (name in converter.turned) for name in outputs])
