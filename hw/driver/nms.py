"""Non-maximum suppression."""

from collections.abc import Container

import numpy as np

from .decode import Floats

_BLOCK = 64  # boxes whose overlaps are worked out together


def area(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that boxes [..., 4] share, broadcast."""
    wide = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    high = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(wide, 0) * np.maximum(high, 0)


def overlaps(a: Floats, b: Floats) -> Floats:
    """The IoU of boxes [..., 4], broadcast. That of an empty box is 0."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-12)


def suppress(
    corners: Floats,
    cells: list[int],
    classes: list[int],
    iou: float,
    limit: int | None,
    cross_iou: float = 1.0,
    wanted: Container[int] | None = None,
) -> list[int]:
    """Greedy NMS over (cell, class) pairs, best first. Returns the survivors' positions.

    A box suppresses those of its class that overlap it by more than `iou`, and any others that do
    by more than `cross_iou`. All classes of a cell share its box, so overlaps are worked out once
    a cell, and only when needed. Sets of cells are the bits of Python integers.

    Classes that are not `wanted` suppress like any other, but are neither counted nor returned.
    """
    ranks = {cell: rank for rank, cell in enumerate(dict.fromkeys(cells))}
    boxes = np.asfortranarray(corners.take(list(ranks), 0), np.float32)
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
        if wanted is None or index in wanted:
            kept.append(position)
    return kept
