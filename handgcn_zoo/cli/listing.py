"""`list`."""

import dataclasses
import json
from typing import Annotated

import typer

from handgcn_zoo.cli import common
from handgcn_zoo.cli.common import app


@app.command("list")
def list_command(
    recipes: Annotated[bool, typer.Option("--recipes", help="List the recipes and the papers' tables.")] = False,
    recipe: Annotated[str | None, typer.Option(metavar="NAME", help="Print a whole recipe or table.")] = None,
    as_json: common.Json = False,
) -> None:
    """List the pretrained models."""
    if recipe:
        _print_recipe(recipe)
    elif recipes:
        _print_recipe_names(as_json)
    else:
        _print_presets(as_json)


def _print_recipe(name: str) -> None:
    import yaml

    from handgcn_zoo.presets.paper_tables import read_paper_tables
    from handgcn_zoo.training.recipe_loading import format_recipe, load_recipe

    if table := read_paper_tables().get(name):
        print(yaml.safe_dump(table.model_dump(mode="json", exclude_defaults=True), sort_keys=False))
    else:
        print(format_recipe(load_recipe(name)))


def _print_recipe_names(as_json: bool) -> None:
    from handgcn_zoo.presets.paper_tables import read_paper_tables
    from handgcn_zoo.presets.recipe_files import list_recipe_names

    for name in (*list_recipe_names(), *read_paper_tables()):
        print(json.dumps({"name": name}) if as_json else name)


def _print_presets(as_json: bool) -> None:
    from handgcn_zoo.presets.registry import list_presets

    if as_json:
        for info in list_presets():
            print(json.dumps(dataclasses.asdict(info)))
        return
    print(f"{'preset':<26}{'top-1':>7}{'parameters':>12}{'MFLOP':>9}{'frames':>8}  recipe")
    for info in list_presets():
        sizes = f"{info.parameters:12,}{info.flops / 1e6:9,.0f}{info.frames:8}"
        print(f"{info.name:<26}{info.accuracy:7.2f}{sizes}  {info.recipe}")
