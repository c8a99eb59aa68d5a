"""The cocotb side of the test of the looped engine's lanes."""

import os
import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

LANES, BLOCK = 128, 16
ONES, THIRD = 2**LANES - 1, LANES // 3


def stored(weights):
    """The last third of the triples holds their parities."""
    return weights ^ ((weights ^ weights >> THIRD) % 2**THIRD) << 2 * THIRD


@cocotb.test()
async def counts_and_their_delay(dut):
    rng, delay = random.Random(0), int(os.environ["LANE_CYCLES"])

    def word():
        return rng.choice([0, ONES, *(rng.getrandbits(LANES) for _ in range(4))])

    steps = [(word(), [word() for _ in range(BLOCK)]) for _ in range(200)]
    Clock(dut.clk_i, 2).start()
    dut.enable_i.value = 1
    for cycle, (pixel, _) in enumerate(steps):
        await FallingEdge(dut.clk_i)
        dut.pixel_i.value = pixel
        for index, weights in enumerate(steps[cycle - 1][1]):
            dut.weights_i[index].value = stored(weights)
        if cycle >= delay:
            earlier, filters = steps[cycle - delay]
            expected = [LANES - (earlier ^ weights).bit_count() for weights in (*filters, 0)]
            assert list(int(dut.counts_o.value).to_bytes(BLOCK + 1, "little")) == expected
