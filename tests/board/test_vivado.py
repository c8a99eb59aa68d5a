import json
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
from irdc.flow.bundle import clocks, routed, vivado
from irdc.flow.bundle.options import target_for
from irdc.flow.cli import main
from irdc.flow.hardware import shell
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.errors import IrdcError
from irdc.sim import verilator
from irdc.sim.board.device import design_sources

MODEL = Path(__file__).parents[1] / "stored" / "model.onnx"
FILES = {
    "UTILIZATION": """\
| Slice LUTs*     | 41000 |     0 |     53200 | 77.07 |
| Slice Registers | 52000 |     0 |    106400 | 48.87 |
| Block RAM Tile  | 120.5 |     0 |       140 | 86.07 |
| DSPs            |   200 |     0 |       220 | 90.91 |
""",
    "POWER": "| Total On-Chip Power (W)  | 2.295        |\n",
    "HANDOFF": "".join(
        f'<PARAMETER NAME="{stem}_DIVISOR{index}" VALUE="4"/>\n'
        for stem in ("PCW_FCLK0_PERIPHERAL", "PSU__CRL_APB__PL0_REF_CTRL_")
        for index in (0, 1)
    ),
}
SETTINGS = {
    "BOARD_PARTS": "",
    "GENERATED": "gen",
    "HOLD_NS": 0.02,
    "PARTS": "*",
    "PATH_NS": 6.5,
    "ROUTES_FROM_NS": 0,
    "TIMING": "",
    "UNREAD_MEMORIES": 0,
    "VERSION": "2022.1.2",
}


@pytest.fixture(scope="module")
def tclsh():
    return shutil.which("tclsh") or pytest.skip("needs tclsh")


@pytest.fixture
def stand_in(tclsh, tmp_path, monkeypatch):
    """Put a stand-in `vivado` on the path."""
    script = shlex.join([tclsh, str(Path(__file__).with_name("vivado.tcl"))])
    (tmp_path / "vivado").write_text(f'#!/bin/sh\nexec {script} "$@"\n')
    (tmp_path / "vivado").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setenv(name, str(tmp_path / name))
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def bundle(stand_in, tmp_path):
    """Make as much of a bundle as Vivado reads."""

    def make(board="pynq-z2", engines=0, aim_mhz=200):
        rtl = tmp_path / "bundle" / "rtl"
        rtl.mkdir(parents=True)
        (rtl / "sources.f").write_text("irdc_pkg.sv\r\n\r\nirdc_top.sv\r\n")
        (rtl / "irdc_pkg.sv").touch()
        (rtl / "irdc_top.sv").touch()
        (rtl / "conv_1.mem").write_text("0\n")
        manifest = {"id": 4_000_000_000, "clock_mhz": 100.0, "spec": ['"clock_mhz": 1']}
        (rtl.parent / "bundle.json").write_text(json.dumps(manifest, indent=1))
        vivado.write_project(rtl.parent, target_for(board), engines, manifest["id"], aim_mhz)
        return rtl.parent

    return make


def calls(bundle, command):
    lines = (bundle / "vivado" / "calls.tsv").read_text("utf-8").splitlines()
    return [line.split("\t")[1:] for line in lines if line.split("\t")[0] == command]


def outputs(bundle):
    return sorted(path.name for path in bundle.glob("irdc.*"))


def recorded_clock(bundle):
    manifest = json.loads((bundle / "bundle.json").read_text())
    assert manifest["spec"] == ['"clock_mhz": 1']
    return manifest["clock_mhz"]


