import json
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx

from irdc.flow import bundle
from irdc.flow.cli import main
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork


def build(model, output, *options):
    return main(
        ["build", str(model), "--board", "pynq-z2", "--no-vivado", "-o", str(output), *options]
    )


def test_list(capsys):
    assert main(["list", "--json"]) == 0
    names = json.loads(capsys.readouterr().out)
    assert "finetune" in names["recipes"]
    assert "irdc-voc" in names["models"]
    assert "kv260" in names["boards"]


def test_the_export_runs_unchanged_in_qonnx(tmp_path):
    path = tmp_path / "new folder" / "model.onnx"
    assert main(["export", "irdc-voc", "-o", str(path)]) == 0
    model = ModelWrapper(str(path))
    onnx.checker.check_model(model.model)
    assert {node.domain for node in model.graph.node} == {"", "qonnx.custom_op.general"}

    image = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    heads = execute_onnx(model, {"image": image.transpose(2, 0, 1)[None].astype(np.float32)})
    for index, found in enumerate(CpuNetwork(qonnx_file.load(path)).run(image)):
        np.testing.assert_array_equal(found, heads[f"head{index}"][0].transpose(1, 2, 0))


def test_a_bundle_has_its_report_and_sources(small_file, tmp_path, capsys):
    assert build(small_file, tmp_path / "b", "--json", "--clock", "50", "--fps", "2000") == 0
    report = json.loads(capsys.readouterr().out)
    assert report == json.loads((tmp_path / "b/report.json").read_text())
    assert report["input_shape"] == [64, 48, 3]
    assert (report["source"], report["difference_from_qonnx"]) == ("estimate", 0)
    assert 20_000 < report["cycles_per_frame"] <= 25_000
    assert report["binary_macs_per_frame"] == 9 * (192 * 16 * 16 + 48 * 16 * 40 + 48 * 40 * 40)
    listed = (tmp_path / "b/rtl/sources.f").read_text().split()
    assert listed[-1] == "irdc_top.sv"
    assert set(listed) == {path.name for path in (tmp_path / "b/rtl").glob("*.sv")}


def test_node_names_stay_text(small_file, tmp_path):
    name = '<script>"é$finish;</script>\n*/ endmodule'
    model = onnx.load(small_file)
    next(node for node in model.graph.node if node.op_type == "Conv").name = name
    onnx.save(model, tmp_path / "named.onnx")
    assert build(tmp_path / "named.onnx", tmp_path / "b") == 0

    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed((tmp_path / "b/report.html").read_text(encoding="utf-8"))
    assert name in texts
    assert "$finish;<" not in (tmp_path / "b/rtl/irdc_top.sv").read_text()


def newer(data):
    model = onnx.load_from_string(data)
    model.metadata_props[0].value = "99"
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "0 nodes"),
        (lambda data: b"name,value\n", "not a QONNX file"),
        (newer, "format 99"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(small_file, tmp_path, capsys, damage, message):
    bad = tmp_path / "bad.onnx"
    bad.write_bytes(damage(small_file.read_bytes()))
    assert build(bad, tmp_path / "b") == 1
    error = capsys.readouterr().err
    assert "bad.onnx" in error.splitlines()[-1]
    assert message in error
    assert list(tmp_path.iterdir()) == [bad]


@pytest.mark.parametrize("option", [("--fps", "0"), ("--fps", "nan"), ("--clock", "-5")])
def test_bad_numbers_are_refused(small_file, tmp_path, capsys, option):
    assert build(small_file, tmp_path / "b", *option) == 1
    assert "must be" in capsys.readouterr().err


def test_explore_works_on_an_untrained_recipe(tmp_path, capsys):
    plot = tmp_path / "plot.png"
    arguments = [
        "scenes",
        "--board",
        "pynq-z2",
        "--set",
        "image_size=64",
        "--json",
        "-o",
        str(plot),
    ]
    assert main(["explore", *arguments]) == 0
    points = json.loads(capsys.readouterr().out)
    (chosen,) = (point for point in points if point["chosen"])
    assert chosen["fps"] == pytest.approx(1e8 / 64**2, rel=0.01)
    assert points[0]["fps"] > 1.5 * chosen["fps"]  # It takes several pixels a cycle.
    assert points[0]["resources"]["dsp"] > points[-1]["resources"]["dsp"]
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_estimate_is_within_a_tenth_of_yosys(small_file, tmp_path):
    report = bundle.build(small_file, "pynq-z2", tmp_path / "b", synthesise=True)
    assert report["source"] == "yosys"
    assert report["logic_delay_ns"] <= 2.5
    for key in "lut", "bram36", "dsp":
        assert report["estimated_resources"][key] == pytest.approx(
            report["resources"][key], rel=0.1
        )
