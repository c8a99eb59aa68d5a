"""Few-bit weights as planes of ±1, so that XNOR lanes can multiply by them."""

from typing import NamedTuple

import numpy as np


class Planes(NamedTuple):
    """weights = Σ worths[j]·(2·bits[j] − 1) / divisor."""

    bits: np.ndarray  # [planes, *weights.shape] of 0 and 1.
    worths: tuple[int, ...]
    divisor: int


def weight_planes(weights: np.ndarray) -> Planes:
    """An odd number of magnitude below 2ᵏ is Σ ±2ʲ over j < k, so odd weights take k planes.

    Other weights are ((2w + 1) − 1) / 2, whose last plane is −1 throughout.
    """
    all_odd = bool((weights & 1).all())
    odd = weights.astype(np.int16) if all_odd else 2 * weights.astype(np.int16) + 1
    count = int(np.abs(odd).max()).bit_length()
    digits = (odd + (2**count - 1)) >> 1
    bits, worths = [digits >> j & 1 for j in range(count)], [2**j for j in range(count)]
    if not all_odd:
        bits, worths = [*bits, np.zeros_like(digits)], [*worths, 1]
    return Planes(np.stack(bits).astype(np.int8), tuple(worths), 1 if all_odd else 2)


def plane_count(weights: np.ndarray) -> int:
    """How many planes the weights take, without making them."""
    telling = [weights.min(), weights.max(), (weights & 1).all()]
    return len(weight_planes(np.array(telling)).worths)
