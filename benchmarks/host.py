"""The host's work for a camera frame, against resizing on the host and decoding dense outputs.

The real driver runs on a device that answers at once, with the results that the shell gives for a
scene of five objects. Then the shell's own frame rate is simulated, round a stand-in network.
"""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from irdc.hw.driver import registers
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import IOU, select
from irdc.hw.driver.detector import Detector, Outputs
from irdc.hw.driver.heads import level_for
from irdc.hw.driver.letterbox import PAD, Picture, Placement, letterbox
from irdc.hw.driver.spec import THRESHOLD, Head, Spec
from irdc.sim.board import SimulatedBoard
from irdc.sim.shell.standin import StandIn

SIZE = 256
SPEC = Spec(
    SIZE, SIZE, tuple(map(str, range(20))), tuple(Head(SIZE // n, n, n, 24) for n in (32, 16, 8))
)
SHAPES = (480, 640, 3), (720, 1280, 3)
ROUNDS, FRAMES = 30, 32


def scene() -> Outputs:
    """Five objects, each seen by 3×3 cells."""
    rng = np.random.default_rng(0)
    outputs = [rng.normal(-1500, 200, (h.rows, h.columns, 24)).astype(np.int16) for h in SPEC.heads]
    for index, (head, y, x) in enumerate(
        [(0, 12, 5), (0, 18, 25), (1, 7, 4), (1, 8, 11), (2, 4, 4)]
    ):
        for dy, dx in itertools.product((-1, 0, 1), repeat=2):
            cell = outputs[head][y + dy, x + dx]
            cell[:4] = 256 * np.log([3 + dx, 3 + dy, 3 - dx, 3 - dy])
            cell[4 + index % 3] = rng.integers(0, 600)
    return outputs


class Memory:
    address = 0

    def __init__(self, contents: bytes, size: int) -> None:
        self.array = np.frombuffer(bytearray(contents[:size].ljust(size)), np.uint8)

    def flush(self) -> None:
        pass

    invalidate = free = flush


class InstantDevice:
    """Every frame is done as it is submitted, and every buffer starts out holding its results."""

    clock_mhz = 100.0
    now = staticmethod(time.monotonic)
    sleep = staticmethod(time.sleep)

    def __init__(self, outputs: Outputs) -> None:
        self.words = {registers.CONTROL: 0, registers.SUBMITTED: 0}
        self.results = b""
        for head, output in zip(SPEC.heads, outputs, strict=True):
            cells = np.union1d(select(output, level_for(SPEC, THRESHOLD)).cells, [head.cells - 1])
            records = np.zeros((len(cells), registers.record_bytes(head) // 2), np.int16)
            records[:, 0], records[:, 2:26] = cells, output.reshape(-1, 24)[cells]
            self.results += records.tobytes().ljust(registers.list_bytes(head))

    def read(self, offset: int) -> int:
        state = registers.RUNNING if self.words[registers.CONTROL] else registers.STOPPED
        completed = self.words[registers.SUBMITTED] << registers.COMPLETED_SHIFT
        return completed | state if offset == registers.STATUS else 0

    def write(self, offset: int, value: int) -> None:
        self.words[offset] = value

    def allocate(self, size: int) -> Memory:
        return Memory(self.results, size)

    def close(self) -> None:
        pass


def numpy_resize(frame: Picture) -> Picture:
    return letterbox(frame[..., ::-1], SIZE, SIZE)


def opencv_resize(frame: Picture) -> Picture:
    place, canvas = Placement.of(frame.shape, SIZE, SIZE), np.full((SIZE, SIZE, 3), PAD, np.uint8)
    small = cv2.resize(frame, (place.x.size, place.y.size))
    canvas[place.y.span, place.x.span] = cv2.cvtColor(small, cv2.COLOR_BGR2RGB)
    return canvas


def dense_decode(outputs: Outputs, place: Placement) -> list[list[float]]:
    """The usual way: every cell's box and scores, a threshold, then greedy NMS for each class."""
    all_boxes, all_scores = [], []
    for head, output in zip(SPEC.heads, outputs, strict=True):
        values = output.reshape(-1, 24).astype(np.float32) / 256
        centres = np.indices((head.rows, head.columns))[::-1].reshape(2, -1).T + 0.5
        reach = np.exp(values[:, :4])
        all_boxes.append(np.hstack([centres - reach[:, :2], centres + reach[:, 2:]]) * head.stride)
        all_scores.append(1 / (1 + np.exp(-values[:, 4:])))
    scores = np.concatenate(all_scores)
    cells, classes = np.nonzero(scores >= THRESHOLD)
    boxes = place.to_picture(np.concatenate(all_boxes)[cells])
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    order, kept = np.argsort(-scores[cells, classes]), []
    while len(order):
        best, order = order[0], order[1:]
        kept.append(boxes[best].tolist())
        low = np.maximum(boxes[best, :2], boxes[order, :2])
        shared = (np.minimum(boxes[best, 2:], boxes[order, 2:]) - low).clip(0).prod(axis=1)
        apart = shared <= IOU * (areas[best] + areas[order] - shared)
        order = order[apart | (classes[order] != classes[best])]
    return kept


def on_host(
    frames: list[Picture], outputs: Outputs, resize: Callable[[Picture], Picture]
) -> Iterator[list[list[float]]]:
    buffer = np.empty((SIZE, SIZE, 3), np.uint8)
    for frame in itertools.cycle(frames):
        buffer[...] = resize(frame)
        yield dense_decode(outputs, Placement.of(frame.shape, SIZE, SIZE))


def host_work(frames: list[Picture]) -> None:
    outputs, bundle = scene(), Bundle(Path(), 0, "none", 100, SIZE * SIZE, SPEC)
    detector = Detector(Accelerator(bundle, InstantDevice(outputs), self_test=False))
    results = detector.stream(itertools.cycle(frames), bgr=True)
    ways: dict[str, Iterator[list[list[float]]]] = {
        "irdc": ([list(found.box) for found in result.detections] for result in results),
        "numpy resize, dense decode": on_host(frames, outputs, numpy_resize),
        "OpenCV resize, dense decode": on_host(frames, outputs, opencv_resize),
    }
    expected, best = next(ways["irdc"]), dict.fromkeys(ways, np.inf)
    for _, (name, way) in itertools.product(range(ROUNDS), ways.items()):
        start = time.process_time()
        *_, boxes = itertools.islice(way, FRAMES)
        best[name] = min(best[name], (time.process_time() - start) / FRAMES)
        np.testing.assert_allclose(boxes, expected, atol=1e-3)
    for name, seconds in best.items():
        print(f"  {name:28}{seconds * 1e3:6.3f} ms {seconds / best['irdc']:5.1f}×")


def shell_rate(frames: list[Picture]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = StandIn(SPEC).write_bundle(Path(scratch))
        with closing(Accelerator(Bundle.open(folder), SimulatedBoard(folder))) as accelerator:
            *_, first, last = (found.done_cycle or 0 for found in accelerator.stream(frames, 32000))
    print(f"  the shell, simulated: {last - first:,} cycles, {1e8 / (last - first):,.0f} frames/s")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for shape in SHAPES:
        print(f"{shape[1]}×{shape[0]} BGR into {SIZE}×{SIZE} at 100 MHz")
        pictures = list(np.random.default_rng(0).integers(0, 256, (4, *shape), np.uint8))
        host_work(pictures)
        shell_rate(pictures)
