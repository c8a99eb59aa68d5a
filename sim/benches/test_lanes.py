"""The looped engine's lanes are simulated a word at a time, and synthesised as adders."""

import re

import pytest

from irdc.flow.hardware import rtl
from irdc.sim import verilator


@pytest.mark.parametrize("form", ["words", "adders"])
def test_both_forms_count_alike(tmp_path, form):
    *_, lanes = sources = rtl.write_sources(["irdc_looped_lanes"], tmp_path)
    if form == "adders":  # Their cells stay equations, which test_primitives.py ties to LUTs.
        assert "`ifdef SYNTHESIS" in lanes.read_text()
        lanes.write_text(lanes.read_text().replace("`ifdef SYNTHESIS", "`ifndef SYNTHESIS"))
    simulator = verilator.build(sources, "irdc_looped_lanes", optimise=False)
    (delay,) = re.findall(r"LaneCycles = (\d+)", (tmp_path / "irdc_looped_pkg.sv").read_text())
    verilator.run(simulator, "irdc.sim.benches.lanes", tmp_path, {"LANE_CYCLES": delay})
