"""Faster R-CNN's RoI head, as the looped schedule gets it."""

import numpy as np
import pytest
import torch

from irdc.flow.bundle import steps
from irdc.model.integer.freeze import freeze


@pytest.mark.parametrize("recipe", ["faster-rcnn-resnet20+ir-dc", "faster-rcnn-resnet18+bi-real"])
def test_its_integer_graph_gives_what_brevitas_gives(untrained, saved, recipe):
    frozen = freeze(untrained(recipe, ["network.scale=0.125", "image_size=64"]))
    graph = steps.front(saved(frozen)).roi_head
    crop = np.random.default_rng(0).integers(0, 40, graph.input.shape)
    wanted = frozen.roi_head(torch.tensor(crop).permute(2, 0, 1)[None].float())
    assert wanted.std() > 0
    np.testing.assert_array_equal(graph.evaluate(crop)[0].ravel(), wanted.ravel())
