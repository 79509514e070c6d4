"""`train` and `finetune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer

import handgcn_zoo as zoo
from handgcn_zoo.cli import common
from handgcn_zoo.cli.backend import retain_freed_memory, start_keras
from handgcn_zoo.cli.common import app
from handgcn_zoo.cli.loading import open_keras_model
from handgcn_zoo.cli.output import print_status
from handgcn_zoo.cli.process import discard_native_logs
from handgcn_zoo.cli.reports import print_comparison, print_estimates

if TYPE_CHECKING:
    from handgcn_zoo.models.classifier import GestureClassifier


@app.command()
def train(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE", help="A recipe or a table from `list --recipes`, a preset from `list`, or a YAML file."
        ),
    ],
    data: Annotated[Path, typer.Option(help="A benchmark's directory or archive, or your own labelled clips.")],
    out: Annotated[Path, typer.Option(help="The run's directory, which ends as a preset.")],
    overrides: common.Overrides = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Run seeds 0 to N-1, and report mean and spread.")] = None,
    cross_validate: Annotated[bool, typer.Option("--cross-validate", help="Leave each subject out in turn.")] = False,
    fold: Annotated[str | None, typer.Option(metavar="SUBJECT", help="Run only this subject's fold.")] = None,
    score: Annotated[Path | None, typer.Option(help="Your own test set, in place of held-out clips.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the runs, their steps and their estimated duration.")
    ] = False,
    skeleton: common.SkeletonOption = None,
    layout: common.LayoutOption = None,
    mirrored: common.Mirrored = None,
    image_size: common.ImageSize = None,
    landmarker: common.Landmarker = None,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """Train a recipe, a matrix or a paper's table, or repeat a preset. The same command resumes what was stopped."""
    from handgcn_zoo.datasets.loading import read_source
    from handgcn_zoo.presets.paper_tables import read_paper_tables
    from handgcn_zoo.skeletons.skeleton import resolve_skeleton
    from handgcn_zoo.training.preset_plans import read_plans
    from handgcn_zoo.training.recipe_loading import get_recipe_skeleton

    override_values = common.parse_overrides(overrides)
    recipes = {name: plan.load_recipes(override_values)[0] for name, plan in read_plans(recipe).items()}
    first_recipe = next(iter(recipes.values()))
    options = common.parse_read_options(layout, mirrored, image_size)
    clip_skeleton = resolve_skeleton(skeleton) if skeleton else get_recipe_skeleton(first_recipe)
    with discard_native_logs():
        source = read_source(data, clip_skeleton, landmarker=landmarker, **options)
        test_source = read_source(score, clip_skeleton, landmarker=landmarker, **options) if score else None
    retain_freed_memory()
    start_keras()
    from handgcn_zoo.training.estimation import estimate_runs
    from handgcn_zoo.training.experiments import RESULTS_FILE, create_job_groups, requires_folds
    from handgcn_zoo.training.train import create_job

    folds: list[str] | Literal["all"] = []
    if fold:
        folds = [fold]
    elif cross_validate:
        folds = "all"
    arguments = (recipe, source, out, override_values)
    is_experiment = folds or seeds or "" not in recipes or requires_folds(source, first_recipe.data)
    if not is_experiment:
        if dry_run:
            print_estimates(estimate_runs([create_job(*arguments, score=test_source)]))
        else:
            _print_results(zoo.train(*arguments, score=test_source))
            print_status(f"The preset is in {out}")
        return
    if dry_run:
        groups = create_job_groups(*arguments, seeds=range(seeds or 0), folds=folds, score=test_source)
        print_estimates(estimate_runs(job for group in groups.values() for job in group.jobs))
        return
    scores = zoo.experiment(*arguments, seeds=range(seeds or 0), folds=folds, score=test_source)
    if table := read_paper_tables().get(recipe):
        print_comparison(table, scores)
    else:
        print(*scores.values(), sep="\n")
    print_status(f"Each result is in {out / RESULTS_FILE}")


def _print_results(model: GestureClassifier) -> None:
    for result in model.provenance.results:
        print(f"{result.data}: {result}")


@app.command()
def finetune(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="The preset to start from, such as hp_gcn_live.")],
    directory: Annotated[
        Path, typer.Argument(metavar="CLIPS", help="A directory for each label, or a table of labelled clips.")
    ],
    out: Annotated[Path, typer.Option(help="The new preset's directory.")],
    recipe: Annotated[str | None, typer.Option(help="A finetune/ recipe's name, or your edited copy.")] = None,
    overrides: common.Overrides = None,
    live: Annotated[bool, typer.Option("--live", help="Learn a `none` class from idle motion, for `watch`.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Add to a streaming model's labels.")] = False,
    streams: Annotated[Path | None, typer.Option(help="A table of annotated streams to learn from as well.")] = None,
    only: common.Only = None,
    fps: common.Fps = None,
    hands: Annotated[int | None, typer.Option(min=1, max=2, help="The default follows the clips.")] = None,
    skeleton: common.SkeletonOption = None,
    layout: common.LayoutOption = None,
    mirrored: common.Mirrored = None,
    image_size: common.ImageSize = None,
    landmarker: common.Landmarker = None,
    overwrite: common.Overwrite = False,
    backend: common.Backend = None,
    imports: common.Imports = None,
) -> None:
    """Teach a preset your own gestures, report on held-out clips, and write a new preset."""
    from handgcn_zoo.presets.output_directory import check_finetune_destination
    from handgcn_zoo.presets.registry import list_official_directories
    from handgcn_zoo.training.recipe_loading import FINETUNE_DEFAULTS, load_recipe

    override_values = common.parse_overrides(overrides)
    if live:
        override_values["live"] = True
    if keep:
        override_values["keep"] = True
    # Mistakes are reported before the backend takes seconds to start.
    load_recipe(recipe or FINETUNE_DEFAULTS, override_values)
    check_finetune_destination(out, directory, overwrite)

    options = common.parse_read_options(layout, mirrored, image_size)
    options["landmarker"] = landmarker
    clip_skeleton = skeleton or _read_skeleton(model)
    with discard_native_logs():
        clips = zoo.datasets.load(directory, skeleton=clip_skeleton, hands=cast(Literal[1, 2] | None, hands), **options)
        recordings = zoo.datasets.annotated_streams(streams, common.parse_only(only), **options) if streams else ()
    hand_count = "2 hands" if clips.hands == 2 else "1 hand"
    print_status(f"{len(clips)} clips of {len(clips.labels)} labels, with {hand_count}.")
    retain_freed_memory()
    tuned = zoo.finetune(
        open_keras_model(model),
        clips,
        recipe=recipe,
        overrides=override_values,
        streams=recordings,
        fps=fps,
        out=out,
        overwrite=overwrite,
    )
    _print_results(tuned)
    # `Path` drops a leading "./", without which the name would be the official preset's.
    argument = f"./{out}" if str(out) in list_official_directories() else str(out)
    command = f"watch {argument} 0" if tuned.spec.streaming else f"predict {argument} CLIP"
    print_status(f"The preset is in {out}. Try it: handgcn {command}")


def _read_skeleton(model: str) -> zoo.Skeleton:
    """Return a model's skeleton. For a preset, bad clips are then reported before the backend starts."""
    from handgcn_zoo.training.recipe_loading import read_model_skeleton

    if model.lower().endswith((".keras", ".onnx")):
        return open_keras_model(model).skeleton
    return read_model_skeleton(model)
