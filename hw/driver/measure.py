"""`python3 -m irdc_driver.measure`: tries the bundle on its board, and writes down how it went.

The one file that it writes has Vivado's timing and power, the self-test and the measured speed.
"""

import argparse
import json
import platform
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from . import heads, load
from .bundle import Bundle
from .decode import KEEP_ALL
from .detector import Detector
from .errors import IrdcError, message

PREDICTED = "schedule", "clock_mhz", "cycles_per_frame", "latency_cycles", "estimated_resources"
FRAMES = 8, 1000  # The fewest and the most
SECONDS = 3.0


def _vivado_reports(folder: Path) -> dict[str, list[str]]:
    """Less the lines that name the user's machine and folders."""
    return {
        path.name: [
            line
            for line in path.read_text(encoding="latin-1").splitlines()
            if not re.match(r"\| (Host|Command) ", line)
        ]
        for path in sorted(folder.glob("vivado/*.rpt"))
    }


def run_frames(bundle: Bundle, detector: Detector, frames: int) -> dict[str, Any]:
    """Run the test frame again and again: first checking every integer, then against the clock."""
    engine, spec = detector.engine, bundle.spec
    image, expected = bundle.test_frame()
    wrong = sum(
        not all(map(np.array_equal, inference.dense(spec), expected))
        for inference in engine.stream([image] * frames, KEEP_ALL)
    )
    level = heads.level_for(spec, spec.threshold) if spec.classes else KEEP_ALL
    (alone,) = engine.stream([image], level)
    start = time.perf_counter()
    done = [inference.done_cycle or 0 for inference in engine.stream([image] * frames, level)]
    figures = {
        "frames": frames,
        "wrong_frames": wrong,
        "fps": frames / (time.perf_counter() - start),
        "cycles_per_frame": (max(done) - min(done)) / (frames - 1),
        "latency_cycles": alone.latency_cycles,
    }
    if spec.classes:
        start = time.perf_counter()
        results = list(detector.stream([image] * frames))
        figures["fps_with_boxes"] = len(results) / (time.perf_counter() - start)
    return figures


def measure(folder: Path, frames: int | None = None) -> dict[str, Any]:
    """A failure on the board is a result too, so it is recorded, not raised."""
    bundle = Bundle.open(folder)
    report = folder / "report.json"
    predicted = json.loads(report.read_bytes()) if report.is_file() else {}
    rate = bundle.clock_mhz * 1e6 / bundle.cycles_per_frame
    results: dict[str, Any] = {
        "board": bundle.board,
        "id": bundle.id,
        "clock_mhz": bundle.clock_mhz,
        "predicted": {key: predicted.get(key) for key in PREDICTED},
    }
    try:
        with load(folder) as detector:
            frames = frames or int(np.clip(SECONDS * rate, *FRAMES))
            results["measured"] = run_frames(bundle, detector, frames)
        wrong = results["measured"]["wrong_frames"]
        results["self_test"] = f"failed: {wrong} frames were wrong" if wrong else "passed"
    except IrdcError as error:
        results["self_test"] = f"failed: {error}".replace(str(folder), ".")
    results["versions"] = {
        "python": platform.python_version(),
        "machine": platform.machine(),
        **{name: getattr(sys.modules.get(name), "__version__", None) for name in ("numpy", "pynq")},
    }
    return results | {"vivado": _vivado_reports(folder)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m irdc_driver.measure", description=__doc__)
    parser.add_argument("--frames", type=int, metavar="N", help="default: a few seconds' worth")
    frames = parser.parse_args().frames
    if frames is not None and frames < 2:
        parser.error("--frames must be 2 or more")
    results = measure(Path(__file__).resolve().parent.parent, frames)
    path = Path(time.strftime("irdc-results-%Y%m%d-%H%M%S.json"))
    with path.open("x") as file:
        json.dump(results, file, indent=1)
    print(f"Self-test {results['self_test']}")
    if "measured" in results:
        print(f"{results['measured']['fps']:,.1f} frames/s at {results['clock_mhz']:g} MHz")
    if not results["vivado"]:
        print(
            "The bundle has no vivado/*.rpt here, so timing and power are missing", file=sys.stderr
        )
    print(f"Wrote {path}")
    return int(results["self_test"] != "passed")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (IrdcError, OSError) as error:
        sys.exit(message(error))
