"""Prints what the bundle's own driver finds in a large photo, whole and in tiles.

It runs in the bundle's folder. Its board is the simulated one of test_board_pythons.py, which
answers on the socket given as the first argument.
"""

import json
import sys
import time
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

_board = Connection(int(sys.argv[1]))


def ask(*request: Any) -> Any:
    _board.send(request)
    return _board.recv()


class Buffer:
    def __init__(self, size: int) -> None:
        self.array, self.address = np.zeros(size, np.uint8), ask("allocate", size)

    def flush(self) -> None:
        ask("flush", self.address, self.array.tobytes())

    def invalidate(self) -> None:
        self.array[:] = np.frombuffer(ask("invalidate", self.address), np.uint8)

    def free(self) -> None:
        ask("free")


class Board:
    clock_mhz = 100
    allocate, now, sleep = Buffer, time.monotonic, time.sleep

    def read(self, offset: int) -> int:
        return ask("read", offset)

    def write(self, offset: int, value: int) -> None:
        ask("write", offset, value)

    def close(self) -> None:
        pass


if __name__ == "__main__":
    sys.path.insert(0, "")
    from irdc_driver.accelerator import Accelerator
    from irdc_driver.bundle import Bundle
    from irdc_driver.detector import Detector
    from irdc_driver.tiles import Tiling

    assert sys.maxsize < 2**32
    with Detector(Accelerator(Bundle.open("."), Board(), timeout=60)) as detector:
        for tiling in Tiling(), Tiling(tile=True, size=1200):
            print(json.dumps(detector.detect(np.load("photo.npy"), 0.1, tiling=tiling)))
