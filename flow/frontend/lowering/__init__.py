"""From QONNX to the integer graph.

FINN's transformations take time that grows much faster than the graph, and leave transposes
and scales stranded at forks and joins. So the graph is cut into segments at forks, joins and
multi-bit quantisers (`cut`), FINN streamlines and lowers each segment (`runs`, `finn_steps`), and
the nodes that are left become operators (`specialise`).
"""

from irdc.flow.frontend.lowering.cut import lower

__all__ = ["lower"]
