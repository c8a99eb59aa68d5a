"""Which nodes the accelerator can run, and what to change in those that it cannot."""

import numpy as np
import onnx

from irdc.flow.frontend.gates import is_gate
from irdc.flow.frontend.nodes import MULTI_BIT, PRODUCTS, QUANTISERS, UnsupportedError, attributes
from irdc.flow.frontend.source import Source
from irdc.flow.graph.ops.lookup import MAX_IN_BITS
from irdc.hw.driver.operators import ELEMENTWISE

AFFINE = "Add", "BatchNormalization", "Div", "Identity", "Mul", "Neg", "Sub"
CLIPS = "Clip", "Relu"
MOVES = "Concat", "DepthToSpace", "Gather", "Reshape", "Resize", "SpaceToDepth"
WHOLE_MAP = "GlobalAveragePool", "GlobalMaxPool", "ReduceMax", "ReduceMean", "ReduceSum"
AVERAGES = "AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum"
POOLS = "AveragePool", "MaxPool", *WHOLE_MAP
POINTWISE = {*ELEMENTWISE, *QUANTISERS, "BatchNormalization", "Erf"} - {"GreaterOrEqual", "Where"}

FLOAT_WEIGHTS = "its weights are not quantised: use a Brevitas layer"
FLOAT_INPUT = "its input is not quantised: put a quantiser before it"
_ADVICE = {
    **dict.fromkeys(
        ("Slice", "Transpose", "Expand", "Tile"), "it must move whole channels or blocks"
    ),
    **dict.fromkeys(
        ("GroupNormalization", "InstanceNormalization", "LayerNormalization", "LRN"),
        "it depends on each picture's statistics: use a batch norm",
    ),
    **dict.fromkeys(("LogSoftmax", "Softmax"), "it can only follow the last quantised layer"),
    **dict.fromkeys(
        ("DequantizeLinear", "QuantizeLinear", "DynamicQuantizeLinear"),
        "it must be one of a pair with the same constant scale: export as QDQ, with static scales",
    ),
    "Trunc": "its scales must be constants, and its zero point 0",
}
_NEAREST = {  # The ways of choosing a pixel that repeat each one.
    (b"asymmetric", b"floor"),
    (b"tf_half_pixel_for_nn", b"floor"),
    *(
        (place, b"round_prefer_" + way)
        for place in (b"half_pixel", b"pytorch_half_pixel")
        for way in (b"floor", b"ceil")
    ),
}


def is_affine(source: Source, node: onnx.NodeProto) -> bool:
    """Whether it is a gain and a bias on one tensor."""
    live = source.live_inputs(node)
    return (
        node.op_type in AFFINE
        and len(live) == 1
        and (node.op_type != "Div" or node.input[0] in live)
    )


def is_sum(source: Source, node: onnx.NodeProto) -> bool:
    """Whether it adds or subtracts two tensors."""
    return node.op_type in ("Add", "Sub") and len(source.live_inputs(node)) == 2


def is_activation(source: Source, node: onnx.NodeProto) -> bool:
    """Whether it is part of a function of one value that is neither linear nor a quantiser."""
    linear = is_affine(source, node) or is_sum(source, node)
    return node.op_type in POINTWISE and node.op_type not in QUANTISERS and not linear


def clip_limits(source: Source, node: onnx.NodeProto) -> tuple[float, float] | None:
    """The least and greatest values that a node gives, if it does no more than clip."""
    if node.op_type == "Clip" and source.constants.keys() >= {*node.input[1:]}:
        least, most = (source.constants[name].item() for name in node.input[1:])
        return least, most
    return {"Identity": (-np.inf, np.inf), "Relu": (0, np.inf)}.get(node.op_type)


