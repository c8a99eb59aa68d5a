"""Train a network from a recipe."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irdc.flow.cli._recipes import set_argument, share_cores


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
    from irdc.hw.driver.spec import CLASSIFIER
    from irdc.model import catalog
    from irdc.model.recipe import load_recipe
    from irdc.model.train import runs

    name = catalog.short_name(args.recipe)
    folder = (runs.old_run if args.resume else runs.new_run)(name, args.out)
    recipe = load_recipe(folder / runs.RECIPE if args.resume else args.recipe, args.set)
    if args.data:
        recipe = recipe.model_copy(update={"data": tuple(str(d.resolve()) for d in args.data)})

    share_cores()
    from irdc.model.train import train

    best = train(recipe, folder)
    if best >= 0:  # Under torchrun, only the leading process validates.
        figure = "top-1 accuracy" if recipe.network.head == CLASSIFIER else "mAP"
        print(f"Best validation {figure} {best:.3f}. The model is {folder}")
