"""The shell through the driver, against numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irdc.hw.driver import registers
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.detector import Detector, HostEngine
from irdc.hw.driver.tiles import Tiled, Window
from irdc.sim.shell.conftest import NETWORKS, WIDE
from irdc.sim.shell.standin import StandIn

SHAPES = (20, 28), (9, 7), (33, 65), (1, 1), (2, 300), (300, 2), (61, 47), (5, 6), (100, 171)


@pytest.mark.parametrize("name", ["small", "classifier", "eight heads", "looped", "two engines"])
@pytest.mark.parametrize("stall", [0, 60])
def test_results_are_exact(start, check, noise, name, stall):
    accelerator = start(name, plusargs=[f"+stall={stall}", "+skew=300"], offset=5)
    for memory in ({}, {"latency": 0}, {"latency": 150, "stall": 70}):
        accelerator.device.set_memory(**memory)
        for level in (KEEP_ALL, -20_000, 25_000, 32_767)[: 2 if accelerator.bundle.engines else 4]:
            check(accelerator, noise(*SHAPES), level)


def test_any_size_colour_order_and_level(start, check, noise):
    accelerator = start(offset=4091)
    accelerator.device.set_memory(stall=20)
    sides = st.integers(1, 40) | st.integers(1, 400)

    @settings(max_examples=60)
    @given(
        st.lists(st.tuples(sides, sides, st.booleans()), max_size=10), st.integers(-32768, 32767)
    )
    def run(frames, level):
        pictures = noise(*(frame[:2] for frame in frames))
        views = [p[..., ::-1] if frame[2] else p for p, frame in zip(pictures, frames, strict=True)]
        check(accelerator, views, level)

    run()


def test_a_logit_equal_to_the_level_is_kept(start, check, noise):
    accelerator, pictures = start(), noise((20, 28))
    best = check(accelerator, pictures)[0].candidates[0].values[:, 4:].max(axis=1)
    for cell in (0, 17, len(best) - 1):
        for excess, kept in ((0, True), (1, False)):
            (found,) = check(accelerator, pictures, int(best[cell]) + excess)
            assert (cell in found.candidates[0].cells) == kept


def test_the_largest_pictures(start, check, noise, monkeypatch):
    accelerator = start()
    check(accelerator, noise((4097, 30), (3, 5000), (1700, 1700)))  # scaled on the host
    monkeypatch.setattr(registers, "MAX_PICTURE_BYTES", 1 << 30)
    check(accelerator, noise((4096, 4096), (1, 4096), (4096, 1), (4095, 3), (150, 4095)))


def test_views_and_extreme_colours(start, check, noise):
    (picture,) = noise((90, 120))
    stripes = np.where(picture > 127, np.uint8(255), np.uint8(0))
    check(start(), [stripes, picture[::-2, 7:99:3], picture.swapaxes(0, 1), picture[5:, 3:, ::-1]])


def test_the_detector_agrees_with_the_host(start, noise):
    accelerator, pictures = start(), noise((48, 64), (31, 17))
    host = Detector(HostEngine(StandIn(accelerator.spec)))
    results = Detector(accelerator).stream(pictures, 0.9, bgr=True)
    for picture, result in zip(pictures, results, strict=True):
        assert result.detections == host.detect(picture[..., ::-1].copy(), 0.9) != []


def test_a_pixel_every_cycle_with_heads_three_frames_apart(start, check, noise):
    accelerator = start("flagship", plusargs=["+skew=98304"])
    found = check(accelerator, noise(*[(256, 256)] * 9), 32_767)
    periods = np.diff([frame.done_cycle for frame in found])
    assert NETWORKS["flagship"].shell.cycles == 65_536
    assert np.abs(np.cumsum(periods - 65_536)).max() < 32  # Heads may meet at the write port.


@pytest.mark.parametrize(
    ("shape", "cycles"),
    [((480, 640), 192 * 2 * 1920 / 6 + 64 * 256), ((720, 1280), 144 * 1 * 3840 / 6 + 112 * 256)],
)
def test_camera_frames_are_read_at_the_ports_600_mb_s(start, check, noise, shape, cycles):
    first, second = check(start("flagship"), noise(shape, shape), 32_000)
    assert second.done_cycle - first.done_cycle == pytest.approx(cycles, rel=0.005)


@pytest.mark.parametrize("name", ["classifier", "flagship", "four greys"])
def test_latency_is_as_predicted(start, check, noise, name):
    accelerator = start(
        name, plusargs=["+skew=7000"]
    )  # All at once, the heads would fill the port.
    accelerator.self_test()
    spec, shell = accelerator.spec, NETWORKS[name].shell
    (found,) = check(accelerator, noise((spec.height, spec.width)))
    core = shell.beats + spec.heads[0].cells * spec.heads[0].channels
    assert found.latency_cycles - core == pytest.approx(shell.latency, abs=1)


def test_a_thousand_frames_do_not_drift(start, check, noise):
    found = check(start(plusargs=["+skew=560"]), noise(*[(20, 28)] * 1000), 20_000)
    lateness = np.array([frame.done_cycle for frame in found]) - 560 * np.arange(1000)
    assert np.ptp(lateness) < 32


@pytest.mark.parametrize("name", WIDE)
def test_several_pixels_a_beat_are_exact(start, check, noise, name):
    accelerator = start(name, plusargs=["+stall=40"], offset=5)
    spec = accelerator.spec
    native, frame = noise((spec.height, spec.width), (70, 90))
    tiles = Tiled(frame, [Window(3, 5, spec.width, spec.height), Window(40, 1, 17, 60)])
    for memory in ({"latency": 0}, {"latency": 150, "stall": 70}):
        accelerator.device.set_memory(**memory)
        check(accelerator, [*noise(*SHAPES), native, native[..., ::-1], frame[..., ::-1], tiles])


@pytest.mark.parametrize(
    ("name", "cycles", "error"),
    [
        ("four greys", 196, 0.01),  # its beats
        ("eight greys", 182, 0.02),  # the port's 6 bytes a cycle
        ("two pixels", 377, 0.01),  # the port, and the memory while results are written
    ],
)
def test_several_pixels_a_cycle_through_the_driver(start, check, noise, name, cycles, error):
    accelerator = start(name)
    found = check(accelerator, noise(*[(accelerator.spec.height, accelerator.spec.width)] * 31))
    assert NETWORKS[name].shell.cycles == cycles
    assert (found[30].done_cycle - found[10].done_cycle) / 20 == pytest.approx(cycles, rel=error)


def test_runs_repeat_to_the_cycle(start, check, noise):
    def cycles(seed):
        accelerator = start(seed=seed)
        accelerator.device.set_memory(stall=50)
        return [frame.done_cycle for frame in check(accelerator, noise(*SHAPES))]

    assert cycles(1) == cycles(1) != cycles(2)
