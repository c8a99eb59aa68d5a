"""The video shell between cocotbext-axi's source and sinks, against numpy."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from irdc.flow.backends import open_detector
from irdc.flow.cli import main
from irdc.flow.hardware.dataflow_shell import VideoShell
from irdc.flow.verify import verify
from irdc.hw.driver import load, video
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import Head, Spec
from irdc.sim.shell.standin import StandIn
from irdc.sim.video import Line, SimulatedVideo, lines_of

MODEL = Path(__file__).parents[2] / "tests" / "stored" / "model.onnx"
FAULTS = "short line", "long line", "short frame", "stray pixel"
HEADS = Head(2, 2, 2, 3), Head(4, 1, 1, 1)
SMALL, ONE_COLUMN = (StandIn(Spec(*size, (), HEADS), kind=VideoShell) for size in [(5, 7), (30, 1)])


def damaged_video(rng, height, width, frames):
    """Lines, the frames that a network must see in them, and their faults. The last is whole."""
    beats, ends, seen, faults = [(0xABCDEF, 0)] * 3, [2], [], Counter({"stray pixel": 3})
    for left in reversed(range(frames)):
        harm = 0.3 * (left > 0 and rng.random() < 0.7)
        rows = int(rng.integers(1, height + 3)) if rng.random() < 2 * harm else height
        seen.append(np.full((height, width, 3), 114, np.uint8))
        for y in range(rows):
            count = int(rng.integers(1, 2 * width + 2)) if rng.random() < harm else width
            ended = y < rows - 1 or rng.random() >= harm
            pixels = rng.integers(0, 256, (count, 3))
            beats += [
                (red << 16 | blue << 8 | green, int(x == y == 0))
                for x, (red, green, blue) in enumerate(pixels.tolist())
            ]
            ends += [len(beats)] * ended
            if y < height:
                seen[-1][y, :count] = pixels[:width]
                faults["short line"] += ended and count < width
                faults["long line"] += count + (not ended) > width
            else:
                faults["stray pixel"] += count
        faults["short frame"] += rows < height or (rows == height and count < width and not ended)
    pieces = (beats[start:stop] for start, stop in zip([0, *ends], ends, strict=False))
    return [Line(*map(list, zip(*piece, strict=True))) for piece in pieces], seen, faults


@pytest.mark.parametrize(
    ("network", "stalls", "core_stall"),
    [
        (SMALL, (0, 0), 0),
        (SMALL, (0.5, 0.5), 30),
        (SMALL, (0, 0.4), 60),
        (ONE_COLUMN, (0.3, 0), 30),
    ],
)
def test_every_start_of_frame_gives_one_frame(standin, network, stalls, core_stall):
    spec, rng = network.spec, np.random.default_rng(core_stall)
    lines, seen, faults = damaged_video(rng, spec.height, spec.width, 100)
    design = SimulatedVideo(standin(network), plusargs=[f"+stall={core_stall}"], optimise=False)
    found = design.play(lines, stalls)
    outputs = [video.unpack(spec, packets) for packets in found.packets]
    np.testing.assert_equal(outputs, [network.run(frame) for frame in seen])
    assert found.faults == [faults[name] for name in FAULTS]
    assert min(found.faults[spec.width == 1 :]) > 5


def test_whole_frames_pass_at_a_pixel_a_cycle_from_the_first_after_reset(standin, noise):
    lines = [line for picture in noise(*[(5, 7)] * 4) for line in lines_of(picture)]
    found = SimulatedVideo(standin(SMALL), optimise=False).play(lines)
    assert np.diff(found.done).tolist() == [SMALL.shell.cycles] * 3 == [35] * 3
    assert found.done[-1] - found.started[-1] == 35 + 12 + SMALL.shell.latency
    assert found.faults == [0] * 4


def test_pictures_before_a_failing_source_are_delivered(standin, check, noise):
    def source():
        yield from noise((9, 9), (5, 7), (3, 20))
        raise OSError("unplugged")

    design, found = SimulatedVideo(standin(SMALL), optimise=False), []
    with pytest.raises(OSError, match="unplugged"):
        found.extend(design.stream(source(), 0, depth=2))
    assert [each.placement.x.source for each in found] == [9, 7, 20]
    check(design, noise((9, 9), (3, 20)), 0)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("video") / "bundle"
    command = "build", MODEL, "--board", "pynq-z2", "--video", "--no-vivado", "-o", folder
    assert main(list(map(str, command))) == 0
    return folder


def test_a_built_detector_finds_what_its_model_does_in_damaged_video(built):
    bundle, decoder, model = Bundle.open(built), video.Decoder(built), open_detector(MODEL)
    spec = bundle.spec
    lines, seen, _ = damaged_video(np.random.default_rng(1), spec.height, spec.width, 5)
    found = SimulatedVideo(bundle).play(lines, (0.2, 0.5))
    assert all(found.faults)
    for packets, frame, outputs in zip(found.packets, seen, model.outputs(seen), strict=True):
        np.testing.assert_equal(video.unpack(spec, packets), outputs)
        assert decoder.detect(packets, 0.001) == model.detect(frame, 0.001) != []


def test_verify_and_the_sim_back_end_send_video(built, noise):
    pictures, cycles = noise((40, 50), (9, 7), (64, 64)), Bundle.open(built).cycles_per_frame
    _, second, third = verify(built, pictures, every_stream=True)
    assert third.done_cycle - second.done_cycle == pytest.approx(cycles, rel=0.01)
    found, expected = (open_detector(built, on).detect(pictures[0], 0.001) for on in ("sim", "cpu"))
    assert found == expected != []


def test_what_cannot_work_with_video_is_refused(built, capsys):
    with pytest.raises(IrdcError, match="was built with --video"):
        load(built)
    with pytest.raises(IrdcError, match=r"a packet for each head, of \[.*\] bytes, not \[3\]"):
        video.Decoder(built).detect([b"abc"])
    assert main(["build", str(MODEL), "--board", "kv260", "--video", "--schedule", "looped"]) != 0
    assert "only a dataflow design can take video" in capsys.readouterr().err
