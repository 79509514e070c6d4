"""Presets that are derived from trained ones: the fusion of their streams, and the merge of 28 classes into 14."""

import functools
import operator
import shutil
from collections.abc import Sequence
from pathlib import Path

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.models.loading import load
from handgcn_zoo.presets.manifest import MANIFEST_FILE, Manifest, read_manifest
from handgcn_zoo.presets.model_card import write_preset_text
from handgcn_zoo.presets.output_directory import LOG_FILE
from handgcn_zoo.skeletons.labels import BENCHMARK_LABELS
from handgcn_zoo.tasks.evaluation import evaluate
from handgcn_zoo.training.preset_plans import RECIPE_SEPARATOR, PresetPlan
from handgcn_zoo.training.run_directory import commit_preset
from handgcn_zoo.utils.errors import HandGCNError


def derive_manifest(plan: PresetPlan, members: Sequence[Manifest], name: str) -> Manifest:
    """Return the manifest that `plan` makes of its runs' `members`. `write_scored_manifest` adds the measurements."""
    manifest = _fuse_streams(plan, members) if plan.stream_weights else members[0]
    if plan.merges_class_pairs:
        merge = [index // 2 for index in range(len(BENCHMARK_LABELS[28]))]
        model = manifest.model.copy_with(labels=BENCHMARK_LABELS[14], merge=merge)
        manifest = manifest.model_copy(update={"model": model})
    return manifest.model_copy(update={"name": name})


def write_scored_manifest(directory: Path, manifest: Manifest, datasets: Sequence[GestureDataset]) -> None:
    """Write a manifest and its card, with the size and the results that are measured by loading the preset."""
    write_preset_text(directory, manifest)
    model = load(directory)
    results = tuple(evaluate(model, dataset).as_result() for dataset in datasets)
    provenance = manifest.provenance.model_copy(update={"results": results})
    measurements = {"parameters": model.count_trainable(), "flops": model.count_flops(), "provenance": provenance}
    write_preset_text(directory, manifest.model_copy(update=measurements))


def commit_derived_preset(
    directory: Path, plan: PresetPlan, run_directories: Sequence[Path], datasets: Sequence[GestureDataset]
) -> None:
    """Write the preset of `plan` with copies of its finished runs' weights and logs, unless `directory` holds it."""
    members = list(map(read_manifest, run_directories))
    manifest = derive_manifest(plan, members, directory.resolve().name)
    if (directory / MANIFEST_FILE).exists():
        stored = read_manifest(directory)
        if (stored.model, stored.weights) != (manifest.model, manifest.weights):
            raise HandGCNError(f"{directory} holds a preset with other labels or weights. Choose another --out.")
        return

    def write_files(preset_directory: Path) -> None:
        preset_directory.mkdir()
        for run_directory, member in zip(run_directories, members, strict=True):
            for entry in member.weights.values():
                shutil.copyfile(run_directory / entry.file, preset_directory / entry.file)
        _concatenate_logs([path / LOG_FILE for path in run_directories], preset_directory / LOG_FILE)
        write_scored_manifest(preset_directory, manifest, datasets)

    commit_preset(directory, write_files)


def _fuse_streams(plan: PresetPlan, members: Sequence[Manifest]) -> Manifest:
    provenances = [member.provenance for member in members]
    provenance_changes = {
        "description": plan.description,
        "recipe": RECIPE_SEPARATOR.join(provenance.recipe or "" for provenance in provenances),
        "settings": {},
        "stopped_after": functools.reduce(operator.or_, (provenance.stopped_after for provenance in provenances)),
        "seen": functools.reduce(operator.or_, (provenance.seen for provenance in provenances)),
    }
    first = members[0]
    changes = {
        "model": first.model.copy_with(streams=plan.stream_weights),
        "weights": functools.reduce(operator.or_, (member.weights for member in members)),
        "provenance": first.provenance.model_copy(update=provenance_changes),
    }
    return first.model_copy(update=changes)


def _concatenate_logs(paths: Sequence[Path], output_path: Path) -> None:
    lines = paths[0].read_bytes().splitlines(keepends=True)
    for path in paths[1:]:
        lines += path.read_bytes().splitlines(keepends=True)[1:]
    output_path.write_bytes(b"".join(lines))
