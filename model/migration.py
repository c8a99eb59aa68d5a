"""Checkpoints of format 1, which numbered a network's layers, under format 2's names."""

import re

from torch import Tensor

from irdc.model.networks.heads import describe
from irdc.model.recipe.schema import Recipe

IN_BLOCK = {"threshold": "activation.norm", "conv": "conv", "norm": "conv.norm", "gate": "gate"}
IN_TEACHERS_HEAD = {"0": "hidden", "1": "hidden.norm", "3": "output"}


def _prefixes(recipe: Recipe, stored: list[str]) -> dict[str, str]:
    """The new name of each old module."""
    blueprint = describe(recipe, classes=1)
    prefixes = {"stem.norm": "stem.conv.norm"}
    # Pools had numbers too, but no tensors.
    numbers = sorted({int(name.split(".")[1]) for name in stored if name.startswith("blocks.")})
    for number, block in zip(numbers, blueprint.blocks, strict=True):
        prefixes |= {f"blocks.{number}.{old}": f"{block}.{new}" for old, new in IN_BLOCK.items()}
    for number, output in enumerate(blueprint.outputs):
        head = output.name.rpartition(".")[0]
        parts = IN_TEACHERS_HEAD.items()
        prefixes |= {f"heads.{number}.{old}": f"{head}.{new}" for old, new in parts}
        prefixes[f"heads.{number}"] = output.name
    if blueprint.roi_output:
        prefixes["last"] = blueprint.roi_output.name
    return prefixes


def from_format_1(
    recipe: Recipe, groups: dict[str, dict[str, Tensor]]
) -> dict[str, dict[str, Tensor]]:
    """The network's tensors and the optimiser's state for them, renamed."""
    prefixes = _prefixes(recipe, list(groups["network"]))
    old = re.compile(rf"^(network\.|)({'|'.join(map(re.escape, prefixes))})(?=\.)")
    return {
        group: {old.sub(lambda m: m[1] + prefixes[m[2]], name): t for name, t in members.items()}
        for group, members in groups.items()
    }
