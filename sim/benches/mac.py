"""The cocotb side of the test of the looped engine's DSP slice."""

import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

RANGES = (-(2**17), 2**17 - 1), (-(2**8), 2**8 - 1), (-(2**8), 2**8 - 1)
LENGTHS = 1, 1, 2, 100, 7, 40, 1, 9  # Of the sums.


@cocotb.test()
async def sums_and_their_delay(dut):
    rng = random.Random(0)
    steps, expected = [], []
    for length in LENGTHS * 3:
        for index in range(length):
            a, d, b = (rng.choice([*ends, rng.randint(*ends)]) for ends in RANGES)
            steps.append((a, d, b, index == 0))
            expected.append((a + d) * b + (expected[-1] if index else 0))

    Clock(dut.clk_i, 2).start()
    for cycle, (a, d, b, _) in enumerate(steps):
        await FallingEdge(dut.clk_i)
        dut.a_i.value, dut.d_i.value, dut.b_i.value = a % 2**18, d % 2**9, b % 2**9
        dut.clear_i.value = steps[cycle - 2][3]
        if cycle >= 4:
            assert int(dut.sum_o.value) == expected[cycle - 4] % 2**33
