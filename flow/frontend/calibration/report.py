"""What quantising cost, on pictures that calibration has not seen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from irdc.flow.frontend import runtime
from irdc.flow.frontend.foreign import Description
from irdc.flow.frontend.source import Source
from irdc.hw.driver.decode import KEEP_ALL, Scored, select
from irdc.hw.driver.heads import score
from irdc.hw.driver.nms import overlaps
from irdc.hw.driver.spec import CLASSIFIER, Head, Spec

NAMED = 5


class Agreement(msgspec.Struct):
    """On the float network's confident answers: boxes before NMS, or a classifier's classes."""

    answers: int
    same_class: float  # The share whose likeliest class is unchanged.
    score_change: float  # The mean magnitude.
    iou: float | None  # The mean. A classifier has no boxes.


class Report(msgspec.Struct):
    pictures: int
    held_out: bool  # With too few pictures, it is measured on those that calibration saw.
    signal_to_noise_db: float  # Of the outputs.
    costliest: dict[str, float]  # Layers, and their estimated shares of the outputs' error.
    agreement: Agreement | None

    def __str__(self) -> str:
        which = (
            "pictures kept aside" if self.held_out else "calibration pictures, which flatters it"
        )
        lines = [
            f"What 8 bits cost, measured on {self.pictures} {which}:",
            f"  the outputs' error is {self.signal_to_noise_db:.1f} dB below their signal",
        ]
        if found := self.agreement:
            answers = "pictures" if found.iou is None else "confident boxes"
            lines += [
                f"  {found.same_class:.1%} of {found.answers} {answers} keep their class",
                f"  their scores move by {found.score_change:.3f} on average",
            ]
            if found.iou is not None:
                lines.append(f"  they have a mean IoU of {found.iou:.3f} with the float ones")
        lines.append("The layers that cost most, with their estimated shares of that error:")
        return "\n".join(
            lines + [f"  {share:4.0%}  {name}" for name, share in self.costliest.items()]
        )


def _run(
    source: Source, maps: list[list[str]], feeds: Sequence[np.ndarray]
) -> list[list[np.ndarray]]:
    """For each picture, each map as [cells, channels]."""
    session = runtime.session(source, [source.input], [name for parts in maps for name in parts])
    results = (iter(session.run(None, {source.input: feed})) for feed in feeds)
    joined = ([np.hstack([next(each) for _ in parts])[0] for parts in maps] for each in results)
    return [[planes.reshape(len(planes), -1).T for planes in picture] for picture in joined]


def _agreement(
    spec: Spec, theirs: list[list[np.ndarray]], ours: list[list[np.ndarray]]
) -> Agreement | None:
    def scored(pictures: list[list[np.ndarray]]) -> Scored:
        each = (score(spec, [select(x, KEEP_ALL, range(0)) for x in maps]) for maps in pictures)
        return Scored(*map(np.concatenate, zip(*each, strict=True)))

    before, after = scored(theirs), scored(ours)
    rows = np.flatnonzero(before.scores.max(1) >= spec.threshold * (spec.kind != CLASSIFIER))
    if not rows.size:
        return None
    classes = before.scores[rows].argmax(1)
    iou = overlaps(before.corners[rows], after.corners[rows])
    return Agreement(
        len(rows),
        float(np.mean(after.scores[rows].argmax(1) == classes)),
        float(np.abs(after.scores - before.scores)[rows, classes].mean()),
        None if spec.kind == CLASSIFIER else float(iou.mean()),
    )


def measure(
    before: Source,
    after: Source,
    maps: list[list[str]],
    heads: list[Head],
    description: Description,
    feeds: Sequence[np.ndarray],
    held_out: bool,
    harm: Counter[str],
) -> Report:
    theirs, ours = _run(before, maps, feeds), _run(after, maps, feeds)
    signal = error = 1e-30
    for index in range(len(maps)):
        wanted, found = (np.concatenate([each[index] for each in side]) for side in (theirs, ours))
        signal += np.square(wanted - wanted.mean(0) * (len(wanted) > len(feeds))).sum()
        error += np.square(found - wanted).sum()
    agreement = None
    if description.head:
        real = tuple(replace(head, scale=(1.0,)) for head in heads)
        _, _, height, width = before.shapes[before.input]
        spec = Spec(
            height,
            width,
            description.classes,
            real,
            description.head,
            threshold=description.threshold,
        )
        agreement = _agreement(spec, theirs, ours)
    costs = {name: float(each / harm.total()) for name, each in harm.most_common(NAMED)}
    return Report(len(feeds), held_out, float(10 * np.log10(signal / error)), costs, agreement)
