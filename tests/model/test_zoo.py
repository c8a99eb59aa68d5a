"""The shipped models keep their accuracy."""

from dataclasses import replace

import pytest

from irdc.flow.backends import open_detector
from irdc.model import catalog
from irdc.model.data import open_dataset
from irdc.model.metrics import assess
from irdc.model.metrics.inference import LOWEST_SCORE, detect_all

EVERY = 16  # Of the shared VOC test pictures, which leaves 78.
MAP = {"irdc-voc": 0.538, "irdc-voc-l": 0.712}  # So few pictures score higher than the whole set.


@pytest.fixture(scope="module")
def pictures(shared_data):
    test = open_dataset([shared_data / "voc"], "test")
    return replace(test, samples=test.samples[::EVERY])


@pytest.mark.parametrize("name", catalog.models())
def test_a_frozen_model_scores_what_it_did(pictures, name):
    with open_detector(name) as detector:
        report = assess(pictures, detect_all(detector, pictures, LOWEST_SCORE))
    assert report.map == pytest.approx(MAP[name], abs=0.005)
    assert catalog.checkpoint_of(name).stat().st_size <= 12_000_000
