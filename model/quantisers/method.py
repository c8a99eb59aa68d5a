"""A recipe's [method] table, as the quantisers that each layer is given."""

import runpy
import traceback
from collections.abc import Callable
from functools import cached_property

import torch
from torch import nn

from irdc.hw.driver.errors import IrdcError
from irdc.model.quantisers import weights
from irdc.model.quantisers.activations import SIGN, Coding, FixedPoint, Sign, Step
from irdc.model.quantisers.estimators import ESTIMATORS
from irdc.model.quantisers.weights import WeightSign
from irdc.model.recipe.schema import Recipe

BINARY: dict[str, type[WeightSign]] = {
    "sign": WeightSign,
    "scaled": weights.Scaled,
    "magnitude-aware": weights.MagnitudeAware,
    "standardised": weights.Standardised,
}
MULTI_BIT: dict[str, Callable[[int], nn.Module]] = {
    "standardised": weights.StandardisedLevels,
    "dorefa": weights.DoReFa,
    "ternary": lambda _: weights.Ternary(),
}


def _run_file(path: str) -> dict:
    """The names that a method's file defines. Its mistakes are reported with their line."""
    try:
        names = runpy.run_path(path)
        if "Weights" in names:
            if not issubclass(names["Weights"], WeightSign):
                raise TypeError("Weights must be a subclass of irdc.model.quantisers.WeightSign")
            trial = torch.linspace(-1, 2, 72).sin().view(4, 2, 3, 3)
            value, scale, _, _ = names["Weights"]()(trial)
            if value.shape != trial.shape or not (
                torch.allclose(value.abs(), scale) and scale.all()
            ):
                raise ValueError("binarise must give ±α, with one α above 0 for each filter")
        if "estimator" in names:
            names["estimator"](torch.zeros(2), torch.zeros(()))
        elif "Weights" not in names:
            raise ValueError("it defines neither the class Weights nor the function estimator")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == path]
        raise IrdcError(f"{path}{''.join(lines[-1:])}: {error}") from None
    return names


class Quantisers:
    """Each call makes a new module, for one layer. Float weights have None."""

    def __init__(self, recipe: Recipe) -> None:
        self.method, self.is_float = recipe.method, recipe.is_float
        self.float_weights = self.method.weights == "float" or bool(recipe.network.backbone)

    @cached_property
    def _own(self) -> dict:
        return _run_file(self.method.file) if self.method.file else {}

    def block_weights(self, bits: int, filters: int) -> nn.Module | None:
        name = self.method.weights
        if self.float_weights and "Weights" not in self._own:
            return None
        if binary := self._own.get("Weights", BINARY.get(name) if bits == 1 else None):
            return binary(ESTIMATORS[self.method.weight_estimator])
        # Centring harms a trained filter, and is worth that only where one bit must hold it.
        if name == "uniform" or (name == "standardised" and self.method.is_calibrated):
            return weights.Uniform(bits, filters)
        return MULTI_BIT[name](bits)

    def wide_weights(self, kind: type[weights.PerFilter], bits: int) -> nn.Module | None:
        """Those of the stem or of an output."""
        return None if self.is_float else kind(bits)

    def step(self, value: float, power_of_two: bool) -> Step:
        calibrated = self.method.steps == "calibrated" and not self.is_float
        return Step(value, calibrated, power_of_two)

    def activation(self, coding: Coding) -> nn.Module:
        """What a convolution reads its input through: a sign, unsigned levels or a ReLU."""
        if coding.kind == SIGN:
            return Sign(self._own.get("estimator", ESTIMATORS[self.method.estimator]))
        return nn.ReLU() if self.method.activation_bits == 32 else FixedPoint(coding)

    def feature_map(self, coding: Coding) -> nn.Module:
        """What rounds and saturates a layer's result."""
        if self.is_float:
            return nn.Identity() if coding.kind.signed else nn.ReLU()
        return FixedPoint(coding)
