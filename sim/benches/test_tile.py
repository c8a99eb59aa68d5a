import numpy as np
import pytest

from irdc.flow.dataflow.units.tile import Tile
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("channels", "to_channels", "lanes"), [(12, 24, 2), (4, 12, 4), (7, 16, 1), (12, 8, 2)]
)
def test_tile(bench, channels, to_channels, lanes):
    layer = Tile(
        shape=(2, 3, channels), in_type=Integer(6, False), lanes=lanes, to_channels=to_channels
    )
    bench(layer, lambda x: np.tile(x, 3)[..., :to_channels])
