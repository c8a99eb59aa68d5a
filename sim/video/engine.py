"""The host's side of the video bench."""

import pickle
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path

from irdc.hw.driver import video
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import select
from irdc.hw.driver.detector import Inference
from irdc.hw.driver.letterbox import Picture, Placement, letterbox
from irdc.hw.driver.tiles import Tiled, batches
from irdc.sim import verilator
from irdc.sim.board.device import design_sources

from .job import JOB, OUTCOME, Job, Line, Outcome

BATCH = 16  # pictures that go through back to back
PUBLIC = "s_axis_*", "m_axis_*", "clk_i", "rst_ni", "faults_o"


def lines_of(picture: Picture) -> list[Line]:
    """An RGB picture as one frame of video."""
    rows = video.tdata(picture).tolist()
    return [Line(row, [int(y == 0)] + [0] * (len(row) - 1)) for y, row in enumerate(rows)]


class SimulatedVideo:
    """An engine for `Detector`, which scales pictures on the host and sends them as video.

    `sources` and `arguments` go to Verilator, and `plusargs` to the simulator.
    """

    def __init__(
        self,
        bundle: Bundle,
        *,
        sources: Sequence[Path] = (),
        arguments: Sequence[str] = (),
        plusargs: Sequence[str] = (),
        optimise: bool = True,
    ) -> None:
        self.bundle, self.spec, self.roi_head = bundle, bundle.spec, bundle.roi_head()
        self._plusargs, self._cycle = plusargs, 0
        self._executable = verilator.build(
            [*design_sources(bundle.folder / "rtl"), *sources],
            "irdc_top",
            public=PUBLIC,
            arguments=arguments,
            optimise=optimise,
        )

    def play(
        self, lines: Sequence[Line], stalls: tuple[float, float] = (0, 0), seed: int = 1
    ) -> Outcome:
        """Reset the design and send it any beats, so long as their last frame is whole."""
        frames = sum(sum(line.tuser) for line in lines)
        work = (frames + 4) * self.bundle.cycles_per_frame + sum(len(line.tdata) for line in lines)
        patience = round((1000 + 4 * work) / (1 - max(stalls)))
        job = Job(list(lines), len(self.spec.heads), patience, stalls, seed)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for memory in (self.bundle.folder / "rtl").glob("*.mem"):
                (folder / memory.name).symlink_to(memory)
            (folder / JOB).write_bytes(pickle.dumps(job))
            verilator.run(self._executable, f"{__package__}.bench", folder, plusargs=self._plusargs)
            outcome: Outcome = pickle.loads((folder / OUTCOME).read_bytes())
        return outcome

    def stream(
        self, images: Iterable[Picture | Tiled], level: int, depth: int | None = None
    ) -> Generator[Inference, None, None]:
        for batch in batches(images, depth or BATCH):
            yield from self._run(batch, level)

    def _run(self, pictures: Sequence[Picture], level: int) -> Iterator[Inference]:
        size, start = (self.spec.height, self.spec.width), self._cycle
        found = self.play([line for each in pictures for line in lines_of(letterbox(each, *size))])
        self._cycle += found.done[-1]
        for picture, packets, started, done in zip(pictures, *found[:3], strict=True):
            heads = zip(video.unpack(self.spec, packets), self.spec.heads, strict=True)
            cells = [select(output, level, head.scores) for output, head in heads]
            yield Inference(Placement.of(picture.shape, *size), cells, start + done, done - started)

    def close(self) -> None:
        pass
