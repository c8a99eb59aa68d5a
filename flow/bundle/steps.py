"""QONNX in, a bundle's files out."""

import json
import shutil
from pathlib import Path

import numpy as np
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.base import Transformation

from irdc import hw
from irdc.flow.boards import Board
from irdc.flow.bundle import page, vivado
from irdc.flow.dataflow import fitting, report, top
from irdc.flow.dataflow.finn_ops import from_graph, to_graph
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.frontend.foreign import RGB, slack
from irdc.flow.frontend.lowering.cut import lower
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.hardware import shell
from irdc.flow.models import EXPORTED
from irdc.hw.driver import bundle
from irdc.hw.driver.spec import Spec

FINN_GRAPH = "finn.onnx"


class LowerToLayers(Transformation):
    """A tidy QONNX model to a FINN graph of hardware layers."""

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        return to_graph(lower(model.model)), False


class FitToBoard(Transformation):
    """Fold every layer, and put width converters and FIFOs between them."""

    def __init__(self, spec: Spec, board: Board, clock_mhz: float, fps: float | None) -> None:
        super().__init__()
        self.target = spec, board, clock_mhz, fps

    def apply(self, model: ModelWrapper) -> tuple[ModelWrapper, bool]:
        return to_graph(fitting.fit(from_graph(model), *self.target)), False


def _test_frame(spec: Spec) -> np.ndarray:
    """Noise on coloured blocks, so that deep layers see more than an average."""
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 192, (spec.height // 16 + 1, spec.width // 16 + 1, 3))
    picture = blocks.repeat(16, 0).repeat(16, 1)[: spec.height, : spec.width]
    return (picture + rng.integers(0, 64, picture.shape)).astype(np.uint8)


def compile_model(
    path: Path, board: Board, clock_mhz: float, fps: float | None, folder: Path
) -> None:
    """Fill the empty `folder` with everything but the bitstream."""
    source = qonnx_file.load(path)
    spec = qonnx_file.spec_of(source)
    shell.parameters(spec, 0)  # Refuses what the shell cannot take, before any slow step.

    graph = ModelWrapper(source, fix_missing_initializer_valueinfo=False)
    for step in LowerToLayers(), FitToBoard(spec, board, clock_mhz, fps):
        graph = graph.transform(step, make_deepcopy=False, cleanup=False)
    graph.save(folder / FINN_GRAPH)
    shutil.copyfile(path, folder / EXPORTED)
    if roi_head := qonnx_file.roi_head_of(source):
        (folder / bundle.ROI_HEAD).write_bytes(roi_head.to_bytes())

    network = from_graph(graph)
    identity = top.write_rtl(network, spec, folder / "rtl")
    vivado.write_project(folder, board, clock_mhz)
    package = Path(hw.__file__).parent
    shutil.copytree(
        package / "driver", folder / "irdc_driver", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copyfile(package / "detect.ipynb", folder / "detect.ipynb")

    image = _test_frame(spec)
    streams = network.run(image)
    outputs = {f"output{k}": streams[name].astype(np.int16) for k, name in enumerate(network.sinks)}
    np.savez_compressed(folder / "selftest.npz", allow_pickle=False, image=image, **outputs)
    index = Source(source)
    heads = zip(outputs.values(), CpuNetwork(source).run(image), index.outputs, strict=True)
    errors = {name: int(np.abs(ours.astype(int) - theirs).max()) for ours, theirs, name in heads}
    figures = report.estimate(network, spec, board, clock_mhz) | {
        "input_adapted": index.input == RGB,
        "output_scales": [scale.ravel().tolist() for scale in index.output_scales],
        "difference_from_qonnx": max(e * (e > slack(name)) for name, e in errors.items()),
    }

    manifest = {
        "format": bundle.FORMAT,
        "id": identity,
        **{key: figures[key] for key in ("board", "clock_mhz", "cycles_per_frame")},
        "spec": json.loads(spec.to_json()),
    }
    page.write_report(folder, figures)
    (folder / "bundle.json").write_text(json.dumps(manifest, indent=1))
