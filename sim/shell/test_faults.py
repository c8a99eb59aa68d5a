"""Each fault ends in a clear error or a recovery, and the next frame is right.

The simulated board fails by itself if the accelerator touches a buffer that has been freed.
"""

import dataclasses
import itertools
import os
import shutil
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from irdc.hw.driver import registers
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.errors import IrdcError
from irdc.sim.board import SimulatedBoard, device
from irdc.sim.shell.standin import POISON
from irdc.sim.verilator import SimulationError

TIMEOUT = 5e-4


@pytest.fixture(params=["small", "looped"])
def design(request):
    return request.param


@pytest.fixture
def start(start, design):
    return partial(start, design)


@pytest.fixture
def pictures(noise):
    return noise(*[(20, 28), (45, 60)] * 7)


def fail_midway(accelerator, pictures, fault, message):
    """Call `fault` with frames in flight. Results that come before the error must be right."""
    expected = list(accelerator.stream(pictures, KEEP_ALL))

    def source():
        yield from pictures[:10]
        fault()
        yield from pictures[10:]

    found = []
    with pytest.raises(IrdcError, match=message):
        for inference in accelerator.stream(source(), KEEP_ALL):
            found.append(inference.candidates)
    assert 0 < len(found) < len(pictures)
    np.testing.assert_equal(found, [inference.candidates for inference in expected[: len(found)]])


def is_stopped(board):
    return bool(board.read(registers.STATUS) & registers.STOPPED)


@pytest.fixture
def freed(monkeypatch):
    """The buffers that have been freed."""
    buffers, free = [], device.SimulatedBuffer.free
    monkeypatch.setattr(device.SimulatedBuffer, "free", lambda b: (buffers.append(b), free(b)))
    return buffers


def test_slow_memory_only_slows_it(start, check, pictures):
    accelerator = start()
    accelerator.device.set_memory(latency=1500, stall=95)
    check(accelerator, pictures[:4])


@pytest.mark.parametrize("response", [2, 3], ids=["SLVERR", "DECERR"])
@pytest.mark.parametrize(("port", "task"), [("read_resp", "read from"), ("write_resp", "write to")])
def test_error_responses(start, check, pictures, port, task, response):
    accelerator = start()
    board = accelerator.device
    fail_midway(accelerator, pictures, lambda: board.set_memory(**{port: response}), task)
    assert is_stopped(board)
    board.set_memory()
    check(accelerator, pictures)


def test_reset_in_mid_frame(start, check, pictures):
    accelerator = start()
    fail_midway(accelerator, pictures, accelerator.device.reset, "was reset")
    check(accelerator, pictures)
    accelerator.device.reset()  # While it is idle, nothing is lost.
    check(accelerator, pictures)


def test_a_hung_core(start, check, pictures):
    accelerator = start(timeout=TIMEOUT)
    hang = np.full((accelerator.spec.height, accelerator.spec.width, 3), POISON, np.uint8)
    with pytest.raises(IrdcError, match=r"has hung.* 0\.5 ms"):
        list(accelerator.stream([hang, *pictures], KEEP_ALL))
    assert TIMEOUT < accelerator.device.now() < 1.2 * TIMEOUT
    check(accelerator, pictures)


def test_memory_that_stalls_for_a_while(start, check, pictures):
    accelerator = start(timeout=TIMEOUT)
    board = accelerator.device
    fail_midway(accelerator, pictures, lambda: board.set_memory(stall=100), "has hung")
    with pytest.raises(IrdcError, match="cannot stop"):
        accelerator.self_test()
    board.set_memory()
    check(accelerator, pictures)


def test_buffers_are_kept_if_memory_never_answers(start, pictures, freed):
    accelerator = start(timeout=TIMEOUT)
    stream = accelerator.stream(pictures, KEEP_ALL)
    next(stream)
    accelerator.device.set_memory(stall=100)
    freed.clear()
    with pytest.raises(IrdcError, match="cannot stop"):
        accelerator.close()
    assert freed == []


