"""The scripts in examples/, run as a user runs them, on small inputs and outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from irdc.flow.cli import main
from irdc.model.checkpoint import load_detector
from irdc.model.data.scenes import write_scenes
from irdc.model.recipe import load_recipe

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


def test_traffic(run, data, tmp_path):
    for name, frames in ("north.mp4", 6), ("south.mp4", 9):
        video = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter_fourcc(*"mp4v"), 10, (64, 64))
        scene = cv2.imread(str(data / f"JPEGImages/test0000{frames}.jpg"))
        for frame in range(frames):
            video.write(np.roll(scene, 3 * frame, axis=0))
        video.release()
    run("traffic", data, "north.mp4", "south.mp4", *BRIEF, "--set=image_size=64")

    threshold = json.loads((tmp_path / "bundle/bundle.json").read_text())["spec"]["threshold"]
    assert threshold == load_detector(tmp_path / "run").spec.threshold
    assert (tmp_path / "plots/threshold.png").exists()
    assert len(list((tmp_path / "counted").glob("*.mp4"))) == 2
    records = list(map(json.loads, (tmp_path / "counts.jsonl").read_text().splitlines()))
    assert Counter(record["image"] for record in records) == {"north.mp4": 6, "south.mp4": 9}
    assert all(record["counts"]["road"].keys() == {"up", "down"} for record in records)
    tracked = [each for record in records for each in record["detections"] if "track" in each]
    assert tracked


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
