"""Drawn scenes, so that training works with no download: bright shapes on cluttered grounds.

Only its outline tells a shape's class. Colour, size, stretch and tilt are random.
"""

from pathlib import Path

import cv2
import numpy as np

from irdc.model.recipe.schema import Recipe

# Each class is a polygon with its corners evenly spaced in angle, at these radii, from the top.
OUTLINES = {
    "disc": np.ones(32),
    "square": np.tile([0.5**0.5, 1], 4),
    "star": np.tile([1, 0.45], 5),
    "triangle": np.ones(3),
}
HELD_OUT = 200  # Pictures in each of the validation and test splits.
MOST_SHAPES = 5
MOST_TILT = 0.3  # In radians.


def _background(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    patches = (rng.uniform(20, 110, 3) + rng.normal(0, 20, (4, 4, 3))).clip(0, 255)
    picture = cv2.resize(patches.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    for start, end in rng.integers(0, (width, height), (rng.integers(6), 2, 2)).tolist():
        cv2.line(picture, start, end, rng.integers(0, 256, 3).tolist(), 1, cv2.LINE_AA)
    return picture


def _polygon(name: str, radius: float, rng: np.random.Generator) -> np.ndarray:
    radii = radius * OUTLINES[name]
    angles = rng.uniform(-MOST_TILT, MOST_TILT) + np.arange(len(radii)) * 2 * np.pi / len(radii)
    corners = radii[:, None] * np.c_[np.sin(angles), -np.cos(angles)] * rng.uniform(0.85, 1, 2)
    return (corners - corners.min(0)).round().astype(np.int32)


def draw_scene(
    height: int, width: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[str, np.ndarray]]]:
    """An RGB picture, and the class and box (x1, y1, x2, y2) of each shape in it."""
    picture = _background(height, width, rng)
    taken = np.zeros((height, width), bool)
    shapes = []
    for name in rng.choice(list(OUTLINES), rng.integers(2, MOST_SHAPES + 1)).tolist():
        corners = _polygon(name, min(height, width) * rng.uniform(0.1, 0.25), rng)
        corners += rng.integers(0, (width, height) - corners.max(0))
        x1, y1, x2, y2 = box = np.r_[corners.min(0), corners.max(0) + 1]
        if taken[y1:y2, x1:x2].mean() > 0.1:
            continue
        taken[y1:y2, x1:x2] = True
        colour = rng.permutation([255, *rng.integers((130, 40), 256)])
        cv2.fillPoly(picture, [corners], colour.tolist(), cv2.LINE_AA)
        shapes.append((name, box))
    noise = rng.integers(-6, 7, picture.shape, np.int16)
    return (picture + noise).clip(0, 255).astype(np.uint8), shapes


def _annotation(height: int, width: int, shapes: list[tuple[str, np.ndarray]]) -> str:
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for name, (x1, y1, x2, y2) in shapes
    )
    size = f"<size><width>{width}</width><height>{height}</height><depth>3</depth></size>"
    return f"<annotation>{size}{objects}</annotation>\n"


def write_scenes(folder: Path, recipe: Recipe) -> None:
    """Draw a dataset in VOC's layout, with train, val and test splits."""
    partial = folder.with_name(f".{folder.name}.partial")
    for part in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (partial / part).mkdir(parents=True, exist_ok=True)
    held = min(HELD_OUT, recipe.scenes)
    splits = {"train": recipe.scenes, "val": held, "test": held}
    for number, (split, count) in enumerate(splits.items()):
        rng = np.random.default_rng([recipe.seed, 2, number])
        names = [f"{split}{index:05}" for index in range(count)]
        for name in names:
            picture, shapes = draw_scene(*recipe.image_size, rng)
            jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
            (partial / "JPEGImages" / f"{name}.jpg").write_bytes(jpeg)
            annotation = _annotation(*recipe.image_size, shapes)
            (partial / "Annotations" / f"{name}.xml").write_text(annotation)
        (partial / "ImageSets/Main" / f"{split}.txt").write_text("\n".join(names) + "\n")
    partial.rename(folder)
