import json
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from irdc.hw.driver.detector import Detector, HostEngine
from irdc.hw.driver.live.command import detect
from irdc.hw.driver.live.options import Parser, add_options
from irdc.hw.driver.spec import Head, Spec


class PatchFinder:
    """A network that boxes each red or green patch, so that a test knows the answer.

    Like a real one, it misses what is only a few pixels wide. A dim patch gets a low score.
    """

    def __init__(self, label="red", before=lambda: None):
        self.spec = Spec(96, 96, ("green", label), (Head(2, 48, 48, 6),))
        self.before = before

    def run(self, image):
        self.before()
        output = np.full((48, 48, 6), -2000, np.int16)
        pixels = image.astype(int)
        for index, channel in enumerate((1, 0)):
            others = np.delete(pixels, channel, 2).max(2)
            mask = (pixels[..., channel] - others > 20).astype(np.uint8)
            for x, y, wide, high, _ in cv2.connectedComponentsWithStats(mask)[2][1:]:
                if min(wide, high) >= 4:
                    row, column = (2 * y + high) // 4, (2 * x + wide) // 4
                    left, top = 2 * column + 1 - x, 2 * row + 1 - y
                    sides = np.array([left, top, wide - left, high - top]) / 2
                    output[row, column, :4] = np.round(256 * np.log(sides))
                    bright = pixels[y : y + high, x : x + wide, channel].max() > 180
                    output[row, column, 4 + index] = 512 if bright else -384
        return [output]


@pytest.fixture
def finder():
    return lambda **options: Detector(HostEngine(PatchFinder(**options)))


@pytest.fixture
def scene():
    """An RGB picture of 192 × 128 with a red box from (left, 32) to (128, 96)."""

    def draw(left=48):
        picture = np.full((128, 192, 3), (20, 40, 200), np.uint8)
        picture[32:96, left:128] = 240, 30, 20
        return picture

    return draw


@pytest.fixture
def save(tmp_path, scene):
    def save(name, left=48):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(scene(left)).save(path)
        return path

    return save


@pytest.fixture
def frames_of():
    open_capture = cv2.VideoCapture  # Some tests replace it.

    def read(path):
        capture, frames = open_capture(str(path)), []
        while (frame := capture.read())[0]:
            frames.append(frame[1][..., ::-1].astype(int))
        return frames

    return read


@pytest.fixture
def video(tmp_path, scene):
    """Write RGB frames as a video: by default 20, whose box starts at x = 8 + 4 · frame."""

    def write(name="clip.mp4", codec="mp4v", frames=None, rate=5):
        path, frames = tmp_path / name, frames or [scene(8 + 4 * frame) for frame in range(20)]
        size = frames[0].shape[1::-1]
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), rate, size)
        for frame in frames:
            writer.write(frame[..., ::-1].copy())
        writer.release()
        return path

    return write


@pytest.fixture
def run(finder, capsys):
    """Run the command in this process, on the patch finder."""

    def run(*arguments, **options):
        parser = Parser()
        add_options(parser)
        args = parser.parse_args(map(str, arguments))
        status = detect(lambda: finder(**options), args)
        out, err = capsys.readouterr()
        records = [json.loads(line) for line in out.splitlines()] if args.json else None
        return SimpleNamespace(status=status, out=out, err=err, records=records)

    return run


@pytest.fixture
def interruptible():
    """A shell starts a job in the background with SIGINT ignored, and nohup ignores SIGHUP."""
    handlers = {signal.SIGINT: signal.default_int_handler, signal.SIGHUP: signal.SIG_DFL}
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    yield
    for number, handler in previous.items():
        signal.signal(number, handler)


@pytest.fixture
def site(tmp_path, scene, monkeypatch):
    """A loopback server of tmp_path's files. Under /camera, each connection gets 20 live frames."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/camera"):
                return super().do_GET()
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
            self.end_headers()
            for frame in range(20):
                jpeg = cv2.imencode(".jpg", scene(8 + 4 * frame)[..., ::-1])[1].tobytes()
                head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")

        def log_message(self, *arguments):
            pass

    monkeypatch.delenv("http_proxy", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.handle_error = lambda *_: None  # A client may hang up at any time.
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
