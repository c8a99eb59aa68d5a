"""Without PyTorch, a shipped model is still compiled, verified, evaluated and run."""

import lzma
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from irdc.flow import models
from irdc.flow.cli import TRAINING_PACKAGES
from irdc.flow.frontend.export import export
from irdc.model import catalog

ROOT = Path(__file__).parents[2]
SCRIPT = f"""
import sys

class Absent:
    def find_spec(self, name, *_):
        if name in {TRAINING_PACKAGES}:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Absent())
from irdc.flow.cli import main
print([main(line.split()) for line in sys.stdin])
"""
COMMANDS = """\
build model.onnx --board pynq-z2 --no-vivado -o dataflow
verify dataflow --limit 1
detect irdc-voc samples -o found
explore model.onnx --board pynq-z2
list
train scenes
"""


def test_the_commands_need_no_pytorch(tmp_path):
    (tmp_path / "model.onnx").symlink_to(ROOT / "tests/stored/model.onnx")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], input=COMMANDS, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.endswith("[0, 0, 0, 0, 0, 1]\n"), done.stderr
    assert done.stderr.endswith("which `make setup` installs\n")
    assert (ROOT / "requirements.excluded").read_text().splitlines()[1:] == [*TRAINING_PACKAGES]


@pytest.mark.parametrize("name", catalog.models())
def test_a_shipped_export_is_what_the_exporter_gives(name):
    """If this fails, run `make zoo`."""
    stored = models.shipped_export(catalog.checkpoint_of(name)).read_bytes()
    shipped, fresh = onnx.load_from_string(lzma.decompress(stored)), export(models.frozen(name))
    assert [*shipped.metadata_props] == [*fresh.metadata_props]
    assert [node.op_type for node in shipped.graph.node] == [n.op_type for n in fresh.graph.node]
    for pair in zip(shipped.graph.initializer, fresh.graph.initializer, strict=True):
        np.testing.assert_array_equal(*map(onnx.numpy_helper.to_array, pair))
