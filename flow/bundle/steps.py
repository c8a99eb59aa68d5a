"""QONNX in, a bundle's files out."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from irdc import hw
from irdc.flow.bundle import page, schedules
from irdc.flow.dataflow.pipeline import Pipeline
from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.cpu import CpuNetwork
from irdc.flow.frontend.foreign import RGB, slack
from irdc.flow.frontend.lowering.cut import lower
from irdc.flow.frontend.lowering.source import Source
from irdc.flow.models import EXPORTED
from irdc.flow.target import Target
from irdc.hw.driver import bundle
from irdc.hw.driver.spec import Spec


class Build(NamedTuple):
    source: onnx.ModelProto
    spec: Spec
    graph: Pipeline


def front(path: Path) -> Build:
    source = qonnx_file.load(path)
    return Build(source, qonnx_file.spec_of(source), lower(source))


def _test_frame(spec: Spec) -> np.ndarray:
    """Noise on coloured blocks, so that deep layers see more than an average."""
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 192, (spec.height // 16 + 1, spec.width // 16 + 1, 3))
    picture = blocks.repeat(16, 0).repeat(16, 1)[: spec.height, : spec.width]
    return (picture + rng.integers(0, 64, picture.shape)).astype(np.uint8)


def compile_model(path: Path, target: Target, folder: Path) -> None:
    """Fill the empty `folder` with everything but what Vivado needs and makes."""
    source, spec, network = front(path)
    design = schedules.choose(network, spec, target)
    fields = design.write(folder)
    shutil.copyfile(path, folder / EXPORTED)
    if roi_head := qonnx_file.roi_head_of(source):
        (folder / bundle.ROI_HEAD).write_bytes(roi_head.to_bytes())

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
    figures = design.report() | {
        "input_adapted": index.input == RGB,
        "output_scales": [scale.ravel().tolist() for scale in index.output_scales],
        "difference_from_qonnx": max(e * (e > slack(name)) for name, e in errors.items()),
    }

    manifest = {
        "format": bundle.FORMAT,
        **fields,
        **{key: figures[key] for key in ("board", "clock_mhz", "cycles_per_frame")},
        "memory": target.board.memory.to_json(),
        "spec": json.loads(spec.to_json()),
    }
    page.write_report(folder, figures)
    (folder / "bundle.json").write_text(json.dumps(manifest, indent=1))
