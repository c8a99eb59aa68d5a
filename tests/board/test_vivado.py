import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from irdc.flow.boards import board_names, load_board
from irdc.flow.bundle import vivado
from irdc.flow.hardware.shell import PORTS
from irdc.hw.driver.errors import IrdcError

UTILIZATION = """\
| Slice LUTs*     | 41000 |     0 |     53200 | 77.07 |
| Slice Registers | 52000 |     0 |    106400 | 48.87 |
| Block RAM Tile  | 120.5 |     0 |       140 | 86.07 |
| DSPs            |   200 |     0 |       220 | 90.91 |
"""
TIMING = """\
  WNS(ns)  TNS(ns)  TNS F  TNS T  WHS(ns)  THS(ns)  THS F  THS T  WPWS(ns)  TPWS(ns)  TPWS F  TPWS T
  -------  -------  -----  -----  -------  -------  -----  -----  --------  --------  ------  ------
    0.250    0.000      0    900    0.020    0.000      0    900     3.750     0.000       0     400

All user specified timing constraints are met.
"""


@pytest.fixture(scope="module")
def tclsh():
    return shutil.which("tclsh") or pytest.skip("needs tclsh")


@pytest.fixture
def bundle(tclsh, tmp_path, monkeypatch):
    """Make a bundle for a board, with a stand-in `vivado` on the path."""
    script = shlex.join([tclsh, str(Path(__file__).with_name("vivado.tcl"))])
    (tmp_path / "vivado").write_text(f'#!/bin/sh\nexec {script} "$@"\n')
    (tmp_path / "vivado").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name, text in ("UTILIZATION", UTILIZATION), ("TIMING", TIMING):
        (tmp_path / name).write_text(text)
        monkeypatch.setenv(name, str(tmp_path / name))
    settings = {"BOARD_PARTS": "", "FREQ_HZ": 99999001, "UNREAD_MEMORIES": 0, "GENERATED": "gen"}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))

    def make(board="pynq-z2"):
        rtl = tmp_path / "bundle" / "rtl"
        rtl.mkdir(parents=True)
        (rtl / "sources.f").write_text("irdc_pkg.sv\r\n\r\nirdc_top.sv\r\n")
        (rtl / "irdc_pkg.sv").touch()
        (rtl / "irdc_top.sv").touch()
        (rtl / "conv_1.mem").write_text("0\n")
        vivado.write_project(rtl.parent, load_board(board), 100)
        return rtl.parent

    return make


def calls(bundle, command):
    lines = (bundle / "vivado" / "calls.tsv").read_text("utf-8").splitlines()
    return [line.split("\t")[1:] for line in lines if line.split("\t")[0] == command]


def outputs(bundle):
    return sorted(path.name for path in bundle.glob("irdc.*"))


@pytest.mark.parametrize("preset", [False, True])
@pytest.mark.parametrize("name", board_names())
def test_every_board_builds_with_or_without_its_board_files(bundle, monkeypatch, name, preset):
    board, folder = load_board(name), bundle(name)
    monkeypatch.setenv("BOARD_PARTS", f"other.com:board:part0:1.0 {board.board_part}:1.3" * preset)
    assert vivado.available()
    assert vivado.run(folder) == {
        "resources": {"lut": 41000, "ff": 52000, "bram36": 120.5, "dsp": 200},
        "timing": {"setup_slack_ns": 0.25, "hold_slack_ns": 0.02, "pulse_width_slack_ns": 3.75},
    }
    assert outputs(folder) == ["irdc.bit", "irdc.hwh"]
    assert board.part in calls(folder, "create_project")[0]
    chosen = ["board_part", f"{board.board_part}:1.3", "project"] in calls(folder, "set_property")
    assert chosen == preset == ("apply_board_preset" in str(calls(folder, "apply_bd_automation")))
    base = {"xc7": "0x40000000", "xcup": "0xA0000000"}[board.family]
    assert base in calls(folder, "assign_bd_address")[0]

    sinks = [sink for _, sink in calls(folder, "connect_bd_net")]
    assert len(sinks) == len(set(sinks)) == 2 + 2 + 2 + 2 * 6  # ps, reset, irdc, interconnects
    assert all(
        call[3].endswith(":1.10") for call in calls(folder, "create_bd_cell") if "ip" in call
    )


def test_the_printed_command_works_wherever_the_bundle_has_moved(bundle, monkeypatch, tmp_path):
    monkeypatch.setenv("GENERATED", "srcs")  # as before Vivado 2020.2
    folder = bundle().rename(tmp_path / "it's {my [exit 3] $bundle")
    subprocess.run(vivado.command(folder), shell=True, check=True, capture_output=True)
    assert outputs(folder) == ["irdc.bit", "irdc.hwh"]
    added = [name for (name,) in calls(folder, "added")]
    assert added[:4] == ["irdc_wrapper.v", "irdc_pkg.sv", "irdc_top.sv", "conv_1.mem"]


