"""Many units as one module, since Yosys and Verilator each take seconds to start."""

from dataclasses import replace

from irdc.flow.dataflow.top import instantiate
from irdc.flow.hardware import rtl

TOP = "side_by_side"


def _widths(unit):
    ins, outs = len(unit.in_types), len(unit.outputs)
    return {
        "in_tdata_i": unit.lanes * sum(kind.bits for kind in unit.in_types),
        "out_tdata_o": outs * unit.out_lanes * unit.out_type.bits,
        **{"in_tvalid_i": ins, "in_tready_o": ins, "out_tvalid_o": outs, "out_tready_i": outs},
    }


def write(units, folder):
    """Return the sources. Each port is those of the units, with the first in the lowest bits."""
    used, instances = dict.fromkeys(_widths(units[0]), 0), []
    for index, unit in enumerate(units):
        name, wires = f"{unit.module}_{index}", ""
        for port, width in _widths(unit).items():
            wires += f".{port}({port}[{used[port]}+:{width}]), "
            used[port] += width
        parameters = instantiate(replace(unit, name=name), folder)
        overrides = ", ".join(f".{key}({value})" for key, value in parameters.items())
        instances.append(f"{unit.module} #({overrides}) {name} ({wires}.*);\n")
    ports = ", ".join(
        f"{'input' if port.endswith('_i') else 'output'} wire [{width - 1}:0] {port}"
        for port, width in used.items()
    )
    top = folder / f"{TOP}.sv"
    top.write_text(
        f"module {TOP}(input wire clk_i, rst_ni, {ports});\n{''.join(instances)}endmodule\n"
    )
    return [*rtl.write_sources([unit.module for unit in units], folder), top]
