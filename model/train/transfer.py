"""Starting from a trained network whose classes, or shape, may differ."""

from typing import Any

import torch

from irdc.hw.driver.spec import ANCHOR_FREE, BOX_CHANNELS, CLASSIFIER, SSD
from irdc.model.data.names import match_classes
from irdc.model.networks.layers import Conv
from irdc.model.networks.model import DetectionModel
from irdc.model.recipe import checked
from irdc.model.recipe.schema import Recipe

# The settings that belong to a network, whatever it learns.
INHERITED: dict[str, Any] = {
    "network": True,
    "method": True,
    "image_size": True,
    "compile": True,
    "optimiser": {"muon", "clip", "backbone", "fixed"},
}


def with_defaults_of(source: DetectionModel, recipe: Recipe) -> Recipe:
    """The recipe, with the source's value for each inherited key that it leaves out."""
    settings = source.recipe.model_dump(include=INHERITED)
    for key, value in recipe.model_dump(exclude_unset=True).items():
        settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
    return checked(settings, f"starting from {recipe.start}")


def _meanings(kind: str, labels: list[int], channels: int) -> list[tuple]:
    """What each channel of a layer that depends on the classes stands for."""
    box = [("box", n) for n in range(BOX_CHANNELS)]
    scores: list[tuple] = [("score", label) for label in labels]
    if kind == CLASSIFIER:
        return scores
    if kind == ANCHOR_FREE:
        return box + scores
    if kind == SSD:
        each = [*box, ("background",), *scores]
        return [(anchor, *one) for anchor in range(channels // len(each)) for one in each]
    return [*((*one, label) for label in labels for one in box), ("background",), *scores]


def _class_layers(network: DetectionModel) -> dict[str, Conv]:
    blueprint = network.blueprint
    nodes = [blueprint.roi_output] if blueprint.roi_output else blueprint.outputs
    return network.convs([node.name for node in nodes])


@torch.no_grad()
def transfer(source: DetectionModel, network: DetectionModel) -> None:
    """Copy each tensor that fits, and the outputs for boxes and for classes of one name."""
    kind, new, old = network.spec.kind, _class_layers(network), _class_layers(source)
    theirs = source.state_dict()
    for name, tensor in network.state_dict().items():
        fits = name in theirs and theirs[name].shape == tensor.shape
        if fits and name.rpartition(".")[0] not in new | old:
            tensor.copy_(theirs[name])

    known = match_classes(network.classes, source.classes)
    labels = [known.get(name, -1) for name in network.classes]
    for name in new.keys() & old.keys() if kind == source.spec.kind else ():
        head, learned = new[name], old[name]
        if head.weight.shape[1:] == learned.weight.shape[1:]:
            had = _meanings(kind, list(range(len(source.classes))), learned.out_channels)
            rows = {meaning: row for row, meaning in enumerate(had)}
            for row, meaning in enumerate(_meanings(kind, labels, head.out_channels)):
                if meaning in rows:
                    for ours, known_values in zip(
                        head.parameters(), learned.parameters(), strict=True
                    ):
                        ours[row] = known_values[rows[meaning]]
