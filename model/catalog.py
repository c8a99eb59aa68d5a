"""The recipes and trained models that ship with irdc. Imports nothing slow."""

from pathlib import Path

from irdc.hw.driver.errors import IrdcError

RECIPES = Path(__file__).parent / "recipes"
ZOO = Path(__file__).parent / "zoo"
BEST = "best.safetensors"
LAST = "last.safetensors"
CLASSES = 20  # Of an untrained recipe, unless the user says.


class FloatNetworkError(IrdcError):
    """The model can run only in PyTorch."""


def recipes() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def models() -> list[str]:
    return sorted(path.parent.name for path in ZOO.glob(f"*/{BEST}"))


def recipe_files(recipe: str | Path, folder: Path = Path()) -> list[Path]:
    """The files of shipped recipes' names and of paths from `folder`, joined by +."""
    if recipe in recipes():
        return [RECIPES / f"{recipe}.toml"]
    if (folder / recipe).is_file():
        return [folder / recipe]
    parts = str(recipe).split("+")
    for count in range(len(parts) - 1, 0, -1):  # A path may have a + of its own.
        first = "+".join(parts[:count])
        if count == 1 or (folder / first).is_file():
            return recipe_files(first, folder) + recipe_files("+".join(parts[count:]), folder)
    name = str(recipe) or "an empty name"
    raise IrdcError(f"{name} is neither a file nor a shipped recipe; `irdc list` names those")


def is_recipe(name: str | Path) -> bool:
    """Whether a name that may be a model's is a recipe's. A shipped model's name is the model's."""
    if name in recipes():
        return name not in models()
    if Path(name).is_dir():
        return False
    last = str(name).rpartition("+")[2]
    return last in recipes() or last.lower().endswith((".toml", ".py"))


def short_name(recipe: str) -> str:
    """A recipe's name without its files' folders and endings."""
    return "+".join(Path(part).stem for part in recipe.split("+"))


def checkpoint_of(model: str | Path) -> Path:
    """The weights of a shipped model's name, a training run's folder or a checkpoint's path."""
    if model in models():
        return ZOO / model / BEST
    path = Path(model)
    if path.is_file():
        return path
    if (path / BEST).is_file():
        return path / BEST
    if (path / LAST).is_file():
        raise IrdcError(f"the run in {path} has no finished model yet; continue it with --resume")
    if is_recipe(model):
        raise IrdcError(f"{model} is a recipe: train it first, or try `irdc build --board all`")
    raise IrdcError(
        f"{model} is neither a training run nor a shipped model ({', '.join(models())})"
    )
