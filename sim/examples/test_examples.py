"""The scripts in examples/, run as a user runs them, on small inputs and outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from irdc.flow.cli import main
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
