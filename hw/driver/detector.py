"""Pictures in, labelled boxes out, on any engine."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import heads
from .decode import KEEP_ALL, Candidates, Detection, Scored, dense, label, select
from .errors import IrdcError
from .letterbox import Picture, Placement, letterbox
from .regions import Regions, RoiHead
from .selection import USUAL, Selection, View, choose
from .spec import CLASSIFIER, Spec
from .tiles import WHOLE, Tiled, Tiling, as_tiled, crops

Outputs = list[NDArray[np.int16]]


class Inference(NamedTuple):
    """What an engine found in one picture. Only an accelerator counts cycles."""

    placement: Placement
    candidates: list[Candidates]
    done_cycle: int | None = None
    latency_cycles: int | None = None
    regions: Regions | None = None  # if the engine ran the RoI head too

    def dense(self, spec: Spec) -> Outputs:
        """The heads as [rows, columns, channels], if the level was KEEP_ALL."""
        return dense(spec.heads, self.candidates)


class Result(NamedTuple):
    """One picture's detections, best first."""

    detections: list[Detection]
    width: int
    height: int
    done_cycle: int | None  # when its last result was written
    latency_cycles: int | None  # since its first input was read


class Engine(Protocol):
    @property
    def spec(self) -> Spec: ...

    @property
    def roi_head(self) -> RoiHead | None:
        """The second stage, if the network has one."""

    def stream(
        self, images: Iterable[Picture | Tiled], level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        """For each window of each RGB picture, the cells in which a class logit reaches `level`.

        At most `depth` pictures are in flight.
        """

    def close(self) -> None: ...


class Network(Protocol):
    @property
    def spec(self) -> Spec: ...

    def run(self, image: Picture, /) -> Outputs:
        """The dense outputs for a letterboxed picture."""


class HostEngine:
    """Does the shell's work in numpy, round a network that runs on the host."""

    def __init__(self, network: Network, roi_head: RoiHead | None = None) -> None:
        self.network, self.roi_head = network, roi_head
        self.spec = network.spec

    def stream(
        self, images: Iterable[Picture | Tiled], level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        size = self.spec.height, self.spec.width
        for image in crops(images):
            outputs = self.network.run(letterbox(image, *size))
            found = [
                select(o, level, h.scores) for o, h in zip(outputs, self.spec.heads, strict=True)
            ]
            yield Inference(Placement.of(image.shape, *size), found)

    def close(self) -> None:
        pass


class Detector:
    """Pictures are uint8 [rows, columns, 3] of any size: RGB, or OpenCV's order with `bgr`."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.spec = engine.spec

    def detect(
        self,
        image: Picture,
        threshold: float | None = None,
        *,
        bgr: bool = False,
        selection: Selection = USUAL,
        tiling: Tiling = WHOLE,
    ) -> list[Detection]:
        (result,) = self.stream([image], threshold, bgr=bgr, selection=selection, tiling=tiling)
        return result.detections

    def stream(
        self,
        images: Iterable[Picture | Tiled],
        threshold: float | None = None,
        *,
        bgr: bool = False,
        depth: int | None = None,
        selection: Selection = USUAL,
        tiling: Tiling = WHOLE,
    ) -> Generator[Result, None, None]:
        """Results in order, from `threshold` up: by default, the model's own.

        Up to `depth` pictures are in flight: by default as many as the engine can queue, which
        suits files. With 1, each result comes before the next picture is asked for, which suits a
        camera. If `images` raises, the results in flight come first. `tiling` applies to pictures
        that do not bring their own windows.
        """
        spec = self.spec
        if not spec.classes:
            raise IrdcError(
                "this network is not a detector, as it has dense outputs only: "
                "for boxes, give it to `irdc import` with --head and --classes"
            )
        threshold = spec.threshold if threshold is None else threshold
        level, wanted = heads.level_for(spec, threshold), selection.indices(spec.classes)
        if spec.kind == CLASSIFIER:  # Its classes all have the same box.
            selection = replace(selection, cross_iou=1)
        in_flight: deque[Tiled] = deque()

        def submit() -> Iterator[Tiled]:
            for image in images:
                picture, windows = as_tiled(image)
                if not isinstance(image, Tiled):
                    windows = tiling.windows(picture.shape, spec.height, spec.width)
                in_flight.append(Tiled(picture[..., ::-1] if bgr else picture, windows))
                yield in_flight[-1]

        with closing(self.engine.stream(submit(), level, depth)) as inferences:
            for first in inferences:
                picture, windows = in_flight.popleft()
                found = [first, *islice(inferences, len(windows) - 1)]
                views = [
                    View(self._score(inference), inference.placement, window)
                    for inference, window in zip(found, windows, strict=True)
                    if any(len(head.cells) for head in inference.candidates)
                ]
                boxes = choose(views, windows, threshold, selection, wanted)
                rows, columns = picture.shape[:2]
                yield Result(label(spec, boxes), columns, rows, *_cycles(first, found[-1]))

    def _score(self, inference: Inference) -> Scored:
        second_stage = inference.regions or self.engine.roi_head
        return heads.score(self.spec, inference.candidates, second_stage)

    def outputs(self, images: Iterable[Picture]) -> Generator[Outputs, None, None]:
        """Each RGB picture's dense outputs: int16 [rows, columns, channels] for each head.

        A network with a float tail gives that tail's results instead.
        """
        with closing(self.engine.stream(images, KEEP_ALL)) as inferences:
            for inference in inferences:
                yield heads.outputs(self.spec, inference.dense(self.spec))

    def close(self) -> None:
        self.engine.close()

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _cycles(first: Inference, last: Inference) -> tuple[int | None, int | None]:
    """When a picture's last window was done, and how long that was after its first began."""
    if first.done_cycle is None or last.done_cycle is None or first.latency_cycles is None:
        return None, None
    return last.done_cycle, last.done_cycle - first.done_cycle + first.latency_cycles
