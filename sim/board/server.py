"""The cocotb side of the simulated board. Simulated time passes only while it serves a request."""

import logging
import os
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, Timer
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

from .messages import REPLY, REQUEST

PERIOD = 2  # time steps


@cocotb.test()
async def serve(dut: Any) -> None:
    requests, replies = map(int, os.environ["IRDC_BOARD_PIPES"].split())
    logging.disable(logging.INFO)
    dut.rst_ni.value = 0
    Clock(dut.clk_i, PERIOD, impl="gpi").start()
    bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), dut.clk_i)

    while request := os.read(requests, REQUEST.size):
        serial, action, first, second = REQUEST.unpack(request)
        value = 0
        if action == b"quit":
            break
        if action == b"read":
            value = await bus.read_dword(first)
        elif action == b"write":
            await bus.write_dword(first, second)
        elif action == b"wait":
            await Timer(first * PERIOD - 1)
        else:
            dut[action.decode()].value = first
        await FallingEdge(dut.clk_i)
        os.write(replies, REPLY.pack(serial, value, int(get_sim_time()) // PERIOD))
