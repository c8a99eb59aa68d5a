"""The `cpu` back end's products of bytes, against PyTorch's convolution."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper
from torch.nn import functional

from irdc.flow.frontend import runtime
from irdc.flow.frontend.editor import Editor, indices
from irdc.flow.frontend.integer_conv import add_in_bytes
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.tidy import tidy

SHAPE = 1, 6, 9, 11
PAIRS = st.tuples(st.integers(1, 3), st.integers(1, 3))


def convolution(weights, low, high, scale=1, fill=0, **options):
    """A quantiser, a border of `fill` and a convolution."""
    graph = helper.make_graph([], "g", [helper.make_tensor_value_info("x", 1, SHAPE)], [])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    editor = Editor(model)
    border = indices(0, 0, 1, 0, 0, 0, 0, 1)
    padded = editor.add("Pad", editor.quant("x", scale, low, high), border, fill)
    stored = editor.quant(weights.astype(np.float32), 1, -128, 127)
    editor.finish([editor.add("Conv", padded, stored, **options)])
    tidy(model)
    return Source(model)


def is_in_bytes(source):
    model = helper.make_model(helper.make_graph([], "g", [], []))
    return add_in_bytes(source, Editor(model), source.nodes[-1]) is not None


@given(
    PAIRS,
    PAIRS,
    PAIRS,
    st.tuples(*[st.integers(0, 2)] * 4),
    st.sampled_from([(0, 255, 64), (-128, 127, 64), (0, 127, 127), (-2, 1, 1)]),
)
def test_it_gives_the_same_sums(kernel, strides, dilations, pads, ranges):
    (low, high, largest), rng = ranges, np.random.default_rng(0)
    weights = rng.choice([-largest, 1, largest], (5, SHAPE[1], *kernel))
    x = rng.choice([low, 1, high], SHAPE).astype(np.float32)
    options = {"strides": strides, "dilations": dilations, "pads": pads}
    source = convolution(weights, low, high, fill=low, **options)
    assert is_in_bytes(source)

    padded = functional.pad(torch.tensor(x), (0, 1, 1, 0), value=low)
    padded = functional.pad(padded, (pads[1], pads[3], pads[0], pads[2]))
    wanted = functional.conv2d(padded, torch.tensor(weights).float(), None, strides, 0, dilations)
    np.testing.assert_array_equal(runtime.run_part(source, {"x": x}, source.outputs)[0], wanted)


@pytest.mark.parametrize(
    ("largest", "high", "more"),
    [
        (65, 255, {}),
        (1, 511, {}),
        (1, 3, {"scale": 0.5}),
        (1, 3, {"fill": 0.5}),
        (1, 255, {"fill": -1}),
    ],
    ids=["pairs saturate", "wide inputs", "fractions", "a fraction pads", "padding widens"],
)
def test_other_operands_stay_floats(largest, high, more):
    assert not is_in_bytes(convolution(np.full((2, SHAPE[1], 1, 1), largest), 0, high, **more))
