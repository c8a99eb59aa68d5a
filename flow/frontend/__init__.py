"""QONNX in: reading, tidying and lowering a network to the integer graph."""
