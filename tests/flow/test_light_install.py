"""Without PyTorch, a shipped model is still compiled, run and evaluated."""

import lzma
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from PIL import Image

from irdc.flow import models
from irdc.flow.cli import TRAINING_PACKAGES
from irdc.flow.frontend.export import export
from irdc.model import catalog

ROOT = Path(__file__).parents[2]
SCRIPT = f"""
import sys
from importlib.machinery import PathFinder

find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: (
    None if name in {TRAINING_PACKAGES} else find_spec(name, *rest)
)

from irdc.flow import explore, verify
from irdc.flow.cli import main
print([main(line.split()) for line in sys.stdin])
"""
COMMANDS = """\
build model.onnx --board pynq-z2 --no-vivado -o dataflow
detect irdc-voc samples --image-size 96 -o found
eval irdc-voc --data pictures
train scenes
"""


def test_the_commands_need_no_pytorch(tmp_path):
    (tmp_path / "model.onnx").symlink_to(ROOT / "tests/stored/model.onnx")
    for folder in "images", "labels":
        (tmp_path / "pictures" / folder).mkdir(parents=True)
    Image.new("RGB", (64, 64)).save(tmp_path / "pictures/images/a.png")
    (tmp_path / "pictures/labels/a.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    (tmp_path / "pictures/classes.txt").write_text("car\n")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], input=COMMANDS, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.endswith("[0, 0, 0, 1]\n"), done.stderr
    assert done.stderr.endswith("which `make setup` installs\n")
    assert (ROOT / "requirements.excluded").read_text().splitlines()[1:] == [*TRAINING_PACKAGES]


@pytest.mark.parametrize("name", catalog.models())
def test_a_shipped_export_is_what_the_exporter_gives(name):
    stored = models.shipped_export(catalog.checkpoint_of(name))
    assert stored.is_file(), "run `make zoo`"
    shipped, fresh = (
        onnx.load_from_string(lzma.decompress(stored.read_bytes())),
        export(models.frozen(name)),
    )
    same = (shipped.graph, [*shipped.metadata_props]) == (fresh.graph, [*fresh.metadata_props])
    assert same, "run `make zoo`"