@pytest.mark.parametrize(("preset", "engines"), [(False, 1), (True, 0)])
@pytest.mark.parametrize("name", board_names())
def test_every_board_builds_with_or_without_its_files(bundle, monkeypatch, name, preset, engines):
    board, folder = load_board(name), bundle(name, engines)
    monkeypatch.setenv("BOARD_PARTS", f"other.com:board:part0:1.0 {board.board_part}:1.3" * preset)
    assert vivado.available()
    vivado.run(folder)
    assert outputs(folder) == ["irdc.bit", "irdc.hwh"]
    assert board.part in calls(folder, "create_project")[0]
    chosen = ["board_part", f"{board.board_part}:1.3", "project"] in calls(folder, "set_property")
    assert chosen == preset == ("apply_board_preset" in str(calls(folder, "apply_bd_automation")))
    registers, *memories = calls(folder, "assign_bd_address")
    assert {"xc7": "0x40000000", "xcup": "0xA0000000"}[board.family] in registers

    masters = shell.masters(board, engines)
    assert {space for _, space, _ in memories} == {f"irdc/{master}" for master in masters}
    assert len({segment for *_, segment in memories}) == len(masters)
    sinks = [sink for _, sink in calls(folder, "connect_bd_net")]
    # The clock and reset of ps, reset and irdc; six pins an interconnect; a clock for each port.
    assert len(sinks) == len(set(sinks)) == 5 + 6 * (1 + len(masters)) + len(masters)
    assert all(
        call[3].endswith(":1.10") for call in calls(folder, "create_bd_cell") if "ip" in call
    )


def test_each_port_of_an_ultrascale_chip_is_switched_on_under_its_own_number(bundle):
    folder = bundle("kv260", 4)
    vivado.run(folder)
    settings = str(calls(folder, "set_property"))
    widths = shell.masters(load_board("kv260"), 4)
    numbers = {"HPC0": 0, "HP0": 2, "HP1": 3, "HP2": 4, "HP3": 5}
    for _, space, segment in calls(folder, "assign_bd_address")[1:]:
        number = numbers[segment.split("/")[2].removesuffix("_DDR_LOW")]
        assert segment.startswith(f"ps/SAXIGP{number}/")
        assert (
            f"S_AXI_GP{number} 1 CONFIG.PSU__SAXIGP{number}__DATA_WIDTH {widths[space[5:]]}"
            in settings
        )


@pytest.mark.parametrize(
    ("board", "aim_mhz", "path_ns", "proved_mhz", "divisor"),
    [
        ("pynq-z2", 200, 4.0, 200, 5),
        ("pynq-z2", 200, 6.5, 142.857, 7),
        ("pynq-z2", 200, 6.91, 125, 8),  # 7 ns would do, but for its greater jitter.
        ("pynq-z2", 200, 12.5, 76.923, 13),
        ("pynq-z2", 80, 4.0, 76.923, 13),
        ("zcu104", 300, 4.5, 214.286, 7),
    ],
)
def test_the_fastest_clock_that_is_proved_and_can_be_made_is_recorded(
    bundle, monkeypatch, board, aim_mhz, path_ns, proved_mhz, divisor
):
    monkeypatch.setenv("PATH_NS", str(path_ns))
    folder = bundle(board, aim_mhz=aim_mhz)
    vivado.run(folder)
    assert recorded_clock(folder) == proved_mhz
    assert routed.read_timing(folder / "vivado/timing.rpt")["setup_slack_ns"] >= 0
    assert len(calls(folder, "report_timing_summary")) <= 3
    divisors = list(map(int, re.findall(r'VALUE="(\d+)"', (folder / "irdc.hwh").read_text())))
    assert divisors == ([divisor, 1, 4, 4] if board == "pynq-z2" else [4, 4, divisor, 1])


@given(st.sampled_from(board_names()), st.floats(1, 500))
def test_a_clock_is_one_that_pynq_can_set_and_is_never_above_the_users(name, mhz):
    board = load_board(name)
    clock = clocks.at_most(board, mhz)[0]
    assert target_for(board, clock_mhz=mhz).clock_mhz == clock.mhz <= mhz * 1.002
    assert {clock.divisor0, clock.divisor1} <= set(range(1, 64))
    assert board.pll_mhz / clock.divisor0 / clock.divisor1 == pytest.approx(clock.mhz, abs=1e-3)


def test_a_design_that_cannot_be_routed_for_the_aim_is_routed_again(bundle, monkeypatch, capsys):
    monkeypatch.setenv("ROUTES_FROM_NS", "8")
    folder = bundle()
    vivado.run(folder)
    assert "could not be routed for 200 MHz; trying 100 MHz" in capsys.readouterr().err
    assert recorded_clock(folder) == 142.857


