"""Training batches. Each depends only on the seed and its number, so a resumed run repeats."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import Tensor

from irdc.model.data import Dataset, Sample
from irdc.model.progress import counted
from irdc.model.recipe.schema import Recipe
from irdc.model.train.augment import Picture, augment, random_tile
from irdc.model.train.tasks.base import Truth

MEMORY_BYTES = 2 << 30  # Pictures past this are decoded each time they are used.
AUTO_IMAGES = 300  # With epochs = "auto", a run sees this many times √(pictures in the set).


def _scale(sample: Sample, recipe: Recipe) -> float:
    """How far a picture can shrink and still be as large as augmentation shows it."""
    height, width = recipe.image_size
    fit = min(height / sample.height, width / sample.width)
    return 1 if recipe.augment.tiles else min(1, fit * recipe.augment.scale[1])


def _decode(sample: Sample, recipe: Recipe) -> Picture:
    pixels: np.ndarray = sample.read()
    scale = _scale(sample, recipe)
    if scale < 1:
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    boxes = np.concatenate([sample.boxes, sample.regions]) / ((sample.width, sample.height) * 2)
    regions = len(sample.regions)
    return Picture(
        pixels,
        boxes.clip(0, 1) * (pixels.shape[1::-1] * 2),
        np.append(sample.labels, np.full(regions, -1)),
        np.append(sample.ignore, np.full(regions, True)),
    )


def _shares(dataset: Dataset, balance: float) -> np.ndarray:
    """How often each picture comes in an epoch, on average: more if it shows a rare class."""
    shown = [np.unique(sample.labels[~sample.ignore]) for sample in dataset]
    counts = np.bincount(np.concatenate(shown))
    rarest = np.array([counts[labels].min(initial=len(dataset)) for labels in shown])
    weights = np.maximum(rarest, len(dataset) / 50) ** -balance
    return weights / weights.mean()


class Batches(torch.utils.data.Dataset):
    def __init__(self, dataset: Dataset, recipe: Recipe, processes: int) -> None:
        self.dataset = dataset
        self.recipe = recipe
        self.processes = processes
        epochs = AUTO_IMAGES / len(dataset) ** 0.5 if recipe.epochs == "auto" else recipe.epochs
        images = min(epochs * len(dataset), recipe.max_images or np.inf)
        self.steps = int(np.ceil(images / (recipe.batch_size * processes)))
        self.shares = _shares(dataset, recipe.augment.balance)
        self.orders: dict[int, np.ndarray] = {}
        sizes = np.cumsum([3 * s.width * s.height * _scale(s, recipe) ** 2 for s in dataset])
        seen_again = images > len(dataset)  # Otherwise there is nothing to gain by keeping them.
        held = dataset.samples[: np.searchsorted(sizes, MEMORY_BYTES) * seen_again]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            pictures = pool.map(lambda sample: _decode(sample, recipe), held)
            self.decoded = list(counted(pictures, "Loading", len(held)))

    def _picture(self, index: int) -> Picture:
        if index < len(self.decoded):
            return self.decoded[index]
        return _decode(self.dataset[index], self.recipe)

    def _index(self, position: int) -> int:
        """Which picture comes at a position in the run."""
        count = len(self.dataset)
        epoch, place = divmod(position, count)
        if epoch not in self.orders:
            rng = np.random.default_rng([self.recipe.seed, 0, epoch])
            drawn = np.searchsorted(self.shares.cumsum(), np.arange(count) + rng.random())
            self.orders = {epoch: rng.permutation(drawn.clip(max=count - 1))}
        return self.orders[epoch][place]

    def __getitem__(self, number: int) -> tuple[Tensor, Truth]:
        """Process r's batch at step s has the number s · processes + r."""
        recipe = self.recipe
        rng = np.random.default_rng([recipe.seed, 1, number])
        size = recipe.size_at(number // self.processes / self.steps)

        def view(index: int) -> Picture:
            picture, share = self._picture(index), recipe.augment.tiles
            cropped = share and rng.random() < share
            return random_tile(picture, recipe.image_size, rng) if cropped else picture

        def another() -> Picture:
            return view(int(rng.integers(len(self.dataset))))

        positions = range(number * recipe.batch_size, (number + 1) * recipe.batch_size)
        pictures = [
            augment(view(self._index(position)), another, size, recipe.augment, rng)
            for position in positions
        ]
        pixels, boxes, labels, ignore = zip(*pictures, strict=True)
        truth = Truth(
            torch.from_numpy(np.repeat(np.arange(len(pictures)), [len(each) for each in labels])),
            torch.from_numpy(np.concatenate(boxes)).float(),
            torch.from_numpy(np.concatenate(labels)),
            torch.from_numpy(np.concatenate(ignore)),
        )
        return torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2), truth
