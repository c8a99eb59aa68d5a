"""Trains and scores a comparison's runs. What is finished is kept, so it can be started again."""

import json
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from irdc.flow.backends import open_detector
from irdc.flow.compare import table
from irdc.flow.compare.table import Result
from irdc.flow.compare.trials import Trial
from irdc.hw.cache import digest
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER, THRESHOLD
from irdc.model.atomic import write_atomically
from irdc.model.catalog import checkpoint_of
from irdc.model.checkpoint import check_recipe, load_detector
from irdc.model.data import Dataset, open_dataset, training_sets
from irdc.model.metrics import Detections, Report, assess
from irdc.model.metrics.inference import LOWEST_SCORE, detect_all
from irdc.model.recipe.schema import Recipe
from irdc.model.summary import summarise
from irdc.model.train import teacher_recipe, train

RUNS, SCORE = "runs", "score.json"


class _Data(NamedTuple):
    scored: Dataset
    fingerprint: str  # It changes with any picture, label or split.


def _read(folders: tuple[str, ...], crops: bool, fold: tuple[int, int]) -> _Data:
    """A run is scored on its fold, or else on what `irdc eval` takes, less what it trained on."""
    training, validation, *left_out = training_sets(folders, crops=crops, fold=fold)
    scored = left_out[0] if left_out else open_dataset(folders, crops=crops)
    seen = {sample.path for sample in training}
    scored = replace(scored, samples=tuple(each for each in scored if each.path not in seen))
    facts = (
        f"{n} {s.path} {s.path.stat().st_mtime_ns} {s.corner} "
        f"{[part.tolist() for part in (s.boxes, s.labels, s.ignore, s.regions)]}"
        for n, dataset in enumerate((training, validation, scored))
        for s in dataset
    )
    return _Data(scored, digest([*training.classes, *facts]))


def _score(run: Path, dataset: Dataset, metric: str | None, iou: float | None) -> dict:
    with open_detector(run) as detector:
        found = detect_all(detector, dataset, LOWEST_SCORE)
    report, summary = assess(dataset, found, metric, iou), summarise(load_detector(run))
    figures = {"map": report.map, "megabytes": summary.megabytes, "mflops": summary.mflops}
    if isinstance(report, Report):
        sure = [Detections(*(part[each.scores >= THRESHOLD] for part in each)) for each in found]
        counted = assess(dataset, sure, "voc07", iou)
        figures |= {key: getattr(counted, key) for key in ("false_positives", "false_negatives")}
        for name, row in report.details.items():
            figures |= {f"{name} {key}": value for key, value in row.items()}
    return figures


class _Runs:
    """Equal recipes share a run. A change to anything that a recipe reads makes a new one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._read = folder / RUNS, cache(_read)

    def data(self, recipe: Recipe) -> _Data:
        return self._read(recipe.data, recipe.network.head == CLASSIFIER, recipe.fold)

    def trained(self, name: str, recipe: Recipe) -> Path:
        if its_teacher := teacher_recipe(recipe):
            teacher = self.trained("teacher", its_teacher).resolve()
            recipe = recipe.model_copy(update={"teacher": str(teacher)})
        files = [checkpoint_of(model) for model in (recipe.start, recipe.teacher) if model]
        files += [Path(recipe.method.file)] if recipe.method.file else []
        key = digest([recipe.to_toml(), self.data(recipe).fingerprint, *files])[:8]
        fresh = self.folder / f"{re.sub(r'[^A-Za-z0-9+-]+', '_', name)[:80]}-{key}"
        run = next(self.folder.glob(f"*-{key}"), fresh)
        if not (run / SCORE).exists():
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


def compare(
    trials: Sequence[Trial], folder: Path, metric: str | None = None, iou: float | None = None
) -> list[Result]:
    """Write the runs, `results.csv`, `table.md` and `plot.png` to a new or an earlier folder."""
    if folder.exists() and not (folder / RUNS).is_dir() and any(folder.iterdir()):
        raise IrdcError(f"{folder} is neither empty nor a comparison; give another --out")
    for trial in trials:
        check_recipe(trial.recipe)  # The last one's mistakes are named before the first trains.
    runs, results = _Runs(folder), []
    for number, trial in enumerate(trials, 1):
        print(f"Run {number} of {len(trials)}: {trial.row}, {trial.repeat}", file=sys.stderr)
        results.append(runs.result(trial, metric, iou))
    table.write(results, folder)
    return results
