"""Each frozen layer against the trained one, on the trained network's own maps.

Layer by layer, as one rounding that falls the other way flips signs further on.
"""

import numpy as np
import pytest
import torch

from irdc.model.integer import gate
from irdc.model.integer.arithmetic import Requantiser
from irdc.model.integer.freeze import freeze, step_and_zero
from irdc.model.networks.blueprint import IMAGE
from irdc.model.networks.layers import DynamicScale

NARROW = ["network.scale=0.125", "image_size=48", "network.proposals=16"]
FPN = ["network.scale=0.125", "image_size=64", "method.weights=uniform", "method.steps=calibrated"]


def check_layers(trained, long_sums=True):
    """Every integer is near the real result's, and each map varies with the picture."""
    frozen, nodes = freeze(trained), {node.name: node for node in trained.blueprint.nodes}
    torch.manual_seed(0)
    pixels = torch.randint(256, (4, 3, *trained.recipe.image_size)).float()
    counts, names = {IMAGE: pixels}, list(frozen.inputs)
    for name, real in zip(names, trained.run(counts, names), strict=True):
        step, zero = step_and_zero(nodes[name].coding)
        counts[name] = (real / step + zero).round()
        found = frozen.layer(name)(*(counts[each] for each in frozen.inputs[name]))
        error = (found - counts[name]).abs()
        assert found.std(0).mean() > 0.1, name
        if name.endswith("output"):
            assert error.max() * step < 0.02 + 0.002 * real.abs().max(), name
        elif isinstance(trained.get_submodule(name), DynamicScale):
            # Each factor of the sigmoid's argument is a byte, so it can be off by a half.
            error = (found - counts[name].clamp(-128, 127)).abs()
            assert (error <= 1 + counts[frozen.inputs[name][0]].abs() / 4).all(), name
            assert error.mean() < 0.3 + counts[name].abs().mean() / 30, name
        elif nodes[name].coding.kind.bits == 1:
            assert not error.any(), name
        elif not long_sums:
            assert error.max() <= 1 and error.mean() < 0.1, name
        else:
            # Beside the longest sums, float32 leaves a gain only four or five bits.
            assert error.max() <= 1 + counts[name].abs().max() / 25, name
            assert error.mean() < 0.25 + counts[name].abs().mean() / 100, name


@pytest.mark.parametrize(
    "overrides",
    [
        ["network.gated=[]"],
        ["image_size=46x70", "network.widths=[12, 20]", "network.gated=[1, 2]"],
        ["network.stream_bits=5", "network.stem_bits=8", "network.head_bits=4"],
        ["network.neck=top-down", "network.neck_width=8", "network.head_depth=1"],
    ],
)
def test_gains_of_any_sign_freeze(lively, overrides):
    trained = lively(*overrides)
    for conv in trained.convs().values():
        if conv.norm is None:
            conv.weight.mul_(2)[-1] = 0
        else:
            conv.norm.weight[:3] = torch.tensor([-0.9, 0, 1e-6])
    check_layers(trained, long_sums=False)


@pytest.mark.parametrize(
    "recipe",
    [
        *(f"ssd300-vgg16+{name}" for name in ("bnn", "xnor-net", "bi-real", "ir-dc-w4", "dorefa")),
        "ssd300-mobilenet+bidet-sc",
        "vehicle-classifier",
    ],
)
def test_the_papers_networks_freeze(untrained, recipe):
    check_layers(untrained(recipe, NARROW))


@pytest.mark.parametrize(("weights", "activations"), [(1, 1), (1, 2), (3, 4), (8, 8)])
def test_a_standard_resnet_freezes_at_any_bits(untrained, weights, activations):
    bits = f"method.weight_bits={weights}", f"method.activation_bits={activations}"
    check_layers(untrained("resnet18-fpn", [*FPN, *bits]))


@pytest.mark.parametrize("weights", [4, 8])
def test_sums_too_long_for_float32_are_narrowed_and_keep_their_gain(lively, weights):
    wide = "network.stem=512", "network.widths=[512]", "network.depths=[1]", "network.heads=[4]"
    bits = f"method.weight_bits={weights}", "method.activation_bits=8", "network.gated=[]"
    check_layers(lively(*wide, *bits, "image_size=16"))


def test_a_channel_that_never_varied_freezes_as_a_step_at_its_mean():
    gain, reach = torch.tensor([5000.0, -5000]), torch.full((2,), 13_824.0)
    layer = Requantiser(gain, -gain * 40.5, reach, 8, signed=True)
    found = layer(torch.tensor([-9000.0, 40, 41, 9000]).view(-1, 1, 1, 1))
    assert found.flatten(1).T.tolist() == [[-128, -128, 127, 127], [127, 127, -128, -128]]


def test_a_gate_on_a_full_hd_map_takes_an_exact_mean():
    """Its sums pass 2**24, where float32 would lose the 1 that decides this rounding."""
    pixels = 1088 * 1920
    layer = gate.DynamicScale(torch.tensor([0.0, 1, 0]), torch.ones(2), pixels, step=1 / 32)
    assert layer.mean.shift == 21
    u = torch.full((1, 2, pixels), 100.0)
    for channel, total in enumerate((201 * 2**20 - 1, 201 * 2**20)):  # 100.5 in the mean's steps
        u[0, channel, : total - 100 * pixels] += 1
    seen = []
    layer.channel.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    layer(u.view(1, 2, 1088, 1920))
    np.testing.assert_array_equal(seen[0].flatten(), [100, 101])
