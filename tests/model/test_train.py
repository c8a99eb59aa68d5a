import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import load_file

from irdc.flow.cli import main
from irdc.model.checkpoint import load_detector
from irdc.model.train import trainer
from irdc.model.train.tasks import anchor_free

# Dies without any clean-up, just after the checkpoint of the fifth step.
KILLED = """
import os, signal, sys
from irdc.flow.cli import main
from irdc.model.train import trainer

def save(self, save=trainer.Trainer._save):
    save(self)
    if self.step == 5:
        os.kill(os.getpid(), signal.SIGKILL)

trainer.CHECKPOINT_SECONDS = 0
trainer.Trainer._save = save
main(sys.argv[1:])
"""

# Keeps each process's last batch and final weights.
WATCHED = """
import os, sys, torch
from irdc.flow.cli import main
from irdc.model.train.trainer import Trainer

def learn(self, pixels, truth, learn=Trainer._learn):
    loss = learn(self, pixels, truth)
    torch.save((self.step, pixels, list(self.network.parameters())), f"rank{os.environ['RANK']}")
    return loss

Trainer._learn = learn
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def command(tiny):
    def make(*overrides, recipe="scenes"):
        return ["train", recipe, *(f"--set={setting}" for setting in (*tiny, *overrides))]

    return make


@pytest.fixture(scope="module")
def finished(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert python("-m", "irdc.flow.cli", *command(), "--out", folder).returncode == 0
    return folder


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(*arguments):
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.run([sys.executable, *arguments], env=environment, check=False)


def history(folder):
    with Path(folder, "metrics.csv").open() as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


def same_weights(one, other):
    a, b = (load_file(Path(folder, "last.safetensors")) for folder in (one, other))
    return all(torch.equal(a[name], b[name]) for name in a)


def test_a_run_leaves_its_record(finished):
    assert {path.name for path in finished.iterdir()} == {
        *("best.safetensors", "last.safetensors", "recipe.toml", "metrics.csv", "data"),
        *("loss.png", "precision-recall.png", "threshold.png", "confusion.png", "samples.jpg"),
    }
    assert [row["images"] for row in history(finished)] == [24, 48]
    assert load_detector(finished).classes == ("disc", "square", "star", "triangle")


def test_a_seed_repeats_and_old_runs_are_kept(command, finished, capsys):
    assert main(command("seed=1")) == main(command()) == 0
    assert not same_weights("runs/scenes", finished)
    assert same_weights("runs/scenes-2", finished)
    assert main([*command(), "--out", "runs/scenes"]) == 1
    assert "--resume" in capsys.readouterr().err
    assert load_detector("runs/scenes").recipe.seed == 1


def test_a_killed_run_resumes_to_the_same_weights(command, finished, capsys):
    assert python("-c", KILLED, *command()).returncode == -signal.SIGKILL
    recipe = Path("runs/scenes/recipe.toml").read_text()
    assert main(["train", "scenes", "--resume", "--set", "network.stem=4"]) == 1
    assert Path("runs/scenes/recipe.toml").read_text() == recipe
    assert main(["train", "scenes", "--resume"]) == 0
    assert "Resuming after 20 images" in capsys.readouterr().err
    assert same_weights("runs/scenes", finished)
    assert [row["loss"] for row in history("runs/scenes")] == [r["loss"] for r in history(finished)]


def test_a_nan_stops_the_run_and_spares_the_checkpoint(command, finished, monkeypatch, capsys):
    focal, factors = anchor_free.quality_focal, iter([1] * 7 + [float("nan")])
    with monkeypatch.context() as patch:
        patch.setattr(anchor_free, "quality_focal", lambda *given: focal(*given) * next(factors))
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        assert main(command()) == 1
    assert "NaN at step 8; the last good checkpoint is kept" in capsys.readouterr().err
    assert main(["train", "scenes", "--resume"]) == 0
    assert same_weights("runs/scenes", finished)


def test_two_processes_learn_one_network_from_different_pictures(command):
    Path("watched.py").write_text(WATCHED)
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    assert python(*torchrun, "--nproc-per-node=2", "watched.py", *command()).returncode == 0
    (steps, pixels, weights), (_, other_pixels, other_weights) = map(torch.load, ("rank0", "rank1"))
    assert steps == 6
    assert not torch.equal(pixels, other_pixels)
    torch.testing.assert_close(weights, other_weights, atol=0, rtol=0)
    assert [path.name for path in Path("runs").iterdir()] == ["scenes"]
    assert history("runs/scenes")[-1]["images"] == 48


def test_a_teacher_recipe_is_trained_first_and_then_distilled(command, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, _, **rest: create(name, False, **rest))
    Path("teacher.toml").write_text(
        'epochs = 1\nvalidations = 1\ncompile = false\nprecision = "float32"\n'
        '[network]\nbackbone = "resnet18"\nwidths = [64, 128]\ndepths = [2, 2]\nheads = [4, 8]\n'
    )
    assert main(command("teacher=teacher.toml", "image_size=34x42", "epochs=6")) == 0
    assert history("runs/scenes/teacher")[-1]["images"] == 16
    first, last = history("runs/scenes")
    assert {"kl", "teacher_box", "retention"} < last.keys()
    assert last["features"] < first["features"]


def test_scenes_are_learned_and_a_bad_fine_tuning_loses_nothing(command, capsys):
    larger = ["network.stem=16", "network.widths=[16, 32]", "network.heads=[8]", "batch_size=16"]
    assert main(command(*larger, "image_size=48", "scenes=200", "epochs=30", "validations=1")) == 0
    assert history("runs/scenes")[-1]["map"] > 0.4

    settings = ["start=runs/scenes", "epochs=0.2", "validations=1", "optimiser.rate=1"]
    arguments = [f"--set={s}" for s in settings]
    assert main(["train", "finetune", "--data", "runs/scenes/data", *arguments]) == 0
    tuned, start = load_detector("runs/finetune"), load_detector("runs/scenes")
    assert (tuned.recipe.network, tuned.recipe.image_size) == (start.recipe.network, (48, 48))
    assert "Compiling" not in capsys.readouterr().err  # Its start does without.
    before, after = history("runs/finetune")
    assert before["map"] > 0.4 > after["map"]
    assert torch.equal(tuned.stem.conv.weight, start.stem.conv.weight)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["voc-teacher"], "give --data"),
        (["scenes", "--resume"], "no run to resume"),
        (["nothing"], "neither a file nor a shipped recipe"),
        (["voc-teacher", "--data", "nowhere"], "nowhere"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(arguments, message, capsys):
    assert main(["train", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())
