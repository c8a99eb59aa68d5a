import csv
import json
import shutil
import statistics
from pathlib import Path

import pytest

from irdc.flow.cli import main
from irdc.flow.compare import running, table
from irdc.flow.compare.trials import plan_trials
from irdc.model.data.scenes import write_scenes
from irdc.model.recipe import load_recipe

TINY = "image_size=32", "network.widths=[8]", "network.depths=[1]", "network.heads=[4]"
BRIEF = [f"--set={each}" for each in (*TINY, "network.stem=8", "epochs=1", "validations=1")]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scenes(tmp_path / "data", load_recipe("scenes", ["scenes=16", "image_size=32"]))
    return "--data=data"


def test_a_sweep_is_a_grid_over_recipes_and_repeats():
    sweeps = ["loss.beta = 1, 10", "network.gated=[], [0, 1]"]
    trials = plan_trials(["bidet", "bidet-sc"], [Path()], base="ssd-small", sweeps=sweeps, seeds=2)
    seen = [(t.recipe.seed, t.recipe.method.shortcuts, t.recipe.loss.beta) for t in trials]
    assert seen[::2] == [(s, c, b) for s in (0, 1) for c in (False, True) for b in (1, 10)]
    assert (trials[1].row, trials[1].recipe.network.gated) == (
        "bidet loss.beta=1 network.gated=[0, 1]",
        (0, 1),
    )
    assert [t.recipe.fold for t in plan_trials(["bnn"], [Path()], folds=2)] == [(1, 2), (2, 2)]


def test_runs_share_a_teacher_are_scored_as_by_eval_and_are_kept(data, capsys, monkeypatch):
    command = ["compare", "bnn+kl", "float", "--base=scenes", data, "--seeds=2", *BRIEF, "--json"]
    command += ["--set=hardening.activations=[0, 0]", "--set=hardening.weights=[0, 0]"]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert len(list(Path("runs/comparison/runs").iterdir())) == 4
    with Path("runs/comparison/results.csv").open() as file:
        first, *others = csv.DictReader(file)
    assert [row["repeat"] for row in others] == ["seed 0", "seed 1", "seed 1"]
    assert main(["eval", f"runs/comparison/runs/{first['run']}", data, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["map"] == float(first["map"]) > 0

    monkeypatch.setattr(running, "train", None)
    assert main(command) == 0
    assert capsys.readouterr().out == printed

    label = next(Path("data/Annotations").glob("train*"))
    label.write_text(label.read_text().replace("</object>", "<difficult>1</difficult></object>"))
    with pytest.raises(TypeError, match="not callable"):  # It would train again.
        main(command)


@pytest.fixture
def scored(monkeypatch):
    """The datasets that runs are scored on."""
    seen, real = [], running.detect_all
    monkeypatch.setattr(running, "detect_all", lambda d, s, t: seen.append(s) or real(d, s, t))
    return seen


def test_folds_are_scored_on_their_own_pictures(data, scored):
    assert main(["compare", "scenes", data, "--folds=2", *BRIEF]) == 0
    first, second = ({sample.path.stem for sample in dataset} for dataset in scored)
    assert (len(first), len(second), len(first | second)) == (16, 16, 32)
    assert not any(name.startswith("test") for name in first | second)


def test_data_without_splits_is_not_scored_on_its_training_pictures(data, scored):
    shutil.rmtree("data/ImageSets")
    assert main(["compare", "scenes", data, "--seeds=1", *BRIEF]) == 0
    assert len(scored[0]) == 48 // 10


def test_the_table_gives_the_spread_and_names_stay_text(tmp_path):
    (trial,), scores = plan_trials(["bnn"], [Path()], seeds=1), [0.5, 0.6, 0.9]
    named = trial._replace(name="=SUM(1)|$x^$")
    table.write([table.Result(named, tmp_path, {"map": each}) for each in scores], tmp_path)
    spread = f"66.7 ± {100 * statistics.stdev(scores):.1f}"
    assert rf"| `=SUM(1)\|$x^$` | 3    | {spread} |" in (tmp_path / "table.md").read_text()
    assert (tmp_path / "results.csv").read_text().splitlines()[1].startswith("'=SUM")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bnn", "bidett"], "bidett is neither"),
        (["bnn", "--sweep=loss.bta=1,2"], "loss.bta: no such key"),
        (["bnn", "--sweep=loss.beta"], "KEY=VALUE,VALUE"),
        (["bnn", "-o", "data"], "neither empty nor a comparison"),
        (["scenes", "bnn", "--sweep=network.gated=[0],[9]"], "blocks from 0 to 4"),
        (["bnn", "--folds=1"], "2 or more"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(data, capsys, arguments, message):
    assert main(["compare", *arguments, data]) == 1
    assert message in capsys.readouterr().err
    assert not Path("runs").exists()
