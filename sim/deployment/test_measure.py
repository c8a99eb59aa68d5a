"""The script that a user with a board runs once, on the simulated board."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from irdc.hw import driver
from irdc.hw.driver import measure, pynq_device
from irdc.hw.driver.bundle import Bundle
from irdc.sim.board import SimulatedBoard


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.setattr(pynq_device, "PynqDevice", lambda bundle: SimulatedBoard(bundle.folder))


def test_it_records_the_speed_and_vivados_reports(bundle, simulated):
    (bundle / "vivado").mkdir()
    (bundle / "vivado/power.rpt").write_text("| Host : mine\n| Total On-Chip Power (W) | 2.3 |\n")
    results = measure.measure(bundle, frames=8)
    assert results["self_test"] == "passed"
    assert results["vivado"] == {"power.rpt": ["| Total On-Chip Power (W) | 2.3 |"]}
    assert results["measured"]["cycles_per_frame"] >= 16 * 24  # A pixel a cycle
    assert 0 < results["measured"]["fps_with_boxes"] < 1e8 / (16 * 24)


def test_it_counts_wrong_frames_after_the_first(bundle, simulated, monkeypatch):
    with driver.load(bundle) as detector:
        image, outputs = Bundle.open(bundle).test_frame()
        monkeypatch.setattr(Bundle, "test_frame", lambda _: (np.flip(image, 0).copy(), outputs))
        assert measure.run_frames(Bundle.open(bundle), detector, 3)["wrong_frames"] == 3


def test_a_failure_is_written_down_too(bundle):
    shutil.copytree(Path(driver.__file__).parent, bundle / "irdc_driver")
    command = [sys.executable, "-m", "irdc_driver.measure"]
    done = subprocess.run(command, cwd=bundle, capture_output=True, text=True)
    (path,) = bundle.glob("irdc-results-*.json")
    assert done.returncode == 1 and path.name in done.stdout
    assert json.loads(path.read_text())["self_test"].startswith("failed: ./irdc.bit is missing")
