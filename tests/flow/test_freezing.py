"""The integer layers, against the real arithmetic that they stand for."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from irdc.flow.graph.ops.requant import fixed_point
from irdc.hw.driver.errors import IrdcError
from irdc.model.integer.arithmetic import Requantiser
from irdc.model.integer.gate import DynamicScale

gains = st.lists(st.floats(-2, 2) | st.just(0.0), min_size=3, max_size=3)
biases = st.lists(st.floats(-300, 300), min_size=3, max_size=3)


@given(gains, biases, st.integers(1, 200_000))
def test_float32_and_the_hardware_both_give_the_exact_result(gain, bias, reach):
    layer = Requantiser(
        torch.tensor(gain), torch.tensor(bias), torch.full((3,), float(reach)), 16, True
    )
    x = np.unique(np.r_[-reach, reach, np.random.default_rng(0).integers(-reach, reach + 1, 40)])
    g, b = layer.gain.double().ravel().numpy(), layer.bias.double().ravel().numpy()
    exact = [[round(Fraction(g[c]) * int(v) + Fraction(b[c])) for c in range(3)] for v in x]
    exact = np.clip(exact, -32768, 32767)

    np.testing.assert_array_equal(
        layer(torch.tensor(x).float().reshape(-1, 1, 1, 1))[..., 0, 0], exact
    )
    multiplier, offset, shift = fixed_point(g, b + 0.5)
    np.testing.assert_array_equal(
        ((x[:, None] * multiplier + offset) >> shift).clip(-32768, 32767), exact
    )


def test_a_requantiser_stays_within_a_step_of_the_real_result():
    gain, bias = torch.tensor([0.031, -0.0172, 0.0, 0.0009]), torch.tensor([1.3, -7.6, 4.49, 0.2])
    layer = Requantiser(gain, bias, torch.full((4,), 3 * 2304.0), 8, True)
    x = torch.arange(-2304.0, 2305).reshape(-1, 1, 1, 1)
    assert (layer(x)[..., 0, 0] - (x[..., 0, 0] * gain + bias)).abs().max() < 0.6


@pytest.mark.parametrize(("gain", "reach"), [(float("nan"), 10.0), (3.0, 2.0**23)])
def test_what_float32_cannot_hold_is_refused(gain, reach):
    with pytest.raises(IrdcError, match="cannot freeze"):
        Requantiser(torch.tensor([gain]), torch.zeros(1), torch.tensor([reach]), 8, True)


def test_the_integer_scale_factor_follows_the_equation():
    rng = np.random.default_rng(0)
    u = (rng.normal(0, 12, (16, 3, 5)) + rng.normal(0, 6, (16, 1, 1))).round()
    across, spatial = np.array([0.5, -0.9, 0.3]), rng.normal(0, 0.2, 16)
    channel = np.correlate(u.mean((1, 2)) / 8, across, "same")[:, None, None]
    expected = 2 * u / (1 + np.exp(-channel * np.tensordot(spatial, u / 8, 1)))

    layer = DynamicScale(torch.tensor(across), torch.tensor(spatial), pixels=15, step=1 / 8)
    error = layer(torch.tensor(u)[None].float())[0].numpy() - expected
    assert np.abs(error).max() < 2.5 < np.abs(expected - u).mean()
