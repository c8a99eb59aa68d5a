"""The runs that a comparison needs."""

import tomllib
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from irdc.hw.driver.errors import IrdcError
from irdc.model import catalog
from irdc.model.data.formats import absolute
from irdc.model.recipe import load_recipe
from irdc.model.recipe.schema import Recipe

MAX_TRIALS = 10_000


class Trial(NamedTuple):
    name: str  # The recipe's
    settings: tuple[tuple[str, str], ...]  # The swept keys, and its values for them
    repeat: str  # Its seed or fold
    recipe: Recipe

    @property
    def row(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.settings)])


def _values(sweep: str) -> list[tuple[str, str]]:
    key, equals, text = (part.strip() for part in sweep.partition("="))
    if not equals or not text:
        raise IrdcError(f"--sweep takes KEY=VALUE,VALUE,..., not {sweep!r}")
    values = [value.strip() for value in text.split(",") if value.strip()]
    if "[" in text:  # Lists have commas of their own.
        try:
            values = list(map(str, tomllib.loads(f"values = [{text}]")["values"]))
        except tomllib.TOMLDecodeError:
            raise IrdcError(f"--sweep {key}: {text} is not a list of TOML values") from None
    return [(key, value) for value in dict.fromkeys(values)]


def plan_trials(
    recipes: Sequence[str],
    data: Sequence[Path] = (),
    *,
    base: str = "",
    overrides: Sequence[str] = (),
    sweeps: Sequence[str] = (),
    seeds: int = 3,
    folds: int = 0,
) -> list[Trial]:
    """Each recipe, after `base`, with each combination of swept values, on each seed or fold.

    A whole table's first repeat comes before any of its second.
    """
    names = [catalog.short_name(recipe) for recipe in recipes]
    names = names if len(set(names)) == len(names) else list(recipes)
    axes = range(folds or seeds), dict(zip(names, recipes, strict=True)).items()
    trials: list[Trial] = []
    for repeat, (name, text), settings in product(*axes, product(*map(_values, sweeps))):
        if len(trials) == MAX_TRIALS:
            raise IrdcError(f"a comparison has at most {MAX_TRIALS:,} runs")
        changes = [*overrides, *map("=".join, settings)]
        changes += [f"fold=[{repeat + 1}, {folds}]"] if folds else []
        recipe = load_recipe(f"{base}+{text}" if base else text, changes)
        folders = tuple(map(absolute, data or recipe.data))
        if not folders:
            raise IrdcError("a comparison needs pictures to learn from; give --data")
        seed = recipe.seed + (0 if folds else repeat)
        recipe = recipe.model_copy(update={"data": folders, "seed": seed})
        label = f"fold {repeat + 1}" if folds else f"seed {seed}"
        trials.append(Trial(name, settings, label, recipe))
    return trials
