"""Reading recipes from YAML, with inheritance and matrices. `training.config` has their schema."""

import functools
import itertools
import math
from pathlib import Path
from typing import Any

from handgcn_zoo.presets.migrations import migrate_recipe
from handgcn_zoo.presets.paper_tables import read_paper_tables
from handgcn_zoo.utils.errors import HandGCNError, add_error_context, format_suggestion
from handgcn_zoo.utils.filesystem import PathLike, get_data_directory
from handgcn_zoo.utils.serialization import parse_yaml

Settings = dict[str, Any]

MAX_VARIANTS = 1000
MAX_INHERITANCE_DEPTH = 100


def list_recipe_names() -> list[str]:
    """Return the packaged recipes' names."""
    return [name for name in _read_packaged_recipes() if "/_" not in name]


def read_variants(source: PathLike) -> dict[str, list[Settings]]:
    """Return the recipes that a name or a file stands for: one under `""`, or each of a matrix under its name.

    Each is a list of layers to merge, those that it extends first.
    """
    return _resolve_variants(str(source), Path(), (), {})


def merge_settings(base: Settings, changes: Settings) -> Settings:
    """Merge mappings key by key. `streams` is a selection, not a set of settings, so it is replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        is_section = isinstance(value, dict) and isinstance(base.get(key), dict) and key != "streams"
        merged[key] = merge_settings(base[key], value) if is_section else value
    return merged


@functools.cache
def _read_packaged_recipes() -> dict[str, Settings]:
    recipes = {}
    for path in sorted(get_data_directory("recipes").glob("*/*.yaml")):
        for name, settings in _read_file(path).items():
            recipes[f"{path.parent.name}/{name or path.stem}"] = settings
    return recipes


def _resolve_variants(
    source: str, directory: Path, descendants: tuple[str, ...], parent_cache: dict[tuple[str, Path], list[Settings]]
) -> dict[str, list[Settings]]:
    """Return each variant's layers. `descendants` are the recipes that are being resolved, and extend `source`."""
    path = directory / source
    identifier, variants = _find_variants(source, path)
    if identifier in descendants:
        raise HandGCNError(f"Recipe {source} extends itself.")
    if descendants and "" not in variants:
        raise HandGCNError(f"{source} has a matrix, so it is several recipes and cannot be extended.")
    if len(descendants) > MAX_INHERITANCE_DEPTH:
        raise HandGCNError(f"{source} is more than {MAX_INHERITANCE_DEPTH} levels of `extends` deep, the limit.")
    layers_by_variant = {}
    for name, settings in variants.items():
        layers = []
        for parent in map(str, _get_parents(settings)):
            cache_key = (parent, path.parent.resolve())
            if cache_key not in parent_cache:
                parent_variants = _resolve_variants(parent, path.parent, (*descendants, identifier), parent_cache)
                parent_cache[cache_key] = parent_variants[""]
            layers += parent_cache[cache_key]
        layers.append({key: value for key, value in settings.items() if key != "extends"})
        layers_by_variant[name] = _drop_repeated_layers(layers)
    return layers_by_variant


def _find_variants(source: str, path: Path) -> tuple[str, dict[str, Settings]]:
    """Return a unique identifier of `source`, and its variants as they are written."""
    packaged_recipes = _read_packaged_recipes()
    if source in packaged_recipes:
        return source, {"": packaged_recipes[source]}
    if path.is_file():
        return str(path.resolve()), _read_file(path)
    if source in read_paper_tables():
        raise HandGCNError(
            f"{source} is a table, expected one recipe. `handgcn list --recipe {source}` shows its rows."
        )
    suggestion = format_suggestion(source, [*list_recipe_names(), *read_paper_tables()])
    raise HandGCNError(f'No recipe or file "{source}".{suggestion} `handgcn list --recipes` shows all.')


def _drop_repeated_layers(layers: list[Settings]) -> list[Settings]:
    """Keep each layer's last occurrence, which sets again every key that its earlier ones set."""
    last_indices = {id(layer): index for index, layer in enumerate(layers)}
    return [layers[index] for index in sorted(last_indices.values())]


def _get_parents(settings: Settings) -> list[Any]:
    parents = settings.get("extends") or []
    return parents if isinstance(parents, list) else [parents]


def _read_file(path: Path) -> dict[str, Settings]:
    with add_error_context(path):
        document = parse_yaml(path.read_bytes())
        if not isinstance(document, dict):
            raise HandGCNError("a recipe is a YAML mapping of keys to values.")
        settings = migrate_recipe(document)
        if "matrix" not in settings:
            return {"": settings}
        matrix = settings.pop("matrix")
        name_template = settings.pop("name", None)
        try:
            return _expand_matrix(settings, matrix, name_template)
        except (AttributeError, LookupError, TypeError) as error:
            raise HandGCNError(
                "a matrix maps each axis to named options with their settings, as in "
                "`matrix: {rate: {slow: {training: {learning_rate: 0.001}}}}`, and `name` may use only those axes."
            ) from error


def _expand_matrix(base: Settings, matrix: Settings, name_template: str | None) -> dict[str, Settings]:
    """Return a variant for each combination of the matrix's options."""
    variant_count = math.prod(map(len, matrix.values()))
    if not 0 < variant_count <= MAX_VARIANTS:
        raise HandGCNError(f"its matrix makes {variant_count:,} recipes; it may make 1 to {MAX_VARIANTS:,}.")
    variants = {}
    for option_names in itertools.product(*matrix.values()):
        option_by_axis = dict(zip(matrix, option_names, strict=True))
        layers = [base] + [matrix[axis][option] for axis, option in option_by_axis.items()]
        parents = list(itertools.chain.from_iterable(map(_get_parents, layers)))
        name = _format_variant_name(name_template, option_by_axis)
        variants[name] = functools.reduce(merge_settings, layers) | {"extends": parents}
    if len(variants) < variant_count:
        raise HandGCNError("its `name` gives two of the matrix's recipes the same name.")
    return variants


def _format_variant_name(template: str | None, option_by_axis: dict[str, Any]) -> str:
    if not template:
        return "_".join(map(str, option_by_axis.values()))
    try:
        return template.format(**option_by_axis)
    except ValueError as error:
        raise HandGCNError(f'`name` is "{template}", expected a template such as "run_{{axis}}": {error}.') from error
