"""Shows that every stage of the flow gives the same integers, or names the layer that differs."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from qonnx.core.modelwrapper import ModelWrapper

import irdc.sim
from irdc.flow.dataflow.design import FINN_GRAPH
from irdc.flow.dataflow.finn_ops import from_graph
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.dataflow.units.memory import to_bits, to_hex
from irdc.flow.templates import TEMPLATES
from irdc.flow.verify.stages import MismatchError, Streams, compare_software, describe
from irdc.hw.driver.accelerator import Accelerator
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.decode import KEEP_ALL
from irdc.hw.driver.detector import Inference
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import letterbox
from irdc.sim.board import SimulatedBoard


def _simulate(
    bundle: Bundle, board: SimulatedBoard, pictures: Sequence[np.ndarray]
) -> list[Inference]:
    with closing(Accelerator(bundle, board, self_test=False)) as accelerator:
        return list(accelerator.stream(pictures, KEEP_ALL))


def _compare_streams(
    bundle: Bundle, network: Pipeline, pictures: Sequence[np.ndarray], expected: Sequence[Streams]
) -> list[Inference]:
    """Simulate with a tap on every stream."""
    with tempfile.TemporaryDirectory() as name:
        taps = Path(name) / "taps.sv"
        taps.write_text(TEMPLATES.get_template("taps.sv.jinja").render(streams=network.streams))
        sources = [Path(irdc.sim.__file__).with_name("irdc_tap.sv"), taps]
        board = SimulatedBoard(bundle.folder, sources=sources, plusargs=[f"+taps={name}"])
        results = _simulate(bundle, board, pictures)

        for key, stream in network.streams.items():
            with taps.with_name(key).open() as recorded:
                for index, streams in enumerate(expected):
                    text = to_hex(to_bits(streams[key].reshape(-1, stream.lanes), stream.type.bits))
                    if recorded.read(len(text)) != text:
                        place = describe(network.writers.get(key))
                        raise MismatchError("the RTL", "the FINN graph", index, place)
    return results


def write_waves(folder: Path, picture: np.ndarray, output: Path) -> None:
    """Record every stream between two layers, and the AXI ports, while one picture goes through."""
    output.parent.mkdir(parents=True, exist_ok=True)
    output.touch()  # The simulator says nothing if it cannot write.
    board = SimulatedBoard(
        folder,
        arguments=["--trace-vcd", "--trace-depth", "2"],
        plusargs=["--trace", "--trace-file", str(output.resolve())],
    )
    _simulate(Bundle.open(folder), board, [picture])


def verify(
    folder: Path,
    pictures: Sequence[np.ndarray],
    frozen: torch.nn.Module | None = None,
    *,
    every_stream: bool = False,
    on_rounding: Callable[[MismatchError], None] | None = None,
) -> list[Inference]:
    """Run RGB pictures through every stage, back to back in the RTL, and return the RTL's results.

    `frozen` is the Brevitas network that the bundle came from. The RTL's inner streams are compared
    if its outputs differ, or with `every_stream`. Any difference raises `MismatchError`.

    A network from elsewhere has gains that fixed point can only approach. `on_rounding`, if given,
    is told instead where that alone makes the FINN graph differ from the file.
    """
    bundle = Bundle.open(folder)
    path, spec = bundle.folder / FINN_GRAPH, bundle.spec
    try:
        graph = ModelWrapper(onnx.load(path))
        network = from_graph(graph)
    except (DecodeError, IndexError, KeyError, TypeError):
        raise IrdcError(f"{path} is damaged: build the bundle again") from None
    images = [letterbox(picture, spec.height, spec.width) for picture in pictures]
    expected, mismatches = compare_software(bundle, graph, network, frozen, images, on_rounding)

    if every_stream:
        results = _compare_streams(bundle, network, pictures, expected)
    else:
        results = _simulate(bundle, SimulatedBoard(bundle.folder), pictures)
    for index, (result, streams) in enumerate(zip(results, expected, strict=True)):
        if not all(
            map(np.array_equal, result.dense(spec), (streams[sink] for sink in network.sinks))
        ):
            _compare_streams(bundle, network, pictures[: index + 1], expected[: index + 1])
            raise MismatchError("the RTL", "the FINN graph", index, describe(None))
    if mismatches:
        mismatches[0].args = (f"{mismatches[0]}; the RTL agrees with the FINN graph",)
        raise mismatches[0]
    return results
