"""Resolving a preset's name, path or URL to a local directory."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from handgcn_zoo.presets.manifest import MANIFEST_FILE, WeightFile, read_manifest
from handgcn_zoo.presets.registry import find_official_directory, get_official_directory, is_shipped
from handgcn_zoo.utils.errors import DownloadError, HandGCNError
from handgcn_zoo.utils.filesystem import PathLike, check_hash, compute_sha256


def resolve_preset(source: PathLike, expected_hash: str | None = None) -> Path:
    """Return the directory of an official name, a directory, an archive or a URL, downloading it if necessary.

    `expected_hash` is the SHA-256 of the archive, or else of the manifest.
    """
    name = str(source)
    path = Path(source).expanduser()
    if "://" in name:
        from handgcn_zoo.presets.download import download_preset

        return _fetch_verified(name, lambda refresh: download_preset(name, expected_hash, refresh))
    if find_official_directory(source) or not path.exists():
        if not re.fullmatch(r"[\w-]+", name):
            raise HandGCNError(f"{name} does not exist.")
        if mirror := os.environ.get("HANDGCN_MIRROR"):
            return resolve_preset(_join_mirror(mirror, name), expected_hash)
        path = get_official_directory(name)
    if path.is_file() and path.name != MANIFEST_FILE:
        from handgcn_zoo.utils.archives import extract_to_cache, is_archive

        if not is_archive(path):
            raise HandGCNError(
                f"{name} is no model, or is cut. A model is a preset's name, directory, or zip or tar archive, "
                "or a .keras file; OnnxClassifier opens an .onnx file."
            )
        check_hash(path, expected_hash)
        return _fetch_verified(name, lambda refresh: extract_to_cache(path, name, refresh))
    directory = path if path.is_dir() else path.parent
    if (directory / MANIFEST_FILE).is_file():
        check_hash(directory / MANIFEST_FILE, expected_hash)
    return directory


def _join_mirror(mirror: str, name: str) -> str:
    if "://" not in mirror:
        return f"{mirror}/{name}"
    from handgcn_zoo.presets.download import join_url

    return join_url(mirror, name)


def _fetch_verified(name: str, fetch: Callable[[bool], Path]) -> Path:
    """Return the verified preset in `fetch(False)`. If that cache entry is damaged, retry with `fetch(True)`."""

    def verify_preset(directory: Path) -> Path:
        if not (directory / MANIFEST_FILE).exists():  # An archive may have a top-level directory.
            manifest_paths = list(directory.rglob(MANIFEST_FILE))
            if len(manifest_paths) != 1:
                raise HandGCNError(f"{name} holds {len(manifest_paths)} files named {MANIFEST_FILE}; a preset has one.")
            directory = manifest_paths[0].parent
        for entry in read_manifest(directory).weights.values():
            get_weight_path(directory, entry)
        return directory

    try:
        return verify_preset(fetch(False))
    except DownloadError:
        raise
    except HandGCNError as cache_error:
        try:
            return verify_preset(fetch(True))
        except DownloadError as error:
            raise DownloadError(f"{cache_error}\n{error}") from error


def get_weight_path(directory: Path, entry: WeightFile) -> Path:
    """Return the path of a manifest's weight file, after verifying its SHA-256."""
    path = directory / entry.file
    if entry.preset and is_shipped(entry):
        return get_official_directory(entry.preset) / entry.file
    if entry.preset and not path.exists():
        path = directory.parent / entry.preset / entry.file
    if not path.is_file():
        raise HandGCNError(f"The weight file {path} is missing.")
    if compute_sha256(path) != entry.sha256:
        raise HandGCNError(f"The weight file {path} is damaged: its SHA-256 is not the manifest's. Get it again.")
    return path
