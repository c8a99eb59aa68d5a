"""A recipe's [method] table, as the quantisers that each block is given."""

import runpy
import traceback
from collections.abc import Callable

import torch
from torch import nn

from irdc.hw.driver.errors import IrdcError
from irdc.model import quantisers
from irdc.model.integer.types import RESIDUAL
from irdc.model.quantisers import FixedPoint, WeightSign
from irdc.model.quantisers.estimators import ESTIMATORS
from irdc.model.recipe.schema import Recipe

BINARY: dict[str, type[WeightSign]] = {
    "sign": WeightSign,
    "scaled": quantisers.Scaled,
    "magnitude-aware": quantisers.MagnitudeAware,
    "standardised": quantisers.Standardised,
}
MULTI_BIT: dict[str, Callable[[int], nn.Module]] = {
    "standardised": quantisers.StandardisedLevels,
    "dorefa": quantisers.DoReFa,
    "ternary": lambda _: quantisers.Ternary(),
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
        self.method, self.shape = recipe.method, recipe.network
        self.own = _run_file(self.method.file) if self.method.file else {}

    def weights(self) -> nn.Module | None:
        name, bits = self.method.weights, self.method.weight_bits
        binary = self.own.get("Weights", BINARY.get(name) if bits == 1 else None)
        if binary:
            return binary(ESTIMATORS[self.method.weight_estimator])
        return None if name == "float" else MULTI_BIT[name](bits)

    def activation(self) -> nn.Module:
        """A sign, DoReFa-Net's clip(x, 0, 1) in k bits, or a ReLU."""
        bits = self.method.activation_bits
        if bits == 1:
            estimator = self.own.get("estimator", ESTIMATORS[self.method.estimator])
            return quantisers.activation(quantisers.Sign(estimator))
        if bits == 32:
            return nn.ReLU()
        return quantisers.activation(FixedPoint(bits, signed=False, step=1 / (2**bits - 1)))

    def residual(self) -> nn.Module:
        if self.method.is_float:
            return nn.Identity()
        return quantisers.activation(FixedPoint(*RESIDUAL))

    def stream(self) -> nn.Module:
        if self.method.is_float:
            return nn.Identity() if self.shape.signed else nn.ReLU()
        return quantisers.activation(FixedPoint(self.shape.stream_bits, self.shape.signed))

    def stem_weights(self) -> nn.Module | None:
        kind = quantisers.Whitened if self.shape.body == "irdc" else quantisers.PerFilter
        return None if self.method.is_float else kind(self.shape.stem_bits)

    def head_weights(self) -> nn.Module | None:
        short = (self.shape.body, self.shape.head) == ("irdc", "anchor-free")
        kind = quantisers.PerFilter if short else quantisers.PowerOfTwo
        return None if self.method.is_float else kind(self.shape.head_bits)
