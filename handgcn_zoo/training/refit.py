"""Two runs for one preset: one that is scored on held-out clips, and the refit on all clips."""

import logging
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from handgcn_zoo import plots
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.loading import Splits, load_splits
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.presets.output_directory import (
    CHECKPOINT_DIRECTORY,
    CONFUSION_PLOT,
    CONFUSION_TABLE,
    FINETUNE_RECIPE_FILE,
    FINETUNE_WORK_DIRECTORY,
    LOG_FILE,
    check_finetune_destination,
    list_training_files,
)
from handgcn_zoo.presets.writer import list_preset_files
from handgcn_zoo.tasks.classification.metrics import Evaluation
from handgcn_zoo.tasks.evaluation import evaluate
from handgcn_zoo.training.recipe_loading import format_recipe
from handgcn_zoo.training.run import TrainingRun
from handgcn_zoo.training.run_directory import commit_preset, find_run_directory
from handgcn_zoo.utils.filesystem import claim_directory

logger = logging.getLogger(__name__)


def execute_with_refit(
    run: TrainingRun, dataset: GestureDataset, output_directory: Path | None, overwrite: bool = False
) -> GestureClassifier:
    """Execute `run` for its held-out report, and then again on all of `dataset`.

    With `output_directory`, both runs are resumable, and a preset that is there stays whole until the end.
    """
    all_data = load_splits(dataset, run.recipe.data.model_copy(update={"holdout": 0}))
    refit_run = replace(run, splits=all_data)
    refit_run.check_callbacks()
    if output_directory is None:
        return _execute_runs(run, refit_run, None)
    with claim_directory(output_directory):
        check_finetune_destination(output_directory, None, overwrite)
        replaceable = list_preset_files(output_directory) + list_training_files(output_directory)
        model = _execute_runs(run, refit_run, output_directory)
        _commit_output(model, refit_run, output_directory, replaceable)
    return model


def _execute_runs(scored_run: TrainingRun, refit_run: TrainingRun, output_directory: Path | None) -> GestureClassifier:
    report = _create_report(scored_run, output_directory)
    model = refit_run.execute(output_directory and _get_work_directory(refit_run, output_directory))
    refit_run.task.check_finetuned_model(model, refit_run.splits.train)
    model.report = report
    results = (report.as_result(),) if report else ()
    model.provenance = model.provenance.model_copy(update={"results": results})
    return model


def _create_report(run: TrainingRun, output_directory: Path | None) -> Evaluation | None:
    if not run.splits.scored:
        return None
    if leakage := run.find_data_leakage():
        logger.warning(f"{leakage}, so there is no held-out report. Start from a pretrained preset to get one.")
        return None
    [held_out] = run.splits.scored
    # Neither callbacks nor a score in every epoch: this run only gives the report.
    run = replace(run, splits=Splits(run.splits.train, (held_out,)), callbacks=())
    model = run.execute(output_directory and _get_work_directory(run, output_directory))
    return replace(evaluate(model, held_out), data=f"{held_out.name}, before the refit on all clips")


def _get_work_directory(run: TrainingRun, output_directory: Path) -> Path:
    return find_run_directory(output_directory / FINETUNE_WORK_DIRECTORY, run.record)


def _commit_output(
    model: GestureClassifier, run: TrainingRun, output_directory: Path, replaceable: Collection[str]
) -> None:
    def write_files(directory: Path) -> None:
        model.write_preset(directory, run.recipe.half)
        shutil.copyfile(_get_work_directory(run, output_directory) / LOG_FILE, directory / LOG_FILE)
        (directory / FINETUNE_RECIPE_FILE).write_text(format_recipe(run.recipe), encoding="utf-8")
        if isinstance(model.report, Evaluation):
            model.report.save_csv(directory / CONFUSION_TABLE)
            plots.save(plots.confusion_matrix(model.report), directory / CONFUSION_PLOT)

    commit_preset(output_directory, write_files, replaceable)
    shutil.rmtree(output_directory / FINETUNE_WORK_DIRECTORY)
    with suppress(OSError):  # The replaced preset was no run, or the user keeps files there.
        (output_directory / CHECKPOINT_DIRECTORY).rmdir()
