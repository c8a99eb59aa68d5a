"""`irdc import`: records what a graph cannot say about itself, and calibrates a float one."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import onnx

from irdc.flow.frontend import classes, foreign, qonnx_file
from irdc.flow.frontend.calibration import calibrate
from irdc.flow.frontend.calibration.report import Report
from irdc.flow.frontend.foreign import Description
from irdc.flow.frontend.lowering import lower
from irdc.flow.frontend.resize import resize_foreign
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.letterbox import read_image
from irdc.hw.driver.spec import YOLOV3, YOLOV5, Spec
from irdc.hw.progress import working
from irdc.model import outputs
from irdc.model.data.files import Tree

PURPOSE = "import"


class Imported(NamedTuple):
    description: Description
    spec: Spec
    macs: int
    report: Report | None
    assumed: bool  # Whether nobody has stated its normalisation.


def choose_pictures(places: Sequence[Path], count: int) -> list[Path]:
    """At most `count`, spread evenly over these files and folders."""
    if absent := [place for place in places if not place.exists()]:
        raise IrdcError(f"{absent[0]} does not exist")
    found = [
        path
        for place in places
        for path in (sorted(Tree(place).pictures) if place.is_dir() else [place])
    ]
    if not found:
        raise IrdcError(f"there are no pictures in {', '.join(map(str, places))}")
    return [found[n] for n in np.linspace(0, len(found) - 1, min(count, len(found)), dtype=int)]


def _described(model: onnx.ModelProto, stated: Mapping[str, Any]) -> Description:
    """Take what the user left out from an earlier import, or from the file's metadata."""
    earlier, names = qonnx_file.description_of(model), qonnx_file.notes(model).get("names")
    description = msgspec.structs.replace(earlier, **stated)
    if description.head and not description.classes and names:  # As Ultralytics exports them.
        description = msgspec.structs.replace(
            description, classes=classes.parse_names(names, "its metadata")
        )
    if bool(description.head) != bool(description.classes):
        raise IrdcError("for boxes, give both --head and --classes")
    if "anchors" in stated and description.head not in (YOLOV3, YOLOV5):
        raise IrdcError(f"--anchors are for a {YOLOV3} or {YOLOV5} head only")
    return description


def _with_input(model: onnx.ModelProto, description: Description, bgr: bool | None) -> Description:
    """Take the normalisation that the user left out from an earlier import, or from the graph."""
    earlier = qonnx_file.description_of(model)
    if bgr is None:
        bgr = bool(earlier.normalisation and earlier.normalisation.bgr)
    found = foreign.normalisation_of(foreign.prepare(copy.deepcopy(model)), description)
    found = msgspec.structs.replace(found, bgr=bgr)
    if earlier.calibrated and found != earlier.normalisation:
        raise IrdcError(
            f"it was calibrated for {earlier.normalisation}: "
            "for another input, calibrate the float file again"
        )
    return msgspec.structs.replace(description, normalisation=found)


def import_model(
    path: Path,
    output: Path,
    stated: Mapping[str, Any],
    *,
    bgr: bool | None = None,
    image_size: tuple[int, int] | None = None,
    pictures: Sequence[Path] = (),
) -> Imported:
    """Write a file that every command takes. `stated` holds some fields of a `Description`."""
    outputs.check(output, PURPOSE)
    model, report = qonnx_file.read(path), None
    if pictures and output.exists() and output.samefile(path):
        raise IrdcError(f"{output} is the float network: give the 8-bit one another name")
    images = map(read_image, pictures)
    with qonnx_file.naming(path):
        if qonnx_file.is_export(model):
            raise IrdcError("irdc exported it, so it needs no import")
        description = _described(model, stated)
        if image_size:
            description = resize_foreign(model, description, *image_size)
        assumed, description = not description.normalisation, _with_input(model, description, bgr)
        if pictures:
            with working("Calibrating"):
                report = calibrate(model, description, images)
            description = msgspec.structs.replace(description, calibrated=True)
        qonnx_file.record_description(model, description)
        qonnx_file.record(model, {qonnx_file.TRAINED_ON: ""})
        model.producer_name = outputs.mark(PURPOSE)
        content = model.SerializeToString()
        with working("Checking that it can be built"):
            graph = lower(qonnx_file.accelerated(model))
    outputs.write(output, content, PURPOSE)
    return Imported(description, qonnx_file.spec_of(model), graph.macs, report, assumed)
