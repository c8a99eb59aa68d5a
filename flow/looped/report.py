"""What the compiler predicts of a looped design, as it goes into report.json."""

import math
from collections import Counter
from itertools import groupby
from typing import Any, NamedTuple

from irdc.flow.graph.ops.conv import Conv
from irdc.flow.hardware import looped_shell, room
from irdc.flow.looped.hardware import Hardware
from irdc.flow.looped.isa import BLOCK, Kind
from irdc.flow.looped.part import Part
from irdc.flow.looped.tiling import Tiling
from irdc.flow.looped.timing import Profile
from irdc.flow.target import LOOPED, Target
from irdc.hw.driver.looped import Executable
from irdc.hw.driver.spec import Spec

Report = dict[str, Any]
UNITS = {Kind.XNOR: "xnor", Kind.DENSE: "dsp", Kind.DEPTHWISE: "depthwise"}


class Pass(NamedTuple):
    tiling: Tiling
    profile: Profile

    @property
    def part(self) -> Part:
        return self.tiling.groups[0][0]


def period(hardware: Hardware, executable: Executable, spec: Spec, target: Target) -> int:
    scaling = looped_shell.scaler_cycles(spec, target.board, target.clock_mhz)
    return max(math.ceil(_engine_cycles(executable) / hardware.engines), scaling)


def _engine_cycles(executable: Executable) -> int:
    return sum(entry.cycles for entry in (executable.network, executable.roi_head) if entry)


def _demands(passes: list[Pass]) -> Counter[str]:
    """The cycles that each part of the engine would take if nothing held it up."""
    demands: Counter[str] = Counter()
    for each in passes:
        part, (loading, running, storing) = each.part, each.profile.busy
        array = "post-processor" if part.drain_bound else "lanes" if part.planar else "DSP slices"
        demands["memory"] += round(each.profile.memory)
        demands[array] += round(running)
        # A unit that waits for the memory is not what holds the layer up.
        demands["loading"] += round(loading) * (loading > 1.2 * each.profile.memory)
        demands["write-back"] += round(storing) * (storing > 1.2 * each.profile.memory)
    return demands


def _layer(passes: list[Pass], engines: int) -> Report:
    """The passes that belong to one chain of operators."""
    main = max(passes, key=lambda each: each.profile.cycles)
    layer, operators = main.tiling.layer, main.tiling.layer.operators
    cycles = sum(round(each.profile.cycles) for each in passes)
    ((bound, needed),) = _demands(passes).most_common(1)
    entry: Report = {
        "name": operators[0].name if operators else "output",
        "origin": operators[0].origin if operators else "",
        "operators": [type(operator).__name__ for operator in operators],
        "inputs": sorted(
            {x.name for op in operators for x in op.inputs} - {op.name for op in operators}
        ),
        "outputs": [operator.name for operator in operators[-2:]],
        "output_shape": operators[-1].out_shape if operators else layer.source[0].shape[1:],
        "unit": UNITS[main.part.kind],
        "tile": [*main.tiling.size, len(main.part.blocks) * BLOCK],
        "cycles": round(cycles / engines),
        "bound": bound,
        "busy": round(min(needed / max(cycles, 1), 1), 4),
        "read_bytes": round(sum(each.profile.read for each in passes)),
        "write_bytes": round(sum(each.profile.written for each in passes)),
    }
    if operators and isinstance(operators[0], Conv):
        entry |= {
            "macs": operators[0].macs * layer.shape[0],
            "weight_bits": layer.weight_bits,
            "activation_bits": layer.activation_bits,
        }
    return entry


def _bottleneck(layers: list[Report], cycles: int) -> str:
    shares: Counter[str] = Counter()
    for layer in layers:
        shares[layer["bound"]] += layer["cycles"]
    listed = [
        f"{name} for {n / cycles:.0%}" for name, n in shares.most_common(3) if n > cycles / 100
    ]
    return f"The layers take turns, and the frame's time is bound by {', '.join(listed)}."


def estimate(
    hardware: Hardware, executable: Executable, passes: list[Pass], spec: Spec, target: Target
) -> Report:
    board, cycles = target.board, period(hardware, executable, spec, target)
    chains = [list(own) for _, own in groupby(passes, lambda each: each.tiling.layer.operators)]
    layers = [_layer(own, hardware.engines) for own in chains]
    waiting = cycles - sum(layer["cycles"] for layer in layers)
    if waiting > len(layers):
        scaler = {"name": "waiting for the scaler", "unit": "shell", "bound": "the scaler"}
        layers.append({**scaler, "origin": "", "inputs": [], "outputs": [], "cycles": waiting})
    else:  # Only what rounding has lost.
        max(layers, key=lambda layer: layer["cycles"])["cycles"] += waiting

    planar = [layer for layer in layers if layer["unit"] == "xnor" and "macs" in layer]
    binary = [own[0].tiling.layer.operators[0] for own in chains if own[0].tiling.layer.operators]
    products = sum(
        layer["macs"] * layer["weight_bits"] * layer["activation_bits"] for layer in planar
    )
    moved = sum(each.profile.read + each.profile.written for each in passes)
    scaling = looped_shell.scaler_cycles(spec, board, target.clock_mhz)
    return {
        "schedule": LOOPED,
        "board": board.name,
        "clock_mhz": target.clock_mhz,
        "hardware": hardware.to_json(),
        "input_shape": [spec.height, spec.width, 3],
        "cycles_per_frame": cycles,
        "latency_cycles": scaling + _engine_cycles(executable),
        "memory_bytes_per_frame": round(moved) + looped_shell.scaler_bytes(spec),
        "dma_bytes": executable.dma_bytes(hardware.engines),
        "binary_macs_per_frame": sum(layer["macs"] for layer in planar),
        "binary_weight_bits": sum(
            op.weights.size for op in binary if isinstance(op, Conv) and op.binary
        ),
        "xnor_lanes": hardware.lanes,
        "lanes_busy": round(products / (hardware.lanes * cycles), 4),
        "bottleneck": _bottleneck(layers, cycles),
        **room.assess(hardware.resources(board), target),
        "parts": [{"name": n, "resources": r.rounded()} for n, r in hardware.parts(board).items()],
        "layers": layers,
    }
