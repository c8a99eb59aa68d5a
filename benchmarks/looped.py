"""The looped schedule at full size: build time, and simulated speed beside the prediction.

Every frame goes through the real driver, and must be bit-exact with the QONNX file.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from irdc.flow import bundle, models
from irdc.flow.verify import verify

TARGETS = {  # frames/s on a PYNQ-Z2 at 100 MHz
    "ssd300-vgg16+ir-dc": 15,
    "ssd300-vgg16+bidet-sc": 10,
    "ssd300-mobilenet+bidet": 40,
    "faster-rcnn-resnet20+ir-dc": 5,
    "vehicle-classifier": 100,
}


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(model: str, board: str, rounds: int, folder: Path) -> None:
    start = cpu_seconds()
    report = bundle.build(models.Choice(model), board, folder, schedule="looped")
    built = cpu_seconds()

    # The first round fills the queue, so it is not timed.
    engines = report["hardware"]["engines"]
    shape = (1 + rounds) * engines, *report["input_shape"]
    results = verify(folder, list(np.random.default_rng(0).integers(0, 256, shape, np.uint8)))
    done = [result.done_cycle or 0 for result in results]
    predicted = report["cycles_per_frame"]
    if rounds:
        cycles = (done[-1] - done[engines - 1]) / (rounds * engines)
    else:  # In a video, a picture is scaled while the one before is computed.
        scaling = report["latency_cycles"] - engines * predicted
        cycles = ((results[0].latency_cycles or 0) - scaling) / engines

    target = f" (target {TARGETS[model]})" if board == "pynq-z2" and model in TARGETS else ""
    print(
        f"{model} on {board}: {1e8 / cycles:.1f} frames/s at 100 MHz{target}\n"
        f"  {cycles:,.0f} cycles a frame simulated, {predicted:,} predicted "
        f"({predicted / cycles - 1:+.1%}); the first frame took {results[0].latency_cycles:,}\n"
        f"  {report['memory_bytes_per_frame'] / 1e6:.1f} MB of memory traffic a frame, estimated\n"
        f"  CPU time: {built - start:.1f} s to build, {cpu_seconds() - built:.0f} s to verify",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=TARGETS, help="recipes, runs or QONNX files")
    parser.add_argument("--board", nargs="+", default=["pynq-z2", "kv260"])
    parser.add_argument(
        "--rounds", type=int, default=1, help="timed frames for each engine; 0 times the first"
    )
    options = parser.parse_args()
    for model in options.models:
        for board in options.board:
            with tempfile.TemporaryDirectory() as scratch:
                measure(model, board, options.rounds, Path(scratch))
