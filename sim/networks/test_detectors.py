"""Whole detectors, through the driver and the shell."""

import pytest
import torch
from brevitas.nn import QuantConv2d, QuantIdentity
from brevitas.quant import Uint8ActPerTensorFloat

from irdc.flow import bundle
from irdc.flow.cli import main
from irdc.flow.verify import MismatchError, verify
from irdc.model.integer.random_network import random_detector

SMALL = {"size": (36, 40), "stem": 8, "blocks": [(8, 1), (12, 2)], "heads": [1, 2], "gated": [2]}
ODD = {
    "size": (50, 70),
    "stem": 7,
    "blocks": [(13, 2), (13, 1), (5, 2)],
    "heads": [2, 3],
    "gated": [1],
}
WIDE = {
    "size": (64, 64),
    "stem": 48,
    "blocks": [(48, 1), (96, 2), (96, 1), (192, 2), (192, 2)],
    "heads": [3, 4, 5],
    "gated": [5],
}


@pytest.mark.parametrize(
    ("shape", "board", "fps"),
    [
        (SMALL, "pynq-z2", None),
        ({**ODD, "classes": 7, "bits": 4}, "pynq-z1", None),
        ({**ODD, "bits": 8, "seed": 1}, "ultra96-v2", 7000),
        ({**WIDE, "classes": 1}, "zcu104", None),
    ],
    ids=["small", "odd", "odd-slow", "wide"],
)
def test_every_stage_agrees_on_every_stream(saved, noise, check_timing, shape, board, fps):
    network = random_detector(**shape)
    folder = bundle.cached_bundle(saved(network), board, fps)
    check_timing(folder, verify(folder, noise(folder, 10), network, every_stream=True))


@pytest.mark.parametrize("layer", ["xnor_0", "xnor_1"])
def test_a_flipped_weight_bit_is_traced_to_its_layer(saved, noise, tmp_path, layer):
    folder = tmp_path / "bundle"
    bundle.build(saved(random_detector(**SMALL)), "pynq-z2", folder)
    memory = folder / "rtl" / f"{layer}_weights.mem"
    first, rest = memory.read_text().split("\n", 1)
    memory.write_text(f"{int(first, 16) ^ 1:0{len(first)}x}\n{rest}")

    with pytest.raises(MismatchError, match=f"the RTL differs .* first at layer {layer} "):
        verify(folder, noise(folder, 3))


def test_a_different_brevitas_network_is_caught(saved, noise):
    network = random_detector(**SMALL)
    folder = bundle.cached_bundle(saved(network))
    network.get_parameter("blocks.1.conv.conv.weight")[0, 0] *= -1
    with pytest.raises(
        MismatchError, match=r"QONNX differs from Brevitas, .*blocks\.1/conv/requantise"
    ):
        verify(folder, noise(folder, 1), network)


def test_the_command_reports_a_bad_picture_and_writes_waves(saved, tmp_path, capsys):
    folder, waves, bad = (
        bundle.cached_bundle(saved(random_detector(**SMALL))),
        tmp_path / "a b.vcd",
        tmp_path / "bad.png",
    )
    bad.write_text("not a picture")

    assert main(["verify", str(folder), str(bad), "samples", "--waves", str(waves)]) == 1
    printed = capsys.readouterr()
    assert "agree on every integer of 4 pictures" in printed.out
    assert "bad.png" in printed.err
    assert "xnor_1_out_tvalid" in waves.read_text()


def test_a_foreign_networks_rounding_is_reported_but_a_wrong_layer_fails(saved, tmp_path, capsys):
    torch.manual_seed(0)
    options = {"scaling_impl_type": "const", "scaling_init": 1}
    layers = QuantIdentity(Uint8ActPerTensorFloat, **options), QuantConv2d(3, 9, 3)
    path = saved(torch.nn.Sequential(*layers, QuantIdentity(bit_width=10, **options)), (24, 24))
    bundle.build(path, "pynq-z2", tmp_path / "b")
    assert main(["verify", str(tmp_path / "b")]) == 0
    assert "rounding alone makes a difference" in capsys.readouterr().out

    layers[1].bias.data[0] += 0.002  # A step, in one channel of nine
    path = saved(torch.nn.Sequential(*layers, QuantIdentity(bit_width=10, **options)), (24, 24))
    path.replace(tmp_path / "b/model.onnx")
    assert main(["verify", str(tmp_path / "b")]) == 1
    assert "the FINN graph differs from QONNX, first at layer /1/Conv" in capsys.readouterr().err