def is_lookup(source: Source, node: onnx.NodeProto) -> bool:
    """Whether it is a table of integers indexed by a quantiser's output."""
    if node.op_type != "Gather" or source.made_by(node.input[1]) != "Cast":
        return False
    table, index = source.operand(node, 0), source.producers[node.input[1]].input[0]
    if table is None or source.made_by(index) not in MULTI_BIT:
        return False
    quantiser = source.quantiser(source.producers[index])
    plain = (quantiser.scale == 1).all() and not quantiser.zero.any() and quantiser.low == 0
    covers = table.shape == (quantiser.high + 1,) and table.size <= 2**MAX_IN_BITS
    return bool(plain and covers and np.array_equal(table, table.astype(np.int16)))


def is_layer(source: Source, node: onnx.NodeProto) -> bool:
    """Whether it has weights. The convolution after YOLOv8's softmax only takes a mean of bins."""
    if node.op_type not in PRODUCTS or node.input[1] in source.live:
        return False
    name = node.input[0]
    while source.made_by(name) in ("Identity", "Reshape", "Transpose", *QUANTISERS):
        name = source.producers[name].input[0]
    return source.made_by(name) != "Softmax"


def _product_fault(source: Source, node: onnx.NodeProto) -> str | None:
    rank = len(source.shapes[node.input[0]])
    if source.live_inputs(node) != node.input[:1]:
        return "only its first operand may depend on the picture: there is no attention"
    if node.op_type.startswith("Conv") and rank != 4:
        return "it must be a 2-D convolution"
    if not node.op_type.startswith("Conv") and (rank != 2 or attributes(node).get("transA")):
        return "a linear layer must follow a Flatten: on a map, use a 1×1 convolution"
    return None


def _pointwise_fault(source: Source, node: onnx.NodeProto) -> str | None:
    live, result = source.live_inputs(node), node.output[0]
    if any(source.shapes[name] != source.shapes[result] for name in live) or (
        len(source.lineages[result]) == 1 and len(live) > 1 and not is_sum(source, node)
    ):
        if node.op_type == "Mul":
            return "it multiplies two branches: train without squeeze-and-excitation or attention"
        return "two branches can meet only in a sum of equal shapes, or a concatenation of channels"
    if node.op_type in QUANTISERS and live != node.input[:1]:
        return "its scale must be a constant, not worked out from each picture"
    if node.op_type == "BatchNormalization" and (len(live) > 1 or len(node.output) > 1):
        return "it is in training mode: call eval() before the export"
    if node.op_type == "BatchNormalization" and source.constant(node.input[4]).min() < 0:
        return "its running variance is negative, so the file is damaged"
    if node.op_type in ("BatchNormalization", "MultiThreshold"):
        return None
    if node.op_type == "BipolarQuant" and source.constant(node.input[1]).min() <= 0:
        return "it needs a scale above 0"
    if node.op_type in MULTI_BIT:
        try:
            source.quantiser(node)
        except UnsupportedError as error:
            return error.faults[0][1]
    constants = (source.constants[name] for name in node.input if name in source.constants)
    if any(source.by_channel(values, result) is None for values in constants):
        return "its constants must be one value, or one for each channel"
    return None


def _pool_fault(source: Source, node: onnx.NodeProto) -> str | None:
    options, shape = attributes(node), source.shapes[node.input[0]]
    if len(shape) != 4:
        return "it must pool over rows and columns"
    if node.op_type.startswith("Reduce"):
        axes = options.get("axes", source.operand(node, 1))
        if axes is None or sorted(np.mod(axes, 4)) != [2, 3]:
            return "it may only reduce the rows and the columns, together"
    if node.op_type == "AveragePool":
        pads = np.reshape(options.get("pads", [0] * 4), (2, 2)).sum(0)
        ends = (np.array(source.shapes[node.output[0]][2:]) - 1) * options.get("strides", 1)
        reach = (np.array(options["kernel_shape"]) - 1) * options.get("dilations", 1)
        cut_short = (ends + reach >= shape[2:] + pads).any()
        if cut_short or (pads.any() and not options.get("count_include_pad")):
            return "every window must have one divisor: use count_include_pad, and no ceil_mode"
    return None


