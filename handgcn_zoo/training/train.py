"""`train`: one preset, from a recipe or as an official preset was made."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import keras

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.loading import Fold, Source, read_source
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.loading import load
from handgcn_zoo.training.jobs import Job
from handgcn_zoo.training.preset_plans import read_single_plan
from handgcn_zoo.training.recipe_loading import get_recipe_skeleton
from handgcn_zoo.training.refit import execute_with_refit
from handgcn_zoo.utils.filesystem import PathLike


def train(
    recipe: PathLike,
    data: Source,
    out: PathLike,
    overrides: Mapping[str, Any] | None = None,
    fold: Fold = None,
    *,
    score: Source | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> GestureClassifier:
    """Train each member of a recipe, fuse them, and write a preset. The same call resumes a killed run.

    Args:
        recipe: A packaged recipe's name, or a YAML file. An official preset's name runs the recipes that made it,
            with its fusion and its merge of 28 classes into 14. Those runs get subdirectories of `out`.
        data: A benchmark's directory or archive, a dataset, a table of annotated streams, or what `datasets.load`
            takes.
        out: The run's directory: a new one, or this run's own.
        overrides: Recipe values by dotted key, such as `{"training.epochs": 3}`. They apply to each run.
        fold: The subject to leave out and score on. `cross_validate` runs all of them.
        score: Your own test set, scored once at the end. Nothing is then held out of `data`.
        callbacks: Keras callbacks, for each member's training. They see `loss`, `accuracy`, `val_loss` and
            `val_accuracy`.
    """
    job = create_job(recipe, data, out, overrides, fold, score=score, callbacks=callbacks)
    runs = job.plan_runs()
    if job.plan.is_derived:
        job.execute(runs)
        return load(job.directory)
    run = runs[job.directory]
    if run.recipe.refit:
        return execute_with_refit(run, cast(GestureDataset, job.source), job.directory)
    return run.execute(job.directory)


def create_job(
    recipe: PathLike,
    data: Source,
    out: PathLike,
    overrides: Mapping[str, Any] | None = None,
    fold: Fold = None,
    *,
    score: Source | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Job:
    """Return the job that `train` executes for the same arguments."""
    plan = read_single_plan(recipe)
    skeleton = get_recipe_skeleton(plan.load_recipes(overrides)[0])
    source = read_source(data, skeleton)
    return Job(plan, source, Path(out), overrides=overrides or {}, fold=fold, test_source=score, callbacks=callbacks)
