"""Writing a preset directory."""

from collections.abc import Mapping
from pathlib import Path

from handgcn_zoo.presets.hdf5 import write_arrays
from handgcn_zoo.presets.manifest import MANIFEST_FILE, Manifest, WeightFile, read_manifest
from handgcn_zoo.presets.model_card import CARD_FILE, write_preset_text
from handgcn_zoo.presets.registry import EXPORT_FILE
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import compute_sha256, write_files_atomically
from handgcn_zoo.utils.typing import Array


def write_preset(directory: Path, members: Mapping[str, Mapping[str, Array]], **fields: object) -> None:
    """Write each member's weights, the card and a manifest of `fields`. The caller has claimed `directory`.

    An existing preset is replaced, and its export deleted. No other file is changed.
    """
    name = directory.resolve().name
    previous_files = list_preset_files(directory)
    with write_files_atomically(directory, replaceable=previous_files, marker=MANIFEST_FILE) as temporary_directory:
        weights = {}
        for member, arrays in members.items():
            path = temporary_directory / f"{member}.h5"
            write_arrays(path, arrays)
            weights[member] = WeightFile(file=path.name, sha256=compute_sha256(path))
        manifest = Manifest.model_validate(fields | {"name": name, "weights": weights})
        write_preset_text(temporary_directory, manifest)


def list_preset_files(directory: Path) -> list[str]:
    """Return the file names that belong to the preset in `directory`, or none if it holds no preset."""
    try:
        manifest = read_manifest(directory)
    except HandGCNError:
        return []
    return [MANIFEST_FILE, CARD_FILE, EXPORT_FILE, *(entry.file for entry in manifest.weights.values())]
