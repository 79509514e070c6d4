"""The official presets, which ship in the package."""

import os
from dataclasses import dataclass
from pathlib import Path

from handgcn_zoo.presets.manifest import MANIFEST_FILE, WeightFile, read_manifest
from handgcn_zoo.presets.recipe_files import list_recipe_names
from handgcn_zoo.utils.errors import HandGCNError, format_suggestion
from handgcn_zoo.utils.filesystem import compute_sha256, get_data_directory

EXPORT_FILE = "model.onnx"


@dataclass(frozen=True)
class PresetInfo:
    """The summary of an official preset.

    Attributes:
        name: What `load` takes.
        accuracy: Top-1 on SHREC'17's test split, or for SHREC'22 the gestures found, in percent.
        parameters: Trainable parameters.
        flops: Of the matrix products for one clip, two for each multiply-add.
        frames: Frames that the network takes.
        classes: Number of labels.
        recipe: The recipe that trained it.
        streaming: The network is causal, and reports the gestures of a stream itself.
    """

    name: str
    accuracy: float
    parameters: int
    flops: int
    frames: int
    classes: int
    recipe: str | None
    streaming: bool


def list_official_directories() -> dict[str, Path]:
    """Return each official preset's directory by name."""
    manifest_paths = sorted(get_data_directory("weights").glob(f"*/{MANIFEST_FILE}"))
    return {path.parent.name: path.parent for path in manifest_paths}


def find_official_directory(source: object) -> Path | None:
    """Return an official preset's directory if `source` is its name, as a string. A `Path` is never a name.

    Raises:
        HandGCNError: The working directory holds another preset of that name.
    """
    directory = list_official_directories().get(source) if isinstance(source, str) else None
    if directory and Path(directory.name, MANIFEST_FILE).is_file() and not directory.samefile(directory.name):
        raise HandGCNError(
            f'"{source}" is both an official preset and a preset in the working directory. '
            f"Write ./{source} for the local one, or {directory} for the official one."
        )
    return directory


def find_shipped_export(source: object) -> Path | None:
    """Return the ONNX file that ships with an official streaming preset, if `source` is the name of one."""
    directory = find_official_directory(source)
    if directory is None or os.environ.get("HANDGCN_MIRROR"):
        return None
    path = directory / EXPORT_FILE
    return path if path.exists() else None


def is_shipped(entry: WeightFile) -> bool:
    """Tell whether a weight file is one that an official preset stores."""
    directory = list_official_directories().get(entry.preset or "")
    if directory is None:
        return False
    path = directory / entry.file
    return path.is_file() and compute_sha256(path) == entry.sha256


def list_presets() -> list[PresetInfo]:
    """Return a record for each official preset. This loads no backend."""
    return [
        PresetInfo(
            name=manifest.name,
            accuracy=manifest.provenance.results[0].accuracy,
            parameters=manifest.parameters,
            flops=manifest.flops or 0,
            frames=manifest.model.frames,
            classes=len(manifest.model.labels),
            recipe=manifest.provenance.recipe,
            streaming=manifest.model.streaming,
        )
        for manifest in map(read_manifest, list_official_directories().values())
    ]


def get_official_directory(name: str) -> Path:
    """Return an official preset's directory, or raise an error that suggests a preset or a recipe."""
    directories = list_official_directories()
    if name in directories:
        return directories[name]
    for recipe in (f"zoo/{name}", f"paper/{name}"):
        if recipe in list_recipe_names():
            raise HandGCNError(
                f'"{name}" is a recipe with no published weights. Train it on your copy of its dataset, then load the '
                f"output directory: handgcn train {recipe} --data DATASET --out {name}"
            )
    suggestion = format_suggestion(name, directories)
    raise HandGCNError(f'No preset "{name}".{suggestion} `handgcn list` shows all of them.')
