"""What only the looped shell has: programs as data, the guard, several engines and the RoI head."""

import dataclasses
import json
import shutil
from contextlib import closing

import numpy as np
import pytest

from irdc.flow.boards import load_board
from irdc.flow.hardware import looped_shell
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.detector import Detector, HostEngine
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.looped import Entry, Executable, Tensor, picture_tensor
from irdc.hw.driver.registers import INPUT, OUTPUT, PICTURE, PROGRAM, SCRATCH, WEIGHTS
from irdc.hw.driver.spec import Head, Spec
from irdc.sim.board import SimulatedBoard
from irdc.sim.shell.standin import TWO_STAGE, Copy, LoopedStandIn, address, assemble

DESIGNS = "looped", "two engines"
SIZE = 4096  # of the weights, the scratch and the output
PIXEL = np.zeros((1, 1, 3), np.uint8)


@pytest.fixture
def programmable(standin, tmp_path, monkeypatch):
    """A board that stays open, and runs any program on it. It returns the whole output buffer."""

    def open_board(design, **options):
        bundle = standin(design)
        board = SimulatedBoard(bundle.folder, **options)
        monkeypatch.setattr(board, "close", lambda: None)

        def run(program, weights=bytes(SIZE), size=SIZE):
            output = Tensor(0, (1, 1, size // 2), (size, size, 2))
            entry = Entry(0, 3 * len(program), 1, picture_tensor(1, 1), ((output,),))
            checksum = Executable(assemble(program), weights, size, entry).save(tmp_path, bundle.id)
            spec = Spec(1, 1, (), (Head(1, 1, 1, size // 2),))
            changed = dataclasses.replace(
                bundle, folder=tmp_path, spec=spec, program_checksum=checksum
            )
            with closing(Accelerator(changed, board, self_test=False)) as accelerator:
                (found,) = accelerator.stream([PIXEL], KEEP_ALL)
            run.cycles = found.latency_cycles
            return found.candidates[0].values.tobytes()

        return board, run

    return open_board


def random_copy(rng, source, target):
    size = int(rng.integers(4))
    chunk = 2 << size
    while True:
        chunks, runs, rows = (int(rng.integers(1, most)) for most in rng.permuted([3, 5, 70]))
        run_pitch, row_pitch = (chunk * int(n) for n in rng.integers(0, 40, 2))
        step = chunk * int(rng.choice([0, 1, 1, 1, 2, 9]))
        reach = (rows - 1) * row_pitch + (runs - 1) * run_pitch + chunks * chunk
        spread = (rows * runs * chunks - 1) * step + chunk
        if max(reach, spread) <= SIZE:
            start, end = (
                chunk * int(rng.integers((SIZE - n) // chunk + 1)) for n in (reach, spread)
            )
            box = chunks, runs, run_pitch, rows, row_pitch
            return Copy(address(source, start), size, *box, address(target, end), step)


def copy_in_numpy(copy, buffers):
    (source, start), (target, end) = (divmod(at, 1 << 29) for at in (copy.source, copy.target))
    chunk = 2 << copy.size
    box = Tensor(
        start,
        (copy.rows, copy.runs, copy.chunks * chunk),
        (copy.row_pitch, copy.run_pitch, 1),
    ).view(buffers[source], np.uint8)
    for index, values in enumerate(box.reshape(-1, chunk)):
        buffers[target][end + index * copy.step :][:chunk] = values


@pytest.mark.parametrize("design", DESIGNS)
def test_random_copies_under_stalling_memory(programmable, design):
    board, run = programmable(design, plusargs=["+stall=30"], offset=77)
    rng = np.random.default_rng(1)
    for memory in {}, {"latency": 0, "stall": 10}, {"latency": 90, "stall": 60}:
        board.set_memory(**memory)
        weights = rng.integers(0, 256, SIZE, np.uint8)
        program = [Copy.of(address(WEIGHTS), address(into), SIZE) for into in (SCRATCH, OUTPUT)]
        for _ in range(8):
            routes = (WEIGHTS, SCRATCH), (OUTPUT, SCRATCH), (SCRATCH, OUTPUT)
            program += [random_copy(rng, *route) for route in routes]
        buffers = {WEIGHTS: weights, SCRATCH: weights * 0, OUTPUT: weights * 0}
        for copy in program:
            copy_in_numpy(copy, buffers)
        assert run(program, weights.tobytes()) == buffers[OUTPUT].tobytes()


@pytest.mark.parametrize(("design", "rate"), [("looped", 10), ("two engines", 24)])
def test_a_long_copy_moves_as_many_bytes_a_cycle_as_the_board_allows(programmable, design, rate):
    (_, run), size = programmable(design), 1 << 18
    weights = np.random.default_rng(0).bytes(size)
    assert run([Copy.of(address(WEIGHTS), address(OUTPUT), size)], weights, size) == weights
    assert 0.97 * rate < 2 * size / run.cycles <= rate


@pytest.mark.parametrize("design", DESIGNS)
def test_no_program_reaches_outside_its_buffers(programmable, design):
    """The board itself fails on a burst outside every buffer, with another message."""
    _, run = programmable(design)
    weights = np.random.default_rng(0).bytes(SIZE)
    inside, last_word = Copy.of(address(WEIGHTS), address(OUTPUT), SIZE), (1 << 29) - 16
    for source, target, size in [
        *(
            (address(WEIGHTS), address(other), 16)
            for other in (PROGRAM, WEIGHTS, INPUT, PICTURE, 7)
        ),
        (address(WEIGHTS), address(OUTPUT, SIZE), 16),
        (address(WEIGHTS), address(SCRATCH, 16), SIZE),
        (address(WEIGHTS), address(SCRATCH, last_word), 16),
        (address(WEIGHTS, 16), address(OUTPUT), SIZE),
        (address(WEIGHTS, last_word), address(OUTPUT), 32),
        (address(6), address(OUTPUT), 16),
    ]:
        with pytest.raises(IrdcError, match="tried to reach outside its buffers"):
            run([inside, Copy.of(source, target, size)])
    with pytest.raises(IrdcError, match="an instruction that it cannot run"):
        run([inside._replace(size=9)])
    assert run([inside], weights) == weights


def test_one_bitstream_serves_every_network_up_to_1920_by_1088(start, standin, check, noise):
    network = LoopedStandIn(Spec(1088, 1920, (), (Head(61, 18, 32, 3),)))
    assert standin(network).id == standin("looped").id != standin("two engines").id
    accelerator = start(network, self_test=False)
    (found,) = check(accelerator, noise((1080, 1920)))
    predicted = looped_shell.scaler_cycles(network.spec, load_board("pynq-z2"), 100)
    assert found.latency_cycles == pytest.approx(predicted, rel=0.05)


def test_two_engines_give_twice_the_frames(start, standin, check, noise):
    spec = standin("looped").spec
    accelerator = start(LoopedStandIn(spec, "kv260", engines=2, delay=10_000))
    found = check(accelerator, noise(*[(20, 27)] * 7))
    one_engine = len(spec.heads) * 10_000
    assert (
        0.5 < (found[6].done_cycle - found[2].done_cycle) / 4 / one_engine < 0.65
    )  # It copies, too.


@pytest.mark.parametrize(("board", "engines"), [("pynq-z2", 1), ("kv260", 2)])
def test_the_roi_head_runs_on_the_engine(start, noise, board, engines):
    network = LoopedStandIn(TWO_STAGE, board, engines)
    accelerator, host = start(network), Detector(HostEngine(network, network.roi_head))
    assert accelerator.roi_head is None
    pictures = noise(*[(16, 16)] * 5)
    for depth in 1, None:
        results = list(Detector(accelerator).stream(pictures, 0, depth=depth))
        for picture, result in zip(pictures, results, strict=True):
            assert result.detections == host.detect(picture, 0) != []


@pytest.fixture
def refusal(standin, tmp_path):
    """A copy of a bundle to damage, and the error that the driver then gives."""
    folder = shutil.copytree(standin("looped").folder, tmp_path / "bundle")

    class Untouchable:
        def close(self):
            pass

    def refuse():
        with pytest.raises(IrdcError) as error:
            Accelerator(Bundle.open(folder), Untouchable())
        return str(error.value)

    return folder, refuse


@pytest.mark.parametrize("name", ["program.bin", "weights.bin"])
def test_a_damaged_or_foreign_file_is_refused_before_the_board_is_touched(refusal, standin, name):
    folder, refuse = refusal
    path, whole = folder / name, (folder / name).read_bytes()
    for at in 0, 9, 13, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        assert f"{name} is damaged" in refuse()
        path.write_bytes(whole[:at])
        assert f"{name} is damaged" in refuse()
    shutil.copy(standin("two engines").folder / name, path)
    assert f"{name} was made for other hardware" in refuse()
    shutil.copy(standin(LoopedStandIn(TWO_STAGE)).folder / name, path)
    assert f"{name} belongs to another network" in refuse()
    path.unlink()
    assert f"{name}: No such file" in refuse()


def test_a_manifest_of_another_size_is_refused(refusal):
    folder, refuse = refusal
    manifest = json.loads((folder / "bundle.json").read_text())
    manifest["spec"]["width"] += 1
    (folder / "bundle.json").write_text(json.dumps(manifest))
    assert "does not describe the bundle's program" in refuse()
