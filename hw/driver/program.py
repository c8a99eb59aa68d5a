"""A small network as a list of numpy steps, since a board has no ONNX runtime."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from .operators import OPERATORS, Array

BATCH = 16  # Inputs that go through together, which bounds the memory.


class Step(NamedTuple):
    operator: str
    inputs: Sequence[int]  # Counting the program's inputs, its constants, then each step's result
    options: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Program:
    constants: Sequence[Array]
    steps: Sequence[Step]
    outputs: Sequence[int] = (-1,)

    def run(self, *inputs: Array) -> list[Array]:
        values = [*(each.astype(np.float32) for each in inputs), *self.constants]
        for operator, operands, options in self.steps:
            values.append(OPERATORS[operator](*(values[n] for n in operands), **options))
        return [values[n] for n in self.outputs]

    def __call__(self, batch: Array) -> Array:
        """The first output for each of any number of inputs."""
        starts = range(0, len(batch), BATCH)
        return np.concatenate([self.run(batch[start : start + BATCH])[0] for start in starts])

    def to_bytes(self) -> bytes:
        """An npz file. Whole weights go in as bytes, which compress much faster than floats."""
        narrow = [_narrowed(values) for values in self.constants]
        file = io.BytesIO()
        np.savez_compressed(file, *narrow, steps=json.dumps(self.steps), outputs=self.outputs)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Program":
        try:
            with np.load(io.BytesIO(content)) as file:
                steps = [Step(*step) for step in json.loads(file["steps"].item())]
                stored = [file[name] for name in file.files if name.startswith("arr_")]
                outputs = file["outputs"].tolist() if "outputs" in file.files else cls.outputs
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
            raise ValueError("it is damaged") from None
        constants = [c.astype(np.float32) if c.dtype == np.int8 else c for c in stored]
        return cls(constants, steps, outputs)


def _narrowed(values: Array) -> Array:
    small = values.dtype == np.float32 and np.abs(values).max(initial=0) < 128
    return values.astype(np.int8) if small and not (values % 1).any() else values
