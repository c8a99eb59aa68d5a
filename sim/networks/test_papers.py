"""The papers' networks and methods, narrowed, from the recipe to the RTL and the boxes."""

import numpy as np
import pytest
import torch

from irdc.flow import bundle
from irdc.flow.backends import open_detector
from irdc.flow.verify import verify
from irdc.model.integer.freeze import freeze

NARROW = ["network.scale=0.0625", "image_size=45x52", "network.proposals=8"]


@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("ssd300-vgg16+bidet-sc", []),
        ("ssd300-vgg16+ir-dc-w4", []),
        ("ssd300-mobilenet+xnor-net", ["network.scale=0.03"]),
        ("ssd300-mobilenet+dorefa", ["network.scale=0.03"]),
        ("faster-rcnn-resnet18+bnn", []),
        ("faster-rcnn-resnet20+ir-dc", []),
        ("vehicle-classifier", []),
    ],
)
def test_every_stage_agrees(untrained, saved, noise, check_timing, recipe, overrides):
    network = freeze(untrained(recipe, [*NARROW, *overrides]))
    path = saved(network)
    folder = bundle.cached_bundle(path, "zcu104")
    pictures = noise(folder, 8)
    results = verify(folder, pictures, network, every_stream=True)
    check_timing(folder, results, latency_tolerance=0.05)
    with torch.no_grad():
        outputs = network(torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2).float())
    assert all(output.std(0).mean() > 1 for output in outputs)  # Each depends on the picture.


def test_the_host_finishes_a_two_stage_detector(untrained, saved, noise):
    folder = bundle.cached_bundle(
        saved(freeze(untrained("faster-rcnn-resnet18+bnn", NARROW))), "zcu104"
    )
    found = {}
    for backend in ("cpu", "sim"):
        with open_detector(folder, backend) as detector:
            found[backend] = [detector.detect(picture, 0.2) for picture in noise(folder, 2)]
    assert found["cpu"] == found["sim"]
    assert all(found["sim"])


def test_cocos_eighty_classes_fit_through_the_shell(untrained, saved, noise):
    shape = "network.head=ssd", "network.widths=[8]", "network.depths=[1]", "network.stem=8"
    small = "image_size=16", "network.scale=0.03"
    network = freeze(untrained("scenes", [*shape, *small], list(map(str, range(80)))))
    assert max(head.channels for head in network.spec.heads) == 6 * 85
    folder = bundle.cached_bundle(saved(network))
    assert len(verify(folder, noise(folder, 2), network)) == 2
