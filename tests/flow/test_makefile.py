"""What the README's make commands run."""

import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("variables", "arguments"),
    [
        ([], ["scenes"]),
        (["DATA=my set"], ["finetune", "--data", "my set", "--set", "start=irdc-voc-l"]),
        (["DATA=d", "START=Jo's run"], ["finetune", "--data", "d", "--set", "start=Jo's run"]),
        (["DATA=d", "RECIPE=finetune"], ["finetune", "--data", "d"]),
    ],
)
def test_make_train(variables, arguments):
    command = ["make", "--dry-run", "--silent", "--old-file=.venv/ready", "train", *variables]
    printed = subprocess.check_output(command, cwd=ROOT, text=True).replace("\\\n", "")
    assert shlex.split(printed) == [".venv/bin/irdc", "train", *arguments]
