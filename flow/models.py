"""From what users call a model to its QONNX file."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from irdc import flow, hw
from irdc.hw.cache import cached
from irdc.hw.driver.errors import IrdcError
from irdc.model import catalog
from irdc.model.atomic import write_atomically

if TYPE_CHECKING:
    from irdc.model.integer.network import IntegerModel

EXPORTED = "model.onnx"


def code() -> list[Path]:
    """Every file of ours that an export or a bundle may depend on, for the cache's keys."""
    sources = (flow, "*.*"), (hw, "*.*"), (catalog, "*.py")
    files = (
        path
        for module, pattern in sources
        for path in sorted(Path(module.__file__ or "").parent.rglob(pattern))
    )
    return [path for path in files if path.suffix != ".pyc" and path.is_file()]


def frozen(model: str | Path) -> "IntegerModel":
    """The frozen Brevitas network of a shipped name, a run's folder or a checkpoint."""
    # PyTorch is imported only here: a model that is already exported does not need it.
    from irdc.model.checkpoint import load_detector
    from irdc.model.integer.freeze import freeze

    return freeze(load_detector(str(model)))


def _export(checkpoint: Path, folder: Path) -> None:
    from irdc.flow.frontend.export import export

    (folder / EXPORTED).write_bytes(export(frozen(checkpoint)).SerializeToString())


def resolve(model: str | Path) -> Path:
    """`model` is a shipped name, a run's folder, a checkpoint, a QONNX file or a bundle."""
    path = Path(model)
    if (path / "bundle.json").is_file():
        return path / EXPORTED
    if path.is_file() and path.suffix != ".safetensors":
        return path
    checkpoint = catalog.checkpoint_of(str(model))
    parts = [checkpoint, *code()]
    return cached("exports", parts, partial(_export, checkpoint), "Exporting") / EXPORTED


def save(model: str | Path, output: Path) -> None:
    """Write the model's QONNX file, whole or not at all."""
    if output.is_dir():
        raise IrdcError(f"{output} is a folder: give the name of a file")
    content = resolve(model).read_bytes()
    output.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(output, content)
