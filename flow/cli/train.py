"""Train a network from a recipe."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irdc.flow.cli._options import set_argument, share_cores


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recipe", metavar="RECIPE", help="names from `irdc list` or files, joined by +"
    )
    parser.add_argument(
        "--data", metavar="DIR", type=Path, action="append", help="a dataset; may be repeated"
    )
    parser.add_argument("--out", metavar="DIR", type=Path, help="default: a new folder in runs/")
    set_argument(parser)
    parser.add_argument(
        "--resume", action="store_true", help="continue --out, or the recipe's latest run"
    )


def run(args: Namespace) -> None:
    share_cores()
    from irdc.hw.driver.spec import CLASSIFIER
    from irdc.model import catalog
    from irdc.model.data.formats import absolute
    from irdc.model.recipe import load_recipe
    from irdc.model.train import runs, train

    with runs.claimed(catalog.short_name(args.recipe), args.out, args.resume) as folder:
        recipe = load_recipe(folder / runs.RECIPE if args.resume else args.recipe, args.set)
        data = tuple(map(absolute, args.data or recipe.data))
        best = train(recipe.model_copy(update={"data": data}), folder)
    if best >= 0:  # Under torchrun, only the leading process validates.
        figure = "top-1 accuracy" if recipe.network.head == CLASSIFIER else "mAP"
        print(f"Best validation {figure} {best:.3f}. The model is {folder}")
