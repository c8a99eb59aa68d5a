"""Cameras follow scripts of events, not of times, so a busy machine changes no result."""

import signal
import threading
import time
from collections import Counter
from itertools import count, islice, pairwise, repeat

import cv2
import pytest

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live import capture, feeds
from irdc.hw.driver.live.pipeline import watch


@pytest.fixture
def cameras(monkeypatch, scene):
    """Stands in for OpenCV's cameras. `scripts[n]` has the frames of each opening of camera n."""
    open_file = cv2.VideoCapture

    class Camera:
        def __init__(self, number):
            self.frames = iter(next(self.scripts[number], ()))
            self.settings, self.released = {}, False
            self.opened.append(self)

        def isOpened(self):
            return True

        def set(self, name, value):
            self.settings[name] = min(value, 1280) if name == cv2.CAP_PROP_FRAME_WIDTH else value

        def get(self, name):
            return self.settings.get(name, 0)

        def read(self):
            time.sleep(0.002)
            frame = next(self.frames, None)
            return frame is not None, None if frame is None else frame[..., ::-1].copy()

        def release(self):
            self.released = True

    Camera.scripts, Camera.opened = {}, []

    def open_capture(source, *more):
        return Camera(source) if isinstance(source, int) else open_file(source, *more)

    monkeypatch.setattr(cv2, "VideoCapture", open_capture)
    monkeypatch.setattr(feeds, "RETRY", (0.01, 0.01))
    monkeypatch.setattr(capture, "PATIENCE", 600)
    return Camera


def lefts(records, camera):
    ours = (record for record in records if record["image"] == f"camera {camera}")
    return [round(record["detections"][0]["box"][0]) for record in ours]


def test_cameras_and_a_file_share_the_detector_fairly(cameras, finder, scene, video):
    reads = [threading.Semaphore(0) for _ in range(3)]

    def endless(number):
        while True:
            yield scene()
            reads[number].release()

    def until_each_has_a_new_frame():
        for semaphore in reads:
            while semaphore.acquire(blocking=False):
                pass
            assert semaphore.acquire(timeout=60) and semaphore.acquire(timeout=60)

    cameras.scripts = {number: iter([endless(number)]) for number in range(3)}
    frames = watch(finder(before=until_each_has_a_new_frame), [0, 1, 2, video()])
    next(seen for seen in frames if not seen.frame.live)  # Now all four are open.
    turns = list(islice(frames, 24))
    frames.close()
    shares = Counter(seen.frame.source for seen in turns)
    of_cameras = [share for source, share in shares.items() if not source.is_file]
    assert len(of_cameras) == 3 and min(of_cameras) >= max(shares.values()) - 1
    numbers = [seen.frame.number for seen in turns if seen.frame.source.name == "camera 0"]
    assert all(later - earlier > 1 for earlier, later in pairwise(numbers))  # Stale ones go.


def test_a_cameras_result_does_not_wait_for_its_next_frame(cameras, finder, scene):
    detector, over = finder(), threading.Event()
    stream = detector.engine.stream
    detector.engine.stream = lambda images, *more: stream(list(images), *more)  # an endless queue

    def one_frame():
        yield scene()
        over.wait(60)
        raise AssertionError("the result waited")

    cameras.scripts = {0: iter([one_frame()])}
    frames = watch(detector, [0])
    assert next(frames).frame.number == 0
    over.set()
    frames.close()


@pytest.mark.parametrize("hangs", [False, True])
def test_one_that_drops_out_is_reopened_while_the_other_goes_on(
    run, cameras, scene, frames_of, monkeypatch, tmp_path, hangs
):
    over, back, hung = threading.Event(), threading.Event(), []

    def clock():
        """The hung camera's frame seems to have come long ago."""
        return time.monotonic() - 1000 * (threading.current_thread() in hung)

    def first():
        hung.extend([threading.current_thread()] * hangs)
        yield scene(16)
        if hangs:
            assert over.wait(120)

    def second():
        yield cv2.resize(scene(32), (384, 256))
        back.set()

    def other():
        yield scene(48)
        while not back.is_set():
            yield scene(48)

    monkeypatch.setattr(feeds, "monotonic", clock)
    cameras.scripts = {0: iter([first(), (), (), second()]), 1: iter([other()])}
    done = run(0, 1, "--json", "-o", tmp_path, "--reconnect", 0.5, "--line", "50%,0,50%,100%")
    over.set()
    assert lefts(done.records, 0) == [16, 64] and set(lefts(done.records, 1)) == {48}
    news = [line for line in done.err.splitlines() if line.startswith("irdc: camera 0")]
    assert [line.removeprefix("irdc: camera 0 ") for line in news] == [
        "stopped sending frames; reopening it",
        "is back",
        "stopped sending frames; reopening it",
        "did not come back in 0.5 s",
    ]
    numbers = [record["frame"] for record in done.records if record["image"] == "camera 0"]
    assert done.status == 1 and numbers[0] < numbers[1]
    assert len(frames_of(tmp_path / "camera-0.mp4")) == 2


def test_a_camera_that_never_opens_fails_at_once_if_it_is_alone(run, cameras):
    cameras.scripts = {0: iter([])}
    done = run(0, "--reconnect", "inf")
    assert (done.status, done.err) == (1, "irdc: cannot read a frame from camera 0\n")


def test_a_stream_is_reopened_unless_told_not_to_be(run, site):
    once = run(f"http://{site}/camera", "--json", "--reconnect", 0)
    assert once.status == 1 and once.err.count("camera stopped sending frames\n") == 1
    assert once.records[-1]["frame"] == 19
    again = run(f"http://{site}/camera", "--json", "--frames", 21, "--reconnect", "inf")
    assert "camera is back" in again.err and again.records[-1]["frame"] > 19


def test_size_and_format(run, cameras, scene, save):
    cameras.scripts = {number: iter([[scene()]]) for number in (0, 1)}
    options = "--camera-size", "1920x1080@2", "--camera-size", "640x480", "--camera-format", "mjpg"
    done = run(0, 1, *options, "--reconnect", 0)
    names = cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
    assert {tuple(camera.settings.items()) for camera in cameras.opened} == {
        tuple(zip(names, (cv2.VideoWriter_fourcc(*"MJPG"), *size), strict=True))
        for size in ((640, 480), (1280, 1080))
    }
    assert done.err.count("no such mode") == 1
    assert "camera 1 has no such mode, and gives 1280x1080 MJPG" in done.err
    with pytest.raises(IrdcError, match="only a USB camera"):
        run(save("a.png"), "--camera-size", "640x480")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_recording_and_no_later_run_replaces_it(
    run, cameras, scene, frames_of, interruptible, tmp_path, number
):
    calls = count(1)

    def signal_at_the_fourth_frame():
        if next(calls) == 4:
            signal.raise_signal(number)

    cameras.scripts = {0: iter([repeat(scene()), repeat(scene())])}
    with pytest.raises(KeyboardInterrupt):
        run(0, "-o", tmp_path, "--frames", 50, before=signal_at_the_fourth_frame)
    run(0, "-o", tmp_path, "--frames", 2)
    lengths = {path.name: len(frames_of(path)) for path in tmp_path.iterdir()}
    assert lengths == {"camera-0.mp4": 3, "camera-0-2.mp4": 2}
    deadline = time.monotonic() + 60
    while not cameras.opened[0].released:
        assert time.monotonic() < deadline
        time.sleep(0.01)
