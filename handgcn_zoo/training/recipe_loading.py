"""Loading a recipe with overrides, and writing one as YAML."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import yaml

from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.migrations import FORMAT_VERSION
from handgcn_zoo.presets.recipe_files import Settings, list_recipe_names, merge_settings, read_variants
from handgcn_zoo.presets.resolver import resolve_preset
from handgcn_zoo.skeletons.skeleton import Skeleton
from handgcn_zoo.training.config import Recipe
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike

FINETUNE_DEFAULTS = "finetune/_base"
"""What every recipe that is passed to `finetune` extends."""
SHORT_KEYS = {"holdout": "data.holdout", "live": "data.live", "score_power": "model.score_power"}


def load_recipe(
    source: PathLike, overrides: Mapping[str, Any] | None = None, variant: str = "", defaults: str | None = None
) -> Recipe:
    """Read a packaged recipe by name, or a YAML file.

    Args:
        source: A name from `list_recipe_names`, or a path.
        overrides: Values by dotted key, such as `{"training.epochs": 3}`.
        variant: Which of a matrix's recipes.
        defaults: A packaged recipe that `source` implicitly extends.
    """
    variants = read_variants(source)
    if variant not in variants:
        raise HandGCNError(
            f"{source} is a matrix of {len(variants)} recipes. `experiment` and `handgcn train` run them."
        )
    default_layers = read_variants(defaults)[""] if defaults else []
    with add_error_context(source):
        settings: Settings = {}
        for layer in (*default_layers, *variants[variant], _expand_overrides(overrides or {})):
            if isinstance(layer.get("training"), dict) and "epochs" in layer["training"]:
                settings["steps"] = None
            settings = merge_settings(settings, _expand_short_keys(layer))
        return Recipe.model_validate(settings)


def get_recipe_skeleton(recipe: Recipe) -> Skeleton:
    """Return the skeleton to read a recipe's clips with: its own, or else its starting point's."""
    if recipe.start_from and "skeleton" not in recipe.model.model_fields_set:
        return read_model_skeleton(recipe.start_from)
    return recipe.model.skeleton


def read_model_skeleton(source: str) -> Skeleton:
    """Return the skeleton of anything that `load` takes. A preset's is in its manifest, which needs no backend."""
    if source.endswith(".keras"):
        from handgcn_zoo.models.loading import load

        return load(source).skeleton
    return read_manifest(resolve_preset(source)).model.skeleton


def is_same_recipe(first: Recipe, second: Recipe) -> bool:
    """Tell whether two recipes are equal, apart from the settings that only adapt a run to its machine."""
    machine_keys = {"training": {"cpu_batch_size"}}
    return first.model_dump(exclude=machine_keys) == second.model_dump(exclude=machine_keys)


def format_recipe_title(source: PathLike, overrides: Mapping[str, Any] | None, variant: str = "") -> str:
    """Return what a model card calls a recipe. It lists the overrides, so that it is not taken for the original."""
    title = str(source) if str(source) in list_recipe_names() else Path(source).name
    if variant:
        title += f" ({variant})"
    if overrides:
        title += " with " + ", ".join(f"{key}={value}" for key, value in overrides.items())
    return title


def format_recipe(recipe: Recipe) -> str:
    """Return a recipe as YAML that extends nothing."""
    settings = {"format_version": FORMAT_VERSION} | recipe.model_dump(mode="json")
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def _expand_overrides(overrides: Mapping[str, Any]) -> Settings:
    layer: Settings = {}
    for key, value in overrides.items():
        if key not in (*Recipe.model_fields, *SHORT_KEYS) and (section := _find_section(key)):
            raise HandGCNError(f'unknown key "{key}". Did you mean "{section}.{key}"?')
        layer = merge_settings(layer, _nest_value(key, value))
    return layer


def _expand_short_keys(layer: Settings) -> Settings:
    expanded = {key: value for key, value in layer.items() if key not in SHORT_KEYS}
    for key in SHORT_KEYS.keys() & layer.keys():
        expanded = merge_settings(expanded, _nest_value(SHORT_KEYS[key], layer[key]))
    return expanded


def _nest_value(dotted_key: str, value: Any) -> Settings:
    return functools.reduce(lambda nested, key: {key: nested}, reversed(dotted_key.split(".")), value)


def _find_section(key: str) -> str | None:
    """Return the first section of a recipe that has `key`."""
    for name, field in Recipe.model_fields.items():
        for section_type in get_args(field.annotation) or [field.annotation]:
            if key in getattr(section_type, "model_fields", ()):
                return name
    return None
