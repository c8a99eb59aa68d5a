"""What every task takes and gives."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from irdc.hw.driver.spec import Spec

SUMMED_KL = 0.01  # IR-DC Net's loss weight, for a divergence summed over a picture's boxes


class Truth(NamedTuple):
    """The boxes of a batch, in one list."""

    pictures: Tensor  # [n], indices into the batch
    boxes: Tensor  # [n, 4]
    labels: Tensor  # [n]; −1 is an unlabelled region
    ignore: Tensor  # [n]: neither to be found nor background

    def select(self, mask: Tensor) -> "Truth":
        return Truth(*(field[mask] for field in self))


class Outputs(NamedTuple):
    """A network's outputs for a batch, and its RoI head, if it has one."""

    heads: Sequence[Tensor]
    regions: Callable[[Tensor], Tensor]


class TaskLosses(NamedTuple):
    """The loss terms, and for each picture the [n, 4] boxes and [n, classes] scores before NMS."""

    terms: dict[str, Tensor]
    boxes: Sequence[Tensor] | Tensor = ()
    scores: Sequence[Tensor] | Tensor = ()


Task = Callable[[Spec, Outputs, Truth, Outputs | None], TaskLosses]


def in_rows(heads: Sequence[Tensor], columns: int) -> Tensor:
    """[pictures, n, columns] in float32: by head, row, column and anchor."""
    rows = [head.permute(0, 2, 3, 1).reshape(len(head), -1, columns) for head in heads]
    return torch.cat(rows, 1).float()


def softmax_divergence(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Σ p·log(p / q) for each row, where p is the teacher's softmax (IR-DC Net, eq. 10)."""
    ours, theirs = logits.log_softmax(-1), teacher_logits.log_softmax(-1)
    return functional.kl_div(ours, theirs, reduction="none", log_target=True).sum(-1)
