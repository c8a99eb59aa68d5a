import numpy as np
import pytest
import torch
from torch import nn

from irdc.flow.frontend import qonnx_file
from irdc.flow.frontend.foreign import slack
from irdc.flow.frontend.lowering import lower
from irdc.flow.frontend.reference import Reference
from irdc.sim.foreign.layers import export


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def write(tmp_path):
    """Export layers that were trained on pixels from 0 to 1, or on `given` of those."""

    def write(*layers, shape=(3, 12, 16), given=lambda x: x, **options):
        batch = given(torch.rand(8, *shape))
        return export(nn.Sequential(*layers), batch, tmp_path / "network.onnx", **options)

    return write


@pytest.fixture
def agrees():
    """Check a file's integer graph against qonnx's executor, and give the graph.

    Each operator gets the file's own inputs, and may be one step off in this share of its values.
    """

    def check(path, share=0.002):
        model, reference = qonnx_file.load(path), Reference(path)
        graph = lower(model)
        image = np.random.default_rng(0).integers(0, 256, graph.input.shape, np.uint8)
        tensors = reference.run(image)

        def follow(operator, *values):
            found = operator.compute(*values)
            assert operator.output.low <= found.min() <= found.max() <= operator.output.high
            if not operator.reference or operator.reference.tensor not in tensors:
                return found
            name, scale, bias = operator.reference
            real = tensors[name].reshape(-1, *found.shape[:2]).transpose(1, 2, 0)
            wanted = np.rint((real - bias) / scale).astype(int)
            errors = np.abs(found - wanted)
            assert errors.max() <= max(1, slack(name)), name
            assert (errors > slack(name)).sum() <= np.ceil(share * errors.size), name
            return wanted

        outputs = graph.evaluate(image, follow)
        assert reference.check_outputs(tensors, outputs) == []
        assert all(np.ptp(output) for output in outputs)
        return graph

    return check
