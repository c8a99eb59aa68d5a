"""The cocotb side of a layer's bench: drives beats in, and checks the beats that come out.

`conftest.py` writes the beats to `streams.json`, and reads the cycles back from `cycles.json`.
"""

import json
import random
from itertools import accumulate
from pathlib import Path

import cocotb
from cocotb.triggers import Timer

PATIENCE = 2000  # Cycles without a transfer that count as a deadlock.


async def exchange(dut, job, offer, accept, rng):
    """Return the cycle of each beat of each output. `offer` and `accept` are probabilities."""
    inputs, outputs = job["inputs"], job["outputs"]
    in_offsets, out_offsets = ([0, *accumulate(job[key])] for key in ("in_widths", "out_widths"))
    sent, received, cycles = [0] * len(inputs), [0] * len(outputs), [[] for _ in outputs]
    offered, stalled = [False] * len(inputs), [None] * len(outputs)
    half = Timer(5, "ns")

    dut.in_tvalid_i.value = dut.out_tready_i.value = dut.rst_ni.value = 0
    for level in (0, 1):
        dut.clk_i.value = level
        await half
    dut.rst_ni.value = 1

    cycle = last_transfer = 0
    while any(count < len(beats) for count, beats in zip(received, outputs, strict=True)):
        data = 0
        for k, beats in enumerate(inputs):
            offered[k] = offered[k] or (sent[k] < len(beats) and rng.random() < offer)
            word = beats[sent[k]] if offered[k] else rng.getrandbits(job["in_widths"][k])
            data |= word << in_offsets[k]
        ready = [rng.random() < accept for _ in outputs]
        dut.clk_i.value = 0
        dut.in_tdata_i.value = data
        dut.in_tvalid_i.value = sum(flag << k for k, flag in enumerate(offered))
        dut.out_tready_i.value = sum(flag << k for k, flag in enumerate(ready))
        await half

        taken, valid = int(dut.in_tready_o.value), int(dut.out_tvalid_o.value)
        words = valid and int(dut.out_tdata_o.value)
        for k in range(len(inputs)):
            if offered[k] and taken >> k & 1:
                offered[k], last_transfer = False, cycle
                sent[k] += 1
        for k, beats in enumerate(outputs):
            word = None
            if valid >> k & 1:
                word = words >> out_offsets[k] & (1 << job["out_widths"][k]) - 1
            assert stalled[k] in (None, word), f"output {k} changed while it waited"
            stalled[k] = None if ready[k] else word
            if word is not None and ready[k] and received[k] < len(beats):
                expected = beats[received[k]]
                assert word == expected, (
                    f"output {k} beat {received[k]}: {word:#x} != {expected:#x}"
                )
                received[k] += 1
                last_transfer = cycle
                cycles[k].append(cycle)

        assert cycle - last_transfer < PATIENCE, f"stuck after {sent} in and {received} out"
        dut.clk_i.value = 1
        await half
        cycle += 1
    return cycles


@cocotb.test()
async def streams(dut):
    job = json.loads(Path("streams.json").read_text())
    rng = random.Random(0)

    # Leave the module in mid-frame, so that the runs that follow also test its reset.
    unfinished = {**job, "outputs": [beats[: len(beats) // 7] for beats in job["outputs"]]}
    await exchange(dut, unfinished, 1, 0.5, rng)

    Path("cycles.json").write_text(json.dumps(await exchange(dut, job, 1, 1, rng)))
    for offer, accept in ((0.3, 1), (1, 0.15), (0.6, 0.6)):
        await exchange(dut, job, offer, accept, rng)
