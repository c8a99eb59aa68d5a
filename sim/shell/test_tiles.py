"""Windows of a large frame are read in place, and pictures of any sizes share the queue."""

import dataclasses

import numpy as np
import pytest

from irdc.hw.driver import registers
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.tiles import Tiled, Tiling, Window
from irdc.sim.board import SimulatedBoard, device


def random_windows(shape, count, most=70):
    rng = np.random.default_rng(shape)
    sizes = rng.integers(1, most, (count, 2))
    corners = rng.integers(0, np.subtract(shape[::-1], sizes) + 1)
    return [Window(*window) for window in np.hstack([corners, sizes]).tolist()]


@pytest.fixture
def copied(monkeypatch):
    """The sizes of the buffers that the host has filled."""
    sizes, flush = [], device.SimulatedBuffer.flush

    def record(buffer):
        if not np.array_equal(buffer.array[:1000], device.JUNK[: len(buffer.array[:1000])]):
            sizes.append(buffer.array.size)
        flush(buffer)

    monkeypatch.setattr(device.SimulatedBuffer, "flush", record)
    return sizes


@pytest.mark.parametrize("design", ["small", "looped"])
def test_a_frame_is_copied_once_for_all_its_windows(start, check, noise, copied, design):
    accelerator, shapes = start(design), [(1080, 1920), (2160, 3840), (90, 80)]
    accelerator.self_test()
    copied.clear()
    frames = []
    for picture in noise(*shapes):
        rows, columns = picture.shape[:2]
        corners = [Window(0, 0, 1, 1), Window(columns - 28, rows - 20, 28, 20)]
        frames.append(Tiled(picture[..., ::-1], corners + random_windows((rows, columns), 17)))
    check(accelerator, frames)
    assert copied == pytest.approx([3 * rows * columns for rows, columns in shapes], abs=512)


def test_only_the_region_of_interest_is_copied(start, check, noise, copied):
    accelerator, (picture,) = start(self_test=False), noise((1080, 1920))
    check(accelerator, [Tiled(picture, [Window(1001, 500, 100, 70), Window(1050, 530, 70, 50)])])
    assert copied == pytest.approx([3 * 119 * 80], abs=512)


def test_a_frame_too_wide_for_the_shell_still_tiles(start, check, noise):
    (picture,) = noise((80, registers.MAX_SIDE + 900))
    check(start(), [Tiled(picture, [Window.whole(picture.shape), *random_windows((80, 4996), 9)])])


def test_depth_counts_pictures_and_not_windows(start, noise):
    frames = [Tiled(picture, random_windows((90, 80), 11)) for picture in noise(*[(90, 80)] * 3)]
    source = iter(frames)
    stream = start().stream(source, 0, depth=1)
    for _ in range(11):
        next(stream)
    assert next(source) is frames[1]


def test_frames_wait_for_dma_memory_and_an_impossible_one_is_refused(standin, check, noise):
    bundle = standin("small")
    bundle = dataclasses.replace(bundle, memory=dataclasses.replace(bundle.memory, dma_mib=1))
    board = SimulatedBoard(bundle.folder)
    board.memory = bundle.memory
    accelerator = Accelerator(bundle, board)
    check(
        accelerator, noise(*[(20, 3000), (450, 600), (20, 28), (100, 3000)] * 6)
    )  # Addresses wrap.
    with pytest.raises(IrdcError, match="no room"):
        check(accelerator, noise((600, 600)))
    check(accelerator, noise((20, 28)))
    accelerator.close()


def test_tiles_follow_one_another_with_no_gap(start, check, noise):
    accelerator, pictures = start("flagship", self_test=False), noise((256, 1920), (256, 700))
    frames = [Tiled(p, Tiling(tile=True).windows(p.shape, 256, 256)[1:]) for p in pictures]
    periods = np.diff([tile.done_cycle for tile in check(accelerator, frames, 32_767)])
    assert len(periods) > registers.SLOTS
    assert np.abs(periods - 65_536).max() < 32
