"""Each kind of layer and of file gives the values that qonnx's executor gives for it."""

import numpy as np
import onnx
import pytest
import torch
from brevitas import nn as qnn
from brevitas import quant
from brevitas.export import export_onnx_qcdq
from onnxruntime import quantization
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.util.cleanup import cleanup, cleanup_model
from qonnx.util.to_channels_last import to_channels_last
from torch import nn
from torch.nn import functional

from irdc.flow.backends import open_detector
from irdc.flow.cli import main
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.lowering.finn_steps import ConvertQONNXtoFINN
from irdc.hw.driver.errors import IrdcError
from irdc.sim.foreign.layers import (
    BINARY,
    Wired,
    conv,
    head,
    normed,
    pixels,
    relu,
    sign,
    signed,
    stem,
)

BY_CHANNEL = {
    "scaling_per_output_channel": True,
    "per_channel_broadcastable_shape": (1, -1, 1, 1),
    "scaling_stats_permute_dims": (1, 0, 2, 3),
}


def by_channel(count):
    return BY_CHANNEL | {"per_channel_broadcastable_shape": (1, count, 1, 1)}


def unit(inputs=8, outputs=8, size=3, bits=4, **options):
    return nn.Sequential(normed(inputs, outputs, size, **options), relu(bits))


def shifted():
    return qnn.QuantIdentity(quant.ShiftedUint8ActPerTensorFloat)


def does(function):
    return Wired(function)


def added(*branches):
    return Wired(lambda x, *parts: sum((part(x) for part in parts[1:]), parts[0](x)), *branches)


def joined(*branches):
    return Wired(lambda x, *parts: torch.cat([part(x) for part in parts], 1), *branches)


def focus(x):
    return torch.cat(
        [x[..., ::2, ::2], x[..., 1::2, ::2], x[..., ::2, 1::2], x[..., 1::2, 1::2]], 1
    )


def prelu():
    layer = nn.PReLU(8)
    nn.init.uniform_(layer.weight, 0, 0.5)
    return layer


def transposed(*sizes, **options):
    return qnn.QuantConvTranspose2d(8, 8, *sizes, weight_bit_width=4, **options), relu()


SAME = nn.Identity()
# What comes between a stem and a head, both of eight channels.
MIDDLES = {
    "upsample": lambda: (
        joined(SAME, nn.Sequential(unit(stride=2), nn.Upsample(scale_factor=2))),
        unit(16),
    ),
    "upsample unevenly": lambda: (normed(8, 8), nn.Upsample(scale_factor=(3, 2)), relu()),
    "split": lambda: (
        Wired(lambda x, f: torch.cat([x[:, 5:], f(x.split([5, 3], 1)[0])], 1), unit(5, 5)),
    ),
    "shuffle": lambda: (
        does(lambda x: x.unflatten(1, (2, 4)).transpose(1, 2).flatten(1, 2)),
        unit(groups=2),
    ),
    "focus": lambda: (does(focus), unit(32)),
    "unshuffle": lambda: (nn.PixelUnshuffle(2), unit(32, 32, groups=32), unit(32, 8, 1)),
    "pixel shuffle": lambda: (normed(8, 32), nn.PixelShuffle(2), relu()),
    "transposed": lambda: transposed(2, 2),
    "transposed overlapping": lambda: (shifted(), *transposed(3, 2, 1, output_padding=1, groups=2)),
    "transposed cropped": lambda: transposed(3, 2, 1, weight_scaling_per_output_channel=True),
    "multiplier": lambda: (unit(8, 16, groups=8), unit(16, 8, 1)),
    "same padding": lambda: (unit(padding="same", size=4),),
    "padded average": lambda: (nn.AvgPool2d(3, 2, 1), relu()),
    "shifted average": lambda: (normed(8, 8), shifted(), nn.AvgPool2d(3, 1, 1), signed()),
    "padded signed pool": lambda: (
        normed(8, 8),
        signed(),
        nn.ZeroPad2d((0, 1, 0, 1)),
        nn.MaxPool2d(2, 1),
    ),
    "pool before quantiser": lambda: (normed(8, 8), nn.SiLU(), nn.MaxPool2d(2), signed()),
    "pool before batch norm": lambda: (conv(8, 8), nn.MaxPool2d(2), nn.BatchNorm2d(8), sign()),
    "sum of own scales": lambda: (added(SAME, unit(bits=3)), relu(5)),
    "sum with no quantiser after": lambda: (added(SAME, unit(), unit()), unit()),
    "sum with no quantiser before": lambda: (added(normed(8, 8), normed(8, 8, 1), SAME), relu()),
    "sum of a ReLU": lambda: (added(SAME, nn.Sequential(normed(8, 8), nn.ReLU())), signed()),
    "sum before a sign": lambda: (added(SAME, normed(8, 8)), sign()),
    "concatenation of own scales": lambda: (
        joined(unit(8, 3, 1), added(unit(8, 5), unit(8, 5))),
        unit(),
    ),
    "leaky": lambda: (normed(8, 8), nn.LeakyReLU(0.1), signed()),
    "leaky at 8 bits": lambda: (normed(8, 8), nn.LeakyReLU(0.01), signed(8)),
    "prelu": lambda: (normed(8, 8), prelu(), shifted()),
    "relu6": lambda: (normed(8, 8), does(lambda x: functional.relu6(5 * x)), relu()),
    "silu": lambda: (normed(8, 8), nn.SiLU(), signed()),
    "silu far below 0": lambda: (normed(8, 8), does(lambda x: functional.silu(x - 2)), signed(3)),
    "hardswish": lambda: (normed(8, 8), nn.Hardswish(), signed()),
    "mish": lambda: (normed(8, 8), nn.Mish(), signed(3)),
    "gelu": lambda: (normed(8, 8), nn.GELU(), signed()),
    "quantised silu": lambda: (
        normed(8, 8),
        signed(8),
        Wired(lambda x, s: x * s(x), qnn.QuantSigmoid()),
        signed(8),
    ),
    "batch norm after relu": lambda: (conv(8, 8), nn.ReLU(), nn.BatchNorm2d(8), signed()),
    "scales before depthwise": lambda: (normed(8, 8), relu(**by_channel(8)), unit(groups=8)),
    "scales before dense": lambda: (normed(8, 12), relu(**by_channel(12)), unit(12)),
    "zero points": lambda: (
        normed(8, 8),
        shifted(),
        unit(weight_quant=quant.ShiftedUint8WeightPerTensorFloat, weight_bit_width=8),
    ),
    "batch norm before padding": lambda: (nn.BatchNorm2d(8), unit()),
    "zero-padded signs": lambda: (normed(8, 8), sign(), unit(**BINARY)),
    "shared signs": lambda: (normed(8, 8), sign(), added(normed(8, 8, **BINARY), SAME), relu()),
    "own bias quantiser": lambda: (
        unit(bias=True, bias_quant=quant.Int8BiasPerTensorFloatInternalScaling),
    ),
    "wide sums": lambda: (unit(8, 128, 1, 8), unit(128, 8, 3, 8, weight_bit_width=8)),
}
# These round once more than the file does, or round 8 bits from a table.
COARSE = {
    "silu at 8 bits": (0.01, lambda: (normed(8, 8), nn.SiLU(), signed(8))),
    "sigmoid": (0.02, lambda: (normed(8, 8), qnn.QuantSigmoid())),
    "silu before a sum": (
        0.01,
        lambda: (added(SAME, nn.Sequential(normed(8, 8), nn.SiLU())), signed()),
    ),
    "silu with scales": (0.01, lambda: (normed(8, 8), nn.SiLU(), signed(**by_channel(8)))),
}


