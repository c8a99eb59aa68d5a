"""From QONNX to the integer graph.

FINN's transformations take time that grows much faster than the graph, and leave transposes and
scales stranded at forks and joins. So FINN imports, streamlines and lowers one layer at a time
(`finn_steps`), and `walk` joins the layers up. Between two quantisers, it holds each of the file's
tensors as a sum of scaled integer tensors (`values`), and adds operators only where it must round.
"""

from irdc.flow.frontend.lowering.walk import lower

__all__ = ["lower"]
