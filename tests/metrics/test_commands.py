import json

import numpy as np
import pytest
from PIL import Image

from irdc.flow.cli import main
from irdc.hw.driver.detector import Detector, HostEngine
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Head, Spec
from irdc.model.data import open_dataset
from irdc.model.metrics import evaluate, plots
from irdc.model.metrics.inference import detect_all

BOX = [32, 16, 64, 48]


def line(image, *detections):
    found = [{"label": label, "score": score, "box": box} for label, score, box in detections]
    return json.dumps({"image": image, "width": 128, "height": 64, "detections": found}) + "\n"


def result(**changes):
    return {"image_id": 1, "category_id": 1, "bbox": [32, 16, 32, 32], "score": 0.9} | changes


@pytest.fixture
def score(tmp_path, capsys):
    """Run `irdc score`, and return its JSON or its error."""

    def run(data, detections, *options):
        path = tmp_path / "detections.json"
        path.write_text(detections)
        status = main(["score", "--data", str(data), "--detections", str(path), "--json", *options])
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run


@pytest.fixture
def pets(tmp_path):
    """A dog in 001 and a cat in 002, in both train and val."""
    for split in "train", "val":
        (folder := tmp_path / "pets" / split).mkdir(parents=True)
        for name, label in ("001", 1), ("002", 0):
            Image.new("RGB", (128, 64), (40 * len(split), 99 * label, 0)).save(
                folder / f"{name}.jpg"
            )
            (folder / f"{name}.txt").write_text(f"{label} 0.375 0.5 0.25 0.5\n")
    (tmp_path / "pets/classes.txt").write_text("cat\ndog\n")
    return tmp_path / "pets"


def test_detect_lines_are_matched_by_path_and_class_name(score, pets, caplog):
    lines = [
        line("C:\\pets\\val\\001.jpg", ("Dog", 0.8, BOX), ("dog", 0.9, [0, 0, 9, 9])),
        line("pets/train/001.jpg", ("dog", 1, BOX)),
        line("002.jpg", ("eel", 1, BOX)),
    ]
    report = score(pets, "\ufeff" + "\r\n".join(lines))
    assert report == report | {
        "metric": "voc12",
        "map": 0.25,
        "per_class": {"cat": 0, "dog": 0.5},
        "images": 2,
        "false_positives": 1,
        "false_negatives": 1,
        "details": {},
    }
    assert "1 line(s) for pictures outside" in caplog.text
    assert "no such class: eel" in caplog.text


@pytest.mark.parametrize("metric", ["voc12", "coco", "visdrone"])
def test_an_inverted_box_matches_nothing(score, pets, caplog, metric):
    found = line("001.jpg", ("dog", 1, [64, 48, 32, 16]), ("dog", 1, [64, 16, 32, 48]))
    report = score(pets, found, "--metric", metric)
    assert (report["map"], report["false_positives"]) == (0, 2)
    assert "2 box(es) have a negative" in caplog.text


def test_coco_results_and_options(score, pets):
    results = json.dumps([result(), result(image_id="002", category_id=0, bbox=[32, 16, 32, 20])])
    assert score(pets, results)["map"] == 1
    assert score(pets, results, "--iou", "0.7")["per_class"] == {"cat": 0, "dog": 1}
    assert score(pets, results, "--metric", "coco")["per_class"]["cat"] == pytest.approx(0.3)
    assert score(pets, "[]")["map"] == 0
    assert "share an image_id" in score(pets, results, "--split", "all")


@pytest.mark.parametrize(
    ("detections", "message"),
    [
        (line("001.jpg") + "{", "detections.json, line 2"),
        (line("001.jpg", ("dog", float("nan"), BOX)), "line 1"),
        (line("001.jpg") * 2, "line 2: a second line for"),
        (line("001.jpg", ("eel", 1, BOX)), "no detected class (eel)"),
        (line("003.jpg"), "no line for any picture"),
        ("", "no line for any picture"),
        (json.dumps([result(), result(image_id=3)]), "image_id 3 is not in this split - at `$[1]`"),
        (json.dumps([result(category_id=2)]), "no category_id 2"),
        (json.dumps([result(bbox=None)]), "$[0].bbox"),
    ],
)
def test_bad_detections_get_a_message(score, pets, detections, message):
    assert message in score(pets, detections)


def test_a_detector_is_scored_in_the_pictures_pixels_by_class_name(pets):
    class Network:
        """Sees a dog in one cell. At half scale, 16 rows down, that is where BOX lands."""

        spec = Spec(64, 64, ("eel", "DOG"), (Head(16, 4, 4, 6),))

        def run(self, image):
            output = np.full((4, 4, 6), -4000, np.int16)
            output[1, 1] = [*(256 * np.log(np.array([8, 0.1, 8, 16]) / 16)), 500, 500]
            return [output]

    dataset = open_dataset(pets)
    detections = detect_all(Detector(HostEngine(Network())), dataset, 0.01)
    assert evaluate(dataset, detections, iou=0.95).per_class == {"cat": 0, "dog": 1}


