"""The frozen network: Brevitas layers in which every tensor holds integers.

The constructors take real-valued gains, biases and thresholds, in units of one step of the
tensors that they connect, and do all of the rounding. QONNX computes in float32 and rounds ties to
even, while hardware rounds them up. So gains are integers over powers of two, biases keep results
off ties, and every intermediate is shown to stay below 2**24, where float32 is exact.
"""
