"""A network's layers and their sizes, before any has weights or a quantiser."""

from irdc.model.plan.heads import Output, Plan, plan_of
from irdc.model.plan.layers import Conv, Pool

__all__ = ["Conv", "Output", "Plan", "Pool", "plan_of"]
