"""What a name stands for in `train` and `experiment`: a recipe, a matrix, a paper's table or an official preset."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handgcn_zoo.presets.manifest import read_manifest
from handgcn_zoo.presets.paper_tables import TableRow, read_paper_tables
from handgcn_zoo.presets.recipe_files import read_variants
from handgcn_zoo.presets.registry import get_official_directory
from handgcn_zoo.training.config import Recipe
from handgcn_zoo.training.recipe_loading import load_recipe
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike

RECIPE_SEPARATOR = ", "
"""Separates the recipes in a fused preset's provenance."""


@dataclass(frozen=True)
class PresetPlan:
    """How one preset is made.

    Attributes:
        recipes: A run of each is trained. Several are fused.
        variant: Which recipe of a matrix.
        stream_weights: For a fusion, each member's weight in the logits.
        description: For a fusion, the text on its card.
        merges_class_pairs: The 28 trained classes are summed in pairs to 14 labels.
    """

    recipes: tuple[str, ...]
    variant: str = ""
    stream_weights: dict[str, float] = field(default_factory=dict)
    description: str = ""
    merges_class_pairs: bool = False

    @property
    def is_derived(self) -> bool:
        """Whether the preset is derived from its runs' presets. Otherwise it is its one run's preset."""
        return bool(self.stream_weights) or self.merges_class_pairs

    def load_recipes(self, overrides: Mapping[str, Any] | None = None) -> list[Recipe]:
        """Load each of `recipes`, with `overrides`."""
        return [load_recipe(recipe, overrides, self.variant) for recipe in self.recipes]


def read_plans(source: PathLike) -> dict[str, PresetPlan]:
    """Return a plan for each row of a table or recipe of a matrix by its name, or else one plan under `""`."""
    name = str(source)
    if table := read_paper_tables().get(name):
        return {row.name: _create_row_plan(row) for row in table.rows}
    if re.fullmatch(r"[\w-]+", name) and not Path(name).is_file():
        return {"": read_official_plan(name)}
    return {variant: PresetPlan((name,), variant) for variant in read_variants(source)}


def read_single_plan(source: PathLike) -> PresetPlan:
    """Return the plan of a recipe or an official preset, and refuse a table or a matrix."""
    plans = read_plans(source)
    if "" not in plans:
        kind = "table" if str(source) in read_paper_tables() else "matrix"
        raise HandGCNError(f"{source} is a {kind} of {len(plans)} recipes. `experiment` and `handgcn train` run them.")
    return plans[""]


def read_official_plan(name: str) -> PresetPlan:
    """Return how an official preset was made, according to its manifest."""
    manifest = read_manifest(get_official_directory(name))
    spec = manifest.model
    recipes = tuple((manifest.provenance.recipe or "").split(RECIPE_SEPARATOR))
    # A streaming network's own run sets its `merge`.
    merges_class_pairs = spec.merge is not None and not spec.streaming
    if len(recipes) == 1:
        return PresetPlan(recipes, merges_class_pairs=merges_class_pairs)
    return PresetPlan(
        recipes,
        stream_weights=spec.streams,
        description=manifest.provenance.description,
        merges_class_pairs=merges_class_pairs,
    )


def _create_row_plan(row: TableRow) -> PresetPlan:
    if not row.fuses:
        return PresetPlan((row.recipe,))
    recipe = load_recipe(row.recipe)
    return PresetPlan(row.fuses, stream_weights=recipe.model.streams, description=recipe.description)
