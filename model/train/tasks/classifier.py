"""A classifier's loss: cross entropy."""

from torch.nn import functional

from irdc.hw.driver.spec import Spec
from irdc.model.train.tasks.base import Outputs, TaskLosses, Truth, softmax_divergence


def criterion(spec: Spec, ours: Outputs, truth: Truth, teacher: Outputs | None) -> TaskLosses:
    logits = ours.heads[0].flatten(1).float()
    total = functional.cross_entropy(logits[truth.pictures], truth.labels, reduction="sum")
    terms = {"class": total / max(len(truth.labels), 1)}
    if teacher:
        terms["kl"] = softmax_divergence(logits, teacher.heads[0].flatten(1).float()).mean()
    return TaskLosses(terms)
