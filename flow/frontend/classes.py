"""The names of a network's classes, in the order of its outputs."""

from pathlib import Path

import yaml

from irdc.hw.driver.errors import IrdcError
from irdc.model.data.files import MAX_LABEL_BYTES, parse_lines, read_bytes

_COCO = """person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear,
zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard, sports ball,
kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle, wine glass, cup,
fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut,
cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop, mouse, remote, keyboard,
cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors, teddy bear,
hair drier, toothbrush"""
_VOC = """aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog,
horse, motorbike, person, pottedplant, sheep, sofa, train, tvmonitor"""
SETS = {
    key: tuple(name.strip() for name in text.split(","))
    for key, text in {"coco": _COCO, "voc": _VOC}.items()
}


def parse_names(text: str | bytes, place: object) -> tuple[str, ...]:
    """YAML or JSON: a list of names, or numbers and names, perhaps under the key `names`."""
    try:
        names = yaml.load(text, yaml.BaseLoader)  # So that a class called "no" is not False.
    except yaml.YAMLError:
        raise IrdcError(f"{place} is not valid YAML or JSON") from None
    if isinstance(names, dict):
        names = names.get("names", names)
    if isinstance(names, dict):
        names = [names.get(str(number)) for number in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise IrdcError(f"{place} must list names, or give one for each number from 0")
    return tuple(name.strip() for name in names)


def class_names(given: str) -> tuple[str, ...]:
    """`coco`, `voc`, a YAML or JSON file, or a file with a name on each line."""
    if given.lower() in SETS:
        return SETS[given.lower()]
    path = Path(given)
    if not path.is_file():
        raise IrdcError(f"--classes must be coco, voc or a file, and there is no file {given}")
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        names = parse_names(read_bytes(path, MAX_LABEL_BYTES), path)
    else:
        names = tuple(parse_lines(path, str))
    if not names:
        raise IrdcError(f"{path} names no class")
    return names
