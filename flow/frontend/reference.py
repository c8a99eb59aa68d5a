"""A user's file, exactly as it is, run by qonnx's executor. `verify` compares with this."""

import copy
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from qonnx.core.onnx_exec import execute_node

from irdc.flow.frontend import foreign, logits, qonnx_file
from irdc.flow.frontend.forms import OLD_DOMAINS
from irdc.flow.frontend.forms.channels_last import NCHW
from irdc.flow.frontend.nodes import (
    TO_FIRST,
    TO_LAST,
    is_channels_last,
    opset,
    picture_input,
    shapes,
)
from irdc.flow.frontend.normalisation import RAW
from irdc.flow.frontend.outputs import ROUNDED, output_step
from irdc.flow.frontend.source import Source
from irdc.flow.graph.form import QONNX
from irdc.hw.driver.errors import IrdcError

Tensors = dict[str, np.ndarray]

_SLACK = foreign.slack(ROUNDED) + 0.5
_TAIL_TOLERANCE = 1e-3  # Of an output's largest value.


class Reference:
    """`outputs` are the file's, and `source` is the part of it that the accelerator runs."""

    def __init__(self, path: Path) -> None:
        onnxruntime.set_default_logger_severity(3)  # It remarks on each opset that qonnx picks.
        self._model = model = qonnx_file.read(path)
        self.outputs = [output.name for output in model.graph.output]
        self._shapes = shapes(model)
        self._opsets = {each.domain: each.version for each in model.opset_import}
        self._constants = {
            each.name: numpy_helper.to_array(each) for each in model.graph.initializer
        }

        self.frozen = qonnx_file.is_frozen(model)
        self._normalisation, self._results = RAW, [[name] for name in self.outputs]
        if not qonnx_file.is_export(model):
            source = foreign.prepare(copy.deepcopy(model))
            description = qonnx_file.description_of(model)
            self._normalisation = foreign.normalisation_of(source, description)
            maps = logits.find(source, description.head) if description.head else None
            self._results = maps or [[name] for name in source.outputs]
        loaded = qonnx_file.accelerated(copy.deepcopy(model))
        self.source, self._spec = Source(loaded), qonnx_file.spec_of(loaded)

    def _execute(self, node: onnx.NodeProto, tensors: Tensors) -> None:
        """qonnx needs types and shapes, which files often lack, so give it those of the values."""
        inputs = {name: tensors[name] for name in node.input if name}
        infos = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output]
        context = inputs | {"": None}
        for name in node.output:
            context[name] = np.empty(self._shapes.get(name, ()), np.float32)
        version = self._opsets.get(node.domain, 1) if node.domain else opset(self._model)
        if node.op_type == "Trunc":  # Files say the wrong version of it as often as the right one.
            version = len(node.input) - 4
        if node.domain in OLD_DOMAINS:
            node.domain = QONNX
        try:
            execute_node(node, context, helper.make_graph([], "node", infos, results), version)
        except Exception as error:  # ONNX Runtime's errors have no base class of their own.
            cause = str(error).partition("\n")[0]
            raise IrdcError(f"qonnx cannot run the file's node {node.name!r}: {cause}") from None
        tensors |= {name: np.asarray(context[name]) for name in node.output}

    def run(self, image: np.ndarray) -> Tensors:
        """Every tensor, for RGB bytes of the network's size. Each `x` is there as `x:nchw` too."""
        picture = picture_input(self._model.graph)
        kind, last = picture.type.tensor_type, is_channels_last(picture)
        planes = self._normalisation.apply(image, kind.shape.dim[3 if last else 1].dim_value)
        batch = max(kind.shape.dim[0].dim_value, 1)
        feed = (planes.transpose(TO_LAST) if last else planes).repeat(batch, 0)
        tensors = self._constants | {
            picture.name: feed.astype(helper.tensor_dtype_to_np_dtype(kind.elem_type))
        }
        with warnings.catch_warnings(action="ignore"):
            for node in self._model.graph.node:
                self._execute(node, tensors)
        if batch > 1:
            tensors = {name: x[:1] if x.shape[:1] == (batch,) else x for name, x in tensors.items()}
        tensors |= {
            name + NCHW: x.transpose(TO_FIRST) for name, x in tensors.items() if x.ndim == 4
        }
        rounded = (name for name in self.source.live if name.endswith(ROUNDED))
        return tensors | {name: self._saturated(tensors, name) for name in rounded}

    def _saturated(self, tensors: Tensors, name: str) -> np.ndarray:
        """The file's values for an output that irdc gave a quantiser, as far as that reaches."""
        span = self.source.quantiser(self.source.producers[name]).span
        return tensors[name.removesuffix(ROUNDED)].clip(*span)

    def _real(self, tensors: Tensors, name: str) -> np.ndarray:
        """The file's values for one of the accelerator's outputs."""
        if name in tensors:
            return tensors[name]
        return np.concatenate(
            [self._real(tensors, part) for part in self.source.producers[name].input], 1
        )

    def check_outputs(self, tensors: Tensors, heads: Sequence[np.ndarray]) -> list[str]:
        """The outputs, of the accelerator or the tail, that differ from the file's.

        The tail is given the file's own values, so that only its own arithmetic can differ.
        """
        faults, reals = [], []
        for name, found in zip(self.source.outputs, heads, strict=True):
            reals.append(self._real(tensors, name).reshape(1, -1, *found.shape[:2]))
            steps = reals[-1][0].transpose(1, 2, 0) / output_step(self.source, name)
            if np.abs(steps - found).max() > _SLACK:
                faults.append(name.removesuffix(ROUNDED))
        if self._spec.tail:
            for parts, found in zip(self._results, self._spec.tail.run(*reals), strict=True):
                wanted = (
                    np.concatenate([tensors[name] for name in parts], 1)
                    if parts[1:]
                    else tensors[parts[0]]
                )
                if np.abs(found - wanted).max() > _TAIL_TOLERANCE * np.abs(wanted).max():
                    faults.append(parts[0])
        return faults
