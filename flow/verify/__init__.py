"""Shows that every stage of the flow gives the same integers, or names the layer that differs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from irdc.flow.dataflow import finn_ops
from irdc.flow.dataflow.design import UNITS
from irdc.flow.graph import onnx_file
from irdc.flow.graph.onnx_file import FINN_GRAPH
from irdc.flow.verify import format_1, rtl
from irdc.flow.verify.mismatch import MismatchError, RoundingError, describe
from irdc.flow.verify.rtl import write_waves
from irdc.flow.verify.stages import compare_software
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.detector import Inference
from irdc.hw.driver.letterbox import letterbox
from irdc.hw.driver.regions import crop_regions

if TYPE_CHECKING:
    from torch.nn import Module

__all__ = ["MismatchError", "RoundingError", "verify", "write_waves"]


def _check_regions(bundle: Bundle, results: Sequence[Inference]) -> None:
    """Where the accelerator ran a two-stage detector's RoI head, run the host's too."""
    roi_head = bundle.roi_head()
    for index, result in enumerate(results):
        if roi_head and result.regions is not None:
            _, crops = crop_regions(bundle.spec, result.dense(bundle.spec))
            if not np.array_equal(np.ravel(result.regions.values), np.ravel(roi_head(crops))):
                raise MismatchError("the RTL", "QONNX", index, "the RoI head")


def verify(
    folder: Path,
    pictures: Sequence[np.ndarray],
    frozen: "Module | None" = None,
    *,
    every_stream: bool = False,
    one_of_many: bool = False,
    on_rounding: Callable[[RoundingError], None] | None = None,
) -> list[Inference]:
    """Run RGB pictures through every stage, back to back in the RTL, and return the RTL's results.

    `frozen` is the Brevitas network that the bundle came from. A dataflow design's inner streams
    are compared if its outputs differ, or with `every_stream`. A difference raises `MismatchError`.
    `one_of_many` says that other calls share the simulator, so that it is worth optimising.

    A network from elsewhere has gains that fixed point can only approach. `on_rounding`, if given,
    is told instead where that alone makes the FINN graph differ from the file.
    """
    bundle = Bundle.open(folder)
    path, units, spec = bundle.folder / FINN_GRAPH, bundle.folder / UNITS, bundle.spec
    if bundle.format == 1:
        graph, units = format_1.load(path), path
    else:
        graph = onnx_file.load(path)
    images = [letterbox(picture, spec.height, spec.width) for picture in pictures]
    expected, mismatches = compare_software(bundle, graph, frozen, images, on_rounding is not None)

    if every_stream and units.exists():
        results = rtl.simulate_with_taps(bundle, finn_ops.load(units), pictures)
    else:
        results = rtl.simulate(
            bundle, pictures, optimise=one_of_many or rtl.is_long(bundle, pictures)
        )
    for index, (result, outputs) in enumerate(zip(results, expected, strict=True)):
        for tensor, found, wanted in zip(graph.outputs, result.dense(spec), outputs, strict=True):
            if not np.array_equal(found, wanted):
                if units.exists():
                    rtl.simulate_with_taps(bundle, finn_ops.load(units), pictures[: index + 1])
                writer = graph.writers.get(tensor.name)
                place = f"the output of {describe(writer)}" if writer else "the shell"
                raise MismatchError("the RTL", "the FINN graph", index, place)
    _check_regions(bundle, results)
    for mismatch in mismatches:
        if on_rounding and isinstance(mismatch, RoundingError):
            on_rounding(mismatch)
        else:
            mismatch.args = (f"{mismatch}; the RTL agrees with the FINN graph",)
            raise mismatch
    return results