def test_the_printed_command_works_wherever_the_bundle_has_moved(bundle, monkeypatch, tmp_path):
    monkeypatch.setenv("GENERATED", "srcs")
    folder = bundle().rename(tmp_path / "it's {my [exit 3] $bundle")
    subprocess.run(vivado.command(folder), shell=True, check=True, capture_output=True)
    assert outputs(folder) == ["irdc.bit", "irdc.hwh"]
    added = [name for (name,) in calls(folder, "added")]
    assert added[:4] == ["irdc_wrapper.v", "irdc_pkg.sv", "irdc_top.sv", "conv_1.mem"]


def test_the_ip_has_every_source_and_memory(bundle):
    folder = bundle()
    vivado.run(folder, vivado.PACKAGE)
    added = [name for (name,) in calls(folder, "added")]
    assert added == ["irdc_wrapper.v", "irdc_pkg.sv", "irdc_top.sv", "conv_1.mem"]
    assert ["top", "irdc_wrapper", "sources_1"] in calls(folder, "set_property")
    assert str(folder / "vivado/ip") in calls(folder, "ipx::package_project")[0]
    assert calls(folder, "ipx::save_core") == [["core"]]


def test_a_design_for_video_is_packaged_with_its_streams_named(stand_in, tmp_path):
    folder = tmp_path / "b"
    assert main(["build", str(MODEL), "--board", "pynq-z2", "--video", "-o", str(folder)]) == 0
    assert calls(folder, "ipx::save_core") == [["core"]]
    wrapper, heads = folder / "vivado" / "irdc_wrapper.v", len(Bundle.open(folder).spec.heads)
    buses = ["s_axis_video", *(f"m_axis_head{k}" for k in range(heads))]
    text = wrapper.read_text()
    assert re.findall(r"interface:axis:1.0 (\w+) TLAST", text) == buses
    assert f"ASSOCIATED_BUSIF {':'.join(buses)}," in text and "aximm" not in text
    sources = design_sources(folder / "rtl")
    verilator.verilate("--lint-only", "-Wno-WIDTH", "--top-module", wrapper.stem, *sources, wrapper)
    with pytest.raises(IrdcError, match="takes video: run package_ip"):
        vivado.run(folder)


def test_a_missing_memory_file_fails_before_synthesis(bundle):
    folder = bundle()
    (folder / "rtl" / "conv_1.mem").unlink()
    with pytest.raises(IrdcError, match=r"conv_1\.mem is missing"):
        vivado.run(folder)
    assert not calls(folder, "synth_design")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("VERSION", "2019.2", "this is Vivado 2019.2, and irdc needs 2020.2"),
        ("PARTS", "xc7a*", "has no xc7z020"),
        ("UNREAD_MEMORIES", "1", "could not read a memory file"),
        ("ROUTES_FROM_NS", "20", "not legally routed"),
        ("HOLD_NS", "-0.05", "hold timing fails by 0.05 ns"),
        ("PATH_NS", "100", "timing is not met even at"),
        ("UTILIZATION", "nowhere", "exit status 1"),
    ],
)
def test_a_failed_run_leaves_the_last_good_one_as_it_was(bundle, monkeypatch, name, value, message):
    def kept():
        paths = [*folder.glob("*.*"), *folder.glob("vivado/*.rpt")]
        return {path: path.read_bytes() for path in paths}

    folder = bundle()
    vivado.run(folder)
    before = kept()
    monkeypatch.setenv(name, value)
    with pytest.raises(IrdcError, match=message):
        vivado.run(folder)
    assert kept() == before


def test_a_bitstream_never_lands_in_another_designs_bundle(bundle):
    folder = bundle()
    (folder / "bundle.json").write_text('{"id": 40000000001, "clock_mhz": 100.0}')
    with pytest.raises(IrdcError, match="was rebuilt while Vivado ran"):
        vivado.run(folder)
    assert not outputs(folder)


def test_the_command_runs_vivado_once_for_a_design(stand_in, tmp_path, capsys):
    folder = tmp_path / "b"
    command = ["build", str(MODEL), "--board", "pynq-z2", "--json", "-o", str(folder)]
    bitstreams = set()
    for _ in range(2):
        assert main(command) == 0
        report = json.loads(capsys.readouterr().out)
        assert (report["source"], report["power_w"], report["clock_mhz"]) == ("vivado", 2.295, 100)
        assert report["resources"] == {
            "lut": 41000,
            "ff": 52000,
            "bram36": 120.5,
            "dsp": 200,
            "uram": 0,
        }
        assert report["timing"]["clock_mhz"] == Bundle.open(folder).clock_mhz == 142.857
        bitstreams.add((folder / "irdc.bit").read_text())
    assert len(bitstreams) == 1


