"""The hardware layers. Each is one RTL module, one class here and one bench."""

from irdc.flow.dataflow.units.add import Add
from irdc.flow.dataflow.units.base import Layer
from irdc.flow.dataflow.units.buffer import Buffer
from irdc.flow.dataflow.units.concat import Concat
from irdc.flow.dataflow.units.dsf import Dsf
from irdc.flow.dataflow.units.fork import Fork
from irdc.flow.dataflow.units.matrix_dsp import DspMatrix
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.dataflow.units.pool import Pool
from irdc.flow.dataflow.units.requant import Requant
from irdc.flow.dataflow.units.resize import Resize
from irdc.flow.dataflow.units.taps import Depthwise, TapMax
from irdc.flow.dataflow.units.threshold import Threshold
from irdc.flow.dataflow.units.tile import Tile
from irdc.flow.dataflow.units.window import Window

KINDS: tuple[type[Layer], ...] = (
    *(Add, Buffer, Concat, Depthwise, Dsf, DspMatrix, Fork, Pool, Requant),
    *(Resize, TapMax, Threshold, Tile, Window, XnorMatrix),
)
