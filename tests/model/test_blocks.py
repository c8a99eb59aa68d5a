import numpy as np
import pytest
import torch

from irdc.model.checkpoint import untrained_detector
from irdc.model.networks.layers import BatchNorm, DynamicScale
from irdc.model.networks.routing import AbsMaxPool


@pytest.mark.parametrize("spread", [1, 30])
def test_dynamic_scale_follows_its_equation(spread):
    torch.manual_seed(0)
    gate = DynamicScale(5).double()
    gate.channel.weight.data = torch.tensor([[[0.9, -0.4, 0.2]]]).double()
    u = spread * torch.randn(1, 5, 2, 4).double()
    z = u[0].numpy()
    channel = np.correlate(z.mean((1, 2)).clip(-4, 127 / 32), [0.9, -0.4, 0.2], "same").clip(-4, 4)
    pixel = np.tensordot(gate.pixel.weight.detach().flatten(), z, 1).clip(-8, 8)
    expected = 2 * z / (1 + np.exp(-channel[:, None, None] * pixel))
    assert np.allclose(gate(u)[0].detach(), expected, atol=1e-5)
    assert torch.autograd.gradcheck(gate, u.requires_grad_())


def test_a_block_pads_with_minus_one_and_pools_and_repeats_its_shortcut():
    torch.manual_seed(0)
    shape = "network.stem=2", "network.widths=[2, 5]", "network.depths=[1, 1]", "network.heads=[8]"
    network = untrained_detector("scenes", ["a"], [*shape, "network.gated=[]"])
    block = network.requires_grad_(False).get_submodule("stage2.0")
    block.activation.norm.bias.fill_(-2.01)
    x = torch.randint(64, (1, 2, 5, 5)) / 16
    (y,) = network.run({"stage1.0.clip": x}, ["stage2.0.clip"])
    bits = np.pad(np.where(x[0] > 2, 1, -1), ((0, 0), (1, 1), (1, 1)), constant_values=-1)
    latent = block.conv.weight.numpy()
    weight = np.sign(latent - latent.mean((1, 2, 3), keepdims=True))
    for (c, row, column), value in np.ndenumerate(y[0].numpy()):
        z = (weight[c] * bits[:, 2 * row : 2 * row + 3, 2 * column : 2 * column + 3]).sum()
        shortcut = x[0, c % 2, 2 * row : 2 * row + 2, 2 * column : 2 * column + 2].max().item()
        assert value == np.clip(shortcut + 0.5 * z, 0, 63 / 16)


def test_the_batch_norm_that_is_compiled_equals_torchs(monkeypatch):
    torch.manual_seed(0)
    x, upstream = 3 + 2 * torch.randn(8, 3, 16, 16), torch.randn(8, 3, 16, 16)
    results = []
    for compiling in (False, True):
        monkeypatch.setattr(torch.compiler, "is_compiling", lambda answer=compiling: answer)
        norm, given = BatchNorm(3, gain=0.7), x.clone().requires_grad_()
        y = norm(given)
        y.backward(upstream)
        results.append([y, given.grad, norm.weight.grad, norm.running_mean, norm.running_var])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_abs_max_pooling_keeps_the_sign_and_gives_ties_to_the_positive():
    x = torch.tensor([[[[1.0, -5, 3, -3, -2], [2, 4, 0, 1, -1]]]], requires_grad=True)
    y = AbsMaxPool(2)(x)
    y.backward(torch.tensor([[[[1.0, 2, 3]]]]))
    assert y.flatten().tolist() == [-5, 3, -2]
    assert x.grad.flatten().tolist() == [0, 1, 2, 0, 3, 0, 0, 0, 0, 0]


def test_the_vehicle_classifier_widens_by_concatenating(untrained):
    network = untrained("vehicle-classifier", ["network.scale=0.125", "image_size=32"])
    x = torch.randint(-128, 128, (1, 8, 6, 6)) / 16
    (y,) = network.run({"stage1.3.clip": x}, ["stage2.0.concat"])
    assert network.get_parameter("stage2.0.conv.weight").shape == (8, 8, 3, 3)
    assert torch.equal(y[:, 8:], AbsMaxPool(2)(x))


def test_a_resnets_own_shortcut_goes_round_two_convolutions(untrained):
    network = untrained("faster-rcnn-resnet18+bnn", ["network.scale=0.125", "image_size=32"])
    for second in network.convs(["stage1.1", "stage1.3"]).values():
        second.norm.weight.zero_(), second.norm.bias.zero_()
    pixels = torch.randint(256, (1, 3, 32, 32))
    assert torch.equal(*network.run({"image": pixels}, ["stem.pool", "stage1.3.clip"]))
