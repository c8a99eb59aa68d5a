"""Which pictures a model was trained on, so that they are not scored."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from safetensors import safe_open

from irdc.flow import models
from irdc.flow.frontend import qonnx_file
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER, Spec
from irdc.model import catalog
from irdc.model.data import fingerprints, training_sets
from irdc.model.data.names import match_classes


def _stored(model: str | Path) -> tuple[str | None, Sequence[str]]:
    """The model's fingerprints, and the data that its recipe names, as far as it has either."""
    if models.is_bundle(model) or models.is_onnx_file(model):
        notes = qonnx_file.notes(qonnx_file.read(models.resolve(model)))
        return notes.get(qonnx_file.TRAINED_ON), ()
    with safe_open(catalog.checkpoint_of(model), "np") as file:
        header = json.loads(file.metadata()["irdc"])
    return header.get("trained_on"), header["recipe"].get("data", ())


def trained_on(model: str | Path, spec: Spec, data: Sequence[str | Path]) -> frozenset[bytes]:
    """The fingerprints of the pictures that a model has learned from.

    Models from irdc 0.1 have no such record. They are taken to have learned from their recipe's
    data or, if that has moved, from `data`, provided that it has their classes and no others.
    """
    record, folders = _stored(model)
    if record is not None:
        return fingerprints.unpack(record)
    known = bool(folders) and all(Path(folder).exists() for folder in folders)
    logging.disable(logging.WARNING)  # Faults in pictures that are not scored do not matter here.
    try:
        training, _ = training_sets(folders if known else data, crops=spec.kind == CLASSIFIER)
    except IrdcError:
        return frozenset()
    finally:
        logging.disable(logging.NOTSET)
    shared = match_classes(spec.classes, training.classes)
    same = known or len(shared) == len(spec.classes) == len(training.classes)
    return frozenset(sample.fingerprint for sample in training) if same else frozenset()
