"""What `irdc detect` adds to the driver's command."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from irdc.flow import backends
from irdc.flow.cli import main
from irdc.hw.driver.selection import USUAL
from irdc.hw.driver.spec import THRESHOLD
from irdc.hw.driver.tiles import WHOLE


def test_irdc_detect_on_the_samples(monkeypatch, finder, capsys, tmp_path):
    def open_detector(model, backend, image_size=None):
        print(f"opening {model} on {backend}")
        detector = finder()
        detector.engine.network.run = lambda image: [np.full((48, 48, 6), -2000, np.int16)]
        return detector

    monkeypatch.setattr(backends, "open_detector", open_detector)
    monkeypatch.chdir(tmp_path)
    assert main(["detect", "mine", "samples", "--backend", "sim", "--json"]) == 0
    out, err = capsys.readouterr()
    assert [json.loads(line)["width"] for line in out.splitlines()] == [512, 512, 451, 600]
    assert "opening mine on sim" in err

    (tmp_path / "samples").mkdir()
    assert main(["detect", "mine", "samples"]) == 1
    assert capsys.readouterr().err == "irdc: samples holds no pictures or videos\n"


def test_help_is_light_and_gives_the_drivers_defaults():
    script = "import irdc.flow.cli as c, sys; c._parser(); assert 'numpy' not in sys.modules;"
    script += "c.main(['detect', '--help'])"
    text = " ".join(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    for default in THRESHOLD, USUAL.limit, USUAL.iou, USUAL.cross_iou, WHOLE.overlap:
        assert f" {default})" in text


def test_the_board_needs_a_bundle(save, capsys):
    assert main(["detect", "irdc-voc", str(save("a.png")), "--backend", "pynq"]) == 1
    assert "needs a bundle" in capsys.readouterr().err


def test_the_image_size_reaches_the_network_and_not_a_bundles_hardware(save, capsys, tmp_path):
    every_box = [
        "--threshold",
        "0",
        "--nms-iou",
        "1",
        "--cross-iou",
        "0.9999",
        "--max-boxes",
        "9999",
    ]
    for size in "64x96", "128x192":
        main(["detect", "irdc-voc", str(save("a.png")), "--image-size", size, "--json", *every_box])
    small, large = (json.loads(line)["detections"] for line in capsys.readouterr().out.splitlines())
    assert len(large) > 3 * len(small) > 0  # about a box for each cell
    stored = Path(__file__).parents[1] / "stored"
    assert main(["detect", str(stored), "samples", "--backend", "sim", "--image-size", "640"]) == 1
    assert "give --image-size to `irdc build`" in capsys.readouterr().err


def test_a_url_in_the_models_place_is_not_quoted(capsys):
    assert main(["detect", "rtsp://me:secret@127.0.0.1/", "samples"]) == 1
    assert capsys.readouterr().err == "irdc: name a model before the sources\n"
