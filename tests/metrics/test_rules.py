"""Each metric against pycocotools, or against its benchmark's rules written as plain loops."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from irdc.hw.driver.errors import IrdcError
from irdc.model.data import Dataset, Sample
from irdc.model.metrics import Detections, evaluate, matching

CLASSES = ("Car", "Cyclist")
METRICS = ["voc07", "voc12", "coco", "kitti", "visdrone"]
seeds = st.integers(0, 2**32)


def sample(boxes, labels=0, ignore=False, crowd=False, regions=(), levels=0):
    boxes = np.reshape(boxes, (-1, 4)).astype(float)
    labels, ignore, crowd, levels = (
        np.full(len(boxes), v) for v in (labels, ignore, crowd, levels)
    )
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    regions = np.reshape(regions, (-1, 4)).astype(float)
    return Sample(Path(), 0, 0, boxes, labels, ignore | crowd, crowd, regions, areas, levels, "")


def best_first(*boxes):
    return Detections(np.array(boxes), -np.arange(len(boxes)), np.zeros(len(boxes), int))


def crowded(seed, regions=0, crowds=False):
    """Overlapping objects of every size and kind, with near misses, duplicates and tied scores."""
    rng = np.random.default_rng(seed)

    def boxes(count):
        low = rng.integers(0, 50, (count, 2))
        return np.hstack([low, low + rng.choice([20, 25, 30, 40, 45, 60, 110], (count, 2))])

    samples = [sample([[0, 0, 50, 50]] * 2, labels=[0, 1])]
    for count in rng.integers(0, 14, 6):
        marks = {"crowd" if crowds else "ignore": rng.random(count) < 0.2}
        labels, levels = rng.integers(0, 2, count), rng.choice([0, 0, 0, 1, 2, 3], count)
        samples.append(sample(boxes(count), labels, regions=boxes(regions), levels=levels, **marks))
    detections = []
    for s in samples:
        picks = rng.permutation(
            np.repeat(np.arange(len(s.boxes)), rng.integers(0, 4, len(s.boxes)))
        )
        found = np.vstack([s.boxes[picks] + rng.integers(-4, 5, (len(picks), 4)), boxes(3)])
        labels = np.append(s.labels[picks], [0, 1, 0]) ^ (rng.random(len(found)) < 0.1)
        detections.append(Detections(found, rng.integers(1, 40, len(found)) / 40, labels))
    return Dataset(CLASSES, tuple(samples), "voc07"), detections


def overlap(a, b, inside=False):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    first, second = ((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return shared / (first if inside else first + second - shared)


def ranked(detections, label):
    rows = [
        (score, image, box)
        for image, found in enumerate(detections)
        for box, score in zip(found.boxes.tolist(), found.scores, strict=True)
    ]
    labels = np.concatenate([found.labels for found in detections])
    rows = [row for row, mine in zip(rows, labels == label, strict=True) if mine]
    return [row[1:] for row in sorted(rows, key=lambda row: -row[0])]


def best_precision(outcomes, hits):
    """The best precision with at least this many true positives."""
    ranks = range(1, len(outcomes) + 1)
    return max((sum(outcomes[:n]) / n for n in ranks if sum(outcomes[:n]) >= hits), default=0)


def all_point(outcomes, total):
    return sum(best_precision(outcomes, hits + 1) for hits in range(sum(outcomes))) / total


@given(seeds, st.sampled_from([0.3, 0.5, 0.75]))
def test_voc(seed, iou):
    dataset, detections = crowded(seed)
    old, new = (evaluate(dataset, detections, metric, iou) for metric in ("voc07", "voc12"))
    false = missed = 0
    for label, name in enumerate(CLASSES):
        outcomes, claimed = [], set()
        for image, box in ranked(detections, label):
            s = dataset[image]
            mine = np.flatnonzero(s.labels == label)
            best = max(mine, key=lambda i: overlap(box, s.boxes[i]), default=None)
            if best is None or overlap(box, s.boxes[best]) < iou:
                outcomes.append(False)
            elif not s.ignore[best]:
                outcomes.append((image, best) not in claimed)
                claimed.add((image, best))
        total = sum(((s.labels == label) & ~s.ignore).sum() for s in dataset)
        eleven = np.mean([best_precision(outcomes, total * step / 10) for step in range(11)])
        assert old.per_class[name] == pytest.approx(eleven)
        assert new.per_class[name] == pytest.approx(all_point(outcomes, total))
        assert new.curves[name].recall.tolist() == (np.cumsum(outcomes) / total).tolist()
        false, missed = false + outcomes.count(False), missed + total - sum(outcomes)
    assert old.outcomes.total(0)[1:] == (false, missed)


@given(seeds)
def test_coco(seed):
    dataset, detections = crowded(seed, crowds=True)

    def entry(image, box, label, **more):
        size = (box[2:] - box[:2]).tolist()
        bbox = [*box[:2].tolist(), *size]
        return dict(image_id=image, category_id=int(label), bbox=bbox, area=np.prod(size), **more)

    truth = COCO()
    annotations = [
        entry(image, box, label, iscrowd=int(crowd))
        for image, s in enumerate(dataset)
        for box, label, crowd in zip(s.boxes, s.labels, s.crowd, strict=True)
    ]
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(dataset))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [found | {"id": n} for n, found in enumerate(annotations, 1)],
    }
    truth.createIndex()
    results = [
        entry(image, box, label, score=score)
        for image, found in enumerate(detections)
        for box, score, label in zip(*found, strict=True)
    ]
    peer = COCOeval(truth, truth.loadRes(results), "bbox")
    peer.evaluate()
    peer.accumulate()
    peer.summarize()

    report = evaluate(dataset, detections, "coco")
    ours = [report.map, *report.details["AP"].values(), *report.details["AR"].values()]
    assert ours == pytest.approx(peer.stats[peer.stats >= 0].tolist())
    assert evaluate(dataset, detections, "coco", 0.75).map == pytest.approx(peer.stats[2])


def kitti_picture(s, found, label, level, iou, threshold):
    """True positives' scores, false positives and objects. No threshold means match by score."""
    least = (40, 25, 25)[level]
    boxes = found.boxes.tolist()
    short = [box[3] - box[1] < least for box in boxes]
    free = [
        d
        for d, score in enumerate(found.scores)
        if (short[d] or found.labels[d] == label) and score >= (threshold or 0)
    ]
    hits, total = [], 0
    for g in np.flatnonzero(s.labels == label):
        box = s.boxes[g].tolist()
        wanted = box[3] - box[1] > least and s.levels[g] <= level and not s.ignore[g]
        total += wanted
        if near := [d for d in free if overlap(boxes[d], box) > iou]:
            if threshold is None:
                best = max(near, key=lambda d: found.scores[d])
            else:
                best = max(near, key=lambda d: 0 if short[d] else overlap(boxes[d], box))
            free.remove(best)
            if wanted and not short[best]:
                hits.append(found.scores[best])
    regions = s.regions.tolist()
    false = [d for d in free if all(overlap(boxes[d], r, True) <= iou for r in regions)]
    return hits, sum(not short[d] for d in false), total


