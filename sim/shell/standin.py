"""Bundles in which the real shell holds a stand-in for a network, or for the looped engine."""

import json
import shutil
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from irdc.flow.boards import load_board
from irdc.flow.hardware import looped_shell
from irdc.flow.hardware.dataflow_shell import ScalingShell, Shell
from irdc.flow.hardware.rtl import write_sources
from irdc.flow.target import Target
from irdc.hw.driver import bundle, registers
from irdc.hw.driver.detector import Outputs
from irdc.hw.driver.letterbox import Picture
from irdc.hw.driver.looped import Entry, Executable, Tensor, picture_tensor
from irdc.hw.driver.regions import POOLED
from irdc.hw.driver.spec import FASTER_RCNN, Head, Spec

IDENTITY = 0x1234_ABCD
POISON = 0xAD, 0xBE, 0xEF
TWO_STAGE = Spec(
    16, 16, ("a", "b"), (Head(2, 8, 8, 6), Head(4, 4, 4, 5, ((6, 9),))), FASTER_RCNN, proposals=9
)

TOP = """\
module irdc_top (input wire clk_i, rst_ni, {ports});
  wire core_rst_no, pixel_tvalid_o, pixel_tready_i;
  wire [{lanes}*{bits}-1:0] pixel_tdata_o;
  wire [{HEADS}*16-1:0] head_tdata_i;
  wire [{HEADS}-1:0] head_tvalid_i, head_tready_o;
  {module} #({overrides}) u_shell ({connections}.*);
  standin_core #({HEIGHT} * {WIDTH}, {lanes}, {bits}, {HEADS}, {CELLS}, {CHANNELS}) u_core (.*);
endmodule
"""


@dataclass(frozen=True)
class StandIn:
    """The core's arithmetic, as a network for `HostEngine`."""

    spec: Spec
    _: KW_ONLY
    kind: type[Shell] = ScalingShell
    pixels: int = 1
    channels: int = 3

    @property
    def shell(self) -> Shell:
        return self.kind(self.spec, Target(load_board("pynq-z2")), self.pixels, self.channels)

    def run(self, image: Picture) -> Outputs:
        pixels = image.reshape(-1, 3) @ np.array([1, 1 << 8, 1 << 16], np.uint32)
        if self.channels == 1:
            pixels = (image.reshape(-1, 3) @ np.array([38, 75, 15], np.uint32) + 64) // 128
        sums = np.cumsum(pixels * (2 * np.arange(len(pixels)) + 1)).astype(np.uint32)
        outputs = []
        for k, head in enumerate(self.spec.heads):
            elements = np.arange(k, k + head.cells * head.channels, dtype=np.uint32)
            hashes = (np.resize(sums[::-1], len(elements)) + elements) * np.uint32(0x9E3779B1)
            outputs.append((hashes >> 16).astype(np.int16).reshape(head.rows, head.columns, -1))
        return outputs

    def write_design(self, folder: Path) -> dict[str, Any]:
        rtl, shell, parameters = folder / "rtl", self.shell, self.shell.parameters(IDENTITY)
        rtl.mkdir(parents=True)
        sources = [source.name for source in write_sources([shell.module], rtl)]
        top = TOP.format(
            ports=", ".join(port.declaration for port in shell.ports),
            module=shell.module,
            overrides=", ".join(f".{name}({value})" for name, value in parameters.items()),
            connections="".join(f".{name}({wires}), " for name, wires in shell.connections.items()),
            lanes=shell.pixels,
            bits=8 * shell.channels,
            **parameters,
        )
        (rtl / "irdc_top.sv").write_text(top)
        (rtl / "sources.f").write_text("\n".join([*sources, "irdc_top.sv"]))
        _add_source(rtl, "standin_core.sv")
        later = {} if self.kind is ScalingShell else {"format": bundle.FORMAT, **shell.manifest}
        return {"id": IDENTITY, **later}

    def write_bundle(self, folder: Path) -> Path:
        """The bundle is of format 1 unless its design needs more, as stored bundles are."""
        spec = self.spec
        manifest = {
            "format": 1,
            "board": "none",
            "clock_mhz": 100,
            "cycles_per_frame": self.shell.cycles,
            "spec": json.loads(spec.to_json()),
            **self.write_design(folder),
        }
        (folder / "bundle.json").write_text(json.dumps(manifest))
        image = np.random.default_rng(0).integers(0, 256, (spec.height, spec.width, 3), np.uint8)
        outputs = {f"output{k}": output for k, output in enumerate(self.run(image))}
        np.savez(folder / "selftest.npz", allow_pickle=False, image=image, **outputs)
        return folder


