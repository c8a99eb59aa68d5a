"""The three ways to run a network. Each imports only what it needs."""

from pathlib import Path

from irdc.flow import models
from irdc.hw.driver.bundle import Bundle
from irdc.hw.driver.detector import Detector, Engine, HostEngine
from irdc.hw.driver.errors import IrdcError
from irdc.model.catalog import FloatNetworkError

SIMULATED_BOARD = "pynq-z2"  # what a model is compiled for when `sim` is given no bundle


def _on_cpu(model: str | Path, image_size: tuple[int, int] | None) -> Engine:
    """The integer network, or if there is none, the float one."""
    from irdc.flow.frontend import cpu, qonnx_file

    try:
        path = models.resolve(model, image_size)
    except FloatNetworkError:
        from irdc.model.checkpoint import load_detector
        from irdc.model.networks.engine import TorchEngine

        return TorchEngine(load_detector(model, image_size))
    graph = qonnx_file.read(path)
    if models.is_bundle(model) and not qonnx_file.is_frozen(graph):
        bundle = Bundle.open(model)
        own_size = image_size in (None, (bundle.spec.height, bundle.spec.width))
        if bundle.format > 1 and own_size:  # Its file may round otherwise than its hardware does.
            return HostEngine(cpu.IntegerNetwork(bundle))
    with qonnx_file.naming(path):
        qonnx_file.accelerated(graph)
    return HostEngine(cpu.CpuNetwork(graph), qonnx_file.roi_head_of(graph))


def _check_size(folder: Path, image_size: tuple[int, int]) -> None:
    spec = Bundle.open(folder).spec
    if image_size != (spec.height, spec.width):
        raise IrdcError(
            f"the hardware of {folder} takes only {spec.height}x{spec.width}: "
            "give --image-size to `irdc build`"
        )


def open_detector(
    model: str | Path, backend: str = "cpu", image_size: tuple[int, int] | None = None
) -> Detector:
    """Open a shipped model, a training run, a QONNX file or a bundle on `cpu`, `sim` or `pynq`.

    `image_size`, a height and a width, replaces the network's own.
    """
    if backend == "cpu":
        return Detector(_on_cpu(model, image_size))

    folder, is_bundle = Path(model), models.is_bundle(model)
    if is_bundle and image_size:
        _check_size(folder, image_size)
    if backend == "sim":
        from irdc.sim.engines import simulated

        if not is_bundle:
            from irdc.flow.bundle import cached_bundle

            folder = cached_bundle(model, board=SIMULATED_BOARD, image_size=image_size)
        return Detector(simulated(Bundle.open(folder)))

    if backend != "pynq":
        raise IrdcError(f"no back end {backend}: give cpu, sim or pynq")
    if not is_bundle:
        raise IrdcError(f"the pynq back end needs a bundle from `irdc build`, and {model} is none")
    from irdc.hw.driver import load

    return load(folder)
