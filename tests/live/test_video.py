import os
import threading

import cv2
import pytest

from irdc.hw.driver.detector import Result
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live import capture
from irdc.hw.driver.live.draw import colour
from irdc.hw.driver.live.meter import Meter
from irdc.hw.driver.live.pipeline import Seen, watch
from irdc.hw.driver.live.sources import Frame, Kind, Source


def assert_in_step(records):
    for record in records:
        (found,) = record["detections"]
        assert found["box"] == pytest.approx([8 + 4 * record["frame"], 32, 128, 96], abs=2.5)


def test_a_file_loses_no_frame(run, video, frames_of, tmp_path):
    done = run(video(), "--json", "-o", tmp_path)
    assert done.status == 0 and "dropped" not in done.err
    assert [record["frame"] for record in done.records] == list(range(20))
    assert_in_step(done.records)

    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip-2.mp4", "clip.mp4"]
    assert cv2.VideoCapture(str(tmp_path / "clip-2.mp4")).get(cv2.CAP_PROP_FPS) == 5
    drawn = frames_of(tmp_path / "clip-2.mp4")
    assert len(drawn) == 20
    for number, frame in enumerate(drawn):  # The label's corner, above the box
        assert frame[30, 10 + 4 * number] == pytest.approx(colour("red", ("green", "red")), abs=70)


def test_videos_named_together_take_turns_and_frames_stops_early(run, video, frames_of, tmp_path):
    path = video("a.AVI", "MJPG")
    threads = set(threading.enumerate())
    done = run(path, path, "--frames", 23, "-o", tmp_path / "out")
    assert done.status == 0 and f"{path}, frame 11 (" in done.out.splitlines()[-1]
    assert [len(frames_of(tmp_path / "out" / name)) for name in ("a.mp4", "a-2.mp4")] == [12, 11]
    for thread in set(threading.enumerate()) - threads:
        thread.join(60)
        assert not thread.is_alive()


def test_pictures_and_folders_keep_their_order(run, video, save, scene, tmp_path):
    picture = save("folder/b.png")
    a, c, x, y = (video(f"{n}.avi", "MJPG", [scene()] * 2) for n in ("folder/a", "folder/c", *"xy"))
    done = run(tmp_path / "folder", x, y, picture, "--json")
    order = a, a, picture, c, c, x, y, x, y, picture
    assert [record["image"] for record in done.records] == list(map(str, order))


def test_a_video_that_was_cut_short_is_reported(run, video):
    path = video("cut.avi", "MJPG")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = run(path, "--json")
    assert done.status == 1 and f"ends after {len(done.records)} of its 20 frames" in done.err


def test_awkward_names(run, video, frames_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video("12:30 100%d 猫.mp4")
    video().rename(latin := os.fsdecode(b"caf\xe9.mp4"))
    done = run("12:30 100%d 猫.mp4", latin, "-o", "13:00")
    assert len(frames_of(tmp_path / "13:00" / "12:30 100%d 猫.mp4")) == 20
    assert done.status == 1 and "only names in UTF-8" in done.err
    with pytest.raises(IrdcError, match="only names in UTF-8"):
        run(video(), "-o", os.fsdecode(b"\xe9"))


def test_reading_overlaps_with_inference(finder, save, monkeypatch):
    read, third_is_read = capture.read_image, threading.Event()
    paths = [save(f"{name}.png") for name in "abc"]

    def read_image(path):
        if path == str(paths[2]):
            third_is_read.set()
        return read(path)

    monkeypatch.setattr(capture, "read_image", read_image)
    overlapped = []
    list(watch(finder(before=lambda: overlapped.append(third_is_read.wait(60))), paths))
    assert overlapped == [True] * 3


def test_a_served_file_loses_no_frame(run, video, site):
    video("clip.avi", "MJPG")
    done = run(f"http://{site}/clip.avi", "--json")
    assert (done.status, len(done.records)) == (0, 20)
    assert_in_step(done.records)


def test_the_meter():
    meter, source = Meter(), Source("camera 0", Kind.CAMERA)
    for number in range(0, 100, 2):  # Every other frame of 50 a second, each 30 ms late
        frame = Frame(source, None, 7 + number / 50, number)
        meter.add(Seen(frame, Result([], 1, 1, 999 + 40_000 * number, None), 0.03))
    assert meter.in_cycles(100).endswith("80,000 cycles a frame, 1,250.0 frames/s at 100 MHz")
    assert meter.current() == "25.0 frames/s, 30.0 ms latency, 49 dropped"
    assert meter.overall() == f"50 frames, {50 / 1.99:.1f} frames/s, 30.0 ms latency, 49 dropped"
