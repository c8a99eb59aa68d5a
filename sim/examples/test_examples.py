"""The scripts in examples/, run as a user runs them, on small inputs and outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from irdc.flow.cli import main
from irdc.model.checkpoint import load_detector
from irdc.model.data.scenes import write_scenes
from irdc.model.recipe import load_recipe
from irdc.sim.foreign.layers import Wired, export

EXAMPLES = Path(__file__).parents[2] / "examples"
BRIEF = "--set=epochs=1", "--set=validations=1", "--set=compile=false"


@pytest.fixture
def run(tmp_path):
    def run(name, *arguments):
        copy = shutil.copytree(EXAMPLES / name, tmp_path / "an example")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", copy / "run.sh", *arguments],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def data(tmp_path):
    write_scenes(tmp_path / "my data", load_recipe("scenes", ["scenes=32", "image_size=64"]))
    return tmp_path / "my data"


def test_own_data(run, data, tmp_path):
    printed = run("own-data", data, *BRIEF, "--set=image_size=48x64")
    assert "Brevitas, QONNX, the FINN graph and the RTL agree on every integer of 4" in printed
    manifest = json.loads((tmp_path / "bundle/bundle.json").read_text())
    assert manifest["board"] == "pynq-z2"
    assert manifest["spec"]["classes"] == ["disc", "square", "star", "triangle"]


def test_traffic(run, tmp_path):
    """Drawn shapes stand in for vehicles, and a tiny new network for the shipped one."""
    write_scenes(tmp_path / "data", load_recipe("scenes", ["scenes=100", "image_size=48"]))
    scene = cv2.imread(str(tmp_path / "data/JPEGImages/test00000.jpg"))
    for name, speed in ("down.mp4", 1), ("up.mp4", -1):
        video = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter_fourcc(*"mp4v"), 25, (48, 48))
        for frame in range(60):
            video.write(np.roll(scene, speed * frame, axis=0))
        video.release()
    settings = "start=''", "image_size=48", "epochs=30", "optimiser.rate=6e-3", "network.stem=16"
    settings += "network.widths=[16, 32]", "network.depths=[1, 2]", "network.heads=[8]"
    run("traffic", "data", "down.mp4", "up.mp4", *BRIEF, *(f"--set={each}" for each in settings))

    threshold = json.loads((tmp_path / "bundle/bundle.json").read_text())["spec"]["threshold"]
    assert threshold == load_detector(tmp_path / "run").spec.threshold
    assert (tmp_path / "plots/threshold.png").exists()
    assert len(list((tmp_path / "counted").glob("*.mp4"))) == 2
    records = map(json.loads, (tmp_path / "counts.jsonl").read_text().splitlines())
    totals = {record["image"]: record["counts"]["road"] for record in records}
    for direction, other in ("down", "up"), ("up", "down"):
        assert totals[f"{direction}.mp4"][direction]
        assert not totals[f"{direction}.mp4"][other]


def test_new_method(run, data, tmp_path):
    narrow = "--set=image_size=32", "--set=network.scale=0.0625"
    printed = run("new-method", data, "--seeds=1", *BRIEF, *narrow)
    assert "| `ir-dc` " in printed
    assert "| `bnn+median_sign` " in printed
    assert "agree on every integer of 2" in printed

    shutil.rmtree(tmp_path / "an example")
    (trained,) = (tmp_path / "comparison/runs").glob("bnn+median_sign-*")
    assert main(["summary", str(trained)]) == 0


def test_finn_network(run, tmp_path):
    assert "the RTL agree on every integer of 4" in run("finn-network")
    report = json.loads((tmp_path / "bundle/report.json").read_text())
    assert report["input_shape"] == [24, 40, 3]
    assert report["binary_macs_per_frame"] == 9 * (12 * 20 * 13 * 13 + 6 * 10 * 21 * 21)


def test_own_yolo(run, tmp_path):
    """With YOLOX's Focus and its decoupled head, and far less between them."""

    def unit(inputs, outputs, stride=1):
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.SiLU()
        )

    def wiring(x, body, box, objectness, classes):
        x = body(torch.cat([x[..., row::2, column::2] for column in (0, 1) for row in (0, 1)], 1))
        return (
            torch.cat([box(x), objectness(x).sigmoid(), classes(x).sigmoid()], 1)
            .flatten(2)
            .permute(0, 2, 1)
        )

    torch.manual_seed(0)
    heads = (nn.Conv2d(16, outputs, 1) for outputs in (4, 1, 20))
    network = Wired(wiring, nn.Sequential(unit(12, 8), unit(8, 16, 2)), *heads)
    export(network, 255 * torch.rand(4, 3, 32, 32), tmp_path / "my yolox.onnx", torch.onnx.export)
    (tmp_path / "my pictures").mkdir()
    for index, image in enumerate(
        np.random.default_rng(0).integers(0, 256, (4, 30, 40, 3), np.uint8)
    ):
        cv2.imwrite(str(tmp_path / f"my pictures/{index}.png"), image)

    printed = run("own-yolo", "my yolox.onnx", "my pictures", "voc")
    assert "The layers that cost most" in printed
    assert "QONNX, the FINN graph and the RTL agree on every integer of 1" in printed
    assert list((tmp_path / "boxes").glob("*.png"))