@pytest.mark.parametrize("name", [*MIDDLES, *COARSE])
def test_layers(write, agrees, name):
    share, middle = COARSE.get(name) or (0.002, MIDDLES[name])
    graph = agrees(write(stem(), *middle(), head()), share)
    for operator in graph.operators:  # What the looped schedule can store and multiply.
        if type(operator).__name__ == "Conv":
            assert operator.input.type.bits <= 8
        else:
            assert operator.output.type.bits <= 16


def test_a_truncating_pool(write, agrees):
    agrees(write(stem(return_quant_tensor=True), qnn.TruncAvgPool2d(2, 2, bit_width=4), head()), 0)


def test_focus_on_the_picture_is_one_convolution(write, agrees):
    first = agrees(write(pixels(), does(focus), unit(12), head())).operators[0]
    assert (first.weights.shape, first.stride) == ((8, 6, 6, 3), (2, 2))


def outputs_of(path, image):
    with open_detector(path) as detector:
        ((found,),) = detector.outputs([image])
        return found if detector.spec.tail else found * detector.spec.heads[0].scale


def as_torch(image):
    return torch.tensor(image).permute(2, 0, 1)[None] / 255


ENDS = {
    "Int32Bias": lambda: (
        nn.MaxPool2d(4),
        nn.Flatten(),
        qnn.QuantLinear(96, 5, bias_quant=quant.Int32Bias),
    ),
    "softmax": lambda: (
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        qnn.QuantLinear(8, 5),
        nn.Softmax(1),
    ),
    "sigmoid": lambda: (head(), nn.Sigmoid()),
    "float convolutions": lambda: (
        nn.Conv2d(8, 6, 3, 2, 2, 2, groups=2),
        nn.BatchNorm2d(6),
        nn.SiLU(),
        nn.Conv2d(6, 4, 1),
    ),
    "float linear layer": lambda: (
        nn.MaxPool2d(4),
        nn.Flatten(),
        nn.Linear(96, 5),
        nn.LogSoftmax(1),
    ),
    "row of the best cell": lambda: (
        head(8, 1),
        does(lambda x: x.flatten(1).topk(3).indices.div(16, rounding_mode="trunc").float()),
    ),
    "reshapes": lambda: (head(), does(lambda x: x.unflatten(1, (2, 3)).permute(0, 1, 3, 4, 2))),
    "channels last": lambda: (
        does(lambda x: x.permute(0, 2, 3, 1).flatten(1)),
        qnn.QuantLinear(1536, 5),
    ),
}


