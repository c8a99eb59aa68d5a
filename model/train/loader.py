"""Training batches. Each depends only on the seed and its number, so a resumed run repeats."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import Tensor

from irdc.model.data import Dataset, Sample
from irdc.model.recipe.schema import Recipe
from irdc.model.train.augment import Picture, augment
from irdc.model.train.tasks.base import Truth

MEMORY_BYTES = 2 << 30  # Pictures past this are decoded each time they are used.


def _decode(sample: Sample, recipe: Recipe) -> Picture:
    """The picture, no larger than augmentation can show it."""
    pixels: np.ndarray = sample.read()
    height, width = recipe.image_size
    scale = min(height / pixels.shape[0], width / pixels.shape[1]) * recipe.augment.scale[1]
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
        images = min(recipe.epochs * len(dataset), recipe.max_images or np.inf)
        self.steps = int(np.ceil(images / (recipe.batch_size * processes)))
        self.shares = _shares(dataset, recipe.augment.balance)
        self.orders: dict[int, np.ndarray] = {}
        each = 3 * np.prod(recipe.image_size) * recipe.augment.scale[1] ** 2 * 0.75
        seen_again = images > len(dataset)  # Otherwise there is nothing to gain by keeping them.
        held = dataset.samples[: int(MEMORY_BYTES / each) * seen_again]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            self.decoded = list(pool.map(lambda sample: _decode(sample, recipe), held))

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

        def another() -> Picture:
            return self._picture(int(rng.integers(len(self.dataset))))

        positions = range(number * recipe.batch_size, (number + 1) * recipe.batch_size)
        pictures = [
            augment(self._picture(self._index(position)), another, size, recipe.augment, rng)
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
