"""The files here were written by irdc 0.1.0: an unfinished run, and part of its bundle."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from qonnx.core.modelwrapper import ModelWrapper

from irdc.flow import models
from irdc.flow.backends import open_detector
from irdc.flow.boards import load_board
from irdc.flow.bundle import steps
from irdc.flow.cli import main
from irdc.flow.dataflow import design, finn_ops
from irdc.flow.graph import ops
from irdc.flow.target import Target
from irdc.flow.verify import format_1
from irdc.flow.verify.stages import compare_software, execute_finn
from irdc.hw.driver.bundle import Bundle
from irdc.model.checkpoint import load_detector

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["best.safetensors", "model.onnx", "."])
def test_a_model_gives_the_integers_that_it_gave(name):
    image, expected = Bundle.open(HERE).test_frame()
    with open_detector(HERE / name) as detector:
        assert detector.spec == Bundle.open(HERE).spec
        (found,) = detector.outputs([image])
    assert all(map(np.array_equal, found, expected))


def test_its_finn_graph_verifies_against_brevitas_and_qonnx():
    bundle, frozen = Bundle.open(HERE), models.frozen(HERE / "best.safetensors")
    image, expected = bundle.test_frame()
    graph = format_1.load(HERE / "finn.onnx")
    (found,), mismatches = compare_software(bundle, graph, frozen, [image], may_round=False)
    assert not mismatches
    assert all(map(np.array_equal, found, expected))


def test_its_finn_graph_runs_in_finns_executor():
    image, expected = Bundle.open(HERE).test_frame()
    model = ModelWrapper(str(HERE / "finn.onnx"))
    found = execute_finn(model, {"pixel": image[None].astype(np.float32)})
    for output, wanted in zip(model.graph.output, expected, strict=True):
        assert np.array_equal(found[output.name][0], wanted)


def test_its_export_builds_into_the_same_units():
    build, stored = steps.front(HERE / "model.onnx"), finn_ops.load(HERE / "finn.onnx")
    assert any(isinstance(operator, ops.DynamicScale) for operator in build.graph.operators)
    network = design.plan(build.graph, build.spec, Target(load_board("pynq-z2"))).network
    assert list(map(type, network.units)) == list(map(type, stored.units))
    image, _ = Bundle.open(HERE).test_frame()
    ours, theirs = (list(each.run(image).values()) for each in (network, stored))
    np.testing.assert_equal(ours, theirs)  # Every stream, however the units are folded.


def test_a_run_resumes(tmp_path, capsys):
    for name in ("best.safetensors", "last.safetensors", "recipe.toml"):
        shutil.copy(HERE / name, tmp_path)
    assert main(["train", "scenes", "--resume", "--out", str(tmp_path)]) == 0
    assert "Resuming after 80 images" in capsys.readouterr().err
    before, after = (load_detector(each / "last.safetensors") for each in (HERE, tmp_path))
    assert 0 < (after.stem.conv.weight - before.stem.conv.weight).abs().max() < 0.01
