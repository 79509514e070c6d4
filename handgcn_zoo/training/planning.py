"""From a recipe and a data source to a `TrainingRun`."""

import json
from collections.abc import Sequence
from typing import Any

import keras

from handgcn_zoo.architectures.registry import get_architecture
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.loading import Fold, Source, load_splits, read_source, resolve_benchmark
from handgcn_zoo.models.classifier import GestureClassifier
from handgcn_zoo.models.loading import load
from handgcn_zoo.presets.manifest import Network
from handgcn_zoo.presets.recipe_files import merge_settings
from handgcn_zoo.skeletons.labels import BENCHMARK_LABELS, NONE_LABEL
from handgcn_zoo.tasks.registry import get_task
from handgcn_zoo.training.config import Recipe
from handgcn_zoo.training.run import TrainingRun
from handgcn_zoo.utils.errors import HandGCNError, add_error_context


def plan_run(
    recipe: Recipe,
    title: str,
    source: Source,
    fold: Fold = None,
    test_source: Source | None = None,
    *,
    start: GestureClassifier | None = None,
    extra_streams: GestureDataset | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> TrainingRun:
    """Check a recipe against its task and its data, and load both the data and the models that it names.

    Args:
        recipe: The settings.
        title: What the model card calls `recipe`.
        source: As for `load_splits`, like `fold` and `test_source`.
        start: The starting point, in place of `recipe.start_from`.
        extra_streams: Annotated streams to learn from as well.
        callbacks: For Keras.
    """
    if start is None and recipe.start_from:
        start = load(recipe.start_from)
    network = _inherit_network(recipe, start)
    _check_unused_keys(recipe, network.architecture)

    source = read_source(source, network.skeleton)
    data_config = recipe.data
    if isinstance(source, GestureDataset):
        _check_mirroring(recipe, source)
    else:
        data_config = data_config.model_copy(update={"dataset": resolve_benchmark(source, data_config.dataset)})
    reported_labels = recipe.synthesis.labels if recipe.synthesis else None
    splits = load_splits(source, data_config, fold, test_source, reported_labels)
    for dataset in splits.scored:
        _check_scored_labels(dataset, splits.train)

    if recipe.keep:
        _check_keep(recipe, network, start, splits.train)
    else:
        network = _adapt_network(network, splits.train)
    if recipe.scope == "head" and start and start.skeleton != network.skeleton:
        raise HandGCNError(
            f"scope=head would leave the weights for the new skeleton {network.skeleton} untrained. Set scope=all."
        )
    resolved_model = network if recipe.model.architecture else recipe.model
    teacher_names = recipe.distillation.teachers if recipe.distillation else ()
    return TrainingRun(
        recipe=recipe.model_copy(update={"model": resolved_model, "data": data_config}),
        title=title,
        network=network,
        splits=splits,
        start=None if recipe.scope == "scratch" else start,
        teachers={name: load(name) for name in teacher_names},
        extra_streams=extra_streams,
        callbacks=callbacks,
    )


def _inherit_network(recipe: Recipe, start: GestureClassifier | None) -> Network:
    """Return `recipe.model`, completed by the starting point's settings."""
    settings = recipe.model.model_dump(exclude_unset=True)
    architecture = recipe.model.architecture
    if start is None:
        if not architecture:
            raise HandGCNError("The recipe sets neither model.architecture nor start_from. Set one of them.")
        if recipe.scope == "head":
            raise HandGCNError("scope=head would freeze a network of random weights. Set start_from, or scope=all.")
    elif architecture in ("", start.spec.architecture):
        inherited = start.spec.get_network_fields()
        # Its weights fit inputs of that scale only.
        standardize = inherited["standardize"]
        if recipe.model.standardize not in (None, standardize):
            raise HandGCNError(
                f"model.standardize is {recipe.model.standardize}, but start_from was trained with {standardize}. "
                f"Set model.standardize={str(standardize).lower()}, or start_from=null."
            )
        if recipe.keep:
            _check_kept_network(settings, inherited)
            settings = inherited
        elif not architecture:
            del inherited["hands"], inherited["centred"], inherited["skeleton"]  # The data decides those.
            settings = merge_settings(inherited, settings)
        settings["standardize"] = standardize
    with add_error_context("model"):
        network = Network.model_validate(settings)
    return get_architecture(network.architecture).resolve_network(network)


def _check_kept_network(settings: dict[str, Any], inherited: dict[str, Any]) -> None:
    """Raise for a `model` key that `keep` would discard. Every fine-tuning recipe sets `score_power`."""
    for key, value in settings.items():
        if key != "score_power" and value != inherited[key]:
            raise HandGCNError(
                f"model.{key} is {value}, but keep needs the starting point's {inherited[key]}. Remove it."
            )


def _adapt_network(network: Network, dataset: GestureDataset) -> Network:
    """Return `network` with the skeleton and centring of `dataset`, and its number of hands unless that is set."""
    if "skeleton" in network.model_fields_set and network.skeleton != dataset.skeleton:
        raise HandGCNError(
            f"The network has the skeleton {network.skeleton}, but {dataset.name} has {dataset.skeleton}. "
            "Pass the same one to both (--skeleton, skeleton=)."
        )
    changes: dict[str, Any] = {"skeleton": dataset.skeleton, "centred": network.centred or dataset.centred}
    if "hands" not in network.model_fields_set and dataset.is_segmented:
        changes["hands"] = dataset.hands
    return get_architecture(network.architecture).resolve_network(network.model_copy(update=changes))


def _check_unused_keys(recipe: Recipe, architecture: str) -> None:
    task = get_task(architecture)
    for key in task.unused_keys:
        section_name, _, field_name = key.rpartition(".")
        section = getattr(recipe, section_name) if section_name else recipe
        if section is None:
            continue
        value = getattr(section, field_name)
        default = type(section).model_fields[field_name].default
        if value and value != default:
            # `0` also replaces an inherited value, and matches the migrated recipe of an earlier run.
            neutral_value = 0 if section_name == "augmentation" else default
            raise HandGCNError(
                f"{key} is set, but {architecture} {task.description}, where it has no effect. It needs "
                f"{task.alternative}. Remove it, or set it to {json.dumps(neutral_value)}."
            )


def _check_keep(recipe: Recipe, network: Network, start: GestureClassifier | None, dataset: GestureDataset) -> None:
    if start is None or recipe.scope == "scratch":
        raise HandGCNError("A network that is trained from scratch has no labels to keep.")
    if dataset.centred and not network.centred:
        raise HandGCNError("These clips lack the hand's path, which the labels to keep need. Drop --keep.")
    if dataset.is_segmented and dataset.hands > network.hands:
        raise HandGCNError(
            "These clips show two hands, and the labels to keep are of one. Pass --hands 1, or drop --keep."
        )


def _check_scored_labels(scored: GestureDataset, training_data: GestureDataset) -> None:
    if unknown_labels := sorted(set(scored.labels) - set(training_data.labels)):
        raise HandGCNError(f"{scored.name} has labels that {training_data.name} lacks: {', '.join(unknown_labels)}.")


def _check_mirroring(recipe: Recipe, dataset: GestureDataset) -> None:
    """A benchmark's recipe knows which of its labels a mirror exchanges, but not which of a user's."""
    is_mirroring = recipe.augmentation is not None and recipe.augmentation.mirror > 0
    known_labels = {NONE_LABEL, *BENCHMARK_LABELS[14], *BENCHMARK_LABELS[28]}
    if recipe.data.dataset and is_mirroring and not known_labels.issuperset(dataset.labels):
        raise HandGCNError(
            "This benchmark's recipe mirrors clips, which would confuse any of your labels that has a direction. "
            "Set augmentation.mirror=0, or data.dataset=null if none has."
        )
