from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest

from irdc.flow.hardware.dataflow_shell import WideShell
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.detector import HostEngine
from irdc.hw.driver.spec import Head, Spec
from irdc.sim.board import SimulatedBoard
from irdc.sim.shell.standin import LoopedStandIn, StandIn

SMALL = Spec(20, 28, tuple("abc"), (Head(4, 5, 7, 7), Head(8, 3, 4, 7), Head(16, 2, 2, 7)))
# Every length of a record's last word, one cell of many channels, and a record of five bursts.
EIGHT_HEADS = (
    *(Head(4, k, 5, 1 + k) for k in range(1, 6)),
    Head(4, 6, 5, 7, scored=(1, 5, 3)),
    Head(1, 1, 1, 200),
    Head(8, 2, 2, 300, scored=(4, 300, 100)),
)
FLAGSHIP = tuple(Head(256 // n, n, n, 24) for n in (32, 16, 8))
DIGITS = (Head(28, 1, 1, 10),)
WIDE = "two pixels", "four greys", "eight greys"
LOOPED = Spec(20, 27, tuple("abc"), (Head(1, 20, 27, 7), Head(8, 3, 4, 7)))

NETWORKS = {
    "small": StandIn(SMALL),
    "classifier": StandIn(Spec(9, 7, (), (Head(1, 1, 1, 2),))),
    "eight heads": StandIn(Spec(33, 65, (), EIGHT_HEADS)),
    "flagship": StandIn(Spec(256, 256, tuple(map(str, range(20))), FLAGSHIP)),
    "two pixels": StandIn(Spec(21, 30, (), SMALL.heads), kind=WideShell, pixels=2),
    "four greys": StandIn(Spec(28, 28, (), DIGITS), kind=WideShell, pixels=4, channels=1),
    "eight greys": StandIn(Spec(30, 36, (), DIGITS), kind=WideShell, pixels=8, channels=1),
    "looped": LoopedStandIn(LOOPED),
    "two engines": LoopedStandIn(LOOPED, "kv260", 2),
}


@pytest.fixture(scope="session")
def networks():
    """The stand-in network of each bundle's folder."""
    return {}


@pytest.fixture(scope="session")
def standin(tmp_path_factory, networks):
    """The bundle of a stand-in network, or of the one with that name."""

    @cache
    def bundle(name):
        network = NETWORKS.get(name, name)
        opened = Bundle.open(network.write_bundle(tmp_path_factory.mktemp("bundle")))
        networks[opened.folder] = network
        return opened

    return bundle


@pytest.fixture
def start(standin):
    """An accelerator on a fresh simulated board."""
    with ExitStack() as stack:

        def accelerator(name="small", timeout=None, self_test=True, **options):
            bundle = standin(name)
            optimise = name not in ("classifier", "eight heads", *WIDE)
            board = SimulatedBoard(bundle.folder, optimise=optimise, **options)
            opened = Accelerator(bundle, board, timeout=timeout, self_test=self_test)
            stack.callback(opened.close)
            return opened

        yield accelerator


@pytest.fixture(scope="session")
def noise():
    """Seeded pictures of the given shapes."""
    return lambda *shapes: [
        np.random.default_rng([seed, *shape]).integers(0, 256, (*shape, 3), np.uint8)
        for seed, shape in enumerate(shapes)
    ]


@pytest.fixture(scope="session")
def check(networks):
    """Run pictures, require every integer to be numpy's, and return what came out."""

    def run(accelerator, pictures, level=KEEP_ALL, depth=None):
        found = list(accelerator.stream(pictures, level, depth))
        expected = HostEngine(networks[accelerator.bundle.folder]).stream(pictures, level)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_equal(ours[:2], theirs[:2], str(ours.placement))
        return found

    return run
