"""A build, as a list of steps. Each takes the `Build` so far, and adds to it."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from irdc import hw
from irdc.flow.bundle import page, schedules
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.frontend.foreign import slack
from irdc.flow.frontend.lowering import lower
from irdc.flow.frontend.roi_head import lower_roi_head
from irdc.flow.graph import Graph, onnx_file
from irdc.flow.graph.onnx_file import FINN_GRAPH
from irdc.flow.models import EXPORTED
from irdc.flow.target import Target
from irdc.hw.driver import bundle
from irdc.hw.driver.spec import Spec


@dataclass
class Build:
    """A field exists once the step that makes it has run."""

    path: Path
    target: Target = field(init=False)
    folder: Path = field(init=False)
    model: onnx.ModelProto = field(init=False)  # QONNX, with the accelerator's input and outputs.
    spec: Spec = field(init=False)
    graph: Graph = field(init=False)
    roi_head: Graph | None = None  # A two-stage detector's second stage.
    design: schedules.Design = field(init=False)
    manifest: dict[str, Any] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)


def read_qonnx(build: Build) -> None:
    build.model = qonnx_file.load(build.path)
    build.spec = qonnx_file.spec_of(build.model)


def lower_to_integers(build: Build) -> None:
    """FINN streamlines the model and lowers its convolutions."""
    build.graph = lower(build.model)
    build.roi_head = lower_roi_head(build.model, build.graph.outputs[0])


def choose_schedule(build: Build) -> None:
    build.design = schedules.choose(build.graph, build.spec, build.target, build.roi_head)
    build.report |= build.design.report()


def write_hardware(build: Build) -> None:
    build.manifest |= build.design.write(build.folder)


def write_graphs(build: Build) -> None:
    shutil.copyfile(build.path, build.folder / EXPORTED)
    onnx_file.save(build.graph, build.folder / FINN_GRAPH)


def write_driver(build: Build) -> None:
    package, compiled = Path(hw.__file__).parent, shutil.ignore_patterns("__pycache__")
    shutil.copytree(package / "driver", build.folder / "irdc_driver", ignore=compiled)
    shutil.copyfile(package / "detect.ipynb", build.folder / "detect.ipynb")
    if roi_head := qonnx_file.roi_head_of(build.model):
        (build.folder / bundle.ROI_HEAD).write_bytes(roi_head.to_bytes())


def _test_frame(spec: Spec) -> np.ndarray:
    """Noise on coloured blocks, so that deep layers see more than an average."""
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 192, (spec.height // 16 + 1, spec.width // 16 + 1, 3))
    picture = blocks.repeat(16, 0).repeat(16, 1)[: spec.height, : spec.width]
    return (picture + rng.integers(0, 64, picture.shape)).astype(np.uint8)


def write_self_test(build: Build) -> None:
    """One picture and its outputs, for the driver. It is also the build's check against QONNX."""
    image = _test_frame(build.spec)
    heads = build.graph.evaluate(image)
    outputs = {f"output{k}": head.astype(np.int16) for k, head in enumerate(heads)}
    np.savez_compressed(build.folder / "selftest.npz", allow_pickle=False, image=image, **outputs)

    names = [output.name for output in build.model.graph.output]
    pairs = zip(heads, CpuNetwork(build.model).run(image), names, strict=True)
    errors = {name: int(np.abs(ours - theirs).max()) for ours, theirs, name in pairs}
    stated = qonnx_file.description_of(build.model).normalisation
    build.report |= {
        "input_adapted": not (qonnx_file.is_export(build.model) or stated),
        "output_scales": [list(head.scale) for head in build.spec.heads],
        "difference_from_qonnx": max(e * (e > slack(name)) for name, e in errors.items()),
    }


def write_report(build: Build) -> None:
    page.write_report(build.folder, build.report | {"macs_per_frame": build.graph.macs})


def write_manifest(build: Build) -> None:
    manifest = {
        "format": bundle.FORMAT,
        **build.manifest,
        **{key: build.report[key] for key in ("board", "clock_mhz", "cycles_per_frame")},
        "memory": build.target.board.memory.to_json(),
        "spec": json.loads(build.spec.to_json()),
    }
    (build.folder / "bundle.json").write_text(json.dumps(manifest, indent=1))


Step = Callable[[Build], None]

FRONT: tuple[Step, ...] = read_qonnx, lower_to_integers  # The same for every board.
BACK: tuple[Step, ...] = (
    choose_schedule,
    write_hardware,
    write_graphs,
    write_driver,
    write_self_test,
    write_report,
    write_manifest,
)


def front(path: Path) -> Build:
    """A QONNX file, as far as its integer graph."""
    build = Build(path)
    for step in FRONT:
        step(build)
    return build


def compile_model(path: Path, target: Target, folder: Path) -> None:
    """Fill the empty `folder` with everything but what Vivado needs and makes."""
    build = front(path)
    build.target, build.folder = target, folder
    for step in BACK:
        step(build)
