"""Quantisers of weights and activations, and what a method's own file imports."""

from torch import nn

from irdc.model.quantisers.sign import SoftSign
from irdc.model.quantisers.weights import FILTER, WeightSign, standardise

__all__ = ["FILTER", "WeightSign", "set_progress", "standardise"]


def set_progress(network: nn.Module, progress: float, activations: float, weights: float) -> None:
    """Tell every sign how far the run has got, and how wide its ramp is."""
    for module in network.modules():
        if isinstance(module, SoftSign):
            module.progress.fill_(progress)
            module.softness.fill_(weights if isinstance(module, WeightSign) else activations)
