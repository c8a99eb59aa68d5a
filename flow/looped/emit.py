"""The instructions of a tiled layer."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from irdc.flow.hardware.arithmetic import ceil_div
from irdc.flow.looped.footprint import Footprint, Read, Tile
from irdc.flow.looped.hardware import Hardware
from irdc.flow.looped.isa import BLOCK, SUM_BITS, TABLE_ENTRIES, WORD_BYTES, Fields, Target
from irdc.flow.looped.layer import Layer, refuse
from irdc.flow.looped.maps import View
from irdc.flow.looped.part import Part
from irdc.flow.looped.post import CONSTANT_WORDS, GATE_WORD, Post
from irdc.flow.looped.program import Constants, Program, linear
from irdc.flow.looped.tiling import Tiling

LARGEST_SUM = 2 ** (SUM_BITS - 1)
SQUEEZED = LARGEST_SUM - LARGEST_SUM // 8  # The least that the array makes of a larger one.


def _post(parts: list[Part]) -> Post:
    """A group's post-processor, for the sums as the array gives them."""
    layer = parts[0].layer
    post = layer.post.picked(parts[0].lanes)
    if layer.gate:
        return post
    once = [part for part in parts if part.phases == parts[0].phases]
    excess, least, most = np.sum([part.sums() for part in once], axis=0) >> 1
    first = replace(post.first, bias=post.first.bias - post.first.gain * excess)
    for ends in (least, most):
        beyond = np.abs(ends) >= LARGEST_SUM
        if (first(ends) != first(np.sign(ends) * SQUEEZED))[beyond].any():
            raise refuse(layer.operators[0], f"its result depends on sums beyond {SQUEEZED:,}")
    if not first.fits_first:
        raise refuse(layer.operators[0], "its gains, biases or shift are too large for the engine")
    return post._replace(first=first)


def _outputs(layer: Layer) -> dict[str, View]:
    """Where the low bytes of the results go, and the high ones."""
    halves = layer.second.view.halves() if layer.second else ()
    outputs = dict(zip(("low", "high"), halves, strict=False))
    return outputs | ({"high": layer.third.view} if layer.third else {})


class _Emitter:
    def __init__(self, tiling: Tiling, program: Program, file: Constants, banks: int) -> None:
        self.layer, self.program, self.banks = tiling.layer, program, banks
        layer, (first, table, second, third) = self.layer, self.layer.post
        self.outputs = _outputs(layer)
        self.tallied: set[Part] = set()

        # Where things are in the weights file.
        self.table = range(0) if table is None else file.add(table.astype("<i2").tobytes())
        self.weights = {part: file.add(part.weights()) for parts in tiling.groups for part in parts}
        self.constants: dict[Part, range] = {}
        for parts in tiling.groups:
            self.constants |= dict.fromkeys(parts, file.add(_post(parts).constants()))
        self.taps = cache(lambda part, pitch: file.add(part.tap_list(pitch, banks)))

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
        size, reads = footprint.words(tile, self.banks), partial(footprint.reads, tile)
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
        need = self.program.need_constant
        taps = need(Target.TAPS, self.taps(part, tile.pitch))
        fields = {
            **self.fields,
            **part.fields(),
            "turns": ceil_div(tile.pixels, self.banks),
            "first_tap": taps,
            "last_tap": taps + part.entries - 1,
            "weights": need(Target.WEIGHTS, self.weights[part]),
            "word": self.tile(part.footprint, tile),
            "side_word": self.tile(part.side, tile),
        }
        if part.drains:
            lowest = need(Target.TABLE, self.table)
            fields["table_base"] = (lowest - self.layer.post.first.low) % TABLE_ENTRIES
            fields["constants"] = self.constants_for(part, tile.image)
        self.program.run(fields, part.cycles, after_stores=not part.views)

    def store(self, part: Part, tile: Tile) -> None:
        (rows, columns), written = tile.size, []
        fields: dict[str, int | Fields] = {
            "pixels": tile.pixels,
            "pitch": tile.pitch,
            "columns": columns,
            "blocks": len(part.blocks),
            "whole": any(view.width > 3 for view in self.outputs.values()),
        }
        if self.layer.tally:
            fields |= {"tally": 1, "restart": part not in self.tallied, "slot": part.blocks.start}
            self.tallied.add(part)
        for name, view in self.outputs.items():
            _, row_pitch, pixel_pitch = view.pitches
            start = view.at(tile.image, *tile.corner) + part.blocks.start * view.block_bytes
            fields[name] = {
                "writes": 1,
                "address": view.buffer.address + start,
                "width": min(view.width, 3),
                "pixel_pitch": pixel_pitch,
                "row_jump": row_pitch - (tile.pitch - 1) * pixel_pitch,
            }
            last = start + (rows - 1) * row_pitch + (columns - 1) * pixel_pitch
            written.append((view.buffer, range(start, last + 1)))
        self.program.store(fields, written)


def emit(tiling: Tiling, program: Program, constants: Constants, hardware: Hardware) -> None:
    program.begin_layer()
    emitter = _Emitter(tiling, program, constants, hardware.rows)
    for parts, image, corner in tiling.jobs():
        for part in parts:
            tile = tiling.tile(part, image, corner)
            emitter.run(part, tile)
        emitter.store(part, tile)
