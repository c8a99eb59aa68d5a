"""How long the tools take, through the command line and from an empty cache."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from networks import BOARDS, model_file

from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.frontend.reference import Reference

IRDC = Path(sys.executable).with_name("irdc")
SAMPLES = 4


def seconds(
    job: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of several runs."""
    return min(timeit.repeat(job, timer=clock, repeat=repeats, number=1))


def command(label: str, *arguments: str | Path, repeats: int = 1) -> float:
    taken = seconds(
        lambda: subprocess.run([IRDC, *arguments], check=True, capture_output=True), repeats
    )
    print(f"{label:52}{taken:7.2f} s", flush=True)
    return taken


def main(scratch: Path) -> None:
    os.environ["IRDC_CACHE"] = str(scratch / "cache")
    command("irdc --help", "--help", repeats=5)

    flagship = "build", "irdc-voc", "--board", "pynq-z2", "--no-vivado", "-o", scratch / "flagship"
    command("build the flagship from its checkpoint", *flagship)
    command("the same again", *flagship)
    for name in "small", "large", "10 blocks", "100 blocks":
        model, board = model_file(name, scratch), BOARDS.get(name, "zcu104")
        command(
            f"build {name}", "build", model, "--board", board, "--no-vivado", "-o", scratch / name
        )

    detect = "detect", "irdc-voc", "--backend", "sim"
    command(f"compile the flagship's simulator, {SAMPLES} photos", *detect, "samples")
    few = command("the same again", *detect, "samples")
    more = command(f"{3 * SAMPLES} photos", *detect, *["samples"] * 3)
    print(f"{'each further simulated frame':52}{(more - few) / (2 * SAMPLES):7.2f} s")
    command(f"{SAMPLES} photos on the cpu back end", *detect[:2], "samples")

    for name in BOARDS:
        model = model_file(name, scratch)
        cpu, qonnx = CpuNetwork(qonnx_file.load(model)), Reference(model)
        image = np.random.default_rng(0).integers(
            0, 256, (cpu.spec.height, cpu.spec.width, 3), np.uint8
        )
        ours = seconds(partial(cpu.run, image), 20, time.process_time)
        theirs = seconds(partial(qonnx.run, image), 2, time.process_time)
        print(
            f"a frame of {name}: cpu {1e3 * ours:.1f} ms, "
            f"qonnx's executor {1e3 * theirs:,.0f} ms, {theirs / ours:.0f}× as long"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
