"""Put finished `zoo/` runs into `weights/`, and derive the presets that share their weight files.

python tools/publish.py --data SHREC17 runs/hp_gcn_shrec28 ...
"""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from handgcn_zoo import export_onnx
from handgcn_zoo.datasets import shrec17
from handgcn_zoo.presets.manifest import Manifest, read_manifest
from handgcn_zoo.presets.model_card import write_preset_text
from handgcn_zoo.presets.paper_tables import get_recipe_stem
from handgcn_zoo.presets.recipe_files import list_recipe_names
from handgcn_zoo.presets.registry import EXPORT_FILE, list_official_directories
from handgcn_zoo.training.derived_presets import derive_manifest, write_scored_manifest
from handgcn_zoo.training.preset_plans import PresetPlan, read_official_plan
from handgcn_zoo.utils.filesystem import get_data_directory

WEIGHTS_DIRECTORY = get_data_directory("weights")


def main(
    data: Annotated[Path, typer.Option(help="SHREC'17's directory or archive; a streaming run has its figures.")],
    runs: list[Path],
) -> None:
    """Publish each run as the preset that its recipe made, or else as a new one with the recipe's name."""
    plans = {name: read_official_plan(name) for name in list_official_directories()}
    name_by_recipe = {plan.recipes[0]: name for name, plan in plans.items() if not plan.is_derived}
    published_recipes = set()
    for run in runs:
        manifest = read_manifest(run)
        recipe = manifest.provenance.recipe or ""
        if not recipe.startswith("zoo/") or recipe not in list_recipe_names():
            raise SystemExit(f"{run} was made by {recipe}, which is not an unchanged zoo/ recipe.")
        if recipe not in name_by_recipe:
            name = name_by_recipe[recipe] = get_recipe_stem(recipe)
            if name in plans:
                raise SystemExit(f"{run} was made by {recipe}, but the preset {name} by {plans[name].recipes[0]}.")
            if name.endswith("shrec28"):
                plans[name.replace("shrec28", "shrec14")] = PresetPlan((recipe,), merges_class_pairs=True)
        publish_run(run, manifest.model_copy(update={"name": name_by_recipe[recipe]}), data)
        published_recipes.add(recipe)
    for name, plan in plans.items():
        if plan.is_derived and published_recipes.intersection(plan.recipes):
            manifests = [read_manifest(WEIGHTS_DIRECTORY / name_by_recipe[recipe]) for recipe in plan.recipes]
            write_scored_preset(derive_manifest(plan, list(map(reference_weights, manifests)), name), data)


def publish_run(run: Path, manifest: Manifest, data: Path) -> None:
    """Copy a run's log and weight files, and write its manifest."""
    directory = WEIGHTS_DIRECTORY / manifest.name
    directory.mkdir(exist_ok=True)
    manifest = deduplicate_weights(manifest)
    weight_files = [entry.file for entry in manifest.weights.values() if not entry.preset]
    for file in ("log.csv", *weight_files):
        shutil.copyfile(run / file, directory / file)
    if manifest.model.streaming:
        write_preset_text(directory, manifest)
        export_onnx(directory, directory / EXPORT_FILE, overwrite=True)
    else:
        write_scored_preset(manifest, data)


def deduplicate_weights(manifest: Manifest) -> Manifest:
    """Refer to any weight file that another preset already stores: hp_gcn's first member is hp_gcn_lite."""
    entry_by_hash = {}
    for directory in list_official_directories().values():
        for entry in reference_weights(read_manifest(directory)).weights.values():
            if entry.preset != manifest.name:
                entry_by_hash[entry.sha256] = entry
    weights = {member: entry_by_hash.get(entry.sha256, entry) for member, entry in manifest.weights.items()}
    return manifest.model_copy(update={"weights": weights})


def reference_weights(manifest: Manifest) -> Manifest:
    """Return the manifest with its weight files pointing at the preset that stores them."""
    weights = {}
    for member, entry in manifest.weights.items():
        weights[member] = entry.model_copy(update={"preset": entry.preset or manifest.name})
    return manifest.model_copy(update={"weights": weights})


def write_scored_preset(manifest: Manifest, data: Path) -> None:
    """Write an official preset's manifest and card, with its result on SHREC'17's test split."""
    directory = WEIGHTS_DIRECTORY / manifest.name
    directory.mkdir(exist_ok=True)
    write_scored_manifest(directory, manifest, [shrec17(data, "test", len(manifest.model.labels))])
    print(f"{manifest.name}: {read_manifest(directory).provenance.results[0]}")


if __name__ == "__main__":
    typer.run(main)
