"""Choosing a threshold: the counts, the confusions and their plots."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irdc.model.data import Dataset, Sample
from irdc.model.metrics import Detections, evaluate, plots

CLASSES = "cat", "dog", "$eel$"


def cell(n):
    return [20 * n, 0, 20 * n + 10, 10]


def scene(truth, found, metric="voc12"):
    """One picture with an object of each label in `truth`, and (place, label, score) detections."""
    labels, zeros = np.array(truth), np.zeros(len(truth), int)
    boxes = np.array([cell(n) for n in range(len(truth))], float)
    marks = zeros > 0, zeros > 0, boxes[:0], zeros + 100.0, zeros
    sample = Sample(Path(), 0, 0, boxes, labels, *marks, "")
    places, labels, scores = map(np.array, zip(*found, strict=True))
    detections = Detections(np.array([cell(n) for n in places]), scores, labels)
    return Dataset(CLASSES, (sample,), metric), [detections]


# Two cats and two dogs. One dog is taken for a cat, and two boxes are on nothing.
WORKED = (
    [0, 0, 1, 1],
    [(0, 0, 0.9), (2, 0, 0.8), (3, 1, 0.7), (1, 0, 0.6), (9, 2, 0.2), (8, 1, 0.1)],
)


def test_a_worked_example():
    report = json.loads(evaluate(*scene(*WORKED)).to_json())
    assert report["threshold"] == report["best_threshold"] == 0.4
    assert [report[key] for key in ("precision", "recall", "f1")] == [0.75] * 3
    assert (report["false_positives"], report["false_negatives"]) == (1, 1)
    cat, dog = report["at_threshold"].values()
    assert (cat["precision"], cat["recall"], cat["f1"]) == (2 / 3, 1, 0.8)
    assert (dog["precision"], dog["recall"], dog["best_threshold"]) == (1, 0.5, 0.4)
    assert report["confusion"] == [[2, 0, 0, 0], [1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]

    low = evaluate(*scene(*WORKED), threshold=0.1)
    assert (low.false_positives, low.confusion[-1].tolist()) == (3, [0, 1, 1, 0])
    high = evaluate(*scene(*WORKED), threshold=0.85)
    assert high.confusion[:, -1].tolist() == [1, 2, 0, 0]


labels = st.integers(0, 2)
detections = st.tuples(st.integers(0, 9), labels, st.integers(1, 30).map(lambda n: n / 31))


@given(st.lists(labels, min_size=1, max_size=7), st.lists(detections, min_size=1, max_size=30))
def test_no_threshold_beats_the_best_and_the_confusions_add_up(truth, found):
    def f1(threshold):
        kept = [(place, label) for place, label, score in found if score >= threshold]
        return 2 * len(set(kept) & set(enumerate(truth))) / (len(kept) + len(truth))

    report = evaluate(*scene(truth, found))
    total = report.outcomes.total(report.threshold)
    assert total.f1 == pytest.approx(max(f1(score) for *_, score in found))
    assert total.f1 == pytest.approx(f1(report.threshold))

    kept = np.array([label for _, label, score in found if score >= report.threshold], int)
    assert report.confusion.trace() == total.true_positives
    assert report.confusion.sum(1)[:3].tolist() == np.bincount(truth, minlength=3).tolist()
    assert report.confusion.sum(0)[:3].tolist() == np.bincount(kept, minlength=3).tolist()


@pytest.mark.parametrize("metric", ["coco", "kitti"])
def test_the_legend_gives_the_area_under_the_curves_that_are_drawn(metric):
    dataset, (found,) = scene(*WORKED, metric)
    report = evaluate(dataset, [found._replace(boxes=found.boxes + np.array([0, 0, 4, 0]))])
    assert report.per_class.get("cat") != pytest.approx(5 / 6, abs=0.01)
    figure = plots.precision_recall(report)
    assert "IoU 0.5" in figure.axes[0].get_title()
    texts = [text.get_text() for text in figure.legends[0].get_texts()]
    assert texts[:2] == ["0.833  cat", "0.500  dog"]
    drawn, shown = figure.axes[0].lines, figure.legends[0].legend_handles
    assert [line.get_color() for line in drawn] == [line.get_color() for line in shown]
