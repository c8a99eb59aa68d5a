"""What tiles buy and cost: python benchmarks/tiling.py VISDRONE_FOLDER [MODEL]

Accuracy is the AP of cars at IoU 0.5, by VOC's all-point rule. The baseline puts the same tiles'
boxes through one NMS. Then two 1920×1080 frames go through the RTL of a PYNQ-Z2, which takes
minutes, and the host's share of the work is timed in CPU time.
"""

import sys
import time
from collections.abc import Generator, Iterable
from unittest import mock

import cv2
import numpy as np

from irdc.flow.backends import open_detector
from irdc.hw.driver import selection
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.detector import Detector, Engine, Inference
from irdc.hw.driver.heads import level_for
from irdc.hw.driver.letterbox import Picture
from irdc.hw.driver.tiles import WHOLE, Tiled, Tiling, as_tiled
from irdc.model.data import open_dataset
from irdc.model.data.dataset import Dataset
from irdc.model.metrics import evaluate
from irdc.model.metrics.inference import BENCHMARK, LOWEST_SCORE, detect_all

TILES = Tiling(tile=True)


class Replay:
    """An engine that answers as another did, taking no time."""

    roi_head = None

    def __init__(self, engine: Engine, images: Iterable[Picture], level: int) -> None:
        self.spec = spec = engine.spec
        tiled = (Tiled(i, TILES.windows(i.shape, spec.height, spec.width)) for i in images)
        self.inferences = list(engine.stream(tiled, level))

    def stream(
        self, images: Iterable[Picture | Tiled], level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        inferences = iter(self.inferences)
        for image in images:
            yield from (next(inferences) for _ in as_tiled(image).windows)

    def close(self) -> None:
        pass


def accuracy(detector: Detector, dataset: Dataset) -> None:
    def report(name: str, detector: Detector, tiling: Tiling) -> None:
        found = detect_all(detector, dataset, LOWEST_SCORE, BENCHMARK, tiling)
        print(f"  {name:24}{evaluate(dataset, found, 'voc12').per_class['car']:.3f}")

    print(f"Cars' AP50 on {len(dataset)} pictures")
    report("whole view", detector, WHOLE)
    level = level_for(detector.spec, LOWEST_SCORE)
    replay = Detector(Replay(detector.engine, (sample.read() for sample in dataset), level))
    with mock.patch.object(selection, "_merge_tiles", lambda pairs, *_: pairs):
        report("tiles, one NMS", replay, TILES)
    report("tiles, merged", replay, TILES)


def speed(model: str, on_cpu: Detector, frames: list[Picture]) -> None:
    with open_detector(model, "sim") as simulated:
        assert isinstance(simulated.engine, Accelerator)
        hertz = 1e6 * simulated.engine.bundle.clock_mhz
        engine = Replay(simulated.engine, frames, level_for(on_cpu.spec, on_cpu.spec.threshold))
    seconds = np.inf
    for _ in range(20):
        start = time.process_time()
        first, last = Detector(engine).stream(frames, tiling=TILES)
        seconds = min(seconds, (time.process_time() - start) / 2)
    assert [first.detections, last.detections] == [on_cpu.detect(f, tiling=TILES) for f in frames]
    cycles = (last.done_cycle or 0) - (first.done_cycle or 0)
    print(f"1920×1080 in {len(engine.inferences) // 2} windows, with the same boxes as on the CPU")
    print(f"  simulated: {cycles:,} cycles, {hertz / cycles:.1f} frames/s")
    print(f"  simulated latency: {1e3 * (first.latency_cycles or 0) / hertz:.1f} ms")
    boxes = (len(first.detections) + len(last.detections)) / 2
    print(f"  decoding and merging {boxes:.0f} boxes on this host: {1e3 * seconds:.2f} ms")


def main(folder: str, model: str = "irdc-voc") -> None:
    dataset = open_dataset(folder)
    with open_detector(model) as detector:
        accuracy(detector, dataset)
        frames = [cv2.resize(dataset[n].read(), (1920, 1080)) for n in range(2)]
        speed(model, detector, frames)  # type: ignore[arg-type]


if __name__ == "__main__":
    main(*sys.argv[1:])
