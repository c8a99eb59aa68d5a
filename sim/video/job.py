"""What the host and the bench hand each other, as pickles in a private folder."""

from typing import NamedTuple

JOB, OUTCOME = "job.pickle", "outcome.pickle"


class Line(NamedTuple):
    """Beats up to a TLAST."""

    tdata: list[int]
    tuser: list[int]


class Job(NamedTuple):
    lines: list[Line]
    heads: int
    patience: int  # cycles
    stalls: tuple[float, float]  # the share of cycles in which the source waits, and each sink
    seed: int


class Outcome(NamedTuple):
    packets: list[list[bytes]]  # of each frame, one for each head
    started: list[int]  # the cycle at which the line with each frame's SOF was first offered
    done: list[int]  # and at which its last packet ended
    faults: list[int]  # the cycles for which each bit of faults_o was high
