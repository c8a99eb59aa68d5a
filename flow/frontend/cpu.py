"""The `cpu` back end: the accelerator's part of a network, run by ONNX Runtime.

Every intermediate of a frozen network is an integer below 2**24, so float32 gives the same result
in whatever order it adds.
"""

import numpy as np
import onnx

from irdc.flow.frontend import qonnx_file, runtime
from irdc.flow.frontend.outputs import output_step
from irdc.flow.frontend.source import Source
from irdc.flow.graph import onnx_file
from irdc.hw.driver.bundle import Bundle


class IntegerNetwork:
    """Runs a bundle's integer graph in numpy. That is slower, and exactly what the board does."""

    def __init__(self, bundle: Bundle) -> None:
        self.spec = bundle.spec
        self._graph = onnx_file.load(bundle.folder / onnx_file.FINN_GRAPH)

    def run(self, image: np.ndarray) -> list[np.ndarray]:
        return [head.astype(np.int16) for head in self._graph.evaluate(image)]


class CpuNetwork:
    """Runs a loaded model on letterboxed pictures, and gives each head as the accelerator does."""

    def __init__(self, model: onnx.ModelProto) -> None:
        source = Source(model)
        self.spec = qonnx_file.spec_of(model)
        self._input, self._outputs = source.input, source.outputs
        self._steps = [output_step(source, name) for name in source.outputs]
        self._session = runtime.session(source, [source.input], list(dict.fromkeys(source.outputs)))

    def run(self, image: np.ndarray) -> list[np.ndarray]:
        """uint8 [height, width, 3] to one int16 [rows, columns, channels] for each head."""
        planes = image.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        outputs = self._session.run(self._outputs, {self._input: planes})
        return [
            np.rint(output.reshape(-1, head.rows, head.columns).transpose(1, 2, 0) / step).astype(
                np.int16
            )
            for output, step, head in zip(outputs, self._steps, self.spec.heads, strict=True)
        ]
