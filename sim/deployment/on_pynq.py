"""Runs `python3 -m irdc_driver`, or a notebook, on the real `pynq` package without a Zynq.

Only what pynq asks of Linux and XRT is replaced. The accelerator's registers and buffers are those
of the simulated board in test_board_pythons.py, which answers on the socket that is argument 1.
"""

import ctypes
import json
import mmap
import runpy
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import pynq
from pynq.pl_server import embedded_device

REGISTERS, SLCR = 0x43C0_0000, 0xF800_0000
IO_PLL_CTRL = 0x108

_board = Connection(int(sys.argv.pop(1)))


def ask(*request: Any) -> Any:
    _board.send(request)
    return _board.recv()


class Registers:
    def __getitem__(self, index: int) -> np.uint32:
        return np.uint32(ask("read", 4 * index))

    def __setitem__(self, index: int, value: int) -> None:
        ask("write", 4 * index, int(np.uint32(value)))


class Zynq(embedded_device.EmbeddedDevice):
    def __init__(self) -> None:
        self.capabilities = {"MEMORY_MAPPED": True}
        self.handle = None
        self.arch = pynq.ps.ZYNQ_ARCH
        self.slcr = np.zeros(128, np.uint32)
        self.slcr[IO_PLL_CTRL // 4] = 30 << 12  # 1,500 MHz, where the .hwh assumes 1,000
        self.loaded = False
        self.memory: dict[int, mmap.mmap] = {}

    def download(self, bitstream: Any, parser: Any = None) -> None:
        self.loaded = True
        self.post_download(bitstream, parser)

    def mmap(self, address: int, length: int) -> Any:
        assert address == SLCR or (address == REGISTERS and self.loaded)
        return self.slcr if address == SLCR else Registers()

    def allocate_bo(self, size: int, index: int, cacheable: bool) -> int:
        assert cacheable
        address = ask("allocate", size)
        self.memory[address] = mmap.mmap(-1, size)
        return address

    def map_bo(self, bo: int) -> Any:
        return (ctypes.c_char * len(self.memory[bo])).from_buffer(self.memory[bo])

    def get_device_address(self, bo: int) -> int:
        return bo

    def flush(self, bo: int, *_: int) -> None:
        ask("flush", bo, self.memory[bo][:])

    def invalidate(self, bo: int, *_: int) -> None:
        self.memory[bo][:] = ask("invalidate", bo)


class Libc:
    def munmap(self, pointer: ctypes.c_void_p, size: int) -> None:
        ask("free")


def run_notebook(path: Path) -> None:
    import cv2
    from IPython.core.interactiveshell import InteractiveShell

    camera = cv2.VideoCapture("clip.avi")
    cv2.VideoCapture = lambda number: camera  # type: ignore[assignment, misc]
    for cell in json.loads(path.read_text())["cells"]:
        if cell["cell_type"] == "code":
            code = "".join(cell["source"]).replace("frames, 300", "frames, 1")
            InteractiveShell.instance().run_cell(code).raise_error()


if __name__ == "__main__":
    pynq.Device.active_device = Zynq()
    pynq.ps.CPU_ARCH = pynq.ps.ZYNQ_ARCH
    pynq.buffer.libc, pynq.buffer.ctypes = Libc(), ctypes
    if hasattr(pynq.buffer, "xrt"):  # before 3.1
        pynq.buffer.xrt.xclFreeBO = lambda handle, bo: None
    embedded_device._create_xclbin = lambda memories: embedded_device.DEFAULT_XCLBIN
    sys.path.insert(0, "")
    if sys.argv[1].endswith(".ipynb"):
        run_notebook(Path(sys.argv[1]))
    else:
        runpy.run_module("irdc_driver", run_name="__main__")
