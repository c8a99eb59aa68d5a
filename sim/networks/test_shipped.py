"""The trained flagship, at full size."""

import json

import pytest

from irdc.flow import bundle, models
from irdc.flow.cli import main
from irdc.flow.cli.detect import or_samples
from irdc.flow.verify import verify
from irdc.hw.driver.letterbox import letterbox, read_image


def detect(capsys, backend, pictures):
    assert main(["detect", "irdc-voc", *map(str, pictures), "--backend", backend, "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_every_stage_agrees_at_the_reported_speed(check_timing):
    folder = bundle.cached_bundle("irdc-voc")
    pictures = [letterbox(read_image(path), 256, 256) for path in or_samples("samples")]
    check_timing(folder, verify(folder, pictures, models.frozen("irdc-voc")))


def test_simulation_finds_what_the_cpu_finds_in_voc_photos(capsys, shared_data):
    pictures = sorted((shared_data / "voc/VOC2007/JPEGImages").iterdir())[:6]
    simulated, computed = detect(capsys, "sim", pictures), detect(capsys, "cpu", pictures)

    cycles = [line.pop("done_cycle") for line in simulated]
    assert simulated == computed
    assert {"car", "person"} <= {
        found["label"] for line in computed for found in line["detections"]
    }
    # A row of the network blends two of the photo's, which come at 6 bytes a cycle.
    expected = 0
    for height, width, _ in (read_image(path).shape for path in pictures[1:]):
        rows = round(256 * height / max(height, width))
        expected += rows * max(256, 2 * 3 * width / 6) + (256 - rows) * 256
    assert cycles[-1] - cycles[0] == pytest.approx(expected, rel=0.04)
