"""`finetune`: a run from a pretrained model, with the defaults of the `finetune/` recipes."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras

from handgcn_zoo import datasets
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.loading import load
from handgcn_zoo.presets.output_directory import check_finetune_destination
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.tasks.registry import get_task
from handgcn_zoo.training.planning import plan_run
from handgcn_zoo.training.recipe_loading import FINETUNE_DEFAULTS, format_recipe_title, load_recipe
from handgcn_zoo.training.refit import execute_with_refit
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike

logger = logging.getLogger(__name__)


def finetune(
    model: GestureClassifier | PathLike,
    data: GestureDataset | PathLike,
    *,
    recipe: PathLike | None = None,
    overrides: Mapping[str, Any] | None = None,
    streams: Iterable[Recording] = (),
    fps: float | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    **settings: Any,
) -> GestureClassifier:
    """Give a model a head for your labels, report on held-out clips, then train it again on all of them.

    Args:
        model: The starting point, or anything that `load` takes. It is not modified.
        data: The clips, or a directory with a subdirectory for each label.
        recipe: A `finetune/` recipe's name, or a YAML file. The default is `finetune/default`. For a streaming
            model it is `finetune/streaming`, or `finetune/keep` with `keep`.
        overrides: Recipe values by dotted key, such as `{"training.seed": 1}`.
        streams: Annotated recordings. Their gestures add to the clips, and their gaps teach a `none` class.
        fps: The clips' frame rate, in place of any timestamps.
        out: Write the preset here, with the recipe, the log and the report. The same call resumes a killed one.
        overwrite: Replace a preset at `out`.
        callbacks: Keras callbacks, for the final training on all clips.
        **settings: The recipe's top-level keys, such as `scope="head"`, `live=True`, `keep=True` or `holdout=0`.

    Returns:
        The new model. Its `report` is the held-out `Evaluation`, or `None` if there was none.
    """
    overrides = {**(overrides or {}), **settings}
    start = model if isinstance(model, GestureClassifier) else load(model)
    recipe = recipe or _choose_recipe(start, bool(overrides.get("keep")))
    config = load_recipe(recipe, overrides, defaults=FINETUNE_DEFAULTS)
    if config.start_from or not config.refit:
        raise HandGCNError("finetune starts from its `model` and refits. For start_from or refit=false, use `train`.")
    output_directory = None if out is None else Path(out)
    if output_directory:
        data_path = None if isinstance(data, GestureDataset) else Path(data)
        check_finetune_destination(output_directory, data_path, overwrite)

    dataset = data if isinstance(data, GestureDataset) else datasets.load(data, skeleton=start.skeleton)
    _check_every_label_has_clips(dataset)
    if fps:
        dataset = dataset.replace_fps(fps)
    extra_streams = GestureDataset.from_streams(streams) if streams else None
    title = format_recipe_title(recipe, overrides)
    run = plan_run(config, title, dataset, start=start, extra_streams=extra_streams, callbacks=callbacks)
    if not config.keep:
        _log_dropped_labels(start, dataset)
    return execute_with_refit(run, dataset, output_directory, overwrite)


def _choose_recipe(start: GestureClassifier, keep: bool) -> str:
    task = get_task(start.spec.architecture)
    return task.keep_recipe if keep and task.keep_recipe else task.finetune_recipe


def _check_every_label_has_clips(dataset: GestureDataset) -> None:
    recorded_labels = {span.label for recording in dataset for span in recording.gestures}
    for label in dataset.labels:
        if label not in recorded_labels:
            raise HandGCNError(f'There is no clip of "{label}".')


def _log_dropped_labels(start: GestureClassifier, dataset: GestureDataset) -> None:
    dropped_labels = [label for label in start.labels if label not in (*dataset.labels, NONE_LABEL)]
    can_keep = get_task(start.spec.architecture).keep_recipe is not None
    # An official clip classifier is only a starting point, so nobody expects its labels to stay.
    if dropped_labels and (can_keep or start.provenance.is_finetuned):
        remedy = "--keep (keep=True) keeps them" if can_keep else "Add their clips to keep them"
        logger.warning(f"The new model will not know {', '.join(dropped_labels)}. {remedy}.")
