"""The files here were written by irdc 0.1.0: an unfinished run, and part of its bundle."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from irdc.flow.backends import open_detector
from irdc.flow.cli import main
from irdc.flow.verify import format_1
from irdc.hw.driver.bundle import Bundle
from irdc.model.checkpoint import load_detector

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["best.safetensors", "model.onnx", "."])
def test_a_model_gives_the_integers_that_it_gave(name):
    image, expected = Bundle.open(HERE).test_frame()
    with open_detector(HERE / name) as detector:
        assert detector.spec == Bundle.open(HERE).spec
        (found,) = detector.outputs([image])
    assert all(map(np.array_equal, found, expected))


def test_a_finn_graph_gives_them_too():
    image, expected = Bundle.open(HERE).test_frame()
    assert all(map(np.array_equal, format_1.load(HERE / "finn.onnx").evaluate(image), expected))


def test_a_run_resumes(tmp_path, capsys):
    for name in ("best.safetensors", "last.safetensors", "recipe.toml"):
        shutil.copy(HERE / name, tmp_path)
    assert main(["train", "scenes", "--resume", "--out", str(tmp_path)]) == 0
    assert "Resuming after 80 images" in capsys.readouterr().err
    before, after = (load_detector(each / "last.safetensors") for each in (HERE, tmp_path))
    assert 0 < (after.stem.conv.weight - before.stem.conv.weight).abs().max() < 0.01
