"""From a recipe to a finished run: data, teacher, starting weights and the loop."""

from collections.abc import Set
from pathlib import Path

import cv2
import torch

from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER
from irdc.model import catalog, checkpoint
from irdc.model.checkpoint import build_detector, check_recipe, load_detector
from irdc.model.data import Dataset, fingerprints, training_sets
from irdc.model.data.scenes import write_scenes
from irdc.model.networks.model import DetectionModel
from irdc.model.recipe import load_recipe
from irdc.model.recipe.schema import TWIN, Recipe
from irdc.model.train import runs
from irdc.model.train.machine import Machine
from irdc.model.train.start import initialise
from irdc.model.train.trainer import Trainer
from irdc.model.train.transfer import with_defaults_of


def _record(recipe: Recipe, folder: Path, machine: Machine) -> None:
    if machine.leads:
        runs.record(recipe, folder)


def _data(recipe: Recipe, folder: Path, machine: Machine) -> tuple[str, ...]:
    if recipe.data:
        return recipe.data
    if not recipe.scenes:
        raise IrdcError("this recipe needs pictures to learn from; give --data")
    scenes = folder / runs.SCENES
    if machine.leads and not scenes.exists():
        _record(recipe, folder, machine)
        machine.say(f"Drawing {recipe.scenes:,} scenes.")
        write_scenes(scenes, recipe)
    machine.wait()
    return (str(scenes.resolve()),)


def teacher_recipe(recipe: Recipe) -> Recipe | None:
    """The recipe of the teacher, unless there is none or it is trained already."""
    if recipe.teacher == TWIN:
        return recipe.twin()
    if not catalog.is_recipe(recipe.teacher):
        return None
    shared = {
        key: getattr(recipe, key) for key in ("data", "classes", "fold", "seed", "image_size")
    }
    return load_recipe(recipe.teacher).model_copy(update=shared)


def _check_teacher(network: DetectionModel, teacher: DetectionModel) -> None:
    name = network.recipe.teacher
    if teacher.classes != network.classes:
        raise IrdcError(f"the teacher {name} knows other classes than the data's")
    ours, theirs = (
        [(h.stride, h.anchors, h.anchors and h.cells) for h in each.spec.heads]
        for each in (network, teacher)
    )
    if (teacher.spec.kind, theirs) != (network.spec.kind, ours):
        raise IrdcError(f"the teacher {name} has other heads, strides or anchors than the network")
    stages, taught = ([x.stride for x in each.blueprint.features] for each in (network, teacher))
    if any(network.recipe.loss.features) and stages != taught[: len(stages)]:
        raise IrdcError(f"the teacher {name} has other stages; set loss.features=[0, 0]")


def _teacher(
    network: DetectionModel, recipe: Recipe, folder: Path, machine: Machine
) -> DetectionModel:
    """Load the teacher. If it is a recipe, train it first, in a folder within the run's."""
    source: str | Path = recipe.teacher
    if its_recipe := teacher_recipe(recipe):
        source = folder / runs.TEACHER
        if not (folder / catalog.LAST).exists():
            _check_teacher(network, build_detector(its_recipe, network.classes))
            _record(network.recipe, folder, machine)
            train(its_recipe, source)
    teacher = load_detector(source)
    _check_teacher(network, teacher)
    return teacher


def _datasets(recipe: Recipe, trained: Set[bytes], machine: Machine) -> tuple[Dataset, Dataset]:
    """The training and validation sets. The weights have already learned from `trained`."""
    names = ", ".join(recipe.data)
    machine.say(f"Reading and checking {names}.")
    training, validation, *_ = training_sets(
        recipe.data,
        crops=recipe.network.head == CLASSIFIER,
        fold=recipe.fold,
        classes=recipe.classes,
        trained=trained,
    )
    for use, dataset in ("training", training), ("validation", validation):
        if all(sample.ignore.all() for sample in dataset):
            raise IrdcError(f"the {use} pictures of {names} have no labelled object")
    if validation[0].fingerprint in trained:
        machine.say("The starting weights were trained on the validation pictures.")
    return training, validation


def train(recipe: Recipe, folder: Path) -> float:
    """Train into a folder, or go on from its last checkpoint. Gives the best validation mAP."""
    cv2.setNumThreads(0)  # Its pictures are small, and its threads would fight with torch's.
    start = load_detector(recipe.start) if recipe.start else None
    if start:
        recipe = with_defaults_of(start, recipe)
    machine = Machine(recipe)
    check_recipe(recipe)  # Its mistakes are named before anything is written.
    located = recipe.model_copy(update={"data": _data(recipe, folder, machine)})
    trained = fingerprints.unpack(start.trained_on if start else None)
    if (folder / catalog.LAST).exists():
        trained |= fingerprints.unpack(checkpoint.read(folder / catalog.LAST)[0].get("trained_on"))
    training, validation = _datasets(located, trained, machine)

    torch.manual_seed(recipe.seed)
    network = build_detector(recipe, training.classes, pretrained=not start)
    teacher = _teacher(network, located, folder, machine) if recipe.teacher else None
    initialise(network, start, teacher, training)
    trained |= fingerprints.unpack(teacher.trained_on if teacher else None)
    network.trained_on = fingerprints.pack(trained | {sample.fingerprint for sample in training})

    machine.say(
        f"Training {folder} on {len(training):,} pictures of {len(training.classes)} classes, "
        f"validating on {len(validation):,}: {machine.processes} × {machine.device.type}, "
        f"{str(machine.dtype).removeprefix('torch.')}."
    )
    torch.manual_seed(recipe.seed)  # The same, whether or not a teacher has just been trained.
    trainer = Trainer(network, teacher, training, validation, folder, machine)
    _record(recipe, folder, machine)
    trainer.run()
    machine.wait()
    return trainer.validator.choice.best
