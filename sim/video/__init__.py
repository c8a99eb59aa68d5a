"""Runs a design that takes AXI4-Stream video, between cocotbext-axi's source and sinks."""

from .engine import SimulatedVideo, lines_of
from .job import Line, Outcome

__all__ = ["Line", "Outcome", "SimulatedVideo", "lines_of"]
