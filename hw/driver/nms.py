"""Non-maximum suppression."""

import numpy as np
from numpy.typing import NDArray

_BLOCK = 64  # boxes whose overlaps are worked out together


def suppress(
    corners: NDArray[np.floating],
    cells: list[int],
    classes: list[int],
    iou: float,
    limit: int | None,
) -> list[int]:
    """Greedy NMS over (cell, class) pairs, best first. Returns the survivors' positions.

    All classes of a cell share its box, so overlaps are worked out once a cell, and only when
    needed. Sets of cells are the bits of Python integers.
    """
    ranks = {cell: rank for rank, cell in enumerate(dict.fromkeys(cells))}
    x1, y1, x2, y2 = np.ascontiguousarray(corners[list(ranks)].T, np.float32)
    area = (x2 - x1) * (y2 - y1)
    overlaps, size = bytearray(), (len(ranks) + 7) // 8  # a row of `size` bytes for each cell
    suppressed = dict.fromkeys(classes, 0)
    kept: list[int] = []
    for position, (cell, index) in enumerate(zip(cells, classes, strict=True)):
        rank = ranks[cell]
        if suppressed[index] >> rank & 1:
            continue
        if len(kept) == limit:
            break
        while rank >= (known := len(overlaps) // size):
            block = slice(known, known + _BLOCK), None
            wide = np.minimum(x2[block], x2) - np.maximum(x1[block], x1)
            high = np.minimum(y2[block], y2) - np.maximum(y1[block], y1)
            shared = np.maximum(wide, 0) * np.maximum(high, 0)
            close = shared > iou * (area[block] + area - shared)
            overlaps += np.packbits(close, axis=1, bitorder="little").tobytes()
        suppressed[index] |= int.from_bytes(overlaps[rank * size : (rank + 1) * size], "little")
        kept.append(position)
    return kept
