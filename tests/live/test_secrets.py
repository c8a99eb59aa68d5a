import os
import socket
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irdc.hw.driver.live.urls import public_name


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (
            "rtsp://me:secret@cam:554/Streaming/Channels/101",
            "rtsp://cam:554/Streaming/Channels/101",
        ),
        ("http://cam/video.cgi?user=admin&pwd=secret", "http://cam/video.cgi"),
        ("http://cam/axis-cgi/mjpg/video.cgi#secret", "http://cam/axis-cgi/mjpg/video.cgi"),
        ("rtsp://cam/user=admin&password=secret&channel=1.sdp", "rtsp://cam/..."),
        ("rtsps://[::1]:7441/bQ3xW9kd?enableSrtp", "rtsps://[::1]:7441/..."),
        ("https://cam/live/admin/123/index.m3u8", "https://cam/live/..."),
        ("rtmp://cam/live/123456", "rtmp://cam/live/..."),
        ("rtsp://cam/stream1;token=secret", "rtsp://cam/..."),
        ("rtsp://me:p@ss@cam", "rtsp://cam"),
        ("rtsp://me:123/secret@cam/live", "rtsp://..."),
        ("http://cam/video?pwd=p@secret", "http://..."),
        ("rtsp://me:secret", "rtsp://..."),
    ],
)
def test_public_names(url, name):
    assert public_name(url) == name


@settings(deadline=None, derandomize=True)
@given(st.text("@/?#:&=%; \n1a", max_size=6), st.text("@/?#:&=%; \n1a", max_size=6))
def test_no_punctuation_in_a_secret_lets_it_out(before, after):
    for place in "me:{}@cam/live", "cam/live?pwd={}", "cam/{}/live", "me:x@cam/live/{}":
        assert "zq" not in public_name("rtsp://" + place.format(f"zq{before}zq{after}zq"))


def test_cameras_that_differ_only_in_secrets_are_told_apart(run, site, tmp_path):
    urls = [f"http://me:secret@{site}/camera/secret{n}?pwd=secret" for n in (1, 2)]
    done = run(*urls, "--json", "-o", tmp_path / "out", "--reconnect", 0)
    names = {record["image"] for record in done.records}
    assert names == {f"http://{site}/camera/...", f"http://{site}/camera/... #2"}
    files = list((tmp_path / "out").iterdir())
    assert len(files) == 2 and "secret" not in done.out + done.err + str(files)
    assert not any(b"secret" in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    "source",
    [
        "rtsp:/me:secret@cam/live",
        " rtsp://cam/secret",
        "me:secret@cam",
        "cam/video?pwd=secret",
        "10.0.0.7/secret",
        f"cam/video?pwd={'secret' * 99}",
    ],
)
def test_a_mistyped_url_is_not_quoted(run, source):
    done = run(source)
    assert done.status == 1 and "neither a file nor a URL" in done.err and "secret" not in done.err


def test_nor_is_one_in_the_wrong_place(run, capsys):
    with pytest.raises(SystemExit):
        run("a.png", "--serve", "rtsp://me:secret@cam/live")
    assert "rtsp://cam/live is neither PORT" in capsys.readouterr().err


def test_opencv_and_ffmpeg_keep_quiet_whatever_the_environment_says(site, tmp_path):
    (tmp_path / "secret.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nsecret.ts\n#EXT-X-ENDLIST\n"
    )
    script = """if True:
        import cv2, sys
        from irdc.hw.driver.live import capture, sources
        for source in sources.find_sources(sys.argv[1:], print):
            print(*(event.reason for event in capture.read([source], [])))
    """
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        urls = [
            f"rtsp://me:secret@127.0.0.1:{deaf.getsockname()[1]}/secret?pwd=secret",
            f"http://me:secret@{site}/secret.m3u8?pwd=secret",
            f"http://{site}/secret-%03d.jpg",
        ]
        loud = {"OPENCV_LOG_LEVEL": "VERBOSE", "OPENCV_FFMPEG_LOGLEVEL": "56"}
        loud.update(OPENCV_FFMPEG_DEBUG="1", OPENCV_VIDEOIO_DEBUG="1")
        command = [sys.executable, "-c", script, *urls]
        done = subprocess.run(command, env=os.environ | loud, capture_output=True, text=True)
    assert done.stdout.count("cannot read a frame from") == 3, done.stderr
    assert "secret" not in done.stdout + done.stderr
