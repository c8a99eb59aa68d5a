"""A network's layers and their sizes, before any has weights or a quantiser."""

from irdc.model.networks.plan.heads import Output, Plan, plan_of
from irdc.model.networks.plan.layers import Conv, Pool

__all__ = ["Conv", "Output", "Plan", "Pool", "plan_of"]
