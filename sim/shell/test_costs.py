"""Each shell under Yosys: no path is over the limit, and its cost is as the compiler predicts."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from irdc.flow.boards import load_board
from irdc.flow.hardware import delays, looped_shell, rtl, synthesis
from irdc.flow.hardware.dataflow_shell import VideoShell, WideShell
from irdc.hw.driver.spec import Head, Spec
from irdc.sim.shell.conftest import NETWORKS
from irdc.sim.shell.standin import StandIn

LONG_RECORDS = Spec(640, 640, (), (Head(8, 80, 80, 255),))
DATAFLOW = {
    "scaling": NETWORKS["flagship"],
    "wide": StandIn(LONG_RECORDS, kind=WideShell, pixels=2),
    "video": replace(NETWORKS["flagship"], kind=VideoShell),
}


def check(folder, sources, top, parameters, predicted):
    result = synthesis.synthesise(folder, [path.name for path in sources], top, parameters)
    assert not delays.endpoints(synthesis.netlist(result), delays.LIMIT_NS, most=3)
    assert list(synthesis.resources(result)) == pytest.approx(list(predicted), rel=0.05)


@pytest.mark.parametrize("name", DATAFLOW)
def test_a_dataflow_shell(tmp_path, name):
    shell = DATAFLOW[name].shell
    sources = rtl.write_sources([shell.module], tmp_path)
    check(tmp_path, sources, shell.module, shell.parameters(0x1234_ABCD), shell.resources)


def test_the_looped_shell_and_its_dock(tmp_path):
    top = Path(shutil.copy(Path(__file__).with_name("docked_shell.sv"), tmp_path))
    sources = [*rtl.write_sources(["irdc_looped_shell", "irdc_shell_dock"], tmp_path), top]
    check(tmp_path, sources, top.stem, {}, looped_shell.resources(load_board("pynq-z2"), 1))