def test_a_missing_memory_file_fails_before_synthesis(bundle):
    folder = bundle()
    (folder / "rtl" / "conv_1.mem").unlink()
    with pytest.raises(IrdcError, match=r"conv_1\.mem is missing"):
        vivado.run(folder)
    assert not calls(folder, "synth_design")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("UNREAD_MEMORIES", "1", "could not read a memory file"),
        ("FREQ_HZ", "90909088", "cannot make 100 MHz; build with --clock 90.9091"),
        ("UTILIZATION", "nowhere", "exit status 1"),
    ],
)
def test_a_failed_build_leaves_no_bitstream(bundle, monkeypatch, name, value, message):
    folder = bundle()
    monkeypatch.setenv(name, value)
    with pytest.raises(IrdcError, match=message):
        vivado.run(folder)
    assert not outputs(folder)


def test_failed_timing_leaves_no_bitstream(bundle, tmp_path):
    (tmp_path / "TIMING").write_text("Timing constraints are not met.")
    folder = bundle()
    with pytest.raises(IrdcError, match="timing is not met at 100 MHz"):
        vivado.run(folder)
    assert not outputs(folder)


def test_real_timing_reports_decide_the_build(bundle, monkeypatch, shared_data):
    folder, reports = bundle(), shared_data / "vivado"
    (failed,), (met,) = (reports.glob(f"xc7z020-{name}/*timing*") for name in ("failed", "met"))
    assert list(vivado.read_timing(failed).values()) == [-2.319, 0.21, 3.5]
    monkeypatch.setenv("TIMING", str(failed))
    with pytest.raises(IrdcError, match="timing is not met"):
        vivado.run(folder)
    monkeypatch.setenv("TIMING", str(met))
    assert list(vivado.run(folder)["timing"].values()) == [6.828, 0.022, 8.75]


@pytest.mark.parametrize(
    ("folder", "used"),
    [("xc7z020-met", [7674, 8563, 2, 148]), ("xck26", [52336, 102493, 67.5, 710])],
)
def test_real_utilization_reports(shared_data, folder, used):
    (report,) = (shared_data / "vivado" / folder).glob("*utilization*")
    assert list(vivado.read_utilization(report).values()) == used
    with pytest.raises(IrdcError, match="has no timing summary"):
        vivado.read_timing(report)


def test_pins_and_settings_exist_in_a_real_zynq_design(bundle, shared_data):
    (handoff,) = (shared_data / "vivado" / "hwh").glob("*.hwh")
    known = {}
    for module in ElementTree.parse(handoff).iter("MODULE"):
        names = {element.get("NAME") for element in module.iter()}
        known.setdefault(module.get("MODTYPE"), set()).update(names)

    folder = bundle()
    vivado.run(folder)
    cells = [call for call in calls(folder, "create_bd_cell") if "ip" in call]
    kinds = {cell: vlnv.split(":")[2] for *_, vlnv, cell in cells}
    nets = calls(folder, "connect_bd_net") + calls(folder, "connect_bd_intf_net")
    used = [pin.split("/") for net in nets for pin in net if not pin.startswith("irdc/")]
    for _, properties, cell in calls(folder, "set_property"):
        used += [(cell, name) for name in re.findall(r"CONFIG\.(\w+)", properties)]
    assert len(used) > 40
    assert [(cell, name) for cell, name in used if name not in known[kinds[cell]]] == []


def test_the_wrapper_passes_every_port_through_under_its_interface(bundle):
    text = (bundle() / "vivado" / "irdc_wrapper.v").read_text()
    declared = re.findall(
        r'INFO = "\S+ (\w+) (\w+)" \*\)\n(?:.*PARAMETER.*\n)? +(\w+) wire (?:\[(\d+):0\] )?(\w+)',
        text,
    )
    assert declared[:2] == [
        ("clk_i", "CLK", "input", "", "clk_i"),
        ("rst_ni", "RST", "input", "", "rst_ni"),
    ]
    assert [(name, way, int(top or 0) + 1) for *_, way, top, name in declared[2:]] == list(PORTS)
    for bus, signal, *_, name in declared[2:]:
        assert name == f"{bus}_{signal.lower()}" and f".{name}({name})" in text


@given(st.text(st.characters(max_codepoint=0xFFFF, codec="utf-8")))
@example('$x [exit 1] {"; \\\n猫')
def test_any_text_reaches_tcl_unchanged(tclsh, text):
    script = f"foreach c [split {vivado.tcl_word(text)} {{}}] {{puts [scan $c %c]}}"
    codes = subprocess.check_output([tclsh], input=script.encode("ascii"))
    assert "".join(chr(int(code)) for code in codes.split()) == text
