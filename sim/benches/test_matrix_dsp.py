import numpy as np
import pytest

from irdc.flow.dataflow.units.matrix_dsp import DspMatrix
from irdc.model.integer.types import Integer


@pytest.mark.parametrize(
    ("size", "kind", "bits", "fold"),
    [
        ((48, 8), Integer(8, False), 6, {"simd": 24, "pe": 2, "lanes": 6, "packed": True}),
        (
            (14, 7),
            Integer(6, False),
            6,
            {"simd": 3, "pe": 4, "packed": True, "block": ("weights",)},
        ),
        (
            (4, 6),
            Integer(7, True),
            8,
            {"simd": 4, "pe": 6, "lanes": 4, "result_lanes": 6, "packed": True},
        ),
        ((9, 5), Integer(8, True), 8, {"simd": 3, "pe": 1, "lanes": 3}),
    ],
)
def test_matrix_dsp(bench, rng, size, kind, bits, fold):
    top = 2 ** (bits - 1) - 1
    weights = rng.integers(-top, top + 1, size)
    weights[:, :4] = -top, -top, top, -top  # With a constant frame, these fill both packed fields.
    layer = DspMatrix(
        shape=(3, 4, size[0]),
        in_type=kind,
        weights=weights,
        weight_bits=bits,
        sum_type=Integer(21, True),
        **fold,
    )
    bench(layer.with_rings(layer.cycles), lambda x: np.einsum("yxi,ij->yxj", x, weights))
