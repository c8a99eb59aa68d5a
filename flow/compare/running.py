"""Trains and scores a comparison's runs. What is finished is kept, so it can be started again."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from irdc.flow.backends import open_detector
from irdc.flow.compare import table
from irdc.flow.compare.table import Result
from irdc.flow.compare.trials import Trial, folder_name
from irdc.hw.driver.errors import IrdcError
from irdc.hw.driver.spec import CLASSIFIER, THRESHOLD
from irdc.model.atomic import write_atomically
from irdc.model.checkpoint import load_detector
from irdc.model.data import open_dataset
from irdc.model.metrics import Detections, Report, assess
from irdc.model.metrics.inference import LOWEST_SCORE, detect_all
from irdc.model.plan import plan_of
from irdc.model.schema import Recipe
from irdc.model.summary import summarise
from irdc.model.train import datasets, teacher_recipe, train

RUNS, SCORE = "runs", "score.json"


def _score(recipe: Recipe, run: Path, metric: str | None, iou: float | None) -> dict:
    """The frozen network, on the fold that was left out or else on the test split."""
    crops = recipe.network.head == CLASSIFIER
    dataset = datasets(recipe)[2] if recipe.fold[1] else open_dataset(recipe.data, crops=crops)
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
    def __init__(self, folder: Path) -> None:
        self.folder = folder / RUNS

    def trained(self, name: str, recipe: Recipe) -> Path:
        """A teacher is a run like any other, so the recipes that need the same one share it."""
        wanted = folder_name(name, recipe)
        run = next(self.folder.glob(f"*-{wanted.rpartition('-')[2]}"), self.folder / wanted)
        if not (run / SCORE).exists():
            if its_teacher := teacher_recipe(recipe):
                teacher = self.trained("teacher", its_teacher).resolve()
                recipe = recipe.model_copy(update={"teacher": str(teacher)})
            train(recipe, run)
            write_atomically(run / SCORE, b"{}")
        return run

    def result(self, trial: Trial, metric: str | None, iou: float | None) -> Result:
        run = self.trained(f"{trial.row}-{trial.repeat}", trial.recipe)
        scores, key = json.loads((run / SCORE).read_bytes()), f"{metric} {iou}"
        if key not in scores:
            scores[key] = _score(trial.recipe, run, metric, iou)
            write_atomically(run / SCORE, json.dumps(scores).encode())
        return Result(trial, run, scores[key])


def compare(
    trials: Sequence[Trial], folder: Path, metric: str | None = None, iou: float | None = None
) -> list[Result]:
    """Write the runs, `results.csv`, `table.md` and `plot.png` to a new or an earlier folder."""
    if folder.exists() and not (folder / RUNS).is_dir() and any(folder.iterdir()):
        raise IrdcError(f"{folder} is neither empty nor a comparison; give another --out")
    for trial in trials:
        plan_of(trial.recipe, ["any"])  # The last one's mistakes are named before the first trains.
    runs, results = _Runs(folder), []
    for number, trial in enumerate(trials, 1):
        print(f"Run {number} of {len(trials)}: {trial.row}, {trial.repeat}", file=sys.stderr)
        results.append(runs.result(trial, metric, iou))
    table.write(results, folder)
    return results
