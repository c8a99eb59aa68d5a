"""Time reading and scoring on synthetic sets of the usual size and ten times it.

The peer is pycocotools on the smaller COCO set. Times are CPU seconds, over all threads.
"""

import contextlib
import io
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from irdc.model.data import open_dataset
from irdc.model.metrics import evaluate
from irdc.model.metrics.results import read_detections

T = TypeVar("T")

PICTURES, OBJECTS, DETECTIONS, CLASSES = 5_000, 7, 49, 20


def write(root: Path, pictures: int) -> None:
    """The same boxes as VOC and as COCO, and COCO results scattered round them."""
    rng = np.random.default_rng(0)
    jpeg = io.BytesIO()
    Image.new("L", (640, 480)).save(jpeg, "JPEG")
    (voc := root / "voc/test").mkdir(parents=True)
    images, truth, results = [], [], []
    for image in range(1, pictures + 1):
        images.append({"id": image, "file_name": f"{image}.jpg", "width": 640, "height": 480})
        xml = ""
        for box in rng.integers(20, 200, (OBJECTS, 4)):
            x, y, w, h = bbox = box.tolist()
            label = int(rng.integers(CLASSES)) + 1
            key = {"image_id": image, "category_id": label}
            truth.append(key | {"id": len(truth) + 1, "bbox": bbox, "area": w * h, "iscrowd": 0})
            for near in (box + rng.integers(-15, 15, (DETECTIONS // OBJECTS, 4))).tolist():
                results.append(key | {"bbox": near, "score": round(rng.random(), 4)})
            xml += (
                f"<object><name>c{label:02}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
                f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            )
        (voc / f"{image}.xml").write_text(f"<annotation>{xml}</annotation>")
        (voc / f"{image}.jpg").write_bytes(jpeg.getvalue() + str(image).encode())
    categories = [{"id": n, "name": f"c{n:02}"} for n in range(1, CLASSES + 1)]
    (root / "coco").mkdir()
    (root / "coco/val.json").write_text(
        json.dumps({"info": {}, "images": images, "annotations": truth, "categories": categories})
    )
    (root / "results.json").write_text(json.dumps(results))


def measure(root: Path) -> tuple[dict[str, float], float]:
    """Each stage's time, and COCO's AP."""
    times = {}

    def timed(name: str, stage: Callable[[], T]) -> T:
        start = time.process_time()
        result = stage()
        times[name] = time.process_time() - start
        return result

    timed("read VOC", lambda: open_dataset(root / "voc"))
    dataset = timed("read COCO", lambda: open_dataset(root / "coco", pictures=False))
    found = timed("read results", lambda: read_detections(root / "results.json", dataset))
    for metric in "voc07", "kitti", "visdrone", "coco":
        report = timed(metric, lambda name=metric: evaluate(dataset, found, name))
    return times, report.map


def peer(root: Path) -> tuple[float, float]:
    start = time.process_time()
    with contextlib.redirect_stdout(None):
        truth = COCO(root / "coco/val.json")
        evaluator = COCOeval(truth, truth.loadRes(str(root / "results.json")), "bbox")
        evaluator.evaluate()
        evaluator.accumulate()
        evaluator.summarize()
    return time.process_time() - start, evaluator.stats[0]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write(small, PICTURES)
        write(large, 10 * PICTURES)
        (usual, ap), (tenfold, _) = measure(small), measure(large)
        peer_time, peer_ap = peer(small)
    print(f"{'pictures':14}{PICTURES:8,}{10 * PICTURES:8,}  growth")
    for name, seconds in usual.items():
        print(f"{name:14}{seconds:8.2f}{tenfold[name]:8.2f}{tenfold[name] / seconds:7.1f}×")
    ours = usual["read COCO"] + usual["read results"] + usual["coco"]
    print(f"COCO, files to AP {ap:.6f}: {ours:.2f} s")
    print(f"pycocotools to AP {peer_ap:.6f}: {peer_time:.2f} s, {peer_time / ours:.1f}× as long")


if __name__ == "__main__":
    main()