def test_a_region_and_a_class_filter_apply_to_objects_and_detections_alike(pets):
    class Network:
        """Sees every class fill whatever it is shown."""

        spec = Spec(32, 32, ("cat", "dog"), (Head(32, 1, 1, 6),))

        def run(self, image):
            return [np.array([[[*[256 * np.log(0.5)] * 4, 500, 500]]], np.int16)]

    def report(corners, classes=()):
        def region(width, height):
            return corners

        dataset = open_dataset(pets, classes=classes).within(region)
        found = detect_all(Detector(HostEngine(Network())), dataset, 0.01, region=region)
        return evaluate(dataset, found, iou=0.9, threshold=0)

    assert report(tuple(BOX)).outcomes.total(0) == (2, 2, 0)
    assert report(tuple(BOX), ["Dog"]).outcomes.counts(0) == {"Dog": (1, 1, 0)}
    assert report((32, 16, 58, 42)).outcomes.total(0) == (2, 2, 0)  # The boxes are cut to it.
    with pytest.raises(IrdcError, match="no objects to find"):
        report((32, 16, 48, 32))


def test_results_for_pictures_that_are_left_out_are_passed_over(score, pets):
    for name in "003", "004":
        Image.new("RGB", (128, 64), int(name)).save(pets / f"val/{name}.png")
        (pets / f"val/{name}.txt").write_text("1 0.375 0.5 0.25 0.5\n")
    (pets / "val/004.png").write_bytes(b"")
    report = score(pets, json.dumps([result(image_id=n) for n in (1, 3, 4)]))
    assert (report["images"], report["left_out"], report["per_class"]["dog"]) == (3, 1, 1)


def test_plots_are_written_and_replace_only_earlier_plots(score, pets, tmp_path):
    for _ in range(2):
        assert score(pets, json.dumps([result()]), "-o", str(tmp_path / "plots"))["map"] == 0.5
    assert {path.name for path in (tmp_path / "plots").iterdir()} == set(plots.FILES)
    Image.new("RGB", (8, 8)).save(tmp_path / "plots/confusion.png")
    assert "confusion.png exists" in score(pets, "[]", "-o", str(tmp_path / "plots"))


def test_eval_agrees_with_detect_then_score(score, tmp_path, capsys):
    from irdc.flow.frontend.export import export
    from irdc.model.integer.random_network import random_detector

    model, folder = tmp_path / "model.onnx", tmp_path / "noise"
    model.write_bytes(export(random_detector((32, 32), 8, [(8, 2)], [1])).SerializeToString())
    folder.mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (48, 80, 3), np.uint8)
    Image.fromarray(pixels).save(folder / "a.png")
    as_eval = "--threshold=0.01", "--cross-iou=1", "--max-boxes=500"
    assert main(["detect", str(model), str(folder), *as_eval, "--json"]) == 0
    lines = capsys.readouterr().out

    # Every other detection is declared right.
    found = json.loads(lines)["detections"][::2]
    names = sorted({detection["label"] for detection in found})
    annotations = [
        result(category_id=names.index(name), bbox=[x1, y1, x2 - x1, y2 - y1])
        for name, (x1, y1, x2, y2) in ((d["label"], d["box"]) for d in found)
    ]
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    images = [{"id": 1, "file_name": "a.png"}]
    (folder / "val.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    assert main(["eval", str(model), "--data", str(folder), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report == score(folder, lines)
    assert 0.3 < report["map"] < 1
    assert report["false_negatives"] == 0


def test_coco_reference_values(score, shared_data):
    folder = shared_data / "metrics/coco"
    report = score(folder, (folder / "detections.json").read_text())
    assert [report["map"], *report["details"]["AP"].values()] == pytest.approx(
        [0.503647, 0.696973, 0.571667, 0.593252, 0.557991, 0.489363], abs=1e-6
    )


def test_kitti_reference_values(score, shared_data):
    folder = shared_data / "metrics/kitti"
    lines = []
    for path in sorted((folder / "detections").iterdir()):
        rows = [row.split() for row in path.read_text().splitlines()]
        lines.append(line(path.stem, *[(r[0], float(r[15]), [*map(float, r[4:8])]) for r in rows]))
    report = score(folder / "truth", "".join(lines))
    for points, expected in (11, [0.8375, 0.7604, 0.5968]), (40, [0.8682, 0.7668, 0.6050]):
        row = report["details"][f"Car, IoU 0.7, {points}-point"]
        assert list(row.values()) == pytest.approx(expected, abs=5e-5)
    assert report["per_class"]["Car"] == row["moderate"]


@pytest.mark.parametrize(("metric", "expected"), [("voc07", 0.268398), ("voc12", 0.245687)])
def test_voc_reference_values(score, shared_data, tmp_path, metric, expected):
    lines = []
    for path in sorted((shared_data / "metrics/voc/truth").iterdir()):
        objects = "".join(
            f"<object><name>object</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
            f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            for x, y, w, h in np.loadtxt(path, usecols=range(1, 5), ndmin=2)
        )
        (tmp_path / f"{path.stem}.xml").write_text(f"<annotation>{objects}</annotation>")
        rows = np.loadtxt(path.parents[1] / "detections" / path.name, usecols=range(1, 6))
        found = [("object", score, [x - 1, y - 1, x + w, y + h]) for score, x, y, w, h in rows]
        lines.append(line(path.stem, *found))
    report = score(tmp_path, "".join(lines), "--metric", metric, "--iou", "0.3")
    assert report["map"] == pytest.approx(expected, abs=1e-6)
