"""What the compiler predicts of a design, as it goes into report.json."""

from typing import Any

from irdc.flow.boards import Board
from irdc.flow.dataflow import timing
from irdc.flow.dataflow.fitting import capacity, cycles_per_frame
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units import Layer, XnorMatrix
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.hardware import shell
from irdc.flow.hardware.resources import Resources
from irdc.hw.driver.spec import Spec

Report = dict[str, Any]


def _layer(layer: Layer, period: int) -> Report:
    entry: Report = {
        "name": layer.name,
        "module": layer.module,
        "origin": layer.origin,
        "inputs": layer.inputs,
        "outputs": layer.outputs,
        "input_shape": layer.shape,
        "output_shape": layer.out_shape,
        "parameters": {name: int(value) for name, value in layer.parameters().items()},
        "block_ram": layer.block,
        "cycles": layer.cycles,
        "busy": round(layer.cycles / period, 4),
        "resources": layer.resources().rounded(),
    }
    if isinstance(layer, Matrix):
        entry |= {
            "macs": layer.macs,
            "busy": round(layer.macs / (layer.simd * layer.pe * period), 4),
        }
    return entry


def estimate(network: Pipeline, spec: Spec, board: Board, clock_mhz: float) -> Report:
    period = cycles_per_frame(network, spec)
    binary = [layer for layer in network.layers if isinstance(layer, XnorMatrix)]
    macs, lanes = (
        sum(layer.macs for layer in binary),
        sum(layer.simd * layer.pe for layer in binary),
    )
    used = (network.resources() + Resources(**shell.resources(spec))).rounded()
    return {
        "board": board.name,
        "clock_mhz": clock_mhz,
        "input_shape": [spec.height, spec.width, 3],
        "cycles_per_frame": period,
        "latency_cycles": timing.latency(network) + shell.latency_cycles(spec),
        "binary_macs_per_frame": macs,
        "binary_weight_bits": sum(layer.weights.size for layer in binary),
        "xnor_lanes": lanes,
        "lanes_busy": round(macs / (lanes * period), 4) if lanes else 0,
        "resources": used,
        "source": "estimate",
        "estimated_resources": used,
        "available": capacity(board).rounded(),
        "layers": [_layer(layer, period) for layer in network.layers],
    }
