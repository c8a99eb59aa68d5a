"""The choice of schedule, and one looped design for several networks."""

import json
from pathlib import Path

import pytest

from irdc.flow import explore
from irdc.flow.cli import main
from irdc.flow.dataflow import fitting
from irdc.hw.driver.bundle import Bundle

MODEL = Path(__file__).parents[1] / "stored" / "model.onnx"
Z2 = "--board", "pynq-z2"
# Nine million weights on a small picture: too many for a Z2's own memory.
LARGE = (
    "scenes",
    "--set=image_size=32",
    "--set=network.widths=[32,1024]",
    "--set=network.depths=[1,2]",
    "--set=network.heads=[8]",
)


@pytest.fixture
def irdc(tmp_path, monkeypatch, capsys):
    """Run a command, and return its JSON, or else its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(explore, "board_names", lambda: ["pynq-z2", "zcu104"])
    monkeypatch.setattr(fitting, "FRONTIER_POINTS", 2)

    def run(command, *options):
        status = main(
            [command, *map(str, options), "--json", *["--no-vivado"] * (command == "build")]
        )
        out, run.said = capsys.readouterr()
        return run.said if status else json.loads(out)

    return run


def test_dataflow_comes_first_and_looped_takes_what_does_not_fit(irdc):
    assert irdc("build", MODEL, *Z2)["schedule"] == "dataflow"
    assert irdc("build", MODEL, *Z2, "--schedule", "looped")["schedule"] == "looped"
    report = irdc("build", *LARGE, *Z2)
    assert (report["schedule"], report["fits"], report["untrained"]) == ("looped", True, True)
    assert list(report["passed_over"]) == ["dataflow"]
    assert report["passed_over"]["dataflow"] in irdc("build", *LARGE, *Z2, "--schedule", "dataflow")


def test_a_rate_that_neither_reaches_is_refused_with_both_reasons(irdc):
    lines = irdc("build", MODEL, *Z2, "--fps", "1e7").removeprefix("Compiling for pynq-z2\n")
    assert [line.split(": ")[-2] for line in lines.splitlines()] == ["dataflow", "looped"]
    assert not list(Path().iterdir())


@pytest.mark.parametrize("schedule", ["dataflow", "looped"])
def test_a_budget_caps_either_schedule(irdc, schedule):
    free = irdc("build", MODEL, *Z2, "--schedule", schedule)["resources"]
    cap = free["dsp"] - 3
    report = irdc("build", MODEL, *Z2, "--schedule", schedule, "--budget", f"dsp={cap}")
    assert report["resources"]["dsp"] <= report["usable"]["dsp"] == cap


def test_a_new_network_takes_the_design_bitstream_and_clock_of_a_looped_bundle(irdc):
    irdc("build", MODEL, *Z2, "--schedule", "looped", "--budget", "60%", "-o", "first")
    for name in "irdc.bit", "irdc.hwh":
        Path("first", name).write_text(name)
    manifest = json.loads(Path("first/bundle.json").read_text())
    Path("first/bundle.json").write_text(json.dumps(manifest | {"clock_mhz": 142.857}))

    for folder in "second", "first":
        assert irdc("build", *LARGE, "--hardware", "first", "-o", folder)["untrained"]
        assert "run where Vivado is" not in irdc.said
        made = Bundle.open(folder)
        assert (made.id, made.clock_mhz, made.spec.height) == (manifest["id"], 142.857, 32)
        assert [Path(folder, name).read_text() for name in ("irdc.bit", "irdc.hwh")] == [
            "irdc.bit",
            "irdc.hwh",
        ]
    assert sorted(path.name for path in Path().iterdir()) == ["first", "second"]


def test_hardware_that_cannot_serve_is_refused(irdc):
    irdc("build", MODEL, *Z2, "-o", "dataflow")
    irdc("build", MODEL, *Z2, "--schedule", "looped", "-o", "looped")
    for options, message in [
        (["nowhere"], "not a bundle"),
        (["dataflow"], "runs one network only"),
        (["looped", "--board", "kv260"], "was built for pynq-z2"),
        (["looped", "--clock", "125"], "was built for 100 MHz"),
        (["looped", "--schedule", "dataflow"], "fixes the design"),
    ]:
        assert message in irdc("build", MODEL, "-o", "new", "--hardware", *options)
    manifest = json.loads(Path("looped/bundle.json").read_text())
    Path("looped/bundle.json").write_text(json.dumps(manifest | {"id": manifest["id"] ^ 1}))
    assert "another version of irdc" in irdc("build", MODEL, "-o", "new", "--hardware", "looped")
    assert not Path("new").exists()


def test_the_survey_covers_both_schedules_on_every_board(irdc):
    found = {each["board"]: each for each in irdc("build", *LARGE, "--board", "all")}
    z2, zcu104 = found["pynq-z2"], found["zcu104"]
    assert (z2["schedule"], zcu104["schedule"]) == ("looped", "dataflow")
    assert not z2["schedules"]["dataflow"]["fits"] and z2["schedules"]["dataflow"]["why"]
    assert z2["fps"] == z2["schedules"]["looped"]["fps"] < zcu104["schedules"]["looped"]["fps"]


def test_explore_marks_the_design_that_build_makes(irdc):
    (point,) = (each for each in irdc("explore", MODEL, *Z2, "--fps", 50_000) if each["chosen"])
    assert point["resources"] == irdc("build", MODEL, *Z2, "--fps", 50_000)["resources"]
    assert point["fps"] >= 50_000


def test_explore_says_why_a_rate_is_out_of_reach_and_what_would_help(irdc):
    points = irdc("explore", *LARGE, *Z2, "--fps", "2000")
    assert {(point["schedule"], point["fits"]) for point in points} == {
        ("dataflow", False),
        ("looped", True),
    }
    assert all("usable" in point["why"] for point in points if not point["fits"])
    assert "pynq-z2 does not hold it" in irdc.said and "zcu104 holds it" in irdc.said