def test_buffers_are_freed_only_after_the_last_write(start, pictures, freed, monkeypatch):
    accelerator = start()
    board = accelerator.device
    board.set_memory(latency=400)
    stream = accelerator.stream(pictures, KEEP_ALL)
    next(stream)
    with monkeypatch.context() as patch:
        patch.setattr(board, "close", lambda: None)
        accelerator.close()
    board.sleep(TIMEOUT)
    assert len(freed) > 4
    assert not any(buffer.live for buffer in board._buffers)
    assert is_stopped(board)
    with pytest.raises(IrdcError, match="has been closed"):
        next(stream)
    board.close()


def test_the_board_notices_a_buffer_freed_too_soon(standin, design):
    bundle = standin(design)
    board = SimulatedBoard(bundle.folder)
    allocate = board.allocate

    def allocate_and_free(size):
        buffer = allocate(size)
        buffer.free()
        return buffer

    board.allocate = allocate_and_free
    with pytest.raises(SimulationError, match="outside every buffer"):
        Accelerator(bundle, board).self_test()
    board.close()


def test_ctrl_c_at_any_moment(start, check, pictures, monkeypatch):
    accelerator = start()
    for moment in range(1, 200, 7):
        calls = itertools.count(1)

        def read(pipe, size, calls=calls, moment=moment):
            if next(calls) == moment:  # The request has gone, and its reply is on the way.
                raise KeyboardInterrupt
            return os.read(pipe, size)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(device, "os", SimpleNamespace(**{**vars(os), "read": read}))
            list(accelerator.stream(itertools.cycle(pictures), KEEP_ALL))
        assert is_stopped(accelerator.device) or moment == 1
        check(accelerator, pictures[1:3])


def test_a_stream_left_unfinished(start, check, pictures):
    accelerator = start()
    stream = accelerator.stream(pictures, KEEP_ALL)
    next(stream)
    with pytest.raises(IrdcError, match="busy with another stream"):
        accelerator.self_test()
    stream.close()
    assert is_stopped(accelerator.device)
    check(accelerator, pictures[::-1])


def test_a_program_that_died_left_it_running(start, check, pictures):
    dead = start()
    stream = dead.stream(pictures, KEEP_ALL)
    next(stream)
    check(Accelerator(dead.bundle, dead.device), pictures)


def test_results_in_flight_come_before_a_bad_picture(start, check, pictures):
    accelerator, found = start(), []
    with pytest.raises(IrdcError, match=r"must be uint8 .* not float64 \[4, 4, 3\]"):
        for inference in accelerator.stream([*pictures[:5], np.zeros((4, 4, 3))], KEEP_ALL):
            found.append(inference[:2])
    np.testing.assert_equal(found, [frame[:2] for frame in check(accelerator, pictures[:5])])


def test_with_depth_one_no_result_waits_for_the_next_picture(start, pictures):
    source = iter(pictures)
    next(start().stream(source, KEEP_ALL, depth=1))
    assert next(source) is pictures[1]


@pytest.mark.parametrize("offset", [3, 4096 - 300])
def test_buffers_that_straddle_4_kib(start, check, pictures, offset):
    check(start(offset=offset), pictures)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": 7}, "does not belong .* 0x1234abcd.* 0x00000007"),
        ({"clock_mhz": 75}, "clock is 100 MHz, but .* 75 MHz"),
        ({"clock_mhz": 150}, "clock is 100 MHz, but .* 150 MHz"),
    ],
)
def test_the_wrong_bitstream_or_clock(standin, change, message):
    bundle = standin("small")
    board = SimulatedBoard(bundle.folder)
    board.write = lambda *_: pytest.fail("wrote to hardware that may not be ours")
    with pytest.raises(IrdcError, match=message):
        Accelerator(dataclasses.replace(bundle, **change), board)


def test_a_failed_self_test_never_gives_a_result(standin, design, pictures, tmp_path):
    folder = shutil.copytree(standin(design).folder, tmp_path / "bundle")
    with np.load(folder / "selftest.npz") as stored:
        arrays = dict(stored)
    arrays["output1"][-1, -1, -1] ^= 1
    np.savez(folder / "selftest.npz", **arrays)
    accelerator = Accelerator(Bundle.open(folder), SimulatedBoard(folder))
    for _ in range(2):
        with pytest.raises(IrdcError, match="failed its self-test at output 1"):
            next(accelerator.stream(pictures, KEEP_ALL))
    accelerator.close()
