"""Every method and network of the papers: it trains, it freezes, and it has the papers' size."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from irdc.flow.cli import main
from irdc.flow.frontend import qonnx_file
from irdc.model.checkpoint import load_detector
from irdc.model.data.scenes import write_scenes
from irdc.model.integer.freeze import freeze
from irdc.model.quantisers.activations import STEP
from irdc.model.recipe import load_recipe

NARROW = ["network.scale=0.125", "image_size=48", "network.proposals=16"]
BRIEF = [*NARROW, "epochs=1", "batch_size=8", "validations=1"]


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "scenes"
    write_scenes(folder, load_recipe("scenes", ["scenes=16", "image_size=48"]))
    return folder


def train(recipe, data, out, *overrides):
    settings = [f"--set={setting}" for setting in (*BRIEF, *overrides)]
    assert main(["train", recipe, "--data", str(data), "--out", str(out), *settings]) == 0


def answer(capsys, *arguments):
    capsys.readouterr()
    assert main([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("recipe", "terms"),
    [
        ("ssd300-vgg16+twn", set()),
        ("ssd300-mobilenet+autobidet", {"bottleneck", "prior"}),
        ("faster-rcnn-resnet18+bidet-sc+schedule-visdrone", {"proposal", "bottleneck", "prior"}),
        ("faster-rcnn-resnet20+ir-dc-w4", {"proposal", "retention", "kl"}),
    ],
)
def test_a_row_trains_and_is_scored(scenes, tmp_path, capsys, recipe, terms):
    train(recipe, scenes, tmp_path)
    heading = (tmp_path / "metrics.csv").read_text().splitlines()[0].split(",")
    always = {"images", "epoch", "seconds", "loss", "map", "threshold"}
    assert set(heading) - always == {"class", "box", *terms}
    assert answer(capsys, "eval", tmp_path, "--data", scenes)["metric"] == "voc07"
    floats = "twn" in recipe
    assert main(["export", str(tmp_path), "-o", str(tmp_path / "model.onnx")]) == floats
    assert ("no hardware" in capsys.readouterr().err) == floats


@pytest.mark.parametrize(
    "recipe",
    [
        "faster-rcnn-resnet18+ir-dc",
        "faster-rcnn-resnet18+dorefa",
        "faster-rcnn-resnet18+ssd300-mobilenet+bi-real",
        "vehicle-classifier+faster-rcnn-resnet18",
    ],
)
def test_the_host_runs_the_roi_head_exactly(untrained, saved, recipe):
    trained = untrained(recipe, [*NARROW, "network.head=faster-rcnn"])
    frozen = freeze(trained)
    crops = torch.randint(-40, 40, (20, frozen.spec.heads[0].channels, 7, 7)).float()
    found = qonnx_file.roi_head_of(qonnx_file.load(saved(frozen)))(crops.numpy())
    np.testing.assert_array_equal(found, frozen.roi_head(crops))
    assert np.corrcoef(found.ravel(), trained.regions(crops * STEP).ravel())[0, 1] > 0.95


def test_the_float_networks_have_the_papers_sizes(capsys):
    names = "ssd300-vgg16+float", "faster-rcnn-resnet18+float", "faster-rcnn-resnet18+bnn"
    ssd, rcnn, binary = answer(capsys, "summary", *names).values()
    assert (ssd["megabytes"], ssd["mflops"]) == pytest.approx((100.28, 31_750), rel=0.015)
    assert (rcnn["megabytes"], rcnn["mflops"]) == pytest.approx((47.35, 36_013), rel=0.03)
    real = binary["macs"] - binary["block_macs"]
    assert binary["mflops"] == pytest.approx((real + binary["block_macs"] / 64) / 1e6)
    # ResNet-18's sixteen 3×3 convolutions, and the proposal network's, at one bit a weight
    pairs = [(64, 64)] * 4 + [(256, 512)]
    pairs += [pair for c in (128, 256, 512) for pair in [(c // 2, c)] + [(c, c)] * 3]
    bits = sum(9 * inputs * outputs for inputs, outputs in pairs)
    assert binary["megabytes"] * 2**20 == bits / 8 + 4 * (binary["parameters"] - bits)


def test_a_classifier_learns_class_folders_and_starts_a_detector(scenes, tmp_path, capsys):
    rng = np.random.default_rng(0)
    for split, count in (("Train", 24), ("test", 3)):
        for channel, name in enumerate(("red", "green", "train")):
            (folder := tmp_path / "data" / split / name).mkdir(parents=True)
            for n in range(count):
                pixels = rng.integers(0, 90, (20 + n, 30, 3)) + 150 * (np.arange(3) == channel)
                Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{name}{n}.png")
    run, data = tmp_path / "classifier", tmp_path / "data"
    train("vehicle-classifier", data, run, "epochs=5", "image_size=32", "optimiser.rate=1e-2")
    report = answer(capsys, "eval", run, "--data", data)
    assert (report["metric"], report["map"]) == ("top1", 1)
    assert report["confusion"] == [[3, 0, 0], [0, 3, 0], [0, 0, 3]]
    assert (run / "confusion.png").exists()
    (best, *_) = answer(capsys, "detect", run, data / "test/red/red0.png")["detections"]
    assert (best["label"], best["box"]) == ("red", [0, 0, 30, 20])

    train("faster-rcnn-resnet18", scenes, tmp_path / "rcnn", f"start={run}", "optimiser.rate=1e-9")
    detector, body = load_detector(tmp_path / "rcnn"), load_detector(run)
    assert detector.recipe.method == body.recipe.method
    for name in ("stage1.0.conv.weight", "stage4.3.conv.weight"):  # The second is the RoI head's.
        torch.testing.assert_close(detector.get_parameter(name), body.get_parameter(name))
    assert main(["train", "bnn", "--data", str(data), "--out", str(tmp_path / "no")]) == 1
    assert "holds no VOC" in capsys.readouterr().err
