"""Bundles in which the real shell holds standin_core.sv in place of a network."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irdc.flow.hardware import shell
from irdc.flow.hardware.rtl import write_sources
from irdc.hw.driver.detector import Outputs
from irdc.hw.driver.letterbox import Picture
from irdc.hw.driver.spec import Spec

IDENTITY = 0x1234_ABCD
POISON = 0xAD, 0xBE, 0xEF

TOP = """\
module irdc_top (input wire clk_i, rst_ni, {ports});
  wire core_rst_no, pixel_tvalid_o, pixel_tready_i;
  wire [23:0] pixel_tdata_o;
  wire [{HEADS}*16-1:0] head_tdata_i;
  wire [{HEADS}-1:0] head_tvalid_i, head_tready_o;
  logic m_axi_awid = 0, m_axi_arid = 0, m_axi_bid, m_axi_rid;  // cocotbext-axi wants these
  irdc_shell #({ID}, {HEIGHT}, {WIDTH}, {HEADS}, {CELLS}, {CHANNELS}) u_shell (.*);
  standin_core #({HEIGHT} * {WIDTH}, {HEADS}, {CELLS}, {CHANNELS}) u_core (.*);
endmodule
"""


@dataclass(frozen=True)
class StandIn:
    """The core's arithmetic, as a network for `HostEngine`."""

    spec: Spec

    def run(self, image: Picture) -> Outputs:
        pixels = image.reshape(-1, 3) @ np.array([1, 1 << 8, 1 << 16], np.uint32)
        sums = np.cumsum(pixels * (2 * np.arange(len(pixels)) + 1)).astype(np.uint32)
        outputs = []
        for k, head in enumerate(self.spec.heads):
            elements = np.arange(k, k + head.cells * head.channels, dtype=np.uint32)
            hashes = (np.resize(sums[::-1], len(elements)) + elements) * np.uint32(0x9E3779B1)
            outputs.append((hashes >> 16).astype(np.int16).reshape(head.rows, head.columns, -1))
        return outputs

    def write_bundle(self, folder: Path) -> Path:
        spec, rtl = self.spec, folder / "rtl"
        rtl.mkdir(parents=True)
        sources = write_sources(["irdc_shell"], rtl)
        sources.append(Path(shutil.copy(Path(__file__).with_name("standin_core.sv"), rtl)))
        ports = ", ".join(f"{p.direction} wire [{p.width - 1}:0] {p.name}" for p in shell.PORTS)
        (rtl / "irdc_top.sv").write_text(
            TOP.format(ports=ports, **shell.parameters(spec, IDENTITY))
        )
        (rtl / "sources.f").write_text("\n".join([*(s.name for s in sources), "irdc_top.sv"]))

        manifest = {
            "format": 1,
            "id": IDENTITY,
            "board": "none",
            "clock_mhz": 100,
            "cycles_per_frame": shell.cycles_per_frame(spec),
            "spec": json.loads(spec.to_json()),
        }
        (folder / "bundle.json").write_text(json.dumps(manifest))
        image = np.random.default_rng(0).integers(0, 256, (spec.height, spec.width, 3), np.uint8)
        outputs = {f"output{k}": output for k, output in enumerate(self.run(image))}
        np.savez(folder / "selftest.npz", allow_pickle=False, image=image, **outputs)
        return folder
