"""Whole accelerators: simulated speed and Yosys's resources, beside predictions and baselines.

Arguments name the networks to run: flagship, small, large. The default is all three.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from finn_baseline import finn_design
from networks import BOARDS, model_file

from irdc.flow import bundle
from irdc.flow.boards import load_board
from irdc.flow.dataflow import finn_ops
from irdc.flow.dataflow.design import UNITS
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.hardware.resources import NAMES
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.letterbox import letterbox
from irdc.sim.board import SimulatedBoard

FRAMES = 6
# The best published on the xc7z020: FINN's LFC, and Calì et al.'s YOLOv3-tiny.
PUBLISHED_TOPS, PUBLISHED_MPIXELS, PUBLISHED_MS = 0.974, 36, 6.07


def simulate(folder: Path, model: Path, size: tuple[int, int]) -> tuple[float, int]:
    """Cycles between frames queued back to back, and the first frame's latency."""
    opened, cpu = Bundle.open(folder), CpuNetwork(qonnx_file.load(model))
    pictures = np.random.default_rng(0).integers(0, 256, (FRAMES, *size, 3), np.uint8)
    with closing(Accelerator(opened, SimulatedBoard(folder), self_test=False)) as accelerator:
        results = list(accelerator.stream(pictures, KEEP_ALL))
    for picture, result in zip(pictures, results, strict=True):
        expected = cpu.run(letterbox(picture, opened.spec.height, opened.spec.width))
        if not all(map(np.array_equal, result.dense(opened.spec), expected)):
            sys.exit("the simulation is not bit-exact")
    return (results[-1].done_cycle - results[1].done_cycle) / (FRAMES - 2), results[
        0
    ].latency_cycles


def compare(name: str, measured: float, predicted: float) -> None:
    error = f"{predicted / measured - 1:+.1%}" if measured else ""
    print(f"  {name:26}{measured:>10,g}   predicted {predicted:>9,g}  {error}")


def measure(name: str, scratch: Path) -> None:
    board, model, folder = load_board(BOARDS[name]), model_file(name, scratch), scratch / name
    report = bundle.build(model, board.name, folder, synthesise=True)
    height, width, _ = report["input_shape"]
    cycles, latency = simulate(folder, model, (height, width))
    rate, macs = 1e8 / cycles, report["binary_macs_per_frame"]
    tops, mpixels, ms = 2e-12 * macs * rate, 1e-6 * height * width * rate, latency / 1e5

    print(
        f"{name} on {board.name}: {width}×{height}, {macs / 1e6:,.0f} M binary MACs, "
        f"{report['binary_weight_bits'] / 1e6:.2f} Mbit, {report['xnor_lanes']:,} lanes"
    )
    compare("cycles a frame, simulated", cycles, report["cycles_per_frame"])
    compare("latency, simulated", latency, report["latency_cycles"])
    for key, used in report["resources"].items():
        compare(f"{NAMES[key]}, Yosys", used, report["estimated_resources"][key])
    for key in "logic_delay_ns", "largest_fanout", "control_sets", "carry_cells":
        if key in report:
            print(f"  {key}, Yosys: {report[key]:,g}")
    print(f"  lanes busy: {macs / report['xnor_lanes'] / cycles:.1%}")
    print(
        f"  at 100 MHz: {rate:,.0f} frames/s, {mpixels:.1f} Mpixel/s, {tops:.2f} TOPS, {ms:.2f} ms"
    )

    network = finn_ops.load(folder / UNITS)
    finn = finn_design(network, board, report["cycles_per_frame"])
    print(
        f"  {finn['cycles'] / cycles:.1f}× the frame rate of FINN's folding, by its own estimate: "
        f"{finn['cycles']:,} cycles, {finn['LUT']:,.0f} LUTs, "
        f"{finn['BRAM_18K'] / 2:g} block RAMs, {finn['DSP']:g} DSP slices"
    )
    units = sum(layer.resources().lut for layer in network.units if isinstance(layer, Matrix))
    print(f"  our matrix units alone, estimated: {units:,.0f} LUTs")
    if name == "flagship":
        print(
            f"  against the best published: {tops / PUBLISHED_TOPS:.1f}× the operations, "
            f"{mpixels / PUBLISHED_MPIXELS:.1f}× the pixels, {PUBLISHED_MS / ms:.1f}× sooner"
        )
        for size in (480, 640), (720, 1280):
            rate = 1e8 / simulate(folder, model, size)[0]
            print(f"  {size[1]}×{size[0]} pictures: {rate:,.0f} frames/s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or BOARDS:
            measure(name, Path(scratch))
