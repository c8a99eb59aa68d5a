"""Checkpoints: safetensors files whose header holds the format, recipe and class names."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import THRESHOLD
from irdc.model.atomic import write_atomically
from irdc.model.catalog import BEST, checkpoint_of, is_recipe
from irdc.model.migration import from_format_1
from irdc.model.networks.blueprint import Size
from irdc.model.networks.heads import describe
from irdc.model.networks.model import DetectionModel
from irdc.model.networks.untrained import random_model
from irdc.model.quantisers.weights import Uniform, WeightSign
from irdc.model.recipe import load_recipe
from irdc.model.recipe.schema import Recipe

FORMAT = 2

Groups = dict[str, dict[str, Tensor]]


def write(
    path: Path, network: DetectionModel, groups: Mapping[str, Mapping[str, Tensor]], **notes: Any
) -> None:
    """Store groups of tensors, with the network's recipe and classes and any other notes."""
    header = {
        "format": FORMAT,
        "recipe": network.recipe.model_dump(),
        "classes": network.classes,
        "threshold": network.spec.threshold,
        "trained_on": network.trained_on,
        **notes,
    }
    tensors = {  # Each is copied, as layers share their steps and safetensors refuses that.
        f"{group}:{name}": tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    write_atomically(path, save(tensors, {"irdc": json.dumps(header)}))


def read(path: Path) -> tuple[dict[str, Any], Groups]:
    """The header and the groups of tensors, under the names that this format gives them."""
    groups: Groups = {}
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["irdc"])
            if header["format"] not in range(1, FORMAT + 1):
                raise IrdcError(
                    f"{path} has format {header['format']}; this irdc reads 1 to {FORMAT}"
                )
            for key in file.offset_keys():
                group, name = key.split(":")
                groups.setdefault(group, {})[name] = file.get_tensor(key)
        if header["format"] == 1:
            groups = from_format_1(Recipe.model_validate(header["recipe"]), groups)
    except (SafetensorError, KeyError, TypeError, ValueError, IndexError):
        raise IrdcError(f"{path} is damaged, or is not an irdc checkpoint") from None
    return header, groups


def build_detector(
    recipe: Recipe, classes: Sequence[str], pretrained: bool = False
) -> DetectionModel:
    """With `pretrained`, a body that the recipe takes from timm gets its ImageNet weights."""
    network = DetectionModel(recipe, classes)
    if pretrained and (recipe.network.backbone or recipe.network.pretrained):
        from irdc.model.networks.pretrained import load_pretrained  # timm is slow to import.

        load_pretrained(network)
    return network


def check_recipe(recipe: Recipe) -> None:
    """Raise the error that building the recipe's network would."""
    describe(recipe, classes=1)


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
    recipe, state, convs = network.recipe, network.state_dict(), network.block_convs()
    changes: dict[str, dict[str, Any]] = {"method": {"file": ""}, "network": {}}
    if all(isinstance(conv.quantiser, WeightSign) for conv in convs.values()):
        state = {name: t for name, t in state.items() if ".tensor_quant." not in name}
        state |= {f"{name}.weight": conv.quant_weight() for name, conv in convs.items()}
        changes["method"] |= {"weights": "scaled", "weight_bits": 1}
        bits = recipe.network.bits.items()
        changes["network"]["bits"] = {n: b.model_copy(update={"weights": None}) for n, b in bits}
    tables = {key: getattr(recipe, key).model_copy(update=new) for key, new in changes.items()}
    plain = DetectionModel(recipe.model_copy(update=tables), network.classes)
    plain.load_state_dict(state)
    plain.spec, plain.trained_on = network.spec, network.trained_on
    return plain


def _uniform(network: DetectionModel) -> dict[str, Uniform]:
    """The quantisers of the weights that are stored as integers, by the weights' names."""
    quantisers = {f"{name}.weight": conv.quantiser for name, conv in network.convs().items()}
    return {name: each for name, each in quantisers.items() if isinstance(each, Uniform)}


def _packed(codes: Tensor, bits: int) -> Tensor:
    planes = np.unpackbits(codes.cpu().numpy().reshape(-1, 1), 1, bits, bitorder="little")
    return torch.from_numpy(np.packbits(planes, bitorder="little"))


def _unpacked(packed: Tensor, bits: int, shape: torch.Size) -> Tensor:
    if len(packed) != -(-shape.numel() * bits // 8):
        raise ValueError("the weights are for another shape")
    planes = np.unpackbits(packed.numpy(), count=shape.numel() * bits, bitorder="little")
    return torch.from_numpy(np.packbits(planes.reshape(-1, bits), 1, "little")).view(shape)


def save_detector(network: DetectionModel, path: Path) -> None:
    """Store the network alone. Uniform weights are stored as their levels' numbers, packed."""
    if network.recipe.method.file:
        network = _self_contained(network)
    state = network.state_dict()
    packed = {
        name: _packed(quantiser.encode(state.pop(name)), quantiser.bit_width)
        for name, quantiser in _uniform(network).items()
    }
    write(path, network, {"network": state, "packed": packed})


def load_detector(model: str | Path, image_size: Size | None = None) -> DetectionModel:
    """A shipped model, a run's best network or a checkpoint's, in eval mode.

    With an `image_size`, it takes pictures of that size, with the same weights and anchors.
    """
    path = checkpoint_of(model)
    header, groups = read(path)
    try:
        recipe = Recipe.model_validate(header["recipe"])
        if recipe.method.file:
            raise IrdcError(
                f"{path} needs a method's file, and only --resume runs that; use {BEST}"
            )
        classes = TypeAdapter(list[str]).validate_python(header["classes"])
        network, state = DetectionModel(recipe, classes, image_size), groups["network"]
        network.spec = replace(network.spec, threshold=header.get("threshold", THRESHOLD))
        network.trained_on = TypeAdapter(str | None).validate_python(header.get("trained_on"))
        uniform = _uniform(network)
        for name, packed in groups.get("packed", {}).items():
            codes = _unpacked(packed, uniform[name].bit_width, network.get_parameter(name).shape)
            step = state[f"{name}_quant.tensor_quant.step"]
            state[name] = uniform[name].decode(codes) * step
        network.load_state_dict(state)
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise IrdcError(f"the weights in {path} do not fit its recipe") from None
    for name, tensor in state.items():
        positive = name.endswith((".step", ".step.value"))
        checked = tensor.sqrt() if name.endswith("running_var") else tensor
        if not (checked.log() if positive else checked).isfinite().all():
            raise IrdcError(f"{path} is damaged: {name} has impossible values")
    return network.eval()


def open_network(name: str, classes: int, overrides: Sequence[str] = ()) -> DetectionModel:
    """A model, or a recipe's network with random weights. With overrides, a name is a recipe's."""
    if overrides or is_recipe(name):
        return random_model(load_recipe(name, overrides), list(map(str, range(classes))))
    return load_detector(name)