def _move_fault(source: Source, node: onnx.NodeProto) -> str | None:
    options = attributes(node)
    before, after = source.shapes[node.input[0]], source.shapes[node.output[0]]
    data = node.input if node.op_type == "Concat" else node.input[:1]
    if source.live_inputs(node) != list(data):
        return "it must move the picture's own values, by a fixed pattern"
    if node.op_type in ("Concat", "Gather") and options.get("axis", 0) % len(before) != 1:
        return "it must work along the channels"
    if node.op_type == "Gather" and len(after) != len(before):
        return "it must keep the axis of channels"
    if node.op_type == "Reshape" and np.prod(after[2:]) > 1:
        return "it must flatten a map, or move whole channels or blocks"
    if node.op_type == "Resize":
        way = (
            options.get("coordinate_transformation_mode", b"half_pixel"),
            options.get("nearest_mode", b"round_prefer_floor"),
        )
        doubles = (
            way == (b"asymmetric", b"round_prefer_floor") and max(np.divide(after, before)) <= 2
        )
        nearest = options.get("mode", b"nearest") == b"nearest" and (way in _NEAREST or doubles)
        if (
            not nearest
            or len(before) != 4
            or before[:2] != after[:2]
            or np.mod(after, before).any()
        ):
            return "it must be nearest-neighbour upsampling by a whole number: use mode='nearest'"
    return None


def _pad_fault(source: Source, node: onnx.NodeProto) -> str | None:
    pads = source.operand(node, 1)
    if pads is None or len(pads) != 8 or pads.min() < 0 or pads[[0, 1, 4, 5]].any():
        return "it may only add rows and columns"
    if attributes(node).get("mode", b"constant") != b"constant":
        return "it must pad with a constant: use padding_mode='zeros'"
    return None


_CHECKS = {
    **dict.fromkeys(PRODUCTS, _product_fault),
    **dict.fromkeys(POINTWISE, _pointwise_fault),
    **dict.fromkeys(POOLS, _pool_fault),
    **dict.fromkeys(MOVES, _move_fault),
    "Pad": _pad_fault,
}


def fault(source: Source, node: onnx.NodeProto) -> str | None:
    """Why the accelerator could not run a node, even with every weight and activation quantised."""
    reader = source.only_consumer(node.output[0]) if node.op_type == "Cast" else node
    if is_gate(node) or (reader and is_lookup(source, reader)):
        return None
    if node.op_type not in _CHECKS:
        return _ADVICE.get(node.op_type, "the accelerator has no such operator: replace it")
    tensors = *source.live_inputs(node), node.output[0]
    if not all(name in source.shapes for name in tensors):
        return "the shape of its output cannot be worked out"
    if not all(map(source.is_map, tensors)):
        return "it must work on maps of [1, channels, rows, columns], or on vectors"
    return _CHECKS[node.op_type](source, node)


def unquantised(source: Source, sums: bool = False) -> set[str]:
    """The tensors that come from a layer, a curve or with `sums` a sum, and no later quantiser."""
    found: set[str] = set()
    for node in source.nodes:
        curved = is_activation(source, node) and node.op_type not in CLIPS
        starts = node.op_type in PRODUCTS or curved or (sums and is_sum(source, node))
        if starts or (found.intersection(node.input) and node.op_type not in QUANTISERS):
            found.add(node.output[0])
    return found


def precision_faults(source: Source) -> dict[str, str]:
    """The layers that would multiply floats, by their outputs."""
    faults, real = {}, unquantised(source)
    for node in (node for node in source.nodes if node.op_type in PRODUCTS):
        if source.made_by(node.input[1]) not in QUANTISERS:
            faults[node.output[0]] = FLOAT_WEIGHTS
        elif node.input[0] in real:
            faults[node.output[0]] = FLOAT_INPUT
    return faults