def _add_source(rtl: Path, name: str, *needs: str) -> None:
    shutil.copy(Path(__file__).with_name(name), rtl)
    *library, top = (rtl / "sources.f").read_text().split()
    names = dict.fromkeys([*library, *(path.name for path in write_sources(needs, rtl)), name, top])
    (rtl / "sources.f").write_text("\n".join(names))


def address(buffer: int, offset: int = 0) -> int:
    return buffer << 29 | offset


class Copy(NamedTuple):
    """An instruction of standin_engine.sv. Chunks have 2 << size bytes, and land `step` apart."""

    source: int
    size: int
    chunks: int
    runs: int
    run_pitch: int
    rows: int
    row_pitch: int
    target: int
    step: int
    delay: int = 0

    @classmethod
    def of(cls, source: int, target: int, size: int) -> "Copy":
        """Copies `size` bytes, in whole words."""
        return cls(source, 3, -(-size // 16), 1, 0, 1, 0, target, 16)


def assemble(program: list[Copy]) -> bytes:
    return np.array([(*copy, 0, 0) for copy in program], "<u4").tobytes()


@dataclass(frozen=True)
class LoopedStandIn(StandIn):
    """A head's first channels are weights. Its last two are its cell's first pixel, as two int16.

    The RoI head gives, for each region, the first two bytes of each of its first bins, as int16.
    """

    board: str = "pynq-z2"
    engines: int = 1
    delay: int = 0  # idle cycles in each run of the network

    def _weights(self, head: Head) -> np.ndarray:
        shape = head.rows, head.columns, head.channels - 2
        weights = np.random.default_rng(shape).integers(-128, 128, shape, np.int16)
        weights[..., 1:2] = -128  # The RoI head's high byte, so that its boxes move little.
        return weights

    def run(self, image: Picture) -> Outputs:
        pixels = np.pad(image, [(0, 0), (0, 0), (0, 1)]).view("<i2")
        outputs = []
        for head in self.spec.heads:
            firsts = pixels[:: head.stride, :: head.stride][: head.rows, : head.columns]
            outputs.append(np.concatenate([self._weights(head), firsts], axis=-1))
        return outputs

    def roi_head(self, crops: np.ndarray) -> np.ndarray:
        bins = (crops[:, :2] + 128).astype(np.uint8).reshape(len(crops), 2, -1).swapaxes(1, 2)
        return bins[:, : 5 * len(self.spec.classes) + 1].copy().view("<i2")

    def executable(self) -> Executable:
        spec, scratch = self.spec, address(registers.SCRATCH)
        source = picture_tensor(spec.height, spec.width)
        program, outputs, weights, end = [], [], b"", 0
        for head in spec.heads:
            cells = head.rows, head.columns
            fixed, firsts = self._weights(head), np.zeros((*cells, 2), np.int16)
            target = address(registers.OUTPUT, end)
            pitches = head.columns, 4 * head.stride, head.rows, source.strides[0] * head.stride
            program += [
                Copy(address(registers.INPUT), 1, 1, *pitches, scratch, 4, self.delay),
                Copy.of(scratch, target, firsts.nbytes),
            ]
            pixels = Tensor(end, firsts.shape, firsts.strides)
            end += -(-firsts.nbytes // 16) * 16
            target = address(registers.OUTPUT, end)
            program.append(Copy.of(address(registers.WEIGHTS, len(weights)), target, fixed.nbytes))
            outputs.append((Tensor(end, fixed.shape, fixed.strides), pixels))
            weights += fixed.tobytes() + bytes(-fixed.nbytes % 16)
            end += fixed.nbytes + -fixed.nbytes % 16
        network = Entry(0, 3 * len(program), 1000 + self.delay, source, tuple(outputs))

        roi_head = None
        if spec.kind == FASTER_RCNN:
            count, channels = 5 * len(spec.classes) + 1, spec.heads[0].channels
            crops = np.zeros((spec.proposals, POOLED, POOLED, channels), np.uint8)
            values = Tensor(0, (spec.proposals, 1, 1, count), (2 * count, 0, 0, 2))
            given = Tensor(0, crops.shape, crops.strides)
            roi_head = Entry(network.words, 3, 1000, given, ((values,),), input_zero=128)
            box = 1, count, channels, len(crops), crops[0].size
            program.append(Copy(address(registers.INPUT), 0, *box, address(registers.OUTPUT), 2))
        return Executable(assemble(program), weights, source.end, network, roi_head)

    def write_design(self, folder: Path) -> dict[str, Any]:
        board = load_board(self.board)
        fields = looped_shell.write_design(
            folder, board, self.engines, {}, self.executable(), "standin_engine"
        )
        _add_source(folder / "rtl", "standin_engine.sv", "irdc_gather", "irdc_scatter")
        return {**fields, "format": bundle.FORMAT, "memory": board.memory.to_json()}
