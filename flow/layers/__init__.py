"""The hardware layers. Each is one RTL module, one class here and one bench."""

from irdc.flow.layers.add import Add
from irdc.flow.layers.base import Layer
from irdc.flow.layers.buffer import Buffer
from irdc.flow.layers.concat import Concat
from irdc.flow.layers.dsf import Dsf
from irdc.flow.layers.fork import Fork
from irdc.flow.layers.matrix_dsp import DspMatrix
from irdc.flow.layers.matrix_xnor import XnorMatrix
from irdc.flow.layers.pool import Pool
from irdc.flow.layers.requant import Requant
from irdc.flow.layers.resize import Resize
from irdc.flow.layers.taps import Depthwise, TapMax
from irdc.flow.layers.threshold import Threshold
from irdc.flow.layers.tile import Tile
from irdc.flow.layers.window import Window

KINDS: tuple[type[Layer], ...] = (
    *(Add, Buffer, Concat, Depthwise, Dsf, DspMatrix, Fork, Pool, Requant),
    *(Resize, TapMax, Threshold, Tile, Window, XnorMatrix),
)
