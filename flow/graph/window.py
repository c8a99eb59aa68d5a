"""Where a convolution or a pool looks."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Pair = tuple[int, int]  # Down, across.
Pads = tuple[int, int, int, int]  # Top, left, bottom, right.
NO_PADS: Pads = (0, 0, 0, 0)


class Window(NamedTuple):
    """A kernel that slides over a padded map. Negative pads at the bottom or right crop the map."""

    kernel: Pair
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    pads: Pads = NO_PADS

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    def reach(self, axis: int) -> int:
        """From a window's first pixel to its last."""
        return (self.kernel[axis] - 1) * self.dilation[axis]

    def starts(self, shape: tuple[int, ...], axis: int) -> range:
        """The row or column at which each window starts."""
        end = shape[axis] + self.pads[axis + 2] - self.reach(axis)
        return range(-self.pads[axis], end, self.stride[axis])

    def size(self, shape: tuple[int, ...]) -> Pair:
        """The rows and columns of windows on a map of this shape."""
        return len(self.starts(shape, 0)), len(self.starts(shape, 1))

    def slide(self, frame: np.ndarray, fill: float = 0) -> np.ndarray:
        """[rows, columns, ...] to [window rows, window columns, taps down, taps across, ...]."""
        top, left, bottom, right = (max(pad, 0) for pad in self.pads)
        widths = [(top, bottom), (left, right), *[(0, 0)] * (frame.ndim - 2)]
        padded = np.pad(frame, widths, constant_values=fill)
        spans = sliding_window_view(padded, (self.reach(0) + 1, self.reach(1) + 1), (0, 1))
        (down, across), (tap_down, tap_across) = self.stride, self.dilation
        rows, columns = self.size(frame.shape)
        taps = spans[::down, ::across, ..., ::tap_down, ::tap_across][:rows, :columns]
        return np.moveaxis(taps, (-2, -1), (2, 3))
