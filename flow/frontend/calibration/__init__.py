"""Quantises a float network to 8 bits, from a few pictures and with no training.

The pictures give each channel's range (`statistics`) and how much its rounding matters
(`sensitivity`). Every activation then gets a scale for each channel, which is folded into the next
layer's weights (`rewrite`), and those are rounded so that their errors cancel (`arithmetic`).
`report` measures what that cost.
"""

import copy
from collections.abc import Iterable

import numpy as np
import onnx

from irdc.flow.frontend import foreign, logits, support, tail
from irdc.flow.frontend.calibration import report, statistics
from irdc.flow.frontend.calibration.rewrite import Rewriter, faults
from irdc.flow.frontend.calibration.sensitivity import sensitivities
from irdc.flow.frontend.nodes import QUANTISERS
from irdc.flow.frontend.source import Source
from irdc.flow.frontend.tidy import tidy
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import Picture, letterbox

HELD_OUT, MOST_HELD_OUT = 5, 8  # One picture in so many is kept for the report, up to so many.


def calibrate(
    model: onnx.ModelProto, description: foreign.Description, pictures: Iterable[Picture]
) -> report.Report:
    """Change a model in place. It keeps its input, its outputs and any float end."""
    source = foreign.prepare(copy.deepcopy(model))
    if any(node.op_type in QUANTISERS for node in source.nodes):
        raise IrdcError("it has quantisers already: import it without --calibrate")
    if not any(support.is_layer(source, node) for node in source.nodes):
        raise IrdcError("it has no layer to quantise")
    maps = logits.find(source, description.head)
    heads = foreign.describe_head(source, maps, description)
    ends = [name for parts in maps for name in parts]
    tail.refuse_before(source, ends, faults(source) | tail.faults_of(source), [])

    normalisation = foreign.normalisation_of(source, description)
    _, channels, *size = source.shapes[source.input]
    feeds = [normalisation.apply(letterbox(each, *size), channels) for each in pictures]
    aside = range(len(feeds))[:: -max(HELD_OUT, len(feeds) // MOST_HELD_OUT)]
    held = [feeds.pop(index) for index in aside[: min(len(feeds) // HELD_OUT, MOST_HELD_OUT)]]
    model.CopyFrom(source.model)
    seen = statistics.gather(source, ends, feeds)
    if not all(np.isfinite(each.ends).all() for each in seen.values()):
        raise IrdcError("its values overflow on these pictures: check --mean and --std")
    sensitivity = sensitivities(source, ends, feeds)
    harm = Rewriter(source, model, seen, sensitivity, normalisation).rewrite(ends)
    tidy(model)
    return report.measure(
        source, Source(model), maps, heads, description, held or feeds, bool(held), harm
    )
