import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from irdc.model.integer.types import Integer
from irdc.model.quantisers import set_progress, weights
from irdc.model.quantisers.activations import Coding, FixedPoint, Sign, Step
from irdc.model.quantisers.estimators import ESTIMATORS
from irdc.model.quantisers.weights import PerFilter, Standardised, Whitened, standardise


def fixed_point(bits, signed, step=1 / 16):
    return FixedPoint(Coding(Integer(bits, signed), Step(step)))


def value_and_gradient(quantiser, values):
    x = torch.tensor(values, requires_grad=True)
    y = quantiser(x)
    y = y[0] if isinstance(y, tuple) else y
    y.sum().backward()
    return y.tolist(), x.grad.tolist()


@pytest.mark.parametrize(
    ("estimator", "slopes"),
    [
        ("identity", [1, 1, 1, 1, 1, 1, 1, 1]),
        ("clipped", [0, 0, 1, 1, 1, 1, 1, 1]),
        ("approx-sign", [0, 0, 0.5, 2, 2, 2, 0.5, 0]),
        ("wide", [0, 0, 2 / 3, 4 / 3, 4 / 3, 4 / 3, 2 / 3, 4 / 9]),
    ],
)
def test_a_sign_is_plus_one_at_zero_and_has_its_estimators_slope(estimator, slopes):
    values = [-9, -1.5, -0.75, -1e-12, -0.0, 0, 0.75, 1]
    y, slope = value_and_gradient(Sign(ESTIMATORS[estimator]), values)
    assert y == [-1, -1, -1, -1, 1, 1, 1, 1]
    assert slope == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize(("progress", "t", "k"), [(0, 0.1, 10), (1 / 3, 1, 1), (1, 100, 1)])
def test_the_progressive_estimator_is_the_slope_of_a_narrowing_parabola(progress, t, k):
    def smooth(x):
        u = np.minimum(t * np.abs(x), 2**0.5)
        return k * np.sign(x) * (2**0.5 * u - u**2 / 2)

    sign, x = Sign(ESTIMATORS["progressive"]), np.array([-20, -9, -1.2, -0.01, 0.004, 0.5, 3])
    set_progress(sign, progress, 0, 0)
    y, slope = value_and_gradient(sign, x.tolist())
    assert y == np.sign(x).tolist()
    assert slope == pytest.approx((smooth(x + 1e-6) - smooth(x - 1e-6)) / 2e-6, rel=1e-4, abs=1e-6)


def test_a_soft_sign_is_a_ramp():
    sign = Sign()
    sign.softness.fill_(0.5)
    assert value_and_gradient(sign, [-2, -0.25, 0.125, 0.5])[0] == [-1, -0.5, 0.25, 1]


@given(st.integers(0, 999), st.floats(0.01, 100), st.floats(-10, 10))
def test_binary_weights_are_signs_about_each_filters_mean(seed, scale, shift):
    weight = np.random.default_rng(seed).normal(shift, scale, (4, 3, 3, 3))
    mean, deviation = weight.mean((1, 2, 3), keepdims=True), weight.std((1, 2, 3), keepdims=True)
    assert np.allclose(standardise(torch.tensor(weight)), (weight - mean) / deviation)
    assert np.array_equal(Standardised()(torch.tensor(weight))[0], np.where(weight >= mean, 1, -1))


def test_a_constant_filter_is_all_plus_one():
    assert Standardised()(torch.zeros(1, 2, 3, 3))[0].unique().tolist() == [1]


def test_the_weight_gradient_is_that_of_standardising():
    rng = np.random.default_rng(0)
    weight, upstream = rng.normal(1, 3, (2, 1, 2, 3, 3))
    x = torch.tensor(weight, requires_grad=True)
    Standardised()(x)[0].backward(torch.tensor(upstream))
    unit = (weight - weight.mean()) / weight.std()
    expected = (upstream - upstream.mean() - unit * (upstream * unit).mean()) / weight.std()
    assert np.allclose(x.grad, expected)


def test_fixed_point_rounds_saturates_and_stops_the_gradient_outside():
    values = [-20, -0.3, 0.03, 0.04, 3.9, 5, 20]
    assert value_and_gradient(fixed_point(6, signed=False), values) == (
        [0, 0, 0, 0.0625, 3.875, 3.9375, 3.9375],
        [0, 0, 1, 1, 1, 0, 0],
    )
    assert value_and_gradient(fixed_point(8, signed=True), values) == (
        [-8, -0.3125, 0, 0.0625, 3.875, 5, 7.9375],
        [0, 1, 1, 1, 1, 1, 0],
    )


def test_the_stem_damps_flat_grey_and_flat_colour_but_not_edges():
    grey = torch.ones(1, 3, 4, 4)
    colour = grey * torch.tensor([1, 0, -1]).view(3, 1, 1)
    edge = grey * torch.tensor([1, 1, -1, -1])
    for weight, gain in ((grey, 0.15), (colour, 0.3), (edge, 1)):
        torch.testing.assert_close(Whitened(6)(weight)[0], gain * weight)


def test_each_filter_has_its_own_step():
    filters = [[[[-3.0, 1.4, 0.6]]], [[[0.3, -0.14, 0.0]]], [[[0.0, 0.0, 0.0]]]]
    y, slope = value_and_gradient(PerFilter(3), filters)
    assert np.ravel(y) == pytest.approx([-3, 1, 1, 0.3, -0.1, 0, 0, 0, 0])
    assert np.all(np.array(slope) == 1)


