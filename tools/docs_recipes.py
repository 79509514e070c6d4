"""The manual's index of the packaged recipes."""

import functools

from handgcn_zoo.presets.model_card import format_table
from handgcn_zoo.presets.recipe_files import list_recipe_names, merge_settings, read_variants


def format_recipe_index() -> str:
    """Return a section for each recipe, with a table of those whose names extend its name.

    Search matches by prefix, so a heading for each of those would tie with the recipe's own.
    """
    variants_by_recipe: dict[str, list[str]] = {}
    for name in sorted(list_recipe_names()):
        if base_name := next((base for base in variants_by_recipe if name.startswith(f"{base}_")), None):
            variants_by_recipe[base_name].append(name)
        else:
            variants_by_recipe[name] = []
    sections = []
    for name, variants in variants_by_recipe.items():
        sections += [f"## {name}", _read_description(name)]
        if variants:
            rows = [[f"`{variant}`", _read_description(variant)] for variant in variants]
            sections.append(format_table(["Variant", "Description"], rows))
    return "\n\n".join(sections)


def _read_description(name: str) -> str:
    settings = functools.reduce(merge_settings, read_variants(name)[""])
    return settings.get("description", "")
