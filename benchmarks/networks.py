"""The networks that the benchmarks measure. Only the flagship's shape was designed for the chip."""

from pathlib import Path

from irdc.flow import models
from irdc.flow.frontend.export import export
from irdc.model.integer.random_network import random_detector

SHAPES = {
    "small": {
        "size": (120, 160),
        "stem": 20,
        "blocks": [(20, 1), (44, 2), (44, 1), (72, 2), (72, 1)],
        "heads": [3, 5],
        "gated": [3],
        "classes": 3,
    },
    "large": {
        "size": (352, 416),
        "stem": 80,
        "blocks": [
            (80, 1),
            (80, 1),
            (160, 2),
            (160, 1),
            (160, 1),
            (320, 2),
            (320, 1),
            (320, 2),
            (320, 1),
        ],
        "heads": [5, 7, 9],
        "gated": [9],
        "classes": 11,
    },
    **{
        f"{depth} blocks": {
            "size": (64, 64),
            "stem": 32,
            "blocks": [(32, 1)] * depth,
            "heads": [depth],
        }
        for depth in (10, 100)
    },
}
BOARDS = {"flagship": "pynq-z2", "small": "pynq-z2", "large": "zcu104"}


def model_file(name: str, folder: Path) -> Path:
    if name == "flagship":
        return models.resolve("irdc-voc")
    path = folder / f"{name}.onnx"
    path.write_bytes(export(random_detector(**SHAPES[name])).SerializeToString())
    return path
