"""FINN's own folding and estimates for a network's matrix units.

Windows, thresholds, shortcuts, FIFOs and DMA are left out, and the limit on the width of a weight
word is lifted to the most that HLS takes. All of that is in FINN's favour.
"""

import numpy as np
from finn.analysis.fpgadataflow.res_estimation import res_estimation
from finn.transformation.fpgadataflow.set_folding import SetFolding
from finn.transformation.fpgadataflow.specialize_layers import SpecializeLayers
from onnx import TensorProto, helper
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import getCustomOp
from qonnx.transformation.general import GiveUniqueNodeNames

from irdc.flow.boards import Board
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.graph.form import datatype
from irdc.flow.hardware.room import USABLE


def _graph(layer: Matrix, part: str) -> ModelWrapper:
    binary = isinstance(layer, XnorMatrix)
    types = {
        "x": datatype(layer.in_type),
        "w": datatype(
            layer.in_type._replace(bits=getattr(layer, "weight_bits", 1), signed=not binary)
        ),
        "y": datatype(layer.sum_type),
    }
    node = helper.make_node(
        "MVAU",
        ["x", "w"],
        ["y"],
        domain="finn.custom_op.fpgadataflow",
        backend="fpgadataflow",
        MW=layer.channels,
        MH=layer.neurons,
        SIMD=1,
        PE=1,
        inputDataType=types["x"].name,
        weightDataType=types["w"].name,
        outputDataType=types["y"].name,
        accDataType=types["y"].name,
        binaryXnorMode=int(binary),
        noActivation=1,
        numInputVectors=[1, *layer.shape[:2]],
    )
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, *shape))]
        for name, shape in (("x", layer.shape), ("y", layer.out_shape))
    ]
    model = ModelWrapper(helper.make_model(helper.make_graph([node], "baseline", *ends)))
    model.set_initializer("w", layer.weights.astype(np.float32))
    for name, kind in types.items():
        model.set_tensor_datatype(name, kind)
    return model.transform(SpecializeLayers(part)).transform(GiveUniqueNodeNames())


def finn_design(network: Pipeline, board: Board, target: int) -> dict[str, float]:
    """The fastest of FINN's foldings, from `target` cycles up, whose LUTs and DSP slices fit."""
    graphs = [_graph(layer, board.part) for layer in network.units if isinstance(layer, Matrix)]
    pixels = network.streams[network.source].beats  # Its window too takes a pixel a cycle.
    while True:
        design = {"cycles": pixels, "LUT": 0, "BRAM_18K": 0, "DSP": 0}
        for graph in graphs:
            folded = graph.transform(
                SetFolding(target, mvau_wwidth_max=8191, two_pass_relaxation=False)
            )
            (cost,) = res_estimation(folded, board.part).values()
            design = {key: amount + cost.get(key, 0) for key, amount in design.items()}
            design["cycles"] = max(
                design["cycles"], getCustomOp(folded.graph.node[0]).get_exp_cycles()
            )
        if design["LUT"] <= USABLE.lut * board.lut and design["DSP"] <= USABLE.dsp * board.dsp:
            return design
        target = round(target * 1.25)
