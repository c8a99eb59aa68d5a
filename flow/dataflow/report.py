"""What the compiler predicts of a design, as it goes into report.json."""

from typing import Any

from irdc.flow.dataflow import timing
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.base import Unit
from irdc.flow.dataflow.units.matrix import Matrix
from irdc.flow.dataflow.units.matrix_xnor import XnorMatrix
from irdc.flow.hardware import room
from irdc.flow.hardware.dataflow_shell import Shell
from irdc.flow.target import DATAFLOW

Report = dict[str, Any]


def _layer(unit: Unit, period: int) -> Report:
    entry: Report = {
        "name": unit.name,
        "module": unit.module,
        "origin": unit.origin,
        "inputs": unit.inputs,
        "outputs": unit.outputs,
        "input_shape": unit.shape,
        "output_shape": unit.out_shape,
        "parameters": {name: int(value) for name, value in unit.parameters().items()},
        "block_ram": unit.block,
        "cycles": unit.cycles,
        "busy": round(unit.cycles / period, 4),
        "resources": unit.resources().rounded(),
    }
    if isinstance(unit, Matrix):
        entry["busy"] = round(unit.products / (unit.simd * unit.pe * period), 4)
    return entry | ({"macs": unit.macs} if unit.macs else {})


def estimate(network: Pipeline, shell: Shell) -> Report:
    spec, target = shell.spec, shell.target
    board, clock_mhz = target.board, target.clock_mhz
    period = max(network.cycles, shell.cycles)
    binary = [unit for unit in network.units if isinstance(unit, XnorMatrix)]
    lanes = sum(unit.simd * unit.pe for unit in binary)
    busy = sum(unit.products for unit in binary) / (lanes * period) if lanes else 0
    return {
        "schedule": DATAFLOW,
        "board": board.name,
        "clock_mhz": clock_mhz,
        "input_shape": [spec.height, spec.width, 3],
        "cycles_per_frame": period,
        "latency_cycles": timing.latency(network) + shell.latency,
        "memory_bytes_per_frame": shell.memory_bytes,
        "feed": shell.feed,
        "binary_macs_per_frame": sum(unit.macs for unit in binary),
        "binary_weight_bits": sum(unit.weights.size for unit in binary),
        "xnor_lanes": lanes,
        "lanes_busy": round(busy, 4),
        **room.assess(network.resources() + shell.resources, target),
        "parts": [{"name": "shell", "resources": shell.resources.rounded()}],
        "layers": [_layer(unit, period) for unit in network.units],
    }