@pytest.fixture
def through():
    """A filter and a gradient for it, and a function that gives a quantiser's results for them."""
    w, upstream = np.random.default_rng(0).normal(0, 0.8, (2, 1, 4, 3, 3))

    def run(quantiser):
        x = torch.tensor(w, requires_grad=True)
        value, scale, _, bits = quantiser(x)
        value.backward(torch.tensor(upstream))
        integers = (value / scale).detach().numpy()
        assert np.allclose(integers, integers.round())
        assert np.abs(integers).max() < max(2 ** (bits - 1), 1.5)
        return value.detach().numpy(), x.grad.numpy()

    return w, upstream, run


def test_the_weights_of_bnn_xnor_net_and_bi_real(through):
    (w, upstream, run), clipped = through, ESTIMATORS["clipped"]
    alpha, passed = np.abs(w).mean(), upstream * (np.abs(w) <= 1)
    by_alpha = np.sign(w) * (upstream * np.sign(w)).mean()
    assert np.allclose(run(weights.WeightSign(clipped)), [np.sign(w), passed])
    assert np.allclose(run(weights.MagnitudeAware(clipped)), [alpha * np.sign(w), passed])
    assert np.allclose(
        run(weights.Scaled(clipped)), [alpha * np.sign(w), alpha * passed + by_alpha]
    )


def test_ternary_weights(through):
    w, upstream, run = through
    large = np.abs(w) > 0.7 * np.abs(w).mean()
    expected = np.abs(w[large]).mean() * np.sign(w) * large
    assert np.allclose(run(weights.Ternary()), [expected, upstream])


@pytest.mark.parametrize("bits", [2, 4])
def test_dorefa_weights(through, bits):
    (w, upstream, run), top = through, 2**bits - 1
    squashed = np.tanh(w)
    largest = np.abs(squashed).max()
    expected = 2 * np.round(top * (squashed / (2 * largest) + 0.5)) / top - 1
    by_largest = (np.abs(squashed) == largest) * np.sign(w) * (upstream * squashed).sum() / largest
    slope = (upstream - by_largest) * (1 - squashed**2) / largest
    assert np.allclose(run(weights.DoReFa(bits)), [expected, slope])


def test_four_bit_weights_take_the_nearest_level(through):
    w, upstream, run = through
    unit, levels = (w - w.mean()) / w.std(), np.linspace(-1, 1, 16)
    expected = levels[np.abs(unit[..., None] / 2.5 - levels).argmin(-1)]
    passed = upstream * (np.abs(unit) < 2.5) / 2.5
    slope = (passed - passed.mean() - unit * (passed * unit).mean()) / w.std()
    assert np.allclose(run(weights.StandardisedLevels(4)), [expected, slope])


def test_dorefa_activations():
    y, slope = value_and_gradient(fixed_point(4, False, 1 / 15), [-0.2, 0.03, 0.04, 0.52, 1.3])
    assert (y, slope) == (pytest.approx([0, 0, 1 / 15, 8 / 15, 1]), [0, 1, 1, 1, 0])


@pytest.mark.parametrize("inputs", [2, 2048])
def test_a_long_filters_sums_stay_exact(inputs):
    torch.manual_seed(0)
    value, step, _, _ = weights.PowerOfTwo(8)(torch.rand(3, inputs, 3, 3).sqrt())
    assert (step.log2() % 1 == 0).all()
    assert 500 < (value / step).sum((1, 2, 3)).min() <= (value / step).sum((1, 2, 3)).max() < 2**15


@pytest.mark.parametrize("bits", [1, 3, 8])
def test_uniform_weights_take_the_nearest_level_and_pass_their_gradient(through, bits):
    (w, upstream, run), quantiser = through, weights.Uniform(bits, filters=1)
    quantiser.calibrate(torch.tensor(w))
    levels = quantiser.step.item() * (
        np.arange(-127, 128) if bits == 8 else np.arange(1 - 2**bits, 2**bits, 2)
    )
    expected = levels[np.abs(w[..., None] - levels).argmin(-1)]
    assert np.allclose(run(quantiser), [expected, upstream])


@pytest.mark.parametrize(("bits", "spacing"), [(1, 1.596), (2, 0.996), (3, 0.586), (4, 0.335)])
def test_calibration_finds_the_best_uniform_step_for_a_gaussian(bits, spacing):
    """The spacings are those of J. Max, "Quantizing for minimum distortion", 1960."""
    torch.manual_seed(0)
    quantiser, deviations = weights.Uniform(bits, filters=2), torch.tensor([1, 0.01])
    quantiser.calibrate(deviations.view(2, 1, 1, 1) * torch.randn(2, 2048, 3, 3))
    assert 2 * quantiser.step.flatten() / deviations == pytest.approx([spacing] * 2, rel=0.06)


def test_a_calibrated_step_suits_all_the_maps_that_share_it():
    torch.manual_seed(0)
    x, step = torch.randn(50_000), Step(1, calibrated=True)
    step.calibrate([(Integer(4, True), 3 * x)])
    assert step.value.item() == pytest.approx(3 * 0.335, rel=0.06)
    step.power_of_two = True
    step.calibrate([(Integer(8, True), x), (Integer(8, False), 60 * torch.rand(999))])
    assert step.value == 0.25
