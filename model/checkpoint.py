"""Checkpoints: safetensors files whose header holds the format, recipe and class names."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from irdc.hw.driver.errors import IrdcError
from irdc.model.atomic import write_atomically
from irdc.model.catalog import BEST, checkpoint_of, is_recipe
from irdc.model.networks.blocks import Block
from irdc.model.networks.model import DetectionModel, QuantisedModel
from irdc.model.networks.plan import plan_of
from irdc.model.quantisers import WeightSign
from irdc.model.recipe import load_recipe
from irdc.model.recipe.schema import Recipe

FORMAT = 1


def write(
    path: Path, network: DetectionModel, groups: Mapping[str, Mapping[str, Tensor]], **notes: Any
) -> None:
    """Store groups of tensors, with the network's recipe and classes and any other notes."""
    recipe = network.recipe.model_dump()
    header = {"format": FORMAT, "recipe": recipe, "classes": network.classes, **notes}
    tensors = {
        f"{group}:{name}": tensor.detach().cpu().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    write_atomically(path, save(tensors, {"irdc": json.dumps(header)}))


def read(path: Path) -> tuple[dict[str, Any], dict[str, dict[str, Tensor]]]:
    """The header and the groups of tensors."""
    groups: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["irdc"])
            if header["format"] != FORMAT:
                raise IrdcError(f"{path} has format {header['format']}; this irdc reads {FORMAT}")
            for key in file.offset_keys():
                group, name = key.split(":")
                groups.setdefault(group, {})[name] = file.get_tensor(key)
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise IrdcError(f"{path} is damaged, or is not an irdc checkpoint") from None
    return header, groups


def build_detector(
    recipe: Recipe, classes: Sequence[str], pretrained: bool = False
) -> DetectionModel:
    if not recipe.network.backbone:
        return QuantisedModel(recipe, classes)
    from irdc.model.networks.teacher import FloatModel  # timm takes seconds to import.

    return FloatModel(recipe, classes, pretrained)


def check_recipe(recipe: Recipe) -> None:
    """Raise the error that building the recipe's network would."""
    plan_of(recipe, ["any"])


def untrained_detector(
    recipe: str | Path, classes: Sequence[str], overrides: Iterable[str] = ()
) -> DetectionModel:
    """A recipe's network in eval mode, with weights from torch's global generator."""
    return build_detector(load_recipe(recipe, overrides), classes).eval()


@torch.no_grad()
def _self_contained(network: DetectionModel) -> DetectionModel:
    """The same function without the method's file, which a checkpoint must never have to run.

    XNOR-Net's quantiser leaves weights of ±α as they are.
    """
    method = network.recipe.method
    blocks = {name: m for name, m in network.named_modules() if isinstance(m, Block)}
    state = {name: t for name, t in network.state_dict().items() if ".tensor_quant." not in name}
    changes: dict[str, Any] = {"file": ""}
    if isinstance(next(iter(blocks.values())).conv.weight_quant.tensor_quant, WeightSign):
        changes |= {"weights": "scaled", "weight_bits": 1}
        for name, block in blocks.items():
            state[f"{name}.conv.weight"] = block.conv.weight_quant.tensor_quant(block.conv.weight)[
                0
            ]
    recipe = network.recipe.model_copy(update={"method": method.model_copy(update=changes)})
    plain = build_detector(recipe, network.classes)
    plain.load_state_dict(state)
    return plain


def save_detector(network: DetectionModel, path: Path, half: bool = False) -> None:
    """Store the network alone. `half` stores its convolutions' weights in 16 bits."""
    if network.recipe.method.file:
        network = _self_contained(network)
    state = network.state_dict()
    weights = {name: t.half() if half and t.ndim == 4 else t for name, t in state.items()}
    write(path, network, {"network": weights})


def load_detector(model: str | Path) -> DetectionModel:
    """A shipped model, a run's best network or a checkpoint's, in eval mode."""
    path = checkpoint_of(model)
    header, groups = read(path)
    try:
        recipe = Recipe.model_validate(header["recipe"])
        if recipe.method.file:
            raise IrdcError(
                f"{path} needs a method's file, and only --resume runs that; use {BEST}"
            )
        network = build_detector(recipe, TypeAdapter(list[str]).validate_python(header["classes"]))
        network.load_state_dict(groups["network"])
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise IrdcError(f"the weights in {path} do not fit its recipe") from None
    for name, tensor in groups["network"].items():
        if not (tensor.sqrt() if name.endswith("running_var") else tensor).isfinite().all():
            raise IrdcError(f"{path} is damaged: {name} has impossible values")
    return network.eval()


def open_network(name: str, classes: int, overrides: Sequence[str] = ()) -> DetectionModel:
    """A model, or a recipe's untrained network. With overrides, a name means the recipe."""
    if overrides or is_recipe(name):
        return untrained_detector(name, list(map(str, range(classes))), overrides)
    return load_detector(name)
