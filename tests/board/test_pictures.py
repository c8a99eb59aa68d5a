import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from irdc.flow import backends
from irdc.flow.cli import main
from irdc.hw.driver.decode import Detection
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live.draw import annotate, colour
from irdc.hw.driver.live.pipeline import watch
from irdc.hw.driver.spec import THRESHOLD


@pytest.fixture
def save(tmp_path, scene):
    def save(name, left=48):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(scene(left)).save(path)
        return path

    return save


def lefts(records):
    return [record["detections"][0]["box"][0] for record in records]


def test_a_line_of_json_for_each_picture(run, save):
    path = save("a 'b' {c} 猫.png")
    done = run(path, "--json")
    assert done.status == 0
    found = {
        "label": "red",
        "score": pytest.approx(1 / (1 + np.exp(-2))),
        "box": pytest.approx([48, 32, 128, 96], abs=0.2),
    }
    assert done.records == [
        {"image": str(path), "width": 192, "height": 128, "detections": [found]}
    ]
    assert "1 frame, " in done.err


def test_text_and_the_threshold(run, save):
    path = save("a.png")
    assert run(path).out == f"{path}: red 88%\n"
    assert run(path, "--threshold", 0.9).out == f"{path}: nothing\n"
    with pytest.raises(IrdcError, match="from 0 to 1, not 30"):
        run(path, "--threshold", 30)


def test_a_folder_gives_its_pictures_by_name_in_any_letter_case(run, save, tmp_path):
    save("b.JPG", 32), save("a.png", 16), save("c.Bmp", 64)
    for stray in "._b.JPG", "labels.txt":
        (tmp_path / stray).write_text("no picture")
    done = run(tmp_path, "--json")
    assert (done.status, lefts(done.records)) == (0, pytest.approx([16, 32, 64], abs=2))


def test_unreadable_sources_are_reported_and_the_batch_goes_on(run, save, tmp_path):
    cut = save("cut.png")
    cut.write_bytes(cut.read_bytes()[:150])
    (tmp_path / "text.jpg").write_text("no picture")
    (tmp_path / "text.mp4").write_text("no video")
    (tmp_path / "empty").mkdir()
    bad = [tmp_path / name for name in ("cut.png", "gone.png", "text.jpg", "empty", "text.mp4")]
    done = run(save("a.png", 16), *bad, save("z.png", 64), "--json")
    assert (done.status, lefts(done.records)) == (1, pytest.approx([16, 64], abs=1))
    assert all(done.err.count(str(path)) == 1 for path in bad)


def test_from_python_an_unreadable_picture_raises(red_finder, tmp_path):
    with pytest.raises(IrdcError, match=r"gone\.png: no such file"):
        list(watch(red_finder(), [tmp_path / "gone.png"]))


def test_outputs_spare_the_inputs_and_one_another(run, save, scene, tmp_path):
    inputs = [save("one/a.png", 16), save("two/a.png", 32), save("two/a.bmp", 64)]
    before = [path.read_bytes() for path in inputs]
    (tmp_path / "link").symlink_to(tmp_path / "two")
    for _ in range(2):  # A second run replaces the first one's outputs.
        assert run(*inputs, "-o", tmp_path / "link").status == 0
    assert [path.read_bytes() for path in inputs] == before
    names = {path.name for path in (tmp_path / "two").iterdir()}
    assert names == {"a.png", "a.bmp", "a-2.png", "a-3.png", "a-4.png"}
    for number, left in (2, 16), (3, 32), (4, 64):
        drawn = np.asarray(Image.open(tmp_path / "two" / f"a-{number}.png"))
        assert tuple(drawn[64, left]) == colour("red", ("other", "red"))
        assert (drawn[40:88, left + 4 : 124] == scene(left)[40:88, left + 4 : 124]).all()


@given(st.integers(1, 300), st.integers(1, 300), st.text(), st.randoms())
def test_any_label_and_box_can_be_drawn(height, width, label, random):
    picture = np.zeros((height, width, 3), np.uint8)
    x, y = random.randrange(width), random.randrange(height)
    drawn = annotate(picture, [Detection(label, 0.5, (x, y, width, height))], [label])
    assert drawn.shape == picture.shape and drawn[-1, -1].any() and not picture.any()


def test_irdc_detect_on_the_samples(monkeypatch, red_finder, capsys, tmp_path):
    def open_detector(model, backend):
        print(f"opening {model} on {backend}")
        detector = red_finder()
        detector.engine.network.run = lambda image: [np.full((3, 3, 6), -2000, np.int16)]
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


def test_help_is_light_and_gives_the_drivers_threshold():
    script = "import irdc.flow.cli as c, sys; c._parser(); assert 'numpy' not in sys.modules;"
    script += "c.main(['detect', '--help'])"
    assert f"(default: {THRESHOLD})" in subprocess.check_output(
        [sys.executable, "-c", script], text=True
    )


def test_the_board_needs_a_bundle(save, capsys):
    assert main(["detect", "irdc-voc", str(save("a.png")), "--backend", "pynq"]) == 1
    assert "needs a bundle" in capsys.readouterr().err