def test_a_clock_that_the_pll_cannot_make_becomes_a_slower_one(stand_in, tmp_path, capsys):
    folder = tmp_path / "b"
    assert (
        main(["build", str(MODEL), "--board", "pynq-z2", "--clock", "80", "-o", str(folder)]) == 0
    )
    assert "the clock is 76.923 MHz" in capsys.readouterr().err
    assert Bundle.open(folder).clock_mhz == 76.923


def test_real_timing_reports_decide_the_build(bundle, monkeypatch, shared_data):
    folder, reports = bundle(), shared_data / "vivado"
    (failed,), (met,) = (reports.glob(f"xc7z020-{name}/*timing*") for name in ("failed", "met"))
    assert list(routed.read_timing(failed).values()) == [-2.319, 0.21, 3.5]
    monkeypatch.setenv("TIMING", str(failed))
    with pytest.raises(IrdcError, match="timing is not met"):
        vivado.run(folder)
    assert [call[3] for call in calls(folder, "create_clock")[1:4]] == ["5.000", "8.000", "11.000"]
    monkeypatch.setenv("TIMING", str(met))
    vivado.run(folder)
    assert list(routed.read_timing(folder / "vivado/timing.rpt").values()) == [6.828, 0.022, 8.75]


@pytest.mark.parametrize(
    ("folder", "used"),
    [("xc7z020-met", [7674, 8563, 2, 148, 0, 2955]), ("xck26", [52336, 102493, 67.5, 710, 50])],
)
def test_real_utilization_reports(shared_data, folder, used):
    (report,) = (shared_data / "vivado" / folder).glob("*utilization*")
    assert list(routed.read_utilization(report).values()) == used
    with pytest.raises(IrdcError, match="has no timing summary"):
        routed.read_timing(report)


def test_a_real_hand_off_file_changes_only_in_its_divisors(bundle, monkeypatch, shared_data):
    (handoff,) = (shared_data / "vivado" / "hwh").glob("*.hwh")
    monkeypatch.setenv("HANDOFF", str(handoff))
    folder = bundle()
    vivado.run(folder)
    before, after = (path.read_bytes().splitlines() for path in (handoff, folder / "irdc.hwh"))
    assert [new.strip() for old, new in zip(before, after, strict=True) if new != old] == [
        b'<PARAMETER NAME="PCW_FCLK0_PERIPHERAL_DIVISOR0" VALUE="7"/>',
        b'<PARAMETER NAME="PCW_FCLK0_PERIPHERAL_DIVISOR1" VALUE="1"/>',
    ]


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


@pytest.mark.parametrize("engines", [0, 2])
def test_the_wrapper_passes_every_port_through_under_its_interface(bundle, engines):
    text = (bundle("kv260", engines) / "vivado" / "irdc_wrapper.v").read_text()
    declared = re.findall(
        r'INFO = "\S+ (\w+) (\w+)" \*\)\n(?:.*PARAMETER.*\n)? +(\w+) wire (?:\[(\d+):0\] )?(\w+)',
        text,
    )
    assert declared[:2] == [
        ("clk_i", "CLK", "input", "", "clk_i"),
        ("rst_ni", "RST", "input", "", "rst_ni"),
    ]
    ports = shell.ports(load_board("kv260"), engines)
    assert [(name, way, int(top or 0) + 1) for *_, way, top, name in declared[2:]] == list(ports)
    clocked = re.search(r"ASSOCIATED_BUSIF ([\w:]+)", text)[1].split(":")
    for bus, signal, *_, name in declared[2:]:
        assert name == f"{bus}_{signal.lower()}" and f".{name}({name})" in text
        assert bus in clocked


@given(st.text(st.characters(max_codepoint=0xFFFF, codec="utf-8")))
@example('$x [exit 1] {"; \\\n猫')
def test_any_text_reaches_tcl_unchanged(tclsh, text):
    script = f"foreach c [split {vivado.tcl_word(text)} {{}}] {{puts [scan $c %c]}}"
    codes = subprocess.check_output([tclsh], input=script.encode("ascii"))
    assert "".join(chr(int(code)) for code in codes.split()) == text
