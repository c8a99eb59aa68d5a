"""From what users call a model to its QONNX file.

PyTorch is imported only where a network has to be exported: a light installation has none.
"""

import hashlib
import lzma
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from irdc import flow, hw
from irdc.hw.cache import cached, digest
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.registers import MAX_SIDE
from irdc.model import catalog, outputs

if TYPE_CHECKING:
    from onnx import ModelProto

    from irdc.model.integer.network import IntegerModel

EXPORTED = "model.onnx"
EXPORT = "export"  # What irdc writes such a file as.

Size = tuple[int, int]  # Height and width


@cache
def code() -> list[Path]:
    """Every file of ours that an export or a bundle may depend on, for the cache's keys."""
    sources = (flow, "*.*"), (hw, "*.*"), (catalog, "*.py"), (catalog, "*.toml")
    files = (
        path
        for module, pattern in sources
        for path in sorted(Path(module.__file__ or "").parent.rglob(pattern))
    )
    return [path for path in files if path.suffix != ".pyc" and path.is_file()]


def frozen(model: str | Path, image_size: Size | None = None) -> "IntegerModel":
    """The frozen Brevitas network of a shipped name, a run's folder or a checkpoint."""
    from irdc.model.checkpoint import load_detector
    from irdc.model.integer.freeze import freeze

    return freeze(load_detector(str(model), image_size))


def _exported(network: "IntegerModel") -> bytes:
    from irdc.flow.frontend.export import export

    return _marked(export(network))


def _marked(model: "ModelProto") -> bytes:
    model.producer_name = outputs.mark(EXPORT)
    return model.SerializeToString()


def _kept(parts: Sequence[str | Path], make: Callable[[], bytes], doing: str) -> Path:
    def write(folder: Path) -> None:
        (folder / EXPORTED).write_bytes(make())

    return cached("exports", [*parts, *code()], write, doing) / EXPORTED


def shipped_export(checkpoint: Path) -> Path:
    """Where a shipped model keeps its export. The name ties it to these weights."""
    return checkpoint.with_name(f"export-{digest([checkpoint])[:8]}.onnx.xz")


def _of_checkpoint(checkpoint: Path, image_size: Size | None = None) -> Path:
    if not image_size and checkpoint.is_relative_to(catalog.ZOO):
        shipped = shipped_export(checkpoint)
        if shipped.is_file():
            return _kept([shipped], lambda: lzma.decompress(shipped.read_bytes()), "Unpacking")
    return _kept(
        [checkpoint, str(image_size)],
        lambda: _exported(frozen(checkpoint, image_size)),
        "Exporting",
    )


def _resized(path: Path, image_size: Size) -> Path:
    def make() -> bytes:
        from irdc.flow.frontend import qonnx_file
        from irdc.flow.frontend.resize import resize

        model = qonnx_file.read(path)
        with qonnx_file.naming(path):
            resize(model, *image_size)
        return model.SerializeToString()

    return _kept([path, "resized to", str(image_size)], make, "Resizing the network")


def _self_contained(path: Path) -> Path:
    """One file with all the weights, since caches and bundles keep one."""
    from irdc.flow.frontend import qonnx_file

    if not qonnx_file.has_weight_files(path):
        return path
    content = qonnx_file.read(path).SerializeToString()

    def make() -> bytes:
        qonnx_file.load(path)  # So that a refusal names the user's file, and not its copy.
        return content

    return _kept([hashlib.sha256(content).hexdigest()], make, "Gathering the weights")


def is_bundle(model: str | Path) -> bool:
    return (Path(model) / "bundle.json").is_file()


def is_onnx_file(model: str | Path) -> bool:
    return Path(model).is_file() and Path(model).suffix.lower() != ".safetensors"


def resolve(model: str | Path, image_size: Size | None = None) -> Path:
    """`model` is a shipped name, a run's folder, a checkpoint, a QONNX file or a bundle."""
    if image_size and max(image_size) > MAX_SIDE:  # Before an export that takes gigabytes
        raise IrdcError(f"a network's input may have at most {MAX_SIDE} pixels a side")
    path = Path(model)
    if is_bundle(path):
        path /= EXPORTED
    elif is_onnx_file(path):
        path = _self_contained(path)
    elif path.suffix.lower() == ".onnx" and not path.exists():
        raise IrdcError(f"{path} does not exist")
    else:
        checkpoint = catalog.checkpoint_of(str(model))
        if image_size and find_spec("torch"):  # Freezing again rounds each gate once, not twice.
            return _of_checkpoint(checkpoint, image_size)
        path = _of_checkpoint(checkpoint)
    return _resized(path, image_size) if image_size else path


def _untrained(name: str, classes: int, overrides: Sequence[str]) -> Path:
    from irdc.model.recipe import load_recipe

    def make() -> bytes:
        from irdc.model.checkpoint import open_network
        from irdc.model.integer.freeze import freeze

        return _exported(freeze(open_network(name, classes, overrides)))

    recipe = load_recipe(name, overrides)
    method = [Path(recipe.method.file)] if recipe.method.file else []
    parts: list[str | Path] = [recipe.model_dump_json(), str(classes), *method]
    return _kept(parts, make, "Exporting the recipe, with random weights")


@dataclass(frozen=True)
class Choice:
    """What a user asks to compile: anything that `resolve` takes, or a recipe, untrained.

    `classes` and `overrides` apply to a recipe. With overrides, a name means the recipe.
    """

    name: str
    image_size: Size | None = None
    classes: int = catalog.CLASSES
    overrides: Sequence[str] = ()

    @property
    def is_recipe(self) -> bool:
        return bool(self.overrides) or catalog.is_recipe(self.name)

    @property
    def label(self) -> str:
        """A short name, which another model may have too."""
        path = Path(self.name).resolve()
        if self.is_recipe:
            name = catalog.short_name(self.name)
        else:
            name = path.stem if path.is_file() else path.name
        return name + ("-{}x{}".format(*self.image_size) if self.image_size else "")

    @property
    def identity(self) -> str:
        """Text that only this choice has, and that outlasts retraining."""
        if self.is_recipe:
            files = [file.resolve() for file in catalog.recipe_files(self.name)]
            places = [
                file.stem if file.is_relative_to(catalog.RECIPES.resolve()) else str(file)
                for file in files
            ]
            return repr((places, self.image_size, self.classes, list(self.overrides)))
        shipped = self.name in catalog.models()
        return repr((self.name if shipped else str(Path(self.name).resolve()), self.image_size))

    def file(self) -> Path:
        if not self.is_recipe:
            return resolve(self.name, self.image_size)
        sizes = ["image_size={}x{}".format(*self.image_size)] if self.image_size else []
        return _untrained(self.name, self.classes, [*self.overrides, *sizes])


def save(model: str | Path, output: Path, image_size: Size | None = None) -> None:
    """Write the model's QONNX file, whole or not at all, over nothing but an earlier export."""
    outputs.check(output, EXPORT)

    from irdc.flow.frontend import qonnx_file

    outputs.write(output, _marked(qonnx_file.read(resolve(model, image_size))), EXPORT)