@given(seeds)
def test_kitti(seed):
    dataset, detections = crowded(seed, regions=1)
    report = evaluate(dataset, detections, "kitti")
    pictures = list(zip(dataset, detections, strict=True))
    for label, iou in (0, 0.7), (1, 0.5):
        for level, difficulty in enumerate(["easy", "moderate", "hard"]):
            first = [kitti_picture(*p, label, level, iou, None) for p in pictures]
            assert sum(total for *_, total in first) <= 40  # So every hit sets a threshold.
            precision = []
            for threshold in sorted((hit for hits, *_ in first for hit in hits), reverse=True):
                counts = [kitti_picture(*p, label, level, iou, threshold) for p in pictures]
                true = sum(len(hits) for hits, *_ in counts)
                precision.append(true / max(true + sum(false for _, false, _ in counts), 1))
            curve = [max(precision[point:], default=0) for point in range(41)]
            row = f"{CLASSES[label]}, IoU {iou}, %d-point"
            assert report.details[row % 40][difficulty] == pytest.approx(np.mean(curve[1:]))
            assert report.details[row % 11][difficulty] == pytest.approx(np.mean(curve[::4]))
        assert report.per_class[CLASSES[label]] == report.details[row % 40]["moderate"]


def test_kitti_spreads_its_thresholds_over_recall():
    boxes = [[60 * n, 0, 60 * n + 50, 50] for n in range(400)]
    report = evaluate(Dataset(CLASSES, (sample(boxes),), "kitti"), [best_first(*boxes[:300])])
    assert report.map == 0.75


