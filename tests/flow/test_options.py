import json
from pathlib import Path

import numpy as np
import pytest
import torch
from brevitas.nn import QuantLinear

from irdc.flow import models
from irdc.flow.boards import load_board
from irdc.flow.bundle import steps
from irdc.flow.bundle.options import read_budget
from irdc.flow.cli import main
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.graph import ops
from irdc.hw.driver.errors import IrdcError
from irdc.model.checkpoint import save_detector
from irdc.model.integer.arithmetic import convolution, quantiser
from irdc.model.integer.random_network import random_detector

STORED = Path(__file__).parents[1] / "stored"
HALF = {"lut": 26600, "ff": 53200, "bram36": 70, "uram": 0, "dsp": 110, "slice": 6650}


@pytest.mark.parametrize(
    ("caps", "counts"),
    [
        ([], {}),
        (["50%"], HALF),
        (["dsp=0", "0.5"], HALF | {"dsp": 0}),
        (["LUTs=20k, BRAM=33%", "ff=.1"], {"lut": 20000, "bram36": 46, "ff": 10640}),
        (["bram36=12.5,dsp=100%"], {"bram36": 12.5, "dsp": 220}),
        (["slices=80%"], {"slice": 10640}),
    ],
)
def test_a_budget_is_shares_or_counts(caps, counts):
    assert read_budget(caps, load_board("pynq-z2")) == counts


@pytest.mark.parametrize(
    "cap", ["", "50", "lut=150%", "lut=-5", "lut=20,000", "cores=2", "dsp=nan"]
)
def test_a_budget_that_is_unclear_is_refused(cap):
    with pytest.raises(IrdcError, match="budget"):
        read_budget([cap], load_board("pynq-z2"))


def outputs_at(model, size):
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    network = CpuNetwork(qonnx_file.load(models.resolve(model, size)))
    assert (network.spec.height, network.spec.width) == size
    return torch.from_numpy(image).permute(2, 0, 1)[None].float(), network.run(image)


def check(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs[0].permute(1, 2, 0))


def test_a_file_at_another_size_is_the_same_network(saved):
    network = random_detector((32, 32), 8, [(8, 1), (16, 2)], [1, 2])
    image, found = outputs_at(saved(network), (48, 80))
    check(found, network(image))


def test_a_network_from_elsewhere_takes_another_size_unless_a_layer_fixes_it(saved):
    torch.manual_seed(0)
    layers = (
        quantiser(8, False),
        convolution(torch.randint(-7, 8, (4, 3, 3, 3)), 4),
        quantiser(16, True),
    )
    network = torch.nn.Sequential(*layers)
    image, found = outputs_at(saved(network, (8, 8)), (6, 12))
    check(found, [network(image).detach()])

    linear = torch.nn.Sequential(*layers, torch.nn.Flatten(), QuantLinear(144, 2, bias=False))
    with pytest.raises(IrdcError, match="cannot take 6x12"):
        models.resolve(saved(linear, (8, 8)), (6, 12))


def test_a_gated_run_is_frozen_again_for_its_new_size(untrained, tmp_path):
    run = tmp_path / "best.safetensors"
    save_detector(untrained("scenes+dsf", ["image_size=32"]), run)
    image, found = outputs_at(run, (32, 96))
    check(found, models.frozen(run, (32, 96))(image))


@pytest.mark.parametrize("size", [(16, 24), (48, 80), (64, 64), (96, 160)])
def test_a_gate_in_a_file_is_within_a_step_of_one_frozen_again(size):
    def gates_of(model):
        graph = steps.front(models.resolve(model, size)).graph
        return [each for each in graph.operators if isinstance(each, ops.DynamicScale)]

    (ours,), (theirs,) = map(gates_of, (STORED / "model.onnx", STORED / "best.safetensors"))
    assert ours.input.shape == theirs.input.shape
    exponent = theirs.mean_shift + theirs.channel_shift - ours.mean_shift - ours.channel_shift
    assert abs(ours.mean_shift - theirs.mean_shift) <= 1
    kernel = np.multiply(ours.channel_kernel, 2.0**exponent)
    np.testing.assert_allclose(kernel, theirs.channel_kernel, atol=2)


def test_build_takes_a_size(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = ["build", str(STORED / "best.safetensors"), "--board", "pynq-z2", "--no-vivado"]
    assert main([*command, "--image-size", "24X40", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["input_shape"] == [24, 40, 3]
    assert Path("build/best-24x40-pynq-z2/bundle.json").is_file()
    monkeypatch.delattr(models, "frozen")  # It is refused before any work.
    assert main([*command, "--image-size", "5000"]) == 1
    assert "4096" in capsys.readouterr().err
