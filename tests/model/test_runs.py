"""A run's folder: who may use it, what it remembers, and which checkpoint it keeps."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from irdc.flow.cli import main
from irdc.flow.models import resolve
from irdc.hw.driver.spec import THRESHOLD
from irdc.model import checkpoint, progress
from irdc.model.data import training_sets
from irdc.model.data.scenes import write_scenes
from irdc.model.recipe import load_recipe
from irdc.model.train import runs
from irdc.model.train.loader import Batches
from irdc.model.train.validation import Choice


def draw(folder, seed=0):
    """48 scenes, with no splits."""
    write_scenes(folder, load_recipe("scenes", ["scenes=16", "image_size=32", f"seed={seed}"]))
    shutil.rmtree(folder / "ImageSets")
    return folder


@pytest.fixture(scope="module")
def train(tiny):
    settings = [f"--set={each}" for each in (*tiny, "epochs=1", "validations=1")]
    return lambda *more: main(["train", "scenes", *settings, *map(str, more)])


@pytest.fixture(scope="module")
def original(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    assert train("--data", draw(folder / "data"), "--out", folder / "run", "--set=epochs=2") == 0
    return folder


@pytest.fixture(autouse=True)
def here(original, tmp_path, monkeypatch):
    """Each test has its own copy of `data` and `run`."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "here"))


@pytest.fixture
def scored(capsys):
    def run(model, *options, data="data"):
        capsys.readouterr()
        assert main(["eval", str(model), "--data", data, "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_commands_that_start_together_get_a_folder_each():
    together = Barrier(6)

    def claim(_):
        together.wait()
        with runs.claimed("scenes", None, resume=False) as folder:
            together.wait()
            return folder

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(claim, range(6)))) == 6


@pytest.mark.parametrize(
    ("folder", "command"),
    [
        ("new", "train scenes --out new"),
        ("run", "train scenes --out run --resume"),
        ("runs/comparison", "compare scenes --data data"),
    ],
)
def test_a_folder_in_use_is_refused(folder, command, capsys):
    with runs.held(Path(folder)):
        before = files(".")
        assert main(command.split()) == 1
        assert files(".") == before
    assert "another irdc command is using" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "train scenes --out mine",
        "train scenes --out mine --resume",
        "train scenes --out run --resume",
        "compare scenes --data data --out mine",
        "eval run --data data --out mine",
        "eval run --data data --out run",
        "score --detections none --data data --out mine/results.csv",
    ],
)
def test_no_command_replaces_a_file_of_the_users(command):
    Path("run/last.safetensors").unlink()
    shutil.copytree("run", "mine/runs/scenes-0123abcd")
    for name in "recipe.toml", "results.csv", "confusion.png":
        Path("mine", name).write_text("epochs = 1\n")
    before = files(".")
    assert main(command.split()) == 1
    assert files(".") == before


def test_a_full_disk_is_an_error_and_spares_the_run(train, monkeypatch, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = files(".")
    monkeypatch.setattr(os, "fsync", full)
    assert train("--resume", "--out=run", "--set=epochs=3") == 1
    assert "run/recipe.toml: No space left on device" in capsys.readouterr().err
    assert files(".") == before


@pytest.mark.parametrize("change", ["another folder", "a label", "nothing but the place"])
def test_resuming_on_changed_data_chooses_the_best_anew(train, change):
    header, groups = checkpoint.read(last := Path("run/last.safetensors"))
    notes = {key: header[key] for key in ("images", "seconds", "history", "losses", "data")}
    checkpoint.write(last, checkpoint.load_detector(last), groups, **notes, best=1)
    old = Path("run/best.safetensors").read_bytes()
    if change == "a label":
        label = Path("data/Annotations/val00003.xml")
        label.write_text(label.read_text().replace("</name>", "</name><difficult>1</difficult>", 1))
    data = draw(Path("other"), seed=1) if change == "another folder" else "data"

    assert train("--resume", "--out=run", "--data", data, "--set=epochs=3") == 0
    changed = change != "nothing but the place"
    assert (Path("run/best.safetensors").read_bytes() != old) == changed
    assert [path.read_bytes() for path in Path("run").glob("best-before-*")] == [old] * changed


def test_a_finished_run_does_not_pretend_to_learn_new_data(train, capsys):
    assert train("--resume", "--out=run", "--data", draw(Path("other"), 1), "--set=epochs=2") == 1
    assert "would learn nothing" in capsys.readouterr().err


def test_what_was_trained_on_is_not_scored_under_any_name(scored, capsys):
    assert main(["export", "run", "-o", "model.onnx"]) == 0
    shutil.copytree("data", "renamed/test")
    for path in list(Path("renamed/test").glob("*/*")):
        path.rename(path.with_name(f"copy of {path.name}"))
    for model, data in ("run", "data"), ("model.onnx", "renamed"):
        report = scored(model, data=data)
        assert (report["images"], report["left_out"]) == (4, 44)
    assert scored("run", "--include-trained")["images"] == 48

    for sample in training_sets("data")[1]:
        sample.path.unlink()
    assert main(["eval", "run", "--data=data"]) == 1
    assert "all 44 pictures were trained on" in capsys.readouterr().err


def test_a_model_without_a_record_is_taken_to_know_its_recipes_data(scored):
    network = checkpoint.load_detector("run")
    network.trained_on = None
    checkpoint.save_detector(network, Path("old.safetensors"))
    assert scored("old.safetensors")["images"] == 4
    assert scored(resolve("old.safetensors"))["images"] == 4


def test_fine_tuning_remembers_what_its_start_was_trained_on(train, scored):
    assert train("--data", draw(Path("other"), 1), "--out=tuned", "--set=start=run") == 0
    assert scored("tuned")["images"] == scored("tuned", data="other")["images"] == 4


def test_a_run_keeps_its_threshold_and_detect_uses_it(capsys):
    threshold = checkpoint.read(Path("run/last.safetensors"))[0]["history"][-1]["threshold"]
    assert threshold != THRESHOLD
    outputs = []
    for given in [], [f"--threshold={threshold}"], [f"--threshold={THRESHOLD}"]:
        assert main(["detect", "run", "data/JPEGImages", "--json", *given]) == 0
        lines = capsys.readouterr().out.splitlines()
        outputs.append([json.loads(line)["detections"] for line in lines])
    assert outputs[0] == outputs[1] != outputs[2]


def test_a_log_shows_progress(train, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    assert train("--resume", "--out=run", "--set=epochs=3") == 0
    assert "Training: 100 of 132 images, loss" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("objects", "scores", "kept"),
    [
        (16, [0.5, 0.77, 1.0, 0.85, 0.9], 4),  # Noise does not outweigh longer training,
        (16, [0.5, 0.9, 0.8, 0.7, 0.6], 2),  # but a steady fall does.
        (10_000, [0.5, 0.9, 0.88], 1),
        (16, [0.9, 0.85, 0.88], 0),
    ],
)
def test_the_checkpoint_that_is_kept(objects, scores, kept):
    choice = Choice(objects)
    taken = [n for n, score in enumerate(scores) if choice.takes(score, untrained=n == 0)]
    assert (taken[-1], choice.best) == (kept, scores[kept])


def test_automatic_epochs_grow_with_the_root_of_the_set(tiny):
    recipe = load_recipe("scenes", [*tiny, "epochs=auto"])
    (training, validation) = training_sets("data")
    long, short = (Batches(each, recipe, 1).steps for each in (training, validation))
    assert long / short == pytest.approx((44 / 4) ** 0.5, rel=0.01)
