"""What a recipe's [network] table builds."""

import pytest
import timm
import torch
from torch import nn

from irdc.hw.driver.errors import IrdcError
from irdc.model import checkpoint
from irdc.model.integer.freeze import freeze
from irdc.model.networks.graph import ModuleGraph
from irdc.model.networks.heads import describe
from irdc.model.recipe import load_recipe

SMALL = ["network.scale=0.125", "image_size=64"]


def test_a_graph_runs_only_what_lies_between_the_given_and_the_wanted():
    graph, ran = ModuleGraph(), []
    for name, inputs in {
        "a.0": ["x"],
        "a.1": ["a.0", "a.0"],
        "b": ["a.0"],
        "c": ["a.1", "b"],
    }.items():
        module = nn.Identity()
        module.forward = lambda *values, name=name: ran.append(name) or sum(values) + 1
        graph.add_node(name, module, inputs)
    assert graph.run({"x": 0}, ["c", "a.0"]) == [6, 1]
    ran.clear()
    assert (graph.run({"a.0": 5}, ["b"]), ran) == ([6], ["b"])


@pytest.fixture
def downloaded(monkeypatch):
    """A seeded random ResNet-18, in place of the one that timm would download."""
    torch.manual_seed(0)
    resnet = timm.create_model("resnet18", features_only=True, out_indices=range(1, 5)).eval()
    for norm in (m for m in resnet.modules() if isinstance(m, nn.BatchNorm2d)):
        nn.init.uniform_(norm.weight, 0.5, 1), nn.init.normal_(norm.running_mean, std=0.2)
    state = {name: tensor.clone() for name, tensor in resnet.state_dict().items()}
    monkeypatch.setattr(timm, "create_model", lambda *_, **__: resnet)
    return lambda x: (resnet.load_state_dict(state), resnet(x))[1]


@torch.no_grad()
def test_a_pretrained_body_computes_what_timms_resnet_does(downloaded):
    network = checkpoint.build_detector(load_recipe("voc-float"), ["a"], pretrained=True).eval()
    mean, deviation = (
        255 * torch.tensor(each).view(3, 1, 1)
        for each in (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    )
    pixels = torch.randint(256, (1, 3, 64, 64)).float()
    # timm pads with the mean colour and irdc with black, so this stem is made to pad as timm's.
    network.stem.conv.window = network.stem.conv.window._replace(padding=0)
    padded = nn.functional.pad(pixels - mean, [3] * 4) + mean
    expected = downloaded((pixels - mean) / deviation)
    torch.testing.assert_close(network.features(padded)[:4], expected, atol=1e-3, rtol=1e-3)

    with pytest.raises(IrdcError, match="has other layers than the body"):
        recipe = load_recipe("voc-float", ["method.downsample=pool"])
        checkpoint.build_detector(recipe, ["a"], pretrained=True)


@torch.no_grad()
def test_each_neck_level_adds_the_upsampled_one_above(untrained):
    network = untrained("voc-float", SMALL)
    *_, c3, c4, c5, p3, p4, p5 = network.features(torch.randint(256, (2, 3, 64, 64)))

    def conv(name, x):
        layer = network.get_submodule(f"neck.{name}.conv")
        return layer.norm(nn.functional.conv2d(x, layer.weight, padding=layer.kernel_size[0] // 2))

    above = 0
    for stage, x, found in (("stage4", c5, p5), ("stage3", c4, p4), ("stage2", c3, p3)):
        expected = conv(f"{stage}.1", (conv(f"{stage}.0", x) + above).relu()).relu()
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
        above = expected.repeat_interleave(2, 2).repeat_interleave(2, 3)


def test_the_longest_name_decides_a_blocks_bits(untrained, tmp_path):
    (tmp_path / "mine.toml").write_text(
        """
        method = {weights = "uniform", weight_bits = 2, activation_bits = 4}
        [network.bits]
        stage2 = {weights = 5, activations = 3}
        "stage2.1" = {weights = 8}
        Neck.stage3.activations = 1
        """
    )
    overrides = [*SMALL, "network.bits.stage2.3.activations=6"]
    network = untrained(f"resnet18-fpn+{tmp_path / 'mine.toml'}", overrides)
    reads = {node.name: node.inputs[0].coding.kind.bits for node in network.blueprint.nodes[1:]}
    bits = {n: (c.quantiser.bit_width, reads[n]) for n, c in network.block_convs().items()}
    assert {name: pair for name, pair in bits.items() if pair != (2, 4)} == {
        "stage2.0.conv": (5, 3),
        "stage2.1.conv": (8, 3),
        "stage2.1.shortcut.conv": (8, 3),
        "stage2.2.conv": (5, 3),
        "stage2.3.conv": (5, 6),
        "neck.stage3.0.conv": (2, 1),
        "neck.stage3.1.conv": (2, 1),
    }


def test_a_body_given_as_a_table_is_the_named_one(tmp_path):
    named = load_recipe("ssd300-vgg16")
    body = named.network.resolved_body()
    tabled = named.model_copy(update={"network": named.network.model_copy(update={"body": body})})
    (tmp_path / "mine.toml").write_text(tabled.to_toml())
    assert "vgg" not in tabled.to_toml()
    ours, theirs = (
        [(node.name, node.channels, node.coding.kind) for node in describe(recipe, 3).nodes]
        for recipe in (load_recipe(tmp_path / "mine.toml"), named)
    )
    assert ours == theirs


@pytest.mark.parametrize("recipe", ["ssd300-vgg16+ir-dc", "faster-rcnn-resnet18+bnn", "irdc-voc-l"])
def test_an_untrained_network_is_seeded_and_its_outputs_follow_the_picture(recipe):
    pixels = torch.arange(2.0 * 3 * 64 * 64).mul(37) % 251
    first, second = (freeze(checkpoint.open_network(recipe, 2, SMALL)) for _ in range(2))
    outputs = first(pixels := pixels.view(2, 3, 64, 64))
    assert all(map(torch.equal, outputs, second(pixels)))
    assert all((one != other).float().mean() > 0.5 for one, other in outputs)


def test_another_image_size_keeps_the_layers_and_anchors(untrained, tmp_path):
    network = untrained("ssd300-vgg16+ir-dc", ["network.scale=0.03"])
    checkpoint.save_detector(network, path := tmp_path / "best.safetensors")
    larger = freeze(checkpoint.load_detector(path, (320, 400)))
    outputs = larger(torch.zeros(1, 3, 320, 400))
    assert [h.anchors for h in larger.spec.heads] == [h.anchors for h in network.spec.heads]
    assert [(h.rows, h.columns) for h in larger.spec.heads] == [x.shape[2:] for x in outputs]
    with pytest.raises(IrdcError, match="too small to reach extra"):
        checkpoint.load_detector(path, (64, 64))


def test_fixed_layers_neither_learn_nor_measure():
    network = checkpoint.untrained_detector("voc-float", ["a"], SMALL).train()
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    sum(x.sum() for x in network(torch.randint(256, (2, 3, 64, 64)))).backward()
    changed = {n for n, t in network.state_dict().items() if not torch.equal(t, before[n])}
    changed |= {n for n, p in network.named_parameters() if p.grad is not None}
    assert {name.split(".")[0] for name in changed} == {
        "stage2",
        "stage3",
        "stage4",
        "neck",
        "heads",
    }
