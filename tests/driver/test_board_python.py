"""The driver's arithmetic gives the same answers under a PYNQ board's Python and numpy."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from irdc.hw import driver

SCRIPT = """
import json, zlib
import numpy as np
from irdc_driver import accelerator, heads, letterbox, registers, selection, spec, tiles

rng = np.random.RandomState(0)
network = spec.Spec(64, 96, ("a", "b"), (spec.Head(8, 8, 12, 6),))
for shape in (480, 640, 3), (7, 5, 3), (4096, 9, 3):
    image = letterbox.letterbox(rng.randint(0, 256, shape, np.uint8)[..., ::-1], 64, 96)
    place = letterbox.Placement.of(shape, 64, 96)
    records = rng.randint(-600, 300, (96, 8), np.int16)
    records.view(np.uint32)[:, 0] = np.arange(96)
    candidates = registers.ResultLists(network, records.view(np.uint8).ravel()).read(-200)
    view = selection.View(heads.score(network, candidates), place, tiles.Window.whole(shape))
    boxes = selection.choose([view], [view.window], 0.32)
    print(json.dumps([
        zlib.crc32(image.tobytes()),
        registers.picture(place, True, 0xF0000001, 3 * shape[1]),
        [array.round(9).tolist() for array in boxes],
    ]))
"""


@pytest.mark.parametrize("name", ["IRDC_BOARD_PYTHON", "IRDC_32_BIT_PYTHON"])
def test_same_answers(tmp_path, name):
    python = os.environ.get(name) or pytest.skip(f"needs {name}")
    shutil.copytree(Path(driver.__file__).parent, tmp_path / "irdc_driver")
    ours, theirs = (
        subprocess.check_output([interpreter, "-c", SCRIPT], cwd=tmp_path).splitlines()
        for interpreter in (sys.executable, python)
    )
    assert ours == theirs
    assert all(json.loads(line)[2][0] for line in ours)
