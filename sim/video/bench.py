"""The cocotb side: sends a job's lines, and takes a packet from each head for each SOF."""

import logging
import pickle
import random
from itertools import count
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from .job import JOB, OUTCOME, Job, Outcome

PERIOD = 2  # time steps
RESET_CYCLES = 16


async def _count_faults(signal: Any, counts: list[int]) -> None:
    while True:
        bits, since = int(signal.value), get_sim_time()
        await signal.value_change
        for bit in range(len(counts)):
            counts[bit] += (bits >> bit & 1) * int(get_sim_time() - since) // PERIOD


@cocotb.test()
async def run(dut: Any) -> None:
    job: Job = pickle.loads(Path(JOB).read_bytes())
    logging.disable(logging.INFO)
    dut.rst_ni.value = 0
    Clock(dut.clk_i, PERIOD, impl="gpi").start()
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis_video"), dut.clk_i, byte_lanes=1)
    await ClockCycles(dut.clk_i, RESET_CYCLES)
    buses = (AxiStreamBus.from_prefix(dut, f"m_axis_head{k}") for k in range(job.heads))
    sinks = [AxiStreamSink(bus, dut.clk_i) for bus in buses]

    chance = random.Random(job.seed)
    for ends, share in zip(([source], sinks), job.stalls, strict=True):
        for end in ends if share else ():
            end.set_pause_generator(map(share.__gt__, (chance.random() for _ in count())))

    outcome = Outcome([], [], [], [0] * len(dut.faults_o))
    cocotb.start_soon(_count_faults(dut.faults_o, outcome.faults))

    def sent(line: AxiStreamFrame) -> None:
        outcome.started.extend([line.sim_time_start // PERIOD] * sum(line.tuser))

    for line in job.lines:
        source.send_nowait(AxiStreamFrame(line.tdata, tuser=line.tuser, tx_complete=sent))
    dut.rst_ni.value = 1

    async def receive() -> None:
        for _ in range(sum(sum(line.tuser) for line in job.lines)):
            packets = [await sink.recv() for sink in sinks]
            outcome.packets.append([bytes(packet.tdata) for packet in packets])
            outcome.done.append(max(packet.sim_time_end for packet in packets) // PERIOD)
        await source.wait()

    await with_timeout(receive(), job.patience * PERIOD)
    await ClockCycles(dut.clk_i, RESET_CYCLES)
    assert all(sink.empty() and sink.idle() for sink in sinks), "a head gave more than its frames"
    Path(OUTCOME).write_bytes(pickle.dumps(outcome))
