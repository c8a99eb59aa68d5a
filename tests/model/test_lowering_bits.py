"""Lowering the bits of a trained float network."""

import pytest
import torch
from torch.nn import functional

from irdc.flow.cli import main
from irdc.model import checkpoint
from irdc.model.data.scenes import OUTLINES
from irdc.model.networks.blueprint import SAME
from irdc.model.networks.layers import Conv
from irdc.model.quantisers.weights import Standardised, Uniform, standardise
from irdc.model.recipe import load_recipe
from irdc.model.train import calibrate
from irdc.model.train.distil import for_inference
from irdc.model.train.rounding import PatchCovariance, compensated
from irdc.model.train.transfer import transfer, with_defaults_of

SMALL = ["network.scale=0.125", "image_size=64", "network.pretrained=''"]


def smooth_noise(count, channels, side):
    coarse = functional.interpolate(torch.randn(count, channels, 3, 3), side, mode="bilinear")
    return coarse + 0.1 * torch.randn_like(coarse)


@torch.no_grad()
def test_compensated_rounding_beats_the_nearest_levels_on_other_pictures():
    torch.manual_seed(0)
    conv, quantiser, covariance = Conv(20, 8, SAME), Uniform(4, 8), PatchCovariance()
    quantiser.calibrate(conv.weight)
    for _ in range(2):
        covariance(conv, (smooth_noise(40, 20, 8),))
    rounded = compensated(conv.weight, covariance.result(), quantiser)
    assert torch.equal(quantiser(rounded)[0], rounded)
    x = smooth_noise(8, 20, 8)
    ours, nearest = (
        functional.conv2d(x, each - conv.weight).var()
        for each in (rounded, quantiser(conv.weight)[0])
    )
    assert ours < nearest / 2


@torch.no_grad()
def test_matched_norms_give_the_sources_means_and_variances(untrained):
    source = untrained("voc-float", SMALL)
    network = checkpoint.untrained_detector("irdc-voc-l", source.classes, SMALL)
    transfer(source, network)
    pixels = torch.randint(256, (8, 3, 64, 64))
    calibrate.calibrate_weights(network)
    calibrate.calibrate_steps(network, source, pixels)
    calibrate.match_norms(network, source, pixels)
    moments = []
    for each in (network, source):
        norm = each.get_submodule("neck.stage2.1.conv.norm")
        norm.register_forward_hook(lambda _, __, y: moments.append(torch.std_mean(y, (0, 2, 3))))
        each(pixels)
    torch.testing.assert_close(*moments, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("bits", [1, 3, 8])
def test_uniform_weights_are_stored_in_their_own_bits(untrained, tmp_path, bits):
    overrides = [*SMALL, "network.bits={}", f"method.weight_bits={bits}"]
    network = untrained("irdc-voc-l", overrides)
    checkpoint.save_detector(network, path := tmp_path / "best.safetensors")
    pixels = torch.randint(256, (2, 3, 64, 64))
    assert all(map(torch.equal, checkpoint.load_detector(path)(pixels), network(pixels)))
    stored = sum(map(len, checkpoint.read(path)[1]["packed"].values()))
    assert stored == sum(c.weight.numel() for c in network.block_convs().values()) * bits // 8


def lowered(recipe, teacher, folder, *settings):
    """What a very short run of a recipe makes of a teacher."""
    checkpoint.save_detector(teacher, path := folder / "teacher.safetensors")
    brief = [*SMALL, f"teacher={path}", "classes=[]", "scenes=16", "epochs=0.5", "validations=1"]
    arguments = [f"--set={setting}" for setting in (*brief, *settings)]
    assert main(["train", recipe, "--out", str(folder / "run"), *arguments]) == 0
    return checkpoint.load_detector(folder / "run")


def test_a_run_starts_from_its_float_teacher_and_stays_near_it(untrained, tmp_path):
    teacher = untrained("voc-float", SMALL, classes=tuple(OUTLINES))
    settings = "network.bits={}", "method.weight_bits=6", "method.activation_bits=7"
    network = lowered("irdc-voc-l", teacher, tmp_path, *settings)
    pixels = torch.randint(256, (4, 3, 64, 64))
    ours, theirs = (each.features(pixels)[0] for each in (network, teacher))
    assert (ours - theirs).norm() < 0.1 * theirs.norm()


def test_one_bit_weights_start_as_the_teachers_signs_and_projections_keep_four(untrained, tmp_path):
    teacher = untrained("irdc-voc-l", SMALL, classes=tuple(OUTLINES))
    settings = "compile=false", "batch_size=8", "optimiser.rate=1e-6"
    ours, theirs = lowered("irdc-voc-m", teacher, tmp_path, *settings).convs(), teacher.convs()
    block, projection = ours["stage3.1.conv"], ours["stage3.1.shortcut.conv"]
    assert isinstance(block.quantiser, Standardised)
    signs = standardise(theirs["stage3.1.conv"].quant_weight()).sign()
    assert (block.quant_weight() == signs).float().mean() > 0.99
    assert isinstance(projection.quantiser, Uniform)
    assert projection.quantiser.bit_width == 4


@pytest.mark.parametrize("recipe", ["voc-float", "irdc-voc-l", "irdc-voc-m"])
@torch.no_grad()
def test_a_teacher_with_folded_norms_gives_the_same_features(untrained, recipe):
    network, pixels = untrained(recipe, SMALL), torch.randint(256, (2, 3, 64, 64))
    before = network.features(pixels)[0]
    after = for_inference(network, torch.float32).features(pixels)[0]
    assert not any(conv.quantiser or conv.norm for conv in network.block_convs().values())
    assert (after - before).norm() < 0.01 * before.norm()


def test_fine_tuning_takes_the_settings_that_belong_to_its_start(untrained):
    start = untrained("irdc-voc-l", SMALL)
    recipe = with_defaults_of(start, load_recipe("finetune", ["optimiser.backbone=0.5"]))
    assert (recipe.image_size, recipe.compile) == ((64, 64), False)
    assert (recipe.optimiser.muon, recipe.optimiser.fixed) == (False, ("stem", "stage1"))
    assert recipe.optimiser.backbone == 0.5
    assert recipe.optimiser.rate == load_recipe("finetune").optimiser.rate
    assert (recipe.teacher, recipe.classes) == ("", ())
