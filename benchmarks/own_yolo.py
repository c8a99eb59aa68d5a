"""A float YOLOX through `irdc import` and `irdc build`: time, accuracy and the host's work.

Usage: python benchmarks/own_yolo.py YOLOX.onnx VOC_FOLDER
It is calibrated on training pictures, and scored on the test pictures.
"""

import sys
import tempfile
import time
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np

from irdc.flow.backends import open_detector
from irdc.flow.cli import main as irdc
from irdc.flow.frontend import foreign, logits, qonnx_file, runtime
from irdc.flow.frontend.classes import SETS
from irdc.flow.frontend.normalisation import Normalisation
from irdc.hw.driver.detector import Detector, HostEngine, Inference
from irdc.hw.driver.heads import level_for
from irdc.hw.driver.letterbox import Picture
from irdc.hw.driver.spec import UNIT, YOLOX, Spec
from irdc.model.data import open_dataset
from irdc.model.metrics import assess
from irdc.model.metrics.inference import LOWEST_SCORE, detect_all

OPTIONS = "--head", YOLOX, "--classes", "coco", "--bgr", "--mean", "0", "--std", "1"
CALIBRATION, TIMED, ROUNDS = 40, 40, 10


class FloatNetwork:
    """The file as it is, through the same letterbox, decoder and NMS."""

    def __init__(self, path: Path) -> None:
        source = foreign.prepare(qonnx_file.read(path))
        maps = logits.find(source, YOLOX)
        heads = logits.describe(source, maps, YOLOX, len(SETS["coco"]), ())
        _, _, height, width = source.shapes[source.input]
        self.spec = Spec(height, width, SETS["coco"], tuple(heads), YOLOX)
        self._input, self._counts = source.input, [len(parts) for parts in maps]
        self._session = runtime.session(source, [source.input], [x for each in maps for x in each])

    def run(self, image: Picture) -> list[np.ndarray]:
        feed = Normalisation(std=(1,), bgr=True).apply(image, 3)
        parts = iter(self._session.run(None, {self._input: feed}))
        maps = (np.hstack([next(parts) for _ in range(count)]) for count in self._counts)
        return [UNIT * each[0].transpose(1, 2, 0) for each in maps]


class Replay(HostEngine):
    """Answers at once with the cells that the shell would write."""

    def __init__(self, engine: HostEngine, pictures: list[Picture]) -> None:
        super().__init__(engine.network)
        self._found = list(engine.stream(pictures, level_for(self.spec, self.spec.threshold)))

    def stream(
        self, images: Iterable, level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        yield from (found for _, found in zip(images, self._found, strict=True))


def timed(*arguments: object) -> None:
    start = time.process_time()
    assert irdc(list(map(str, arguments))) == 0
    print(f"irdc {arguments[0]}: {time.process_time() - start:.1f} CPU seconds", flush=True)


def main(source: Path, data: Path, folder: Path) -> None:
    training, test = (open_dataset([data], split) for split in ("trainval", "test"))
    chosen = [sample.path for sample in training][:: len(training) // CALIBRATION][:CALIBRATION]
    model = folder / "8bit.onnx"
    timed("import", source, *OPTIONS, "--calibrate", *chosen, "-o", model)
    timed("build", model, "--board", "pynq-z2", "-o", folder / "bundle")

    frozen = open_detector(model)
    pictures = [sample.read() for sample in list(training)[:TIMED]]
    assert isinstance(frozen.engine, HostEngine)
    replayed, start = Detector(Replay(frozen.engine, pictures)), time.process_time()
    boxes = sum(len(each.detections) for _ in range(ROUNDS) for each in replayed.stream(pictures))
    each = (time.process_time() - start) / (ROUNDS * TIMED)
    print(
        f"Decoding and NMS: {1000 * each:.2f} ms for {boxes / ROUNDS / TIMED:.1f} boxes", flush=True
    )

    for name, detector in ("8 bits", frozen), ("float", Detector(HostEngine(FloatNetwork(source)))):
        report = assess(test, detect_all(detector, test, LOWEST_SCORE))
        print(f"{name}:\n{report}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(name))
