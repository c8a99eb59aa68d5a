"""The dynamic scale factor in a QONNX file."""

import numpy as np
import onnx
import pytest
import torch
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from irdc.flow.frontend import gates, qonnx_file
from irdc.flow.frontend.lowering import lower
from irdc.model.integer.arithmetic import Narrow, quantiser
from irdc.model.integer.gate import DynamicScale


@pytest.mark.parametrize("size", [(5, 7), (300, 480)], ids=["small", "sums-beyond-float32"])
def test_a_gate_is_one_standard_node_that_gives_the_frozen_integers(saved, size):
    kernels = torch.tensor([0.5, -0.9, 0.3]), torch.tensor([0.1, -0.3, 0.25])
    gate = DynamicScale(*kernels, pixels=size[0] * size[1], step=1 / 32)
    network = torch.nn.Sequential(quantiser(8, signed=False), Narrow(1), gate)
    path = saved(network, size)
    image = np.random.default_rng(0).integers(0, 60, (*size, 3)) + np.array([195, 0, 90])
    planes = image.transpose(2, 0, 1)[None].astype(np.float32)
    expected = network(torch.from_numpy(planes)).numpy()
    assert expected.std() > 5

    model = onnx.load(path)
    assert [node.op_type for node in model.graph.node if gates.is_gate(node)] == ["Scan"]
    assert not {"Gather", "ReduceSum"} & {node.op_type for node in model.graph.node}
    assert not any("irdc" in opset.domain for opset in model.opset_import)
    assert np.array_equal(execute_onnx(ModelWrapper(model), {"image": planes})["head0"], expected)
    (found,) = lower(qonnx_file.load(path)).evaluate(image)
    assert np.array_equal(found.transpose(2, 0, 1), expected[0])
