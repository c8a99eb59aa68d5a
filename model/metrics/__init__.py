"""Average precision, by each benchmark's own rules."""

from irdc.model.metrics.detections import Detections
from irdc.model.metrics.outcomes import Curve
from irdc.model.metrics.report import Report
from irdc.model.metrics.scoring import assess, evaluate

__all__ = ["Curve", "Detections", "Report", "assess", "evaluate"]
