import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irdc.hw.driver.decode import Detection
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live.draw import annotate
from irdc.hw.driver.live.pipeline import watch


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


def test_from_python_an_unreadable_picture_raises(finder, tmp_path):
    with pytest.raises(IrdcError, match=r"gone\.png: no such file"):
        list(watch(finder(), [tmp_path / "gone.png"]))


@settings(deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(1, 300), st.text(), st.randoms())
def test_any_label_and_box_can_be_drawn(height, width, label, random):
    picture = np.zeros((height, width, 3), np.uint8)
    x, y = random.randrange(width), random.randrange(height)
    drawn = annotate(picture, [Detection(label, 0.5, (x, y, width, height))], [label])
    assert drawn.shape == picture.shape and drawn[-1, -1].any() and not picture.any()


def test_a_label_never_covers_a_small_object():
    crowd = [(x, y, x + 12, y + 12) for x in range(40, 200, 20) for y in range(40, 100, 20)]
    detections = [Detection("car", 0.5, box) for box in crowd]
    drawn = annotate(np.zeros((200, 300, 3), np.uint8), detections, ["car"])
    assert not any(drawn[y1 + 1 : y2 - 1, x1 + 1 : x2 - 1].any() for x1, y1, x2, y2 in crowd)
    assert drawn[:39].any()  # There is room above the first row.