@given(seeds)
def test_visdrone(seed):
    dataset, detections = crowded(seed, regions=2)
    report = evaluate(dataset, detections, "visdrone")
    masks = np.zeros((len(dataset), 200, 200), bool)  # From -10
    for mask, s in zip(masks, dataset, strict=True):
        for x1, y1, x2, y2 in s.regions.astype(int) + 10:
            mask[y1:y2, x1:x2] = True

    def outside(image, box):
        x1, y1, x2, y2 = (int(value) + 10 for value in box)
        return masks[image, y1:y2, x1:x2].mean() < 0.5

    for label, name in enumerate(CLASSES):
        found = [row for row in ranked(detections, label) if outside(*row)]
        objects = [
            (image, s.boxes[g].tolist(), s.ignore[g])
            for image, s in enumerate(dataset)
            for g in np.flatnonzero(s.labels == label)
            if outside(image, s.boxes[g])
        ]
        aps = []
        for iou in np.arange(50, 100, 5) / 100:
            free = [row for row in objects if not row[2]]
            outcomes, total = [], len(free)
            for image, box in found:
                if near := [g for g in free if g[0] == image and overlap(box, g[1]) >= iou]:
                    free.remove(max(reversed(near), key=lambda g: overlap(box, g[1])))
                    outcomes.append(True)
                elif all(
                    overlap(box, g[1], True) < iou for g in objects if g[::2] == (image, True)
                ):
                    outcomes.append(False)
            aps.append(all_point(outcomes, total))
        assert report.per_class[name] == pytest.approx(np.mean(aps))


def test_visdrones_toolkit_weights_a_class_by_its_pictures():
    box = [0, 0, 9, 9]
    dataset = Dataset(CLASSES, (sample([box] * 3, labels=[0, 1, 1]), sample(box)), "visdrone")
    report = evaluate(dataset, [best_first(box)] * 2)
    assert report.map == report.details["classes equal"]["AP"] == 0.5
    assert report.details["toolkit's weights"]["AP"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(("misses", "expected"), [(499, 1 / 500), (500, 0)])
def test_visdrone_scores_500_detections_a_picture(misses, expected):
    dataset = Dataset(CLASSES, (sample([0, 0, 9, 9]),), "visdrone")
    found = best_first(*[[20, 20, 30, 30]] * misses, [0, 0, 9, 9])
    assert evaluate(dataset, [found]).map == pytest.approx(expected)


@pytest.mark.parametrize("metric", METRICS)
def test_crowds_regions_and_difficult_objects_cost_nothing(metric):
    boxes = [[60 * n, 0, 60 * n + 50, 50] for n in range(50)]
    hard, area, within = [0, 100, 50, 150], [0, 200, 500, 500], [10, 210, 60, 260]
    samples = (sample([*boxes, hard], ignore=[False] * 50 + [True], regions=area), sample([]))
    dataset = Dataset(CLASSES, samples, metric)
    nothing = Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int))
    report = evaluate(dataset, [best_first(within, within, hard, *boxes), nothing])
    assert report.per_class == {"Car": pytest.approx(1)}
    assert report.outcomes.total(-99)[1:] == (0, 0)
    assert evaluate(dataset, [best_first(*boxes), best_first(within)]).map < 1
    assert evaluate(dataset, [nothing, nothing]).map == 0

    crowd = Dataset(CLASSES, (sample([*boxes, area], crowd=[False] * 50 + [True]),), metric)
    assert not evaluate(crowd, [best_first(within, within, *boxes)], threshold=-99).false_positives


@pytest.mark.parametrize("metric", ["voc12", "kitti", "visdrone"])
def test_overlaps_found_in_chunks_are_the_same(monkeypatch, metric):
    whole = evaluate(*crowded(1, regions=1), metric).to_json()
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 3)
    assert evaluate(*crowded(1, regions=1), metric).to_json() == whole


def test_refusals():
    dataset, detections = crowded(0)
    with pytest.raises(IrdcError, match="no metric 'map'"):
        evaluate(dataset, detections, "map")
    with pytest.raises(IrdcError, match="at most 1, not 50"):
        evaluate(dataset, detections, iou=50)
    with pytest.raises(IrdcError, match="no objects"):
        evaluate(Dataset(CLASSES, (sample([]),), "voc07"), detections[:1])
