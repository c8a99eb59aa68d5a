"""No command replaces a file that irdc did not write for the same purpose."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
from matplotlib.figure import Figure

from irdc.flow import bundle
from irdc.flow.bundle import folders
from irdc.flow.cli import main
from irdc.flow.hardware import synthesis
from irdc.hw.driver.errors import IrdcError
from irdc.model import outputs

STORED = Path(__file__).parents[1] / "stored"
MODEL = STORED / "model.onnx"
FROM_VIVADO = "irdc.bit", "irdc.hwh", "vivado/timing.rpt", "vivado/project/routed.dcp"
SLOWER = "--fps", "100"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(*options, model=MODEL):
    return main(["build", str(model), "--board", "pynq-z2", "--no-vivado", *map(str, options)])


def contents(folder="."):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("mine")


def test_an_export_replaces_only_an_export(capsys):
    shutil.copy(STORED / "best.safetensors", ".")
    shutil.copy(MODEL, "trained elsewhere.onnx")
    write(".", "notes.txt")
    Path("link.onnx").symlink_to("best.safetensors")
    assert main(["export", str(MODEL), "-o", "ours.onnx"]) == 0
    assert build("-o", "b", model="ours.onnx") == 0
    imported = onnx.load(MODEL)
    imported.producer_name = outputs.mark("import")
    onnx.save(imported, "imported.onnx")

    before = contents()
    for name in [*(name for name in before if "/" not in name), "b", "b/model.onnx", "b/rtl"]:
        capsys.readouterr()
        assert main(["export", str(MODEL), "-o", name]) == (name != "ours.onnx")
        assert name == "ours.onnx" or name in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("name", ["plot.png", "plot.SVG", "plot.pdf"])
def test_a_plot_replaces_only_one_of_its_kind(name):
    for _ in range(2):
        outputs.write_figure(Path(name), Figure(), "eval plot")
    with pytest.raises(IrdcError, match="not an earlier eval of"):
        outputs.write_figure(Path(name), Figure(), "eval")
    Figure().savefig(name)
    before = contents()
    assert main(["explore", str(MODEL), "--board", "pynq-z2", "-o", name]) == 1
    assert contents() == before


@pytest.mark.parametrize("names", [["notes.txt"], ["bundle.json", "rtl/top.sv"]])
def test_a_folder_that_is_no_bundle_is_left_alone(capsys, names):
    write("b", *names)
    assert build("-o", "b") == build("-o", f"b/{names[0]}") == 1
    assert "is not a bundle" in capsys.readouterr().err
    assert contents("b") == dict.fromkeys(names, b"mine")


def test_a_rebuild_keeps_the_users_files_and_a_bitstream_that_still_serves():
    build("-o", "b")
    mine = "detect.ipynb", "photo.jpg", "rtl/my_bench.sv", *FROM_VIVADO
    write("b", *mine)
    before = contents()
    assert build("-o", "b") == 0
    assert contents() == before


@pytest.mark.parametrize("change", [SLOWER, ("--board", "kv260"), ("--clock", 250)], ids=str)
def test_a_new_design_sets_the_old_bitstream_aside_with_its_bundle(capsys, change):
    for number in 1, 2:
        shutil.rmtree("b", ignore_errors=True)
        build("-o", "b")
        write("b", "photo.jpg", "vivado/vivado.log", *FROM_VIVADO)
        before = contents("b")
        assert build("-o", "b", *change) == 0
        assert f"b.old-{number}" in capsys.readouterr().err
        assert contents(f"b.old-{number}") == before
    assert build("-o", "fresh", *change) == 0
    assert contents("b") == contents("fresh") | {"photo.jpg": b"mine"}


def test_a_generated_file_that_the_user_has_edited_is_set_aside(capsys):
    build("-o", "b")
    before = contents("b")
    write("b", "vivado/build.tcl")
    assert build("-o", "b") == 0
    assert "your changes to vivado/build.tcl" in capsys.readouterr().err
    assert (contents("b"), contents("b.old-1")) == (before, before | {"vivado/build.tcl": b"mine"})


def test_a_bundle_of_the_first_release_is_set_aside_too():
    write("b", "irdc.bit", "rtl/old.sv")
    shutil.copy(STORED / "bundle.json", "b")
    Path("b/report.json").write_text('{"board": "pynq-z2"}')
    Path("b/files.json").write_text('["files.json", "bundle.json", "report.json", "rtl/old.sv"]')
    assert build("-o", "b") == 0
    assert Path("b.old-1/irdc.bit").read_text() == "mine"
    assert not {"irdc.bit", "rtl/old.sv"} & contents("b").keys()


def test_a_users_file_is_not_replaced_by_a_new_one_of_that_name(capsys):
    build("-o", "b")
    listed = json.loads(Path("b/files.json").read_text())
    Path("b/files.json").write_text(json.dumps([name for name in listed if name != "report.html"]))
    write("b", "report.html")
    before = contents()
    assert build("-o", "b") == 1
    assert "your file" in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("during", ["synthesis", "the last move"])
def test_an_interrupted_build_leaves_the_old_bundle_whole(monkeypatch, during):
    rename = Path.rename

    def interrupt(path, other):
        if during == "synthesis" or path.name == "new":
            raise KeyboardInterrupt
        return rename(path, other)

    build("-o", "b")
    bundle.cached_bundle(MODEL, fps=100)
    before = contents()
    monkeypatch.setattr(
        *((synthesis, "measure") if during == "synthesis" else (Path, "rename")), interrupt
    )
    assert build("-o", "b", *SLOWER, *["--synth"] * (during == "synthesis")) == 130
    assert contents() == before


def test_different_models_never_share_a_default_folder(capsys):
    names = "m/v1.0", "m/v1.1", "other/v1.0", "a/model.onnx", "b/model.onnx", "a/model.qonnx"
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        if "model" in name:
            shutil.copy(MODEL, name)
        else:
            shutil.copytree(bundle.cached_bundle(MODEL), name)

    def folder_of(name):
        assert build(model=name) == 0
        return capsys.readouterr().err.split("Wrote ")[1].splitlines()[0]

    first = list(map(folder_of, names))
    assert first[:2] == ["build/v1.0-pynq-z2", "build/v1.1-pynq-z2"]
    assert len(set(first)) == len(names)
    assert [folder_of(Path(name).resolve()) for name in reversed(names)] == first[::-1]


def test_a_default_folder_is_taken_as_soon_as_a_build_starts():
    def claim(origin):
        with folders.default("model", origin) as folder:
            return folder

    with folders.default("model", "aaaaaa") as first, ThreadPoolExecutor() as other:
        assert (first.name, other.submit(claim, "bbbbbb").result().name) == (
            "model",
            "model-bbbbbb",
        )
