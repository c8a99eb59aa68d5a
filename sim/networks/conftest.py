import json

import numpy as np
import pytest

from irdc.hw.driver.bundle import Bundle


@pytest.fixture
def noise():
    """Pictures of a bundle's own size: noise on coloured blocks."""

    def make(folder, count):
        spec, rng = Bundle.open(folder).spec, np.random.default_rng(1)
        blocks = rng.integers(0, 160, (count, spec.height, spec.width, 3))
        blocks = blocks.repeat(5, 1).repeat(7, 2)[:, : spec.height, : spec.width]
        return list((blocks + rng.integers(0, 96, blocks.shape)).astype(np.uint8))

    return make


@pytest.fixture
def check_timing():
    """The report's cycles must be those of frames that ran back to back."""

    def check(folder, results, latency_tolerance=0.01):
        report = json.loads((folder / "report.json").read_text())
        settled = results[1 if len(results) < 8 else len(results) // 2 :]
        period = (settled[-1].done_cycle - settled[0].done_cycle) / (len(settled) - 1)
        assert period == pytest.approx(report["cycles_per_frame"], rel=0.01)
        assert results[0].latency_cycles == pytest.approx(
            report["latency_cycles"], rel=latency_tolerance
        )

    return check
