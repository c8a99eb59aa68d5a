"""From QONNX to a FINN graph of hardware layers.

FINN's transformations take time that grows much faster than the graph, and leave transposes
and scales stranded at forks and joins. So the graph is cut into chains at forks, joins and
multi-bit quantisers (`cut`), FINN streamlines and lowers each chain (`runs`, `finn_steps`), and its
layers are given their RTL (`specialise`).
"""
