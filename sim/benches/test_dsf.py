import numpy as np
import pytest

from irdc.flow.dataflow.units.dsf import Dsf
from irdc.flow.graph.ops.dynamic_scale import BYTE


def narrow(values, shift):
    return np.clip(np.floor(values / 2**shift + 0.5), -128, 127)


@pytest.mark.parametrize(
    ("shape", "lanes", "block"),
    [
        ((2, 3, 20), 1, ("frame", "sums")),
        ((3, 3, 12), 3, ()),
        ((2, 3, 4), 4, ()),
        ((1, 1, 10), 2, ()),
    ],
)
def test_dsf(bench, rng, shape, lanes, block):
    taps, spatial = (-128, 91, 37), rng.integers(-128, 128, shape[2])
    table = rng.integers(0, 256, 256)  # Unlike a sigmoid, this shows an argument that is one out.

    def reference(u):
        mean = np.r_[0, narrow(u.sum((0, 1)), 2), 0]
        channel = narrow(taps[0] * mean[:-2] + taps[1] * mean[1:-1] + taps[2] * mean[2:], 7)
        place = narrow((u * spatial).sum(-1, keepdims=True), 8)
        return u * table[narrow(channel * place, 5).astype(int) % 256]

    shifts = {"mean_shift": 2, "channel_shift": 7, "spatial_shift": 8, "gate_shift": 5}
    kernels = {"channel_kernel": taps, "spatial_kernel": spatial, "sigmoid": table}
    bench(Dsf(shape=shape, in_type=BYTE, lanes=lanes, block=block, **kernels, **shifts), reference)
