"""The shell and the driver against cocotbext-axi's memory, an AXI model that is not ours."""

import itertools
import logging
import os
import random
import re

import cocotb
import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam

from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.detector import HostEngine
from irdc.sim import verilator
from irdc.sim.board.device import design_sources
from irdc.sim.shell.standin import LoopedStandIn, StandIn


class Buffer:
    def __init__(self, ram, address, size):
        self.ram, self.address, self.array = ram, address, np.zeros(size, np.uint8)

    def flush(self):
        self.ram.write(self.address, self.array.tobytes())

    def invalidate(self):
        self.array[:] = np.frombuffer(self.ram.read(self.address, self.array.size), np.uint8)

    def free(self):
        pass


class Board:
    clock_mhz = 100

    def __init__(self, dut):
        self.clock = dut.clk_i
        reset = {"reset": dut.rst_ni, "reset_active_level": False}
        bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), self.clock, **reset)
        self.ram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), self.clock, size=1 << 32, **reset)
        others = [
            AxiRam(AxiBus.from_prefix(dut, name), self.clock, mem=self.ram.mem, **reset)
            for name in ("m_axi_mem0", "m_axi_mem1")
            if hasattr(dut, f"{name}_araddr")
        ]
        self.read, self.write = resume(bus.read_dword), resume(bus.write_dword)
        self.addresses = itertools.count(0xF000_0FD3, 0x1_0001)

        chance = random.Random(1)
        for port in (bus, self.ram, *others):
            reads, writes = port.read_if, port.write_if
            channels = reads.ar_channel, reads.r_channel, writes.aw_channel, writes.w_channel
            for channel in (*channels, writes.b_channel):
                channel.set_pause_generator(chance.random() < 0.4 for _ in itertools.count())

    def allocate(self, size):
        return Buffer(self.ram, next(self.addresses), size)

    @resume
    async def now(self):
        return get_sim_time("sec")

    @resume
    async def sleep(self, seconds):
        await ClockCycles(self.clock, round(seconds * 1e8))

    def close(self):
        pass


@cocotb.test()
async def frames_are_exact(dut):
    logging.disable(logging.INFO)
    Clock(dut.clk_i, 10, "ns").start()
    dut.rst_ni.value = 0
    board = Board(dut)
    await ClockCycles(dut.clk_i, 4)
    dut.rst_ni.value = 1

    bundle = Bundle.open(os.environ["BUNDLE"])
    shapes = (20, 28), (41, 67), (7, 5), (30, 90)
    shapes = shapes[: 1 if bundle.engines else None]
    pictures = [np.random.default_rng(1).integers(0, 256, (*s, 3), np.uint8) for s in shapes]

    @bridge
    def drive():
        accelerator = Accelerator(bundle, board, self_test=False)
        found = [frame.candidates for frame in accelerator.stream(pictures, 10_000)]
        accelerator.close()
        return found

    network = (LoopedStandIn if bundle.engines else StandIn)(bundle.spec)
    expected = HostEngine(network).stream(pictures, 10_000)
    np.testing.assert_equal(await drive(), [frame.candidates for frame in expected])


@pytest.mark.parametrize("design", ["small", "looped"])
def test_against_cocotbext_axi(standin, tmp_path, design):
    folder = standin(design).folder
    *library, top = design_sources(folder / "rtl")
    text = top.read_text()
    masters = sorted(set(re.findall(r"(m_axi\w*)_araddr", text)))
    ids = "".join(f"logic {m}_awid = 0, {m}_arid = 0, {m}_bid, {m}_rid;\n" for m in masters)
    top = tmp_path / top.name  # cocotbext-axi wants ID signals.
    top.write_text(text.replace("endmodule", f"{ids}endmodule"))
    simulator = verilator.build([*library, top], "irdc_top", optimise=False)
    verilator.run(simulator, "irdc.sim.shell.test_axi_model", tmp_path, {"BUNDLE": str(folder)})
