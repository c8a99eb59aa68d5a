"""The instructions of a tiled layer."""

from dataclasses import replace
from functools import partial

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
    outputs = (
        dict(zip(("low", "high"), layer.second.view.halves(), strict=False)) if layer.second else {}
    )
    return outputs | ({"high": layer.third.view} if layer.third else {})


class _Emitter:
    def __init__(self, layer: Layer, program: Program, constants: Constants, banks: int) -> None:
        self.layer, self.program, self.constants, self.banks = layer, program, constants, banks
        self.outputs = _outputs(layer)
        self.whole = "low" in self.outputs and self.outputs["low"].width > 3
        self.extents: dict[tuple[Part, str | int], range] = {}
        self.tallied: set[Part] = set()

        first, table, second, third = layer.post
        self.table = range(0) if table is None else constants.add(table.astype("<i2").tobytes())
        self.fields = {
            "first": first.limit(coarse=False),
            "second": second.limit(coarse=True),
            "third": third.limit(coarse=True),
            "lookup": table is not None,
            "wide": not layer.third,
            "zero": layer.second.zero if layer.second else 0,
            "third_zero": layer.third.zero if layer.third else 0,
        }

    def extent(self, part: Part, name: str | int, make: "partial[bytes]") -> range:
        if (part, name) not in self.extents:
            self.extents[part, name] = self.constants.add(make())
        return self.extents[part, name]

    def tile(self, footprint: Footprint, tile: Tile) -> int:
        if not footprint.sources:
            return 0
        size = footprint.words(tile, self.banks)
        return self.program.need(
            Target.MAP, (footprint, tile), size, partial(footprint.reads, tile)
        )

    def channel_factors(self, part: Part, image: int) -> Read | None:
        """The load that makes the gate's channel factors the first gains."""
        if not self.layer.gate:
            return None
        view = self.layer.gate.factors
        start, blocks = view.at(image, 0, 0) + part.lanes.start, len(part.blocks)
        fields = linear(
            Target.CONSTANTS, view.buffer.address + start, WORD_BYTES, blocks, CONSTANT_WORDS
        )
        return Read(
            {**fields, "word": GATE_WORD}, view.buffer, range(start, start + BLOCK * blocks)
        )

    def run(self, parts: list[Part], part: Part, tile: Tile) -> None:
        """What does not wait for the layer before is loaded first."""
        program, need = self.program, self.program.need_constant
        weights = need(Target.WEIGHTS, self.extent(part, "weights", partial(part.weights)))
        taps = need(
            Target.TAPS,
            self.extent(part, tile.pitch, partial(part.tap_list, tile.pitch, self.banks)),
        )
        fields = {
            **self.fields,
            **part.fields(),
            "turns": ceil_div(tile.pixels, self.banks),
            "weights": weights,
            "first_tap": taps,
            "last_tap": taps + part.entries - 1,
        }
        if part.drains:
            constants = self.extent(
                parts[0], "constants", partial(lambda: _post(parts).constants())
            )
            factors = self.channel_factors(part, tile.image)
            fields["constants"] = need(
                Target.CONSTANTS, constants, tile.image % 2 if factors else 0, factors
            )
            fields["table_base"] = (
                need(Target.TABLE, self.table) - self.layer.post.first.low
            ) % TABLE_ENTRIES
        fields["word"] = self.tile(part.footprint, tile)
        fields["side_word"] = self.tile(part.side, tile)
        program.run(fields, part.cycles, after_stores=not part.views)

    def store(self, part: Part, tile: Tile) -> None:
        (rows, columns), written = tile.size, []
        fields: dict[str, int | Fields] = {
            "pixels": tile.pixels,
            "pitch": tile.pitch,
            "columns": columns,
            "blocks": len(part.blocks),
            "whole": self.whole,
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
    emitter = _Emitter(tiling.layer, program, constants, hardware.rows)
    for parts, image, corner in tiling.jobs():
        for part in parts:
            tile = tiling.tile(part, image, corner)
            emitter.run(parts, part, tile)
        emitter.store(part, tile)
