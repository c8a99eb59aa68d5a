"""Reading a recipe: parts joined by +, the parts that they extend, and overrides."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from irdc.hw.driver.errors import IrdcError
from irdc.model.catalog import recipe_files
from irdc.model.recipe.schema import Recipe

Settings = dict[str, Any]

MAX_BYTES = 1 << 20
MAX_PARTS = 100


def _is_key(part: str | int) -> bool:
    """Whether a part of pydantic's location of an error is a key, not a position or a type."""
    return isinstance(part, str) and part.replace(".", "_").isidentifier()


def checked(settings: Settings, origin: str) -> Recipe:
    """The recipe with these settings, or an error that names the first wrong key."""
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"] if _is_key(part))
        unknown = first["type"] == "extra_forbidden"
        problem = "no such key" if unknown else first["msg"].removeprefix("Value error, ")
        raise IrdcError(": ".join(filter(None, (origin, key, problem)))) from None


def merged(earlier: Settings, later: Settings) -> Settings:
    """Later settings replace earlier ones, key by key in tables at any depth."""
    return earlier | {
        key: merged(earlier[key], value)
        if isinstance(value, dict) and isinstance(earlier.get(key), dict)
        else value
        for key, value in later.items()
    }


def _override(settings: Settings, override: str) -> None:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not equals:
        raise IrdcError(f"--set takes KEY=VALUE, not {override!r}")
    *tables, name = key.split(".")
    for table in tables:
        settings = settings.setdefault(table, {})
        if not isinstance(settings, dict):
            raise IrdcError(f"{key} is not a recipe key")
    try:
        settings[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        settings[name] = text  # A bare word, such as a path.


def _read(path: Path) -> Settings:
    if path.suffix.lower() == ".py":
        return {"method": {"file": str(path.resolve())}}
    if path.stat().st_size > MAX_BYTES:
        raise IrdcError(f"recipe {path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise IrdcError(f"recipe {path} is not TOML in UTF-8: {error}") from None


def _parts(recipe: str | Path) -> list[Settings]:
    """In the order in which they apply: each file comes after those that it extends."""
    waiting = recipe_files(recipe)
    parts: list[Settings] = []
    while waiting:
        if len(parts) == MAX_PARTS:
            raise IrdcError(f"recipe {recipe} extends itself, or has over {MAX_PARTS} parts")
        path = waiting.pop()
        parts.append(_read(path))
        bases = parts[-1].pop("extends", [])
        for base in bases if isinstance(bases, list) else [bases]:
            try:
                waiting += recipe_files(str(base), path.parent)
            except IrdcError as error:
                raise IrdcError(f"recipe {path}: extends: {error}") from None
    return parts[::-1]


def load_recipe(recipe: str | Path, overrides: Iterable[str] = ()) -> Recipe:
    """Shipped recipes or files, as in `ssd300-vgg16+bidet`, with overrides as in `seed=1`."""
    settings: Settings = {}
    for part in _parts(recipe):
        settings = merged(settings, part)
    for override in overrides:
        _override(settings, override)
    return checked(settings, f"recipe {recipe}")
