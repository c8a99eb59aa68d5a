import copy
import json
import re
from pathlib import Path

import pytest
from lxml import html

from irdc.flow import bundle
from irdc.flow.bundle import page, summary

MODEL = Path(__file__).parents[1] / "stored" / "model.onnx"


@pytest.fixture(scope="module", params=["dataflow", "looped"])
def built(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "b"
    return bundle.build(MODEL, "pynq-z2", folder, schedule=request.param)


@pytest.fixture
def report(built):
    return copy.deepcopy(built)


def shown(report, folder):
    page.write_report(folder, report)
    assert json.loads((folder / "report.json").read_text()) == report
    return html.parse(folder / "report.html").getroot()


@pytest.mark.parametrize(
    ("source", "bram36", "level", "words"),
    [
        ("estimate", 130, "fits", "Fits. It takes 93% of the block RAMs"),
        ("yosys", 138, "tight", "99% of the block RAMs, where 95% is the limit"),
        ("vivado", 138, "fits", "Fits. It takes 99% of the block RAMs"),
        ("yosys", 150, "too-large", "Does not fit. It needs 107% of the block RAMs"),
    ],
)
def test_the_page_opens_with_the_name_and_a_verdict(report, tmp_path, source, bram36, level, words):
    report["source"], report["resources"]["bram36"] = source, bram36
    report["resources"] |= {"lut": 1000, "ff": 1000, "dsp": 10}
    root = shown(report, tmp_path)
    assert root.findtext(".//h1") == "model on pynq-z2"
    (verdict,) = root.find_class("verdict")
    assert level in verdict.classes
    assert words in verdict.text_content() and report["bottleneck"] in verdict.text_content()
    marked = [card for card in root.find_class("card") if {"tight", "too-large"} & {*card.classes}]
    assert [card.findtext(".//b") for card in marked] == ["Block RAMs"] * (level != "fits")
    assert summary.verdict(report).headline.lower() in summary.summarise(report).splitlines()[0]


@pytest.mark.parametrize("source", ["estimate", "yosys"])
def test_the_rows_add_up(report, tmp_path, source):
    report["source"] = source
    report["resources"]["lut"] -= 123 * (source == "yosys")
    root = shown(report, tmp_path)
    for key, heading in ("lut", "LUTs"), ("ff", "flip-flops"), ("dsp", "DSP slices"):
        cells = root.xpath(f"//td[@data-heading='{heading}']/text()")
        *rows, total = (float(cell.replace(",", "")) for cell in cells)
        assert sum(rows) == total == report["resources"][key]
    remainder = root.xpath("//tr[@id='Rounding']/td[@class='number']/text()")
    assert all(abs(float(cell.replace(",", ""))) < 20 for cell in remainder)
    assert "shell" in root.xpath("//table")[-1].text_content().lower()


def test_each_layer_shows_its_cycles_and_in_a_looped_design_its_traffic(report, tmp_path):
    root = shown(report, tmp_path)

    def column(heading):
        cells = root.xpath(f"//td[@data-heading='{heading}']")
        return [cell.text_content().replace(",", "") for cell in cells]

    cycles = [str(layer["cycles"]) for layer in report["layers"]]
    if report["schedule"] == "dataflow":
        assert column("cycles") == cycles
    else:
        assert column("cycles") == [*cycles, str(report["cycles_per_frame"])]
        assert column("bound by") == [layer["bound"] for layer in report["layers"]]
        moved = int(column("bytes read")[-1]) + int(column("bytes written")[-1])
        assert 0 < moved <= report["memory_bytes_per_frame"]


def test_the_graph_has_a_line_for_every_stream_and_no_other():
    names = ("in", "a b"), ("a", "c"), ("b", "d"), ("c d", "e"), ("e", "f"), ("e f", "out")
    layers = [{"inputs": reads.split(), "outputs": writes.split()} for reads, writes in names]
    assert list(page._slices(layers)) == [
        (0, [], [], [0, 1]),
        (0, [0], [1], [0]),
        (1, [1], [0], [1]),
        (0, [0, 1], [], [0]),
        (1, [0], [0], [1]),
        (0, [0, 1], [], []),
    ]


@pytest.mark.parametrize(("media", "width"), [("screen", 320), ("screen", 870), ("print", 703)])
def test_nothing_is_cut_off_on_a_phone_or_on_a4(report, tmp_path, browser, media, width):
    report["model"] = report["layers"][1]["origin"] = "long_name" * 20
    shown(report, tmp_path)
    dark = {"name": "prefers-color-scheme", "value": "dark"}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": [dark]})
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get((tmp_path / "report.html").as_uri())
    overflow, slip, paper = browser.execute_script("""
        const middle = (box) => (box.top + box.bottom) / 2, page = document.documentElement;
        const slips = [...document.querySelectorAll("circle")].map((dot) => Math.abs(
            middle(dot.getBoundingClientRect()) - middle(dot.closest("tr").getBoundingClientRect())
        ));
        const paper = getComputedStyle(document.body).backgroundColor;
        return [page.scrollWidth - page.clientWidth, Math.max(...slips), paper];
    """)
    assert overflow == 0 and slip < 2
    assert (int(re.search(r"\d+", paper)[0]) > 128) == (media == "print")
