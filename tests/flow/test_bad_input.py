"""Damaged files end in a message, never a traceback."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from irdc.flow.cli import main
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.frontend.lowering import lower
from irdc.hw.driver.errors import IrdcError

STORED = Path(__file__).parents[1] / "stored"


def scale(tensor, factor):
    values = numpy_helper.to_array(tensor)
    tensor.CopyFrom(numpy_helper.from_array(np.array(values * factor, values.dtype), tensor.name))


DAMAGE = [
    lambda graph, node, tensor: graph.node.remove(node),
    lambda graph, node, tensor: graph.initializer.remove(tensor),
    lambda graph, node, tensor: node.ClearField("attribute"),
    lambda graph, node, tensor: node.ClearField("output"),
    lambda graph, node, tensor: node.input and node.input.pop(),
    lambda graph, node, tensor: setattr(tensor, "raw_data", tensor.raw_data[:-2]),
    *(lambda graph, node, tensor, k=k: scale(tensor, k) for k in (0, -1)),
    *(
        lambda graph, node, tensor, name=name: setattr(node, "op_type", name)
        for name in ("Concat", "Conv", "Foo", "Quant", "ReduceSum", "Where")
    ),
]


@settings(max_examples=150)
@given(st.sampled_from(DAMAGE), st.integers(0, 999), st.integers(0, 999))
def test_a_damaged_graph_is_refused_or_runs(tmp_path_factory, damage, node, tensor):
    model, path = onnx.load(STORED / "model.onnx"), tmp_path_factory.getbasetemp() / "bad.onnx"
    graph = model.graph
    nodes, tensors = graph.node, graph.initializer
    damage(graph, nodes[node % len(nodes)], tensors[tensor % len(tensors)])
    onnx.save(model, path)
    try:
        loaded = qonnx_file.load(path)
        network, cpu = lower(loaded), CpuNetwork(loaded)
    except IrdcError as error:
        assert len(str(error)) < 1000
    else:
        image = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
        heads = network.evaluate(image)
        assert all(map(np.array_equal, heads, cpu.run(image)))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["import", "no.onnx", "-o", "new.onnx"], "irdc: no.onnx: No such file or directory\n"),
        (["detect", "no.onnx", "samples"], "irdc: no.onnx does not exist\n"),
    ],
)
def test_a_missing_file_is_named(capsys, command, message):
    assert main(command) == 1
    assert capsys.readouterr().err == message


@pytest.mark.parametrize(
    ("name", "factor", "message"),
    [
        ("/blocks.0/sign/act_quant/export_handler/Constant_output_0", 0, "a scale above 0"),
        ("/blocks.1/dsf/mean/Constant_output_0", -1, "powers of two"),
        ("/blocks.1/dsf/argument/Constant_output_0", 3, "powers of two"),
    ],
)
def test_an_impossible_scale_is_named(tmp_path, name, factor, message):
    model = onnx.load(STORED / "model.onnx")
    scale(next(each for each in model.graph.initializer if each.name == name), factor)
    onnx.save(model, tmp_path / "bad.onnx")
    with pytest.raises(IrdcError, match=message):
        lower(qonnx_file.load(tmp_path / "bad.onnx"))


@pytest.mark.parametrize(
    ("header", "name", "factor", "message"),
    [
        ({"classes": [1, 2, 3, 4]}, "", 1, "do not fit"),
        ({"recipe": "text"}, "", 1, "is damaged"),
        ({}, "blocks.0.conv.weight", np.nan, "conv.weight has impossible values"),
        ({}, "blocks.1.threshold.running_var", -1, "running_var has impossible values"),
    ],
)
def test_a_damaged_checkpoint_is_named(tmp_path, capsys, header, name, factor, message):
    source, path = STORED / "best.safetensors", tmp_path / "bad.safetensors"
    tensors = {
        k: v * np.float32(factor) if k == f"network:{name}" else v
        for k, v in load_file(source).items()
    }
    header = json.loads(safe_open(source, "np").metadata()["irdc"]) | header
    save_file(tensors, path, {"irdc": json.dumps(header)})
    assert main(["export", str(path), "-o", str(tmp_path / "model.onnx")]) == 1
    assert message in (error := capsys.readouterr().err)
    assert "bad.safetensors" in error
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["finn.onnx", "files.json"])
def test_a_damaged_bundle_is_named_and_kept(tmp_path, capsys, name):
    build = ["build", str(STORED / "model.onnx"), "--board", "pynq-z2", "-o", str(tmp_path / "b")]
    assert main(build) == 0
    (tmp_path / "b" / name).write_text('{"a": [')
    assert main(["verify", str(tmp_path / "b")] if name == "finn.onnx" else build) == 1
    assert f"{name} is damaged" in capsys.readouterr().err
    assert (tmp_path / "b/rtl/irdc_top.sv").exists()


def test_an_enormous_network_is_refused_before_it_is_made(capsys):
    settings = "network.widths=[2048, 2048]", "network.depths=[32, 32]", "network.heads=[8]"
    assert main(["summary", "scenes", *(f"--set={each}" for each in settings)]) == 1
    assert "the limit is 250,000,000" in capsys.readouterr().err
