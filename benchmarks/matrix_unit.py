"""LUTs for each XNOR lane under Yosys, beside a behavioural popcount."""

import tempfile
from pathlib import Path

import numpy as np

from irdc.flow.dataflow.top import instantiate
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.graph import BIT
from irdc.flow.hardware import rtl, synthesis
from irdc.model.integer.types import Integer

BASELINE = Path(__file__).with_name("behavioural_popcount.sv")


def per_lane(name: str, result: Path, lanes: int) -> float:
    cost = synthesis.resources(result).lut / lanes
    print(f"{name:44}{cost:5.2f} LUTs a lane, {synthesis.logic_delay_ns(result):.2f} ns")
    return cost


def library(module: str, parameters: dict[str, str], folder: Path) -> Path:
    sources = [path.name for path in rtl.write_sources([module], folder)]
    return synthesis.synthesise(folder, sources, module, parameters)


def main(folder: Path) -> None:
    fold = {"SIMD": "144", "PE": "8"}
    plain = synthesis.synthesise(BASELINE.parent, [BASELINE.name], BASELINE.stem, fold)
    baseline = per_lane("behavioural popcount, 144×8", plain, 144 * 8)
    tuned = per_lane("compressor tree, 144×8", library("irdc_xnor_popcount", fold, folder), 144 * 8)
    print(f"{baseline / tuned:.1f}× smaller")

    for simd, pe in (288, 8), (576, 4):
        tree = library("irdc_xnor_popcount", {"SIMD": str(simd), "PE": str(pe)}, folder)
        per_lane(f"compressor tree, {simd}×{pe}", tree, simd * pe)

    # Two of the flagship's layers, with accumulators, both rings, control and weight memory.
    rings = "weights", "results"
    for side, channels, simd, pe, reuse, block in (
        (16, 256, 288, 8, 2, rings[:1]),
        (32, 128, 576, 4, 8, rings),
    ):
        layer = XnorMatrix(
            name="unit",
            shape=(side, side, 9 * channels),
            in_type=BIT,
            weights=np.random.default_rng(0).integers(0, 2, (9 * channels, channels)),
            sum_type=Integer.holding(0, 9 * channels),
            **{"tap": channels, "lanes": side, "result_lanes": side // 16, "block": block},
            **{"simd": simd, "pe": pe, "reuse": reuse, "parts": reuse},
        ).with_rings(65536)
        unit = library(layer.module, instantiate(layer, folder), folder)
        per_lane(f"whole matrix unit with its buffers, {simd}×{pe}", unit, simd * pe)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
