"""The options that choose boxes, on a network whose outputs are written by hand."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from irdc.hw.driver.detector import Detector, HostEngine
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live.command import detect
from irdc.hw.driver.live.options import Parser, add_options
from irdc.hw.driver.spec import Head, Spec

CLASSES = "horse", "cow", "dog", "person"


class Network:
    def __init__(self):
        self.spec = Spec(256, 256, CLASSES, (Head(8, 32, 32, 8),))
        self.output = np.full((32, 32, 8), -5000, np.int16)

    def put(self, row, column, sides, **scores):
        self.output[row, column, :4] = 256 * np.log(sides)
        for name, score in scores.items():
            self.output[row, column, 4 + CLASSES.index(name)] = 256 * np.log(score / (1 - score))

    def run(self, image):
        return [self.output]


@pytest.fixture
def network():
    return Network()


@pytest.fixture
def labels(network, tmp_path, capsys):
    def labels(*arguments):
        Image.new("RGB", (256, 256)).save(tmp_path / "a.png")
        parser = Parser()
        add_options(parser)
        args = parser.parse_args(map(str, [tmp_path / "a.png", "--json", *arguments]))
        detect(lambda: Detector(HostEngine(network)), args)
        return [found["label"] for found in json.loads(capsys.readouterr().out)["detections"]]

    return labels


def test_a_horse_has_one_label_and_its_rider_another(network, labels):
    network.put(16, 16, [8, 8, 8, 8], horse=0.8, cow=0.5, dog=0.4)
    network.put(16, 17, [8, 8, 8, 8], cow=0.6)  # IoU 15/17 with the first
    network.put(16, 20, [8, 8, 8, 8], horse=0.45, dog=0.35)  # 12/20
    network.put(12, 16, [4, 8, 4, 8], person=0.7)
    assert labels() == ["horse", "person"]
    assert labels("--cross-iou", 1) == ["horse", "person", "cow", "dog"]
    assert labels("--cross-iou", 0.9) == ["horse", "person", "cow"]
    assert labels("--nms-iou", 0.65) == ["horse", "person", "horse"]
    assert labels("--classes", "Person, dog", "--max-boxes", 1) == ["person"]
    assert labels("--classes", "cow") == []  # The horse still suppresses it.
    with pytest.raises(IrdcError, match="no class cat: it has horse, cow, dog, person"):
        labels("--classes", "cat")
    with pytest.raises(IrdcError, match="from 0 to 1, not 50"):
        labels("--nms-iou", 50)


def test_the_best_300_are_kept(network, labels):
    for cell in range(1024):
        scores = {"dog": 0.9} if cell >= 724 else {"cow": 0.5}
        network.put(*divmod(cell, 32), [0.5] * 4, **scores)
    assert labels() == ["dog"] * 300
    assert labels("--max-boxes", 1000) == ["dog"] * 300 + ["cow"] * 700


def test_the_models_own_threshold_is_the_default(network, labels):
    network.put(4, 4, [2] * 4, dog=0.6)
    network.put(20, 20, [2] * 4, cow=0.2)
    assert labels() == ["dog"]
    network.spec = replace(network.spec, threshold=0.15)
    assert labels() == labels("--track") == ["dog", "cow"]
    assert labels("--threshold", 0.5) == labels("--threshold", 0.5, "--track") == ["dog"]
