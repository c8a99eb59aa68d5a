"""The instructions of a tiled layer."""

from collections.abc import Iterator
from functools import cache

from irdc.flow.hardware.arithmetic import ceil_div
from irdc.flow.looped import weights
from irdc.flow.looped.footprint import Footprint, Read, Tile
from irdc.flow.looped.isa import BLOCK, TABLE_ENTRIES, WORD_BYTES, Fields, Target
from irdc.flow.looped.layer import Layer
from irdc.flow.looped.maps import Buffer, View
from irdc.flow.looped.part import Part, Placing
from irdc.flow.looped.post import CONSTANT_WORDS, GATE_WORD
from irdc.flow.looped.program import Constants, Program, linear
from irdc.flow.looped.tiling import Job, Stretch, Tiling


def _outputs(layer: Layer) -> dict[str, View]:
    """Where the low bytes of the results go, and the high ones."""
    halves = layer.second.view.halves() if layer.second else ()
    outputs = dict(zip(("low", "high"), halves, strict=False))
    return outputs | ({"high": layer.third.view} if layer.third else {})


def _start(view: View, part: Part, tile: Tile) -> int:
    return view.at(tile.image, *tile.corner) + part.blocks.start * view.block_bytes


def written(job: Job) -> Iterator[tuple[Buffer, range]]:
    """The bytes of each buffer that a job's results lie between."""
    part, tile = job.runs[-1]
    for view in _outputs(part.layer).values():
        start = _start(view, part, tile)
        last = start + (tile.size[0] - 1) * view.pitches[1] + (tile.size[1] - 1) * view.pitches[2]
        yield view.buffer, range(start, last + 1)


class _Emitter:
    def __init__(self, tiling: Tiling, program: Program, file: Constants, banks: int) -> None:
        self.layer, self.program, self.banks = tiling.layer, program, banks
        layer, (first, table, second, third) = self.layer, self.layer.post
        self.outputs = _outputs(layer)
        self.tallied: set[Part] = set()

        # Where things are in the weights file.
        self.table = range(0) if table is None else file.add(table.astype("<i2").tobytes())
        self.weights = {
            part: file.add(weights.packed(part)) for parts in tiling.groups for part in parts
        }
        self.constants: dict[Part, range] = {}
        for parts, post in zip(tiling.groups, tiling.posts, strict=True):
            self.constants |= dict.fromkeys(parts, file.add(post.constants()))
        self.taps = cache(lambda part, where: file.add(part.tap_list(where)))

        self.fields = {
            "first": first.limit(coarse=False),
            "second": second.limit(coarse=True),
            "third": third.limit(coarse=True),
            "lookup": table is not None,
            "wide": not layer.third,
            "zero": layer.second.zero if layer.second else 0,
            "third_zero": layer.third.zero if layer.third else 0,
        }

    def tile(self, footprint: Footprint, tile: Tile) -> int:
        if not footprint.sources:
            return 0
        size, reads = footprint.words(tile, self.banks), footprint.reads(tile)
        return self.program.need(Target.MAP, (footprint, tile), size, reads)

    def constants_for(self, part: Part, image: int) -> int:
        """A gate's channel factors are loaded over the first gains, in two copies by turns."""
        if not self.layer.gate:
            return self.program.need_constant(Target.CONSTANTS, self.constants[part])
        view, blocks = self.layer.gate.factors, len(part.blocks)
        start = view.at(image, 0, 0) + part.lanes.start
        address, copy = view.buffer.address + start, (part, image % 2)
        fields = linear(Target.CONSTANTS, address, WORD_BYTES, blocks, CONSTANT_WORDS)
        read = Read(
            {**fields, "word": GATE_WORD}, view.buffer, range(start, start + BLOCK * blocks)
        )
        return self.program.need_constant(Target.CONSTANTS, self.constants[part], copy, read)

    def run(self, part: Part, tile: Tile) -> None:
        need, footprint = self.program.need_constant, part.footprint
        if part.by_rows:
            word, rows = 0, tuple(self.tile(footprint.row, row) for row in footprint.rows(tile))
        else:
            word, rows = self.tile(footprint, tile), ()
        taps = need(Target.TAPS, self.taps(part, Placing(self.banks, tile.pitch, rows)))
        fields = {
            **self.fields,
            **part.fields(),
            "turns": ceil_div(tile.pixels, self.banks),
            "first_tap": taps,
            "last_tap": taps + part.entries - 1,
            "weights": need(Target.WEIGHTS, self.weights[part]),
            "word": word,
            "side_word": word if self.layer.own_side else self.tile(part.side, tile),
        }
        if part.drains:
            lowest = need(Target.TABLE, self.table)
            fields["table_base"] = (lowest - self.layer.post.first.low) % TABLE_ENTRIES
            fields["constants"] = self.constants_for(part, tile.image)
        self.program.run(fields, part.cycles, after_stores=not part.views)

    def store(self, job: Job) -> None:
        part, tile = job.runs[-1]
        fields: dict[str, int | Fields] = {
            "pixels": tile.pixels,
            "pitch": tile.pitch,
            "columns": tile.size[1],
            "blocks": len(part.blocks),
            "whole": any(view.width > 3 for view in self.outputs.values()),
        }
        if self.layer.tally:
            fields |= {"tally": 1, "restart": part not in self.tallied, "slot": part.blocks.start}
            self.tallied.add(part)
        for name, view in self.outputs.items():
            _, row_pitch, pixel_pitch = view.pitches
            fields[name] = {
                "writes": 1,
                "address": view.buffer.address + _start(view, part, tile),
                "width": min(view.width, 3),
                "pixel_pitch": pixel_pitch,
                "row_jump": row_pitch - (tile.pitch - 1) * pixel_pitch,
            }
        self.program.store(fields, written(job))


def emit(stretch: Stretch, program: Program, file: Constants, banks: int) -> None:
    """Add the jobs of some layers to a program, and their weights to a file."""
    first = program.begin(len(stretch.tilings))
    emitters = {
        each.layer: (first + index, _Emitter(each, program, file, banks))
        for index, each in enumerate(stretch.tilings)
    }
    for job in stretch.jobs:
        program.layer, emitter = emitters[job.runs[0][0].layer]
        for part, tile in job.runs:
            emitter.run(part, tile)
        emitter.store(job)
        if job is stretch.jobs[0]:
            for part in stretch.ahead:
                program.reserve(file.add(weights.packed(part)))
        if stretch.ahead and program.layer == first:
            program.load_ahead()
