"""For each kind of head, the losses of its outputs against the labels and a teacher's outputs."""

from irdc.hw.driver.spec import ANCHOR_FREE, CLASSIFIER, FASTER_RCNN, SSD
from irdc.model.train.tasks import anchor_free, classifier, faster_rcnn, ssd
from irdc.model.train.tasks.base import Task

TASKS: dict[str, Task] = {
    ANCHOR_FREE: anchor_free.criterion,
    SSD: ssd.criterion,
    FASTER_RCNN: faster_rcnn.criterion,
    CLASSIFIER: classifier.criterion,
}
