"""Non-maximum suppression."""

import numpy as np
from numpy.typing import NDArray

_BLOCK = 64  # boxes whose overlaps are worked out together


def overlaps(a: NDArray[np.floating], b: NDArray[np.floating]) -> NDArray[np.floating]:
    """The IoU of boxes [..., 4], broadcast. That of an empty box is 0."""
    ax1, ay1, ax2, ay2 = a[..., 0], a[..., 1], a[..., 2], a[..., 3]
    bx1, by1, bx2, by2 = b[..., 0], b[..., 1], b[..., 2], b[..., 3]
    shared = np.maximum(np.minimum(ax2, bx2) - np.maximum(ax1, bx1), 0)
    shared *= np.maximum(np.minimum(ay2, by2) - np.maximum(ay1, by1), 0)
    union = (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared
    return shared / np.maximum(union, 1e-12)


def suppress(
    corners: NDArray[np.floating],
    cells: list[int],
    classes: list[int],
    iou: float,
    limit: int | None,
    cross_iou: float = 1.0,
) -> list[int]:
    """Greedy NMS over (cell, class) pairs, best first. Returns the survivors' positions.

    A box suppresses those of its class that overlap it by more than `iou`, and any others that do
    by more than `cross_iou`. All classes of a cell share its box, so overlaps are worked out once
    a cell, and only when needed. Sets of cells are the bits of Python integers.
    """
    ranks = {cell: rank for rank, cell in enumerate(dict.fromkeys(cells))}
    boxes = np.asfortranarray(corners[list(ranks)], np.float32)
    size = (len(ranks) + 7) // 8
    close, very_close = bytearray(), bytearray()  # a row of `size` bytes for each cell
    suppressed, for_all = dict.fromkeys(classes, 0), 0
    kept: list[int] = []
    for position, (cell, index) in enumerate(zip(cells, classes, strict=True)):
        rank = ranks[cell]
        if (suppressed[index] | for_all) >> rank & 1:
            continue
        if len(kept) == limit:
            break
        while rank >= (known := len(close) // size):
            block = overlaps(boxes[known : known + _BLOCK, None], boxes)
            close += np.packbits(block > iou, axis=1, bitorder="little").tobytes()
            if cross_iou < 1:
                very_close += np.packbits(block > cross_iou, axis=1, bitorder="little").tobytes()
        row = slice(rank * size, (rank + 1) * size)
        suppressed[index] |= int.from_bytes(close[row], "little")
        for_all |= int.from_bytes(very_close[row], "little")
        kept.append(position)
    return kept
