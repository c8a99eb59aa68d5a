"""Pictures in, labelled boxes out, on any engine."""

from collections.abc import Generator, Iterable
from contextlib import closing
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import heads
from .decode import IOU, KEEP_ALL, Candidates, Detection, label, select
from .errors import IrdcError
from .letterbox import Picture, Placement, check_picture, letterbox
from .regions import Regions, RoiHead
from .scored import strongest
from .spec import THRESHOLD, Spec
from .tiles import Tiled, crops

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
        return [
            found.values.reshape(head.rows, head.columns, head.channels)
            for head, found in zip(spec.heads, self.candidates, strict=True)
        ]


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

    def __init__(self, engine: Engine, iou: float = IOU) -> None:
        self.engine = engine
        self.spec = engine.spec
        self.iou = iou

    def detect(
        self, image: Picture, threshold: float = THRESHOLD, *, bgr: bool = False
    ) -> list[Detection]:
        (result,) = self.stream([image], threshold, bgr=bgr)
        return result.detections

    def stream(
        self,
        images: Iterable[Picture],
        threshold: float = THRESHOLD,
        *,
        bgr: bool = False,
        depth: int | None = None,
        limit: int | None = None,
    ) -> Generator[Result, None, None]:
        """Results in order, each with at most `limit` detections.

        Up to `depth` pictures are in flight: by default as many as the engine can queue, which
        suits files. With 1, each result comes before the next picture is asked for, which suits a
        camera. If `images` raises, the results in flight come first.
        """
        if not self.spec.classes:
            raise IrdcError("this network is not a detector: it has dense outputs only")
        level = heads.level_for(self.spec, threshold)
        pictures = map(_swap_colours, images) if bgr else images
        with closing(self.engine.stream(pictures, level, depth)) as inferences:
            for inference in inferences:
                place, candidates, *cycles, regions = inference
                scored = heads.score(self.spec, candidates, regions or self.engine.roi_head)
                boxes = strongest(scored, place, threshold, self.iou, limit)
                yield Result(label(self.spec, boxes), place.x.source, place.y.source, *cycles)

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


def _swap_colours(image: Picture) -> Picture:
    check_picture(image)
    return image[..., ::-1]
