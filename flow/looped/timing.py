"""How long a program takes: its three units run side by side, and share the memory."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from irdc.flow.hardware.arithmetic import ceil_div
from irdc.flow.looped.isa import (
    BLOCK,
    INSTRUCTION_WORDS,
    LANES,
    RING_BLOCKS,
    RUN_CYCLES,
    WORD_BYTES,
    Fields,
    Unit,
)
from irdc.flow.looped.layer import Layer
from irdc.flow.looped.program import Instruction
from irdc.hw.driver.memory import BURST_BEATS, Memory

# Cycles, from simulation.
DISPATCH = 6  # From one instruction's end to the start of the unit's next.
RUN_OVERHEAD = DISPATCH + 4 + RUN_CYCLES
READ_DELAY, WRITE_DELAY = 14, 52  # Beyond the memory's own latency.
JOB = 80  # From a job's start to its first instruction's.
BURSTS_IN_FLIGHT, BURST_TURNAROUND = 8, 3

BEFORE, WORK, AFTER = range(3)
EPSILON = 1e-4


class Cost(NamedTuple):
    cycles: float  # If nothing else uses the memory.
    size: float  # In bytes that cross the memory's ports.
    busy: float  # Cycles of the whole memory's time that those take.
    delay: float


class Bus:
    """What transfers cost on a board, for one of `engines` that are all at work."""

    def __init__(self, memory: Memory, clock_mhz: float, engines: int) -> None:
        self.latency = memory.latency_cycles(clock_mhz)
        self.per_byte = memory.total_cycles(engines, clock_mhz)
        self.alone = memory.transfer_cycles(1, 0, clock_mhz, engines)

    def _cost(self, runs: float, size: int, least: float, delay: float) -> Cost:
        """`runs` of `size` bytes. A run that is not whole words touches one more now and then."""
        words = (size + WORD_BYTES - math.gcd(size, WORD_BYTES)) / WORD_BYTES
        aligned = math.gcd(size, WORD_BYTES * BURST_BEATS)
        bursts = (size + WORD_BYTES * BURST_BEATS - aligned) / (WORD_BYTES * BURST_BEATS)
        waiting = (bursts * (self.latency + BURST_TURNAROUND) + words) / BURSTS_IN_FLIGHT
        moved = runs * words * WORD_BYTES
        return Cost(
            max(least, runs * waiting, moved * self.alone), moved, moved * self.per_byte, delay
        )

    def streaming(self, size: int) -> float:
        return size * self.alone

    def load(self, load: Fields, besides: int = 0) -> Cost:
        """With the memory's time for some other bytes."""
        beats, runs = load["beats"], load.get("rows", 0) * load.get("runs", 0)
        steps = load["pixels"] * (beats + ceil_div(beats, LANES // BLOCK) * load.get("planes", 0))
        delay = DISPATCH + (self.latency + READ_DELAY if runs else 3)
        cost = self._cost(runs, load.get("chunks", 1) << load["size"] + 1, steps, delay)
        return cost._replace(size=cost.size + besides, busy=cost.busy + besides * self.per_byte)

    def _writing(self, pixel: int, pitch: int, pixels: int, columns: int) -> Cost:
        """`pixel` bytes of each of `pixels`, which are `pitch` apart in rows of `columns`."""
        joined = columns if pixel == pitch else 1
        return self._cost(pixels / joined, pixel * joined, 0, 0)

    def store(self, store: Fields) -> Cost:
        rows = ceil_div(store["pixels"], store["pitch"])
        real, blocks = rows * store["columns"], store["blocks"] << store["whole"]
        targets = [store[name] for name in ("low", "high") if name in store]
        costs = [
            self._writing(
                blocks << target["width"] + 1, target["pixel_pitch"], real, store["columns"]
            )
            for target in targets
        ]
        steps = max(len(targets), 1) * (real * blocks + store["pixels"] - real)
        steps <<= "tally" in store and blocks == 1  # A tally takes two cycles.
        cycles, size, busy, _ = map(sum, zip((0, 0, 0, 0), *costs, strict=True))
        return Cost(max(cycles, steps), size, busy, self.latency + WRITE_DELAY if targets else 4)

    def storing(self, layer: Layer, blocks: int, columns: int) -> tuple[float, float]:
        """The store unit's cycles and the memory's, for some blocks of one of a layer's pixels."""
        views = [half for d in (layer.second, layer.third) if d for half in d.view.halves()]
        costs = [self._writing(blocks * v.block_bytes, v.pitches[2], 1, columns) for v in views]
        steps = sum(blocks * ceil_div(view.block_bytes, WORD_BYTES) for view in views)
        return max(steps, sum(cost.cycles for cost in costs)), sum(cost.busy for cost in costs)


@dataclass
class Profile:
    """Of one layer. `cycles` are those by which it puts off the end of the frame."""

    cycles: float = 0
    busy: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # Each unit's, if alone.
    memory: float = 0
    read: float = 0
    written: float = 0


@dataclass
class _Task:
    waits: tuple[int, int, int]
    layer: int
    phases: list[float]  # The cycles left before its work, of the work at full speed, and after it.
    share: float = 0  # Of the memory, at full speed.
    blocks: float = 0  # That each cycle of work puts into the ring, or takes from it.
    turn: int = 0  # The blocks that a store takes at a time,
    run: int = 0  # and the run that they come from.


def _tasks(program: Sequence[Instruction], bus: Bus, profiles: list[Profile]) -> list[list[_Task]]:
    loads, runs, stores = tasks = [list[_Task]() for _ in Unit]
    turns = fetched = 0  # Fetching instructions counts as a part of the next load.
    for unit, waits, fields, layer, steps in program:
        profile, fetched = profiles[layer], fetched + 1
        if unit == Unit.RUN:
            turns = fields["turns"]
            runs.append(_Task(waits, layer, [RUN_OVERHEAD - RUN_CYCLES, turns * steps, RUN_CYCLES]))
        elif unit == Unit.LOAD:
            cost = bus.load(fields, fetched * INSTRUCTION_WORDS * WORD_BYTES)
            fetched = 0
            profile.read, profile.memory = profile.read + cost.size, profile.memory + cost.busy
            loads.append(_Task(waits, layer, [cost.delay, cost.cycles, 0], cost.busy / cost.cycles))
        else:
            cost, blocks = bus.store(fields), turns * fields["blocks"]
            profile.written, profile.memory = (
                profile.written + cost.size,
                profile.memory + cost.busy,
            )
            runs[-1].blocks = blocks / runs[-1].phases[WORK]
            rates = cost.busy / cost.cycles, blocks / cost.cycles
            phases = [DISPATCH, cost.cycles, cost.delay]
            stores.append(_Task(waits, layer, phases, *rates, fields["blocks"], len(runs)))
        profile.busy[unit] += sum(tasks[unit][-1].phases)
    return tasks


def _speeds(working: list[_Task | None], ring: float, least: float) -> list[float]:
    """Of each unit's work. A store follows its run at `least` blocks, and holds it up when the ring
    is full. The memory is shared evenly between a load and a store that both want more than half.
    """
    load, run, store = working
    made = run.blocks if run else 0
    loading, storing = 1.0, 1.0
    if store and ring <= least + EPSILON:
        storing = min(made / store.blocks, 1) * (ring >= least - EPSILON)
    reads, writes = load.share if load else 0, store.share * storing if store else 0
    if reads + writes > 1:
        loading = min(max(0.5, 1 - writes) / reads, 1) if reads else 1
        storing *= min(max(0.5, 1 - reads) / writes, 1) if writes else 1
    taken = store.blocks * storing if store else 0
    full = made and ring >= RING_BLOCKS - EPSILON
    return [loading, min(taken / made, 1) if full else 1, storing]


def profile(program: Sequence[Instruction], bus: Bus) -> list[Profile]:
    """Step from each change in what the units do to the next."""
    profiles = [Profile() for _ in range(max(each.layer for each in program) + 1)]
    tasks = _tasks(program, bus, profiles)
    finished, produced = [0, 0, 0], 0
    now, ring, ended = float(JOB + 2 * bus.latency), 0.0, 0.0
    while finished[Unit.STORE] < len(tasks[Unit.STORE]):
        active: list[tuple[int, _Task, int]] = []
        working: list[_Task | None] = [None, None, None]
        for unit, count in enumerate(finished):
            if count < len(tasks[unit]) and all(
                map(operator.ge, finished, tasks[unit][count].waits)
            ):
                task = tasks[unit][count]
                phase = next((n for n, left in enumerate(task.phases) if left > EPSILON), AFTER)
                active.append((unit, task, phase))
                working[unit] = task if phase == WORK else None
                if unit == Unit.RUN:
                    produced = count + (phase == AFTER)
        _, run, store = working
        least = store.turn if store and store.run > max(produced, finished[Unit.RUN]) else -math.inf
        speeds = _speeds(working, ring, least)
        filling = (run.blocks * speeds[Unit.RUN] if run else 0) - (
            store.blocks * speeds[Unit.STORE] if store else 0
        )
        rates = [speeds[unit] if phase == WORK else 1 for unit, _, phase in active]
        spans = [
            task.phases[n] / rate for (_, task, n), rate in zip(active, rates, strict=True) if rate
        ]
        if abs(filling) > EPSILON**2:
            marks = (mark - ring for mark in (least, RING_BLOCKS) if abs(mark - ring) > EPSILON)
            spans += [gap / filling for gap in marks if gap * filling > 0]
        span = min(spans)
        now, ring = now + span, ring + filling * span
        for (unit, task, phase), rate in zip(active, rates, strict=True):
            task.phases[phase] -= rate * span
            if max(task.phases) <= EPSILON:
                finished[unit] += 1
                if unit == Unit.STORE:
                    profiles[task.layer].cycles += now - ended
                    ended = now
    return profiles
