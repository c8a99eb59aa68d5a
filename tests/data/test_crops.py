import numpy as np
import pytest
from PIL import Image

from irdc.hw.driver.errors import IrdcError
from irdc.model.data import open_dataset, training_sets
from irdc.model.metrics import Detections, assess


def picture(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.zeros((8, 8, 3), np.uint8) if pixels is None else pixels).save(path)


def test_each_object_becomes_a_sample(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    picture(tmp_path / "images/a.png", pixels)
    (tmp_path / "labels").mkdir()
    rows = "0 0.3 0.5 0.2 0.5", "1 1 1 0.4 0.5", "1 0.5 0.5 0.02 0.5"  # Inside, cut off, too thin
    (tmp_path / "labels/a.txt").write_text("\n".join(rows))
    inside, cut = open_dataset(tmp_path, crops=True)
    np.testing.assert_array_equal(inside.read(), pixels[10:30, 10:20])
    np.testing.assert_array_equal(cut.read(), pixels[30:, 40:])
    assert (inside.labels.tolist(), cut.labels.tolist()) == ([0], [1])


def test_class_folders_and_their_confusion_matrix(tmp_path):
    for name in ("bus/1.jpg", "bus/more/2.PNG", "train/1.jpg", "van/1.jpg"):
        picture(tmp_path / name)
    dataset = open_dataset(tmp_path, "all", crops=True)
    assert dataset.classes == ("bus", "train", "van")
    guesses = {0: iter([[0], [2]]), 1: iter([[1]]), 2: iter([[]])}
    labels = [np.array(next(guesses[sample.labels[0]]), int) for sample in dataset]
    report = assess(dataset, [Detections(None, np.ones(len(each)), each) for each in labels])
    assert report.counts.tolist() == [[1, 0, 1], [0, 1, 0], [0, 0, 0]]
    assert (report.map, report.per_class) == (0.5, {"bus": 0.5, "train": 1, "van": 0})

    picture(tmp_path / "stray.jpg")
    with pytest.raises(IrdcError, match=r"stray\.jpg .* not in a class's folder"):
        open_dataset(tmp_path, crops=True)


def test_folds_share_out_all_but_the_test_pictures(tmp_path):
    for split, count in (("train", 9), ("val", 3), ("test", 2)):
        for n in range(count):
            picture(tmp_path / split / "ab"[n % 2] / f"{split}{n}.png")
    left_out = []
    for fold in (1, 2, 3):
        parts = training_sets(tmp_path, crops=True, fold=(fold, 3))
        names = [sample.path.stem for part in parts for sample in part]
        assert len(names) == len(set(names)) == 12
        assert not any(name.startswith("test") for name in names)
        left_out += [sample.path for sample in parts[2]]
    assert len(left_out) == len(set(left_out)) == 12
