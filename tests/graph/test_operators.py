"""Each operator's integers, against PyTorch and against its QONNX form in FINN's executor."""

import numpy as np
import pytest
import torch
from finn.core.onnx_exec import execute_onnx
from qonnx.core.modelwrapper import ModelWrapper
from torch.nn import functional

from irdc.flow.graph import Graph, Reference, Tensor, onnx_file, ops, rewrites
from irdc.flow.graph.planes import weight_planes
from irdc.hw.driver.errors import IrdcError
from irdc.model.integer.types import Integer

RNG = np.random.default_rng(0)
X = Tensor("x", (6, 8, 4), Integer(8, True))
WIRING = {"name": "y", "inputs": (X,)}
PADDED = ops.Window((3, 2), (2, 1), (1, 2), (1, 1, 1, 1))


def draw(*shape, low=-128, high=127):
    return RNG.integers(low, high + 1, shape)


def planes(values):
    return torch.from_numpy(values).permute(2, 0, 1)[None].double()


def filters(weights):
    return torch.from_numpy(weights).permute(0, 3, 1, 2).double()


def conv(groups=1, **geometry):
    weights = draw(8, 3, 2, 4 // groups).astype(np.int8)
    return ops.Conv(weights=weights, groups=groups, **geometry, **WIRING)


def torch_conv(op):
    top, left, bottom, right = op.pads
    return lambda x: functional.conv2d(
        functional.pad(x, (left, right, top, bottom), value=op.pad_value),
        filters(op.weights),
        stride=op.stride,
        dilation=op.dilation,
        groups=op.groups,
    )


def abs_max(x):
    taps = functional.unfold(x, 2, stride=2).reshape(1, 4, 4, 3, 4)
    return taps.gather(2, (taps.abs() + (taps > 0) / 2).argmax(2, keepdim=True))[:, :, 0]


CONVS = [
    conv(),
    conv(stride=(2, 1), dilation=(1, 2), pads=(1, 0, 2, 1), pad_value=-3),
    conv(groups=2, pads=(1, 1, -1, -2)),
    conv(groups=4),
]
GAIN, BIAS = np.array([3, -5, 0, 16]), np.array([8, 40, -9, 8])
SCALES = {"gain": GAIN, "bias": BIAS, "shift": 4, "low": -20, "high": 100, **WIRING}
REAL = planes(GAIN.reshape(1, 1, 4)) / 16, planes(BIAS.reshape(1, 1, 4)) / 16
CASES = [
    *((op, torch_conv(op)) for op in CONVS),
    (ops.Requant(**SCALES), lambda x: (x * REAL[0] + REAL[1]).floor().clamp(-20, 100)),
    (
        ops.Requant(even=True, **SCALES),
        lambda x: (x * REAL[0] + REAL[1] - 0.5).round().clamp(-20, 100),
    ),
    (ops.Threshold(thresholds=GAIN, **WIRING), lambda x: (x - 16 * REAL[0] + 0.5).sign()),
    (ops.Lookup(table=np.arange(-128, 128) ** 2, **WIRING), torch.square),
    (ops.Add(name="y", inputs=(X, X), low=-9, high=200), lambda x: (2 * x).clamp(-9, 200)),
    (
        ops.Add(**SCALES | {"inputs": (X, X), "gain": np.stack([GAIN - 7, 0 * GAIN + 7])}),
        lambda x: (x * REAL[0] + REAL[1]).floor().clamp(-20, 100),
    ),
    (ops.Concat(name="y", inputs=(X, X, X)), lambda x: x.repeat(1, 3, 1, 1)),
    (ops.Gather(indices=np.array([3, 0, 0]), **WIRING), lambda x: x[:, [3, 0, 0]]),
    (
        ops.Pool(rule="max", window=PADDED, **WIRING),
        lambda x: functional.max_pool2d(x, (3, 2), (2, 1), 1, (1, 2)),
    ),
    (
        ops.Pool(rule="sum", window=ops.Window((3, 3), (2, 2), pads=(1, 1, 1, 1)), **WIRING),
        lambda x: functional.avg_pool2d(x, 3, 2, 1, divisor_override=1),
    ),
    (ops.Pool(rule="abs-max", window=ops.Window((2, 2), (2, 2)), **WIRING), abs_max),
    (
        ops.Upsample(factor=(2, 3), **WIRING),
        lambda x: functional.interpolate(x, scale_factor=(2, 3)),
    ),
    (
        ops.SpaceToDepth(block=(2, 2), **WIRING),
        lambda x: torch.cat([x[..., dy::2, dx::2] for dy in (0, 1) for dx in (0, 1)], 1),
    ),
    (ops.DepthToSpace(block=(2, 2), **WIRING), lambda x: functional.pixel_shuffle(x, 2)),
]
GATE = ops.DynamicScale(
    channel_kernel=(20, -90, 7),
    spatial_kernel=draw(4),
    sigmoid=draw(256, low=0, high=255),
    mean_shift=3,
    channel_shift=6,
    spatial_shift=7,
    gate_shift=6,
    reference=Reference("gated", np.ones(1)),
    **WIRING,
)


def run(operators, image):
    return Graph(X, tuple(operators), (operators[-1].output,)).run(image)["y"]


@pytest.mark.parametrize("op, expected", CASES, ids=[type(op).__name__ for op, _ in CASES])
def test_an_operator_agrees_with_pytorch(op, expected):
    image = draw(*X.shape)
    result = op.compute(*[image] * len(op.inputs))
    assert result.shape == op.output.shape
    assert op.output.low <= result.min() and result.max() <= op.output.high
    assert torch.equal(planes(result), expected(planes(image)))


@pytest.mark.parametrize("op", [*(op for op, _ in CASES), GATE], ids=lambda op: type(op).__name__)
def test_a_saved_operator_runs_in_finn_and_loads_again(op, tmp_path):
    image, path = draw(*X.shape), tmp_path / "graph.onnx"
    onnx_file.save(Graph(X, (op,), (op.output,)), path)
    model = ModelWrapper(str(path))
    assert not any("irdc" in node.domain for node in model.graph.node)
    expected = run([op], image)
    feed = {model.graph.input[0].name: image[None].astype(np.float32)}
    assert np.array_equal(execute_onnx(model, feed)["y"][0], expected)
    loaded = onnx_file.load(path)
    assert loaded.outputs == (op.output,)
    assert np.array_equal(loaded.run(image)["y"], expected)


def test_a_damaged_graph_is_refused(tmp_path):
    (tmp_path / "graph.onnx").write_text("not a graph")
    with pytest.raises(IrdcError, match="damaged"):
        onnx_file.load(tmp_path / "graph.onnx")


def test_sums_beyond_float32_are_exact():
    wide = Tensor("x", (1, 1, 1025), Integer(8, False))
    op = ops.Conv(name="y", inputs=(wide,), weights=np.full((1, 1, 1, 1025), 127, np.int8))
    assert op.out_type.bits == 26
    assert op.compute(np.full(wide.shape, 255)).item() == 1025 * 255 * 127


@pytest.mark.parametrize("op", CONVS[2:])
def test_groups_can_be_split_or_filled_with_zeros(op):
    image = draw(*X.shape)
    assert np.array_equal(run(rewrites.split_groups(op), image), op.compute(image))
    assert np.array_equal(rewrites.dense(op).compute(image), op.compute(image))


@pytest.mark.parametrize(
    "kernel, stride, pad, extra, dilation",
    [(2, 2, 0, 0, 1), (4, 2, 1, 0, 1), (3, 2, 1, 1, 1), (3, 2, 1, 0, 1), (3, 3, 2, 1, 2)],
)
def test_a_transposed_convolution_agrees_with_pytorch(kernel, stride, pad, extra, dilation):
    image, weights = draw(*X.shape), draw(3, kernel, kernel, 4)
    expected = functional.conv_transpose2d(
        planes(image), filters(weights).transpose(0, 1), None, stride, pad, extra, 1, dilation
    )
    geometry = {"stride": (stride,) * 2, "dilation": (dilation,) * 2, "pads": (pad, pad)}
    operators = rewrites.transposed_conv("y", X, weights, size=expected.shape[2:], **geometry)
    assert torch.equal(planes(run(operators, image)), expected)


@pytest.mark.parametrize(
    "weights, count", [([-1, 1], 1), ([-3, -1, 1, 3], 2), ([-1, 0, 1], 3), ([-128, 127], 9)]
)
def test_planes_add_up_to_the_weights(weights, count):
    bits, worths, divisor = weight_planes(np.array(weights, np.int8))
    assert len(bits) == count
    assert (np.array(worths) @ (2 * bits - 1) / divisor).tolist() == weights
