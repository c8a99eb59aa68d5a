"""The units that read a stored block in another order."""

import numpy as np
import pytest

from irdc.flow.dataflow.units.blocks import DepthToSpace
from irdc.flow.dataflow.units.gather import Gather
from irdc.flow.dataflow.units.planes import BitPlanes
from irdc.model.integer.types import Integer


def test_depth_to_space(bench):
    layer = DepthToSpace(shape=(2, 5, 24), in_type=Integer(4, False), lanes=2, factor=(2, 3))
    bench(layer, lambda x: x.reshape(2, 5, 2, 3, 4).swapaxes(1, 2).reshape(4, 15, 4))


@pytest.mark.parametrize(
    ("indices", "lanes", "block"),
    [([4, 5, 0, 1], 2, ()), ([5, 0, 0, 3, 1, 2, 4], 1, ("order", "banks"))],
)
def test_gather(bench, indices, lanes, block):
    layer = Gather(
        shape=(2, 3, 6),
        in_type=Integer(5, True),
        lanes=lanes,
        indices=np.array(indices),
        block=block,
    )
    assert layer.lane_choices()[-1] == lanes
    bench(layer, lambda x: np.dstack([x[..., index] for index in indices]))


@pytest.mark.parametrize(("kind", "lanes"), [(Integer(3, True), 2), (Integer(2, False), 6)])
def test_bit_planes(bench, kind, lanes):
    def reference(x):
        planes = [(x - kind.low) // 2**bit % 2 for bit in range(kind.bits)]
        return np.dstack(planes).reshape(2, -1, 6)

    bench(BitPlanes(shape=(2, 3, 6), in_type=kind, lanes=lanes), reference)
