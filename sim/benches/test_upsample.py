import numpy as np
import pytest

from irdc.flow.dataflow.units.upsample import Upsample
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("shape", "factor", "lanes", "block"),
    [((3, 5, 6), (2, 2), 2, ("banks",)), ((2, 3, 4), (1, 3), 4, ())],
)
def test_upsample(bench, shape, factor, lanes, block):
    layer = Upsample(shape=shape, in_type=Integer(5, True), lanes=lanes, block=block, factor=factor)
    bench(layer, lambda x: np.kron(x, np.ones((*factor, 1))))
