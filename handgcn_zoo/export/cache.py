"""Cached ONNX exports of the official presets, which start without Keras."""

import logging
import os
from pathlib import Path

from handgcn_zoo import __version__
from handgcn_zoo.export.exporter import export_onnx, find_missing_module
from handgcn_zoo.presets.manifest import MANIFEST_FILE
from handgcn_zoo.presets.registry import EXPORT_FILE, find_official_directory, find_shipped_export
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import compute_sha256, get_cache_directory, write_files_atomically

logger = logging.getLogger(__name__)

_CHECKSUM_FILE = "model.sha256"


def get_cached_export(name: str) -> Path | None:
    """Return an official preset's export, creating it if the cache has no intact one.

    The result is `None` without the `onnx` extra, or if the cache cannot be written.
    """
    preset_directory = find_official_directory(name)
    if not preset_directory or find_shipped_export(name) or os.environ.get("HANDGCN_MIRROR"):
        return None
    manifest_hash = compute_sha256(preset_directory / MANIFEST_FILE)
    directory = get_cache_directory() / "exports" / f"{name}-{__version__}-{manifest_hash[:16]}"
    if _is_export_intact(directory):
        return directory / EXPORT_FILE
    if find_missing_module(".onnx"):
        return None
    logger.warning(
        f"Exporting {name} into {directory.parent}, so that later calls start at once. --backend skips this."
    )
    try:
        _write_cached_export(name, directory)
    except (OSError, HandGCNError) as error:
        logger.warning(f"Using Keras, because the export failed: {error}")
        return None
    return directory / EXPORT_FILE


def _is_export_intact(directory: Path) -> bool:
    try:
        return compute_sha256(directory / EXPORT_FILE).encode() == (directory / _CHECKSUM_FILE).read_bytes()
    except OSError:
        return False


def _write_cached_export(name: str, directory: Path) -> None:
    file_names = (EXPORT_FILE, _CHECKSUM_FILE)
    with write_files_atomically(directory, replaceable=file_names, marker=_CHECKSUM_FILE) as temporary_directory:
        export_onnx(name, temporary_directory / EXPORT_FILE)
        (temporary_directory / _CHECKSUM_FILE).write_text(compute_sha256(temporary_directory / EXPORT_FILE))
