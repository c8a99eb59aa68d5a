"""Trains and scores a comparison's runs. What is finished is kept, so it can be started again."""

import json
import re
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from irdc.flow.backends import open_detector
from irdc.flow.compare import table
from irdc.flow.compare.table import Result
from irdc.flow.compare.trials import Trial
from irdc.flow.provenance import trained_on
from irdc.hw.cache import digest
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER
from irdc.model.atomic import write_atomically
from irdc.model.catalog import checkpoint_of
from irdc.model.checkpoint import check_recipe, load_detector
from irdc.model.data import Dataset, open_dataset, training_sets
from irdc.model.data.splits import unseen
from irdc.model.metrics import Report, assess
from irdc.model.metrics.inference import LOWEST_SCORE, detect_all
from irdc.model.recipe.schema import Recipe
from irdc.model.summary import summarise
from irdc.model.train import teacher_recipe, train
from irdc.model.train.runs import RECIPE, contents, held

RUNS, SCORE = "runs", "score.json"
KEY_DIGITS = 8


class _Data(NamedTuple):
    scored: Dataset
    fingerprint: str  # It changes with any picture, label or split.


def _read(
    folders: tuple[str, ...], crops: bool, fold: tuple[int, int], classes: tuple[str, ...]
) -> _Data:
    """A run is scored on its fold, or else on the split that `irdc eval` would take."""
    parts = training_sets(folders, crops=crops, fold=fold, classes=classes)
    if not fold[1]:
        parts.append(open_dataset(folders, crops=crops, classes=classes, trained=set()))
    return _Data(parts[2], digest(part.digest() for part in parts))


def _score(run: Path, dataset: Dataset, metric: str | None, iou: float | None) -> dict:
    """Errors are counted at the threshold that the run chose on its validation pictures."""
    with open_detector(run) as detector:
        dataset = unseen(dataset, trained_on(run, detector.spec, ()))
        found = detect_all(detector, dataset, LOWEST_SCORE)
    report = assess(dataset, found, metric, iou, detector.spec.threshold)
    summary = summarise(load_detector(run))
    figures = {"map": report.map, "megabytes": summary.megabytes, "mflops": summary.mflops}
    if isinstance(report, Report):
        keys = "threshold", "false_positives", "false_negatives"
        figures |= {key: getattr(report, key) for key in keys}
        for name, row in report.details.items():
            figures |= {f"{name} {key}": value for key, value in row.items()}
    return figures


class _Runs:
    """Equal recipes share a run. A change to anything that a recipe reads makes a new one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._read = folder / RUNS, cache(_read)

    def data(self, recipe: Recipe) -> _Data:
        crops = recipe.network.head == CLASSIFIER
        return self._read(recipe.data, crops, recipe.fold, recipe.classes)

    def trained(self, name: str, recipe: Recipe) -> Path:
        if its_teacher := teacher_recipe(recipe):
            teacher = self.trained("teacher", its_teacher).resolve()
            recipe = recipe.model_copy(update={"teacher": str(teacher)})
        files = [checkpoint_of(model) for model in (recipe.start, recipe.teacher) if model]
        files += [Path(recipe.method.file)] if recipe.method.file else []
        key = digest([recipe.to_toml(), self.data(recipe).fingerprint, *files])[:KEY_DIGITS]
        fresh = self.folder / f"{re.sub(r'[^A-Za-z0-9+-]+', '_', name)[:80]}-{key}"
        run = next(self.folder.glob(f"*-{key}"), fresh)
        if not (run / SCORE).exists():
            with held(run):
                train(recipe, run)
                write_atomically(run / SCORE, b"{}")
        return run

    def result(self, trial: Trial, metric: str | None, iou: float | None) -> Result:
        run = self.trained(f"{trial.row}-{trial.repeat}", trial.recipe)
        scores, key = json.loads((run / SCORE).read_bytes()), f"{metric} {iou}"
        if key not in scores:
            scores[key] = _score(run, self.data(trial.recipe).scored, metric, iou)
            write_atomically(run / SCORE, json.dumps(scores).encode())
        return Result(trial, run, scores[key])


def _is_comparison(folder: Path) -> bool:
    """Whether a folder is empty, or holds a comparison's runs and no other file of its names."""
    runs = any(folder.glob(f"{RUNS}/*-{'[0-9a-f]' * KEY_DIGITS}/{RECIPE}"))
    return folder.is_dir() and (not contents(folder) or (runs and table.may_write(folder)))


def compare(
    trials: Sequence[Trial], folder: Path, metric: str | None = None, iou: float | None = None
) -> list[Result]:
    """Write the runs, `results.csv`, `table.md` and `plot.png` to a new or an earlier folder."""
    for trial in trials:
        check_recipe(trial.recipe)  # The last one's mistakes are named before the first trains.
    if folder.exists() and not _is_comparison(folder):
        raise IrdcError(f"{folder} is neither empty nor a comparison; give another --out")
    with held(folder):
        runs, results = _Runs(folder), []
        for number, trial in enumerate(trials, 1):
            print(f"Run {number} of {len(trials)}: {trial.row}, {trial.repeat}", file=sys.stderr)
            results.append(runs.result(trial, metric, iou))
        table.write(results, folder)
    return results
