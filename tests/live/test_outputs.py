"""No file of the user's is replaced, and nothing that did not reach the disk counts as written."""

import resource
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.live.draw import colour


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def test_outputs_spare_the_inputs_and_one_another(run, save, scene, tmp_path):
    inputs = [save("one/a.png", 16), save("two/a.png", 32), save("two/a.bmp", 64)]
    before = [path.read_bytes() for path in inputs]
    (tmp_path / "link").symlink_to(tmp_path / "two")
    for _ in range(2):  # A second run replaces the first one's outputs.
        assert run(*inputs, "-o", tmp_path / "link").status == 0
    assert [path.read_bytes() for path in inputs] == before
    assert set(contents(tmp_path / "two")) == {"a.png", "a.bmp", "a-2.png", "a-3.png", "a-4.png"}
    for number, left in (2, 16), (3, 32), (4, 64):
        drawn = np.asarray(Image.open(tmp_path / "two" / f"a-{number}.png"))
        assert tuple(drawn[64, left]) == colour("red", ("green", "red"))
        assert (drawn[40:88, left + 4 : 124] == scene(left)[40:88, left + 4 : 124]).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".mp4"])
def test_only_an_earlier_output_is_replaced(run, save, video, tmp_path, suffix):
    make = video if suffix == ".mp4" else save
    source, out = make(f"a{suffix}"), tmp_path / "out"
    out.mkdir()
    make(f"out/a{suffix}")
    (out / f"a-2{suffix}").touch()
    (out / f"a-3{suffix}").mkdir()
    (out / f"a-4{suffix}").symlink_to(tmp_path / "nothing")
    theirs = contents(out)
    for _ in range(2):
        assert f"a-5{suffix} took a number" in run(source, "-o", out).err
    after = contents(out)
    ours = after.pop(f"a-5{suffix}")
    assert after == theirs and not (tmp_path / "nothing").exists()

    run(out / f"a-5{suffix}", source, "-o", out)  # Now it is an input.
    assert contents(out)[f"a-5{suffix}"] == ours


@contextmanager
def room_for(size):
    """Writes beyond that size fail, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.mp4"])
def test_a_failed_write_is_an_error_and_spares_the_earlier_output(run, save, video, tmp_path, name):
    source, out = (video if name == "a.mp4" else save)(name), tmp_path / "out"
    run(source, "-o", out)
    before = contents(out)
    size = len(before[name])
    for room in 0, 100, size // 2, size - 200, size - 1:
        with pytest.raises(IrdcError, match=f"cannot write {out / name}"), room_for(room):
            run(source, "-o", out)
        assert contents(out) == before


def test_a_disk_that_was_full_only_for_a_while(run, video, monkeypatch, tmp_path):
    path, open_writer = video(), cv2.VideoWriter

    def open_failing_writer(*arguments):
        writer = open_writer(*arguments)
        release = room_for(1000)(writer.release)
        return SimpleNamespace(isOpened=writer.isOpened, write=writer.write, release=release)

    monkeypatch.setattr(cv2, "VideoWriter", open_failing_writer)
    with pytest.raises(IrdcError, match="did not reach the disk"):
        run(path, "-o", tmp_path / "out")
    assert not contents(tmp_path / "out")


def test_a_video_stops_while_there_is_room_to_finish_it(
    run, video, frames_of, monkeypatch, tmp_path
):
    free = iter([1 << 30] * 7 + [1 << 18])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=1, free=next(free)))
    with pytest.raises(IrdcError, match=r"clip\.mp4: the disk is full, after 7 frames"):
        run(video(), "-o", tmp_path / "out")
    assert len(frames_of(tmp_path / "out" / "clip.mp4")) == 7


def test_json_on_a_full_disk(run, save, monkeypatch):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        with pytest.raises(IrdcError, match="cannot write the results: No space left"):
            run(save("a.png"), "--json")