@pytest.mark.parametrize("name", ENDS)
def test_an_end_gives_what_pytorch_gives(write, agrees, name):
    network = nn.Sequential(stem(return_quant_tensor=name == "Int32Bias"), *ENDS[name]())
    agrees(path := write(network))
    image = np.random.default_rng(1).integers(0, 256, (12, 16, 3), np.uint8)
    found, wanted = outputs_of(path, image), network(as_torch(image)).detach().numpy()
    wanted = wanted[0].transpose(1, 2, 0) if wanted.ndim == 4 else wanted
    np.testing.assert_allclose(found.ravel(), wanted.ravel(), atol=0.01 * np.ptp(wanted))


def in_finn_form(path):
    cleanup_model(ModelWrapper(str(path))).transform(ConvertQONNXtoFINN()).save(str(path))


def with_channels_last(path):
    cleanup(str(path), out_file=str(path))
    to_channels_last(str(path), make_input_channels_last=True, out_file=str(path))


def with_a_constant_output(path):
    model = onnx.load(path)
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["scale"], value_float=0.5))
    model.graph.output.append(onnx.helper.make_tensor_value_info("scale", 1, []))
    onnx.save(model, path)


FORMS = {
    "opset 9": ({"opset_version": 9}, None),
    "opset 11": ({"opset_version": 11}, None),
    "free batch": ({"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}, None),
    "batch of 4": ({"count": 4}, None),
    "dynamo": ({"dynamo": True}, None),
    "qcdq": ({"exporter": export_onnx_qcdq, "opset_version": 13}, None),
    "finn-onnx": ({}, in_finn_form),
    "channels last": ({}, with_channels_last),
    "constant output": ({}, with_a_constant_output),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms_of_file(write, agrees, name):
    options, convert = FORMS[name]
    deep = nn.Sequential(
        nn.MaxPool2d(2), unit(weight_scaling_per_output_channel=True), nn.Upsample(scale_factor=2)
    )
    flat = does(lambda x: x.reshape(x.shape[0], -1))
    network = nn.Sequential(stem(), joined(SAME, deep), unit(16, 2), flat, qnn.QuantLinear(384, 5))
    path = write(network, **options)
    if convert:
        convert(path)
    agrees(path)
    image = np.random.default_rng(1).integers(0, 256, (12, 16, 3), np.uint8)
    wanted = network(as_torch(image)).detach().numpy()
    np.testing.assert_allclose(outputs_of(path, image)[0], wanted, atol=0.03 * np.ptp(wanted))


def test_a_file_that_onnx_runtime_quantised(write, agrees, tmp_path):
    class Pictures(quantization.CalibrationDataReader):
        feeds = iter({"x": x[None].numpy()} for x in torch.rand(4, 3, 12, 16))

        def get_next(self):
            return next(self.feeds, None)

    layers = (
        nn.Conv2d(3, 8, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 6, 3, padding=1),
    )
    path = write(*layers, exporter=torch.onnx.export, input_names=["x"], opset_version=13)
    quantization.quantize_static(path, tmp_path / "qdq.onnx", Pictures(), per_channel=True)
    agrees(tmp_path / "qdq.onnx")


@pytest.mark.parametrize("name", ["TFC_1W1A", "finn_tutorial_tfc", "espcn_nn_resize"])
def test_public_files(shared_data, agrees, name):
    agrees(shared_data / f"models/{name}.onnx")


def test_every_offending_node_is_named_at_once(write, tmp_path, capsys):
    gate = Wired(lambda x: x * x.mean((2, 3), keepdim=True))
    layers = {
        "/1/Conv' (Conv)": (nn.Conv2d(8, 8, 1), "weights are not quantised"),
        "/2/InstanceNormalization": (nn.InstanceNorm2d(8), "use a batch norm"),
        "/3/Resize": (nn.Upsample(scale_factor=2, mode="bilinear"), "nearest"),
        "/4/Mul": (gate, "multiplies two branches"),
        "/5/Pad": (nn.ReflectionPad2d(1), "with a constant"),
        "/6/Conv": (conv(8, 8), "put a quantiser before it"),
    }
    path = write(stem(), *(layer for layer, _ in layers.values()), relu(), head())
    assert main(["build", str(path), "--board", "pynq-z2", "-o", str(tmp_path / "bundle")]) == 1
    lines = capsys.readouterr().err.splitlines()
    for name, (_, advice) in layers.items():
        assert any(name in line and advice in line for line in lines), name


@pytest.mark.parametrize(
    ("name", "end"), [("CumSum", lambda x: x.cumsum(2)), ("Cast", lambda x: x.double().exp())]
)
def test_an_operator_that_the_host_lacks_is_named(write, name, end):
    with pytest.raises(IrdcError, match=rf"{name}.*end the network before it"):
        qonnx_file.load(write(stem(), head(), does(end)))
