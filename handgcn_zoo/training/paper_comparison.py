"""Which rows of a paper's table the data can run, and how their runs differ from the paper's."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from handgcn_zoo.datasets.benchmarks.identification import identify_lille_benchmark
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.presets.manifest import Provenance
from handgcn_zoo.training.config import Recipe
from handgcn_zoo.training.jobs import Job
from handgcn_zoo.utils.errors import HandGCNError

logger = logging.getLogger(__name__)

_NEUTRAL_KEYS = {"description", "data.log_test_accuracy", "training.seed", "training.xla", "training.devices"}
"""The recipe keys that are no part of a paper's setting."""


def select_rows(table_name: str, recipes: Mapping[str, Recipe], source: GestureDataset | Path) -> dict[str, Recipe]:
    """Return the `recipes` whose benchmark is at `source`. A user's own data runs all of them."""
    if isinstance(source, GestureDataset):
        return dict(recipes)
    benchmark = identify_lille_benchmark(source)
    selected = {name: recipe for name, recipe in recipes.items() if recipe.data.dataset == benchmark}
    if not selected:
        expected = " or ".join(sorted({str(recipe.data.dataset) for recipe in recipes.values()}))
        raise HandGCNError(
            f"{table_name} expects the dataset {expected}, but {source} holds {benchmark or 'another one'}. "
            "Pass that dataset's directory or archive as --data."
        )
    if len(selected) < len(recipes):
        logger.warning(f"{table_name} is partial: {len(selected)} of its {len(recipes)} rows are for {benchmark}.")
    return selected


def list_differences(provenances: Mapping[Job, Provenance]) -> tuple[str, ...]:
    """Describe how the finished jobs of a row differ from the paper's runs, in data, protocol and settings."""
    job = next(iter(provenances))
    paper_recipe = job.plan.load_recipes()[0]
    recipe = job.plan.load_recipes(job.overrides)[0]
    differences = []
    if isinstance(job.source, GestureDataset):
        differences.append(f"trained on {job.source.name}, not on the benchmark's files")
    elif job.fold is not None and recipe.data.dataset != "dhg":
        differences.append("scored on folds of the training list, not on the test split")
    if any(map(_has_partial_data, provenances.values())):
        differences.append("an incomplete copy of the dataset")
    if any(provenance.stopped_after for provenance in provenances.values()):
        differences.append("stopped early by a callback")
    changed_keys = _find_changed_keys(paper_recipe.model_dump(), recipe.model_dump())
    if setting_keys := [key for key in changed_keys if key not in _NEUTRAL_KEYS]:
        differences.append(f"changed {', '.join(setting_keys)}")
    return tuple(differences)


def _has_partial_data(provenance: Provenance) -> bool:
    """The benchmark's loader marks an incomplete copy in the dataset's name."""
    data_names = (provenance.trained_on or "", provenance.results[0].data)
    return any("(partial:" in name for name in data_names)


def _find_changed_keys(original: Mapping[str, Any], changed: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key in {**original, **changed}:
        original_value = original.get(key)
        changed_value = changed.get(key)
        if isinstance(original_value, dict) and isinstance(changed_value, dict):
            yield from _find_changed_keys(original_value, changed_value, f"{prefix}{key}.")
        elif original_value != changed_value:
            yield prefix + key
