"""The bundle's own driver, against the RTL: with the real `pynq` package, and in 32 bits."""

import json
import os
import shutil
import struct
import subprocess
from contextlib import closing, suppress
from multiprocessing import Pipe
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from irdc import hw
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.detector import Detector, HostEngine
from irdc.hw.driver.tiles import Tiling
from irdc.sim.board import SimulatedBoard
from irdc.sim.shell.standin import TWO_STAGE, LoopedStandIn, StandIn

HW = Path(hw.__file__).parent


class Host:
    """The simulated board, as the other Python asks for it."""

    def __init__(self, board):
        self.board, self.write = board, board.write
        self.buffers, self.freed = {}, 0

    def read(self, offset):
        self.board.sleep(2e-6)  # PYNQ's sleeps pass in real time, and the simulation's does not.
        return self.board.read(offset)

    def allocate(self, size):
        buffer = self.board.allocate(size)
        self.buffers[buffer.address] = buffer
        return buffer.address

    def flush(self, address, data):
        self.buffers[address].array[:] = np.frombuffer(data, np.uint8)
        self.buffers[address].flush()

    def invalidate(self, address):
        self.buffers[address].invalidate()
        return self.buffers[address].array.tobytes()

    def free(self):
        self.freed += 1


def serve(python, script, bundle, *arguments, **environment):
    """Be the board for a script that runs in the bundle's folder."""
    shutil.copytree(HW / "driver", bundle / "irdc_driver")
    ours, theirs = Pipe()
    with closing(SimulatedBoard(bundle)) as board, ours:
        host = Host(board)
        with theirs:
            process = subprocess.Popen(
                [python, Path(__file__).with_name(script), str(theirs.fileno()), *arguments],
                cwd=bundle,
                env={**os.environ, **environment},
                pass_fds=[theirs.fileno()],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        with suppress(EOFError):
            while True:
                action, *operands = ours.recv()
                ours.send(getattr(host, action)(*operands))
        out, err = process.communicate()
    assert host.freed == len(host.buffers), err
    return SimpleNamespace(status=process.returncode, out=out, err=err)


@pytest.fixture
def on_pynq(bundle, shared_data, tmp_path):
    python = os.environ.get("IRDC_BOARD_PYTHON") or pytest.skip("needs IRDC_BOARD_PYTHON")
    # The driver's timeout follows from this, and here runs in real time.
    fields = json.loads((bundle / "bundle.json").read_text())
    (bundle / "bundle.json").write_text(json.dumps({**fields, "cycles_per_frame": 10**7}))
    (bundle / "irdc.bit").write_bytes(struct.pack(">hhci4x", 0, 1, b"e", 4))
    (handoff,) = (shared_data / "vivado" / "hwh").glob("*.hwh")

    def run(*arguments, cell="irdc"):
        (bundle / "irdc.hwh").write_text(handoff.read_text().replace("BlackBoxJam_0", cell))
        return serve(python, "on_pynq.py", bundle, *arguments, IPYTHONDIR=str(tmp_path))

    return run


def test_the_command(on_pynq, bundle, check):
    done = on_pynq("photo.jpg", "clip.avi", "--json", "-o", "out")
    assert done.status == 0, done.err
    records = [json.loads(line) for line in done.out.splitlines()]
    assert len(records) == 13
    check(records)
    assert sorted(path.name for path in (bundle / "out").iterdir()) == ["clip.mp4", "photo.jpg"]


def test_a_clock_that_the_pll_cannot_make_is_rounded_down(on_pynq, bundle):
    """Of 1,500 MHz, the nearest to 98 is 100, which the driver would refuse."""
    fields = json.loads((bundle / "bundle.json").read_text())
    (bundle / "bundle.json").write_text(json.dumps({**fields, "clock_mhz": 98}))
    done = on_pynq("photo.jpg")
    assert done.status == 0 and "Warning" not in done.err, done.err


def test_the_notebook(on_pynq):
    done = on_pynq(HW / "detect.ipynb")
    assert done.status == 0, done.out + done.err
    assert "a, b" in done.out and "Detection(label=" in done.out


def test_another_designs_bitstream_is_never_loaded(on_pynq, bundle):
    done = on_pynq("photo.jpg", cell="classifier")
    assert done.status == 1
    assert done.err.endswith(f"irdc: {bundle / 'irdc.bit'} holds no irdc accelerator\n")


@pytest.mark.parametrize("schedule", ["dataflow", "looped"])
def test_a_large_photo_on_32_bits(bundle, tmp_path, schedule):
    python = os.environ.get("IRDC_32_BIT_PYTHON") or pytest.skip("needs IRDC_32_BIT_PYTHON")
    if schedule == "looped":
        network = LoopedStandIn(TWO_STAGE)
        bundle, host = network.write_bundle(tmp_path), HostEngine(network, network.roi_head)
    else:
        host = HostEngine(StandIn(Bundle.open(bundle).spec))
    photo = np.random.default_rng(0).integers(0, 256, (1500, 2000, 3), np.uint8)
    np.save(bundle / "photo.npy", photo)
    done = serve(python, "on_32_bits.py", bundle)
    assert done.status == 0, done.err
    tilings = Tiling(), Tiling(tile=True, size=1200)
    for line, tiling in zip(done.out.splitlines(), tilings, strict=True):
        expected = Detector(host).detect(photo, 0.1, tiling=tiling)
        assert expected
        assert json.loads(line) == [
            [label, pytest.approx(score, rel=1e-5), pytest.approx(box, abs=0.01)]
            for label, score, box, *_ in expected
        ]
