"""Layers that take turns, so that one's loads and stores pass while another computes.

A stem keeps the array busy and leaves the memory idle, and the layers after it often do the
opposite. So the *host* is cut into thin bands, and after each come the bands of its *guests*, the
next few layers, whose inputs have been written by then.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

import numpy as np

from irdc.flow.hardware.arithmetic import ceil_div
from irdc.flow.looped import tiling, timing
from irdc.flow.looped.emit import emit, written
from irdc.flow.looped.hardware import Hardware
from irdc.flow.looped.isa import BEATS, RING_BLOCKS, RUN_BLOCKS, TABLE_ENTRIES, Unit
from irdc.flow.looped.maps import Buffer
from irdc.flow.looped.part import Part
from irdc.flow.looped.program import Constants, Program
from irdc.flow.looped.tiling import Job, Stretch, Tiling

MAX_GUEST_JOBS = 8  # Between two of the host's. The units' queues hold few more.
GUEST_BEATS = RING_BLOCKS * BEATS // 2  # A band's results can then wait in the ring.
HOST_ROWS, LEAST_BANDS = (1, 2), 8
LENGTHS = 2, 6, 9, 16  # The numbers of layers to try.
WORTHWHILE = 0.05  # The least share of the frame for which a host leaves the memory idle.


def _take_turns(tilings: list[Tiling]) -> Iterator[Job]:
    host, *guests = queues = [deque(each.jobs()) for each in tilings]
    unwritten: dict[Buffer, np.ndarray] = {}  # How many jobs have yet to write to each row.

    def count(jobs: Sequence[Job], change: int) -> None:
        for buffer, extent in (entry for job in jobs for entry in written(job)):
            unwritten.setdefault(buffer, np.zeros(buffer.rows, int))[buffer.span(extent)] += change

    def is_ready(job: Job) -> bool:
        needs = (read for read in job.reads() if read.buffer in unwritten)
        return not any(unwritten[buffer][buffer.span(extent)].any() for _, buffer, extent in needs)

    count([job for queue in queues for job in queue], +1)
    while host:
        # What these need was written a turn ago, so it can be loaded while the host computes.
        turn = [host.popleft()]
        for queue in guests:
            if queue and len(turn) <= MAX_GUEST_JOBS and is_ready(queue[0]):
                turn.append(queue.popleft())
        count(turn, -1)
        yield from turn
    yield from (job for queue in guests for job in queue)


def _bands(tilings: Sequence[Tiling], host_rows: int, hardware: Hardware) -> list[Tiling]:
    """As many of the layers as can keep their weights on chip together, in thin bands."""
    found: list[Tiling] = []
    room = np.array([hardware.weight_words, 2 * RUN_BLOCKS, TABLE_ENTRIES])
    tables: set[bytes] = set()
    for each in takewhile(lambda each: each.layer.source and not each.layer.gate, tilings):
        layer, (_, height, width) = each.layer, each.layer.shape
        rows = max(GUEST_BEATS // (width * layer.blocks), 1) if found else host_rows
        if not (banded := tiling.banded(each, min(rows, ceil_div(height, LEAST_BANDS)), hardware)):
            break
        table = b"" if layer.post.table is None else layer.post.table.astype("<i2").tobytes()
        words = sum(part.weight_words for part in banded.parts)
        room -= words, layer.blocks, len(table) // 2 * (table not in tables)
        if room.min() < 0:
            break
        tables.add(table)
        found.append(banded)
    return found


def _ahead(own: Sequence[Tiling], later: Sequence[Tiling], hardware: Hardware) -> list[Part]:
    """The next parts whose weights fit on chip beside those of some layers."""
    room = hardware.weight_words - sum(part.weight_words for each in own for part in each.parts)
    parts = [part for each in later for part in each.parts]
    return parts[: bisect_right([*accumulate(part.weight_words for part in parts)], room)]


def _profiles(stretch: Stretch, hardware: Hardware, bus: timing.Bus) -> list[timing.Profile]:
    program = Program(hardware)
    emit(stretch, program, Constants(), hardware.rows)
    return timing.profile(program.instructions, bus)


def stretches(tilings: list[Tiling], hardware: Hardware, bus: timing.Bus) -> Iterator[Stretch]:
    """Each layer alone, or with others where the timing model says that that is quicker."""
    alone = _profiles(Stretch.of(tilings), hardware, bus)
    frame, index = sum(profile.cycles for profile in alone), 0
    while index < len(tilings):
        best, gain = Stretch.of(tilings[index : index + 1]), 0.0
        if alone[index].busy[Unit.RUN] - alone[index].memory > WORTHWHILE * frame:
            for rows in HOST_ROWS:
                bands = _bands(tilings[index:], rows, hardware)
                for count in sorted({min(n, len(bands)) for n in LENGTHS} - {0, 1}):
                    stretch = Stretch(bands[:count], list(_take_turns(bands[:count])))
                    before = sum(profile.cycles for profile in alone[index : index + count])
                    saved = before - sum(each.cycles for each in _profiles(stretch, hardware, bus))
                    best, gain = (stretch, saved) if saved > gain else (best, gain)
        index += len(best.tilings)
        yield best._replace(ahead=_ahead(best.tilings, tilings[index:], hardware)) if gain else best
