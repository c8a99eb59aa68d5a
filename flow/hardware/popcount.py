"""irdc_xnor_popcount as the compiler sees it."""

from functools import cache
from typing import NamedTuple

import numpy as np


class Tree(NamedTuple):
    luts: int
    ffs: int
    levels: int


@cache
def popcount_tree(lanes: int, slices: int = 1) -> Tree:
    """One PE of irdc_xnor_popcount, with `lanes` in a slice, by the rules of irdc_compressor."""
    first, bits = lanes // 3, (lanes * slices).bit_length()
    second, single = divmod(lanes - 2 * first, 3)
    heights = joining = [second + single, first + second, *[0] * bits][:bits]
    luts, ffs, levels = slices * sum(heights), 0, 0
    while max(heights) > 2 or levels + 1 < slices:
        grown = [0] * (len(heights) + 2)
        for column, height in enumerate(heights):
            sevens, threes = 1 if height == 5 else (height + 1) // 7, int(height in (3, 4))
            grown[column] += max(height - 7 * sevens - 3 * threes, 0) + sevens + threes
            grown[column + 1] += sevens + threes
            grown[column + 2] += sevens
            luts += 2 * sevens + threes
        heights = grown[:-2]
        ffs, levels = ffs + sum(heights), levels + 1
        if levels < slices:
            heights = [old + new for old, new in zip(heights, joining, strict=True)]
    return Tree(luts + heights.count(2), ffs + len(heights), levels + 1)


def recode(words: np.ndarray) -> np.ndarray:
    """Weight bits of [words, a slice's lanes, PE], as the module takes them."""
    third, recoded = words.shape[1] // 3, words.copy()
    recoded[:, 2 * third : 3 * third] ^= words[:, :third] ^ words[:, third : 2 * third]
    return recoded
