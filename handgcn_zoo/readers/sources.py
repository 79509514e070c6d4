"""Selecting the reader for a file, a directory, an array or a list of results."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from handgcn_zoo.readers.arrays import read_array, read_array_clips
from handgcn_zoo.readers.file_formats import FILE_OPENERS, JsonDocument, open_file
from handgcn_zoo.readers.raw_landmarks import RawLandmarks
from handgcn_zoo.readers.row_formats import find_row_formats
from handgcn_zoo.readers.table_parser import ParsedTable
from handgcn_zoo.readers.tables import read_table
from handgcn_zoo.readers.tracker_results import read_json, read_results
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.typing import Array

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".m4v", ".gif")
READABLE_SUFFIXES = (*FILE_OPENERS, *VIDEO_SUFFIXES)
_TARGET_NAMES = ("y", "labels", "targets")


def read_landmarks(source: Any, options: ReadOptions, landmarker: PathLike | None = None) -> list[RawLandmarks]:
    """Return every clip that a path, a tracker's array or a list of results holds."""
    if isinstance(source, list | tuple):
        return [read_results(source, options)]
    if not isinstance(source, Path):
        return read_array_clips(source, None, options)
    if source.is_dir():
        return _read_directory(source, options)
    if not source.is_file():
        raise HandGCNError("no such file.")
    if source.suffix.lower() in VIDEO_SUFFIXES:
        from handgcn_zoo.readers.videos import read_video

        return [read_video(source, landmarker)]
    content = open_file(source)
    if isinstance(content, ParsedTable):
        return read_table(content, options)
    if isinstance(content, JsonDocument):
        return read_json(content.value, options)
    if isinstance(content, dict):
        return _read_named_arrays(content, options)
    return read_array_clips(content, None, options)


def list_frame_files(directory: Path, options: ReadOptions) -> list[Path]:
    """Return the files of `directory` in numeric order if each holds one frame, and otherwise an empty list."""
    files = [file for file in directory.iterdir() if file.suffix.lower() in (".npy", ".json")]
    files = [file for file in files if not file.name.startswith(".")]
    if not files or not all(re.search(r"\d", file.stem) for file in files):
        return []
    files.sort(key=lambda file: list(map(int, re.findall(r"\d+", file.stem))))
    try:
        content = _open_value(files[0])
    except HandGCNError:  # The error is reported when the file is read as a clip.
        return []
    if isinstance(content, np.ndarray):
        # Two rows of 63 could be two frames, but are far more likely two hands.
        is_frame = content.ndim == 1 or bool(find_row_formats(options, content.shape))
    else:
        is_frame = isinstance(content, dict) and "people" in content
    return files if is_frame else []


def find_labelled_arrays(directory: Path) -> dict[str, Path]:
    """Return `X.npy` and `y.npy` by lower-case stem, if `directory` has both. `X_data` or `train_X` is an `X` too."""
    files = {file.stem.lower(): file for file in sorted(directory.glob("*.npy"))}
    arrays = {name: file for name, file in files.items() if name in ("x", *_TARGET_NAMES)}
    # Beside label directories, such arrays are derived from the clips, which are read instead.
    if "x" not in arrays and files and not any(entry.is_dir() for entry in directory.glob("[!._]*")):
        arrays = {name: file for name, file in files.items() if _strip_qualifier(name) in ("x", *_TARGET_NAMES)}
    base_names = set(map(_strip_qualifier, arrays))
    return arrays if "x" in base_names and len(base_names) > 1 else {}


def _strip_qualifier(array_name: str) -> str:
    """Map `X_data` and `train_X` to `x`."""
    return re.sub(r"[_-]?(data|all|train|test|val)[_-]?", "", array_name.lower())


def _open_value(path: Path) -> Any:
    """Return the array or the JSON value in one file of a directory."""
    with add_error_context(path.name):
        content = open_file(path)
    return content.value if isinstance(content, JsonDocument) else content


def _read_directory(directory: Path, options: ReadOptions) -> list[RawLandmarks]:
    if array_files := find_labelled_arrays(directory):
        return _read_named_arrays({name: _open_value(file) for name, file in array_files.items()}, options)
    frames = [_open_value(file) for file in list_frame_files(directory, options)]
    if not frames:
        raise HandGCNError(
            "this directory holds several clips, or none. `datasets.load` and `finetune` take a dataset."
        )
    if all(isinstance(frame, np.ndarray) and frame.shape == frames[0].shape for frame in frames):
        landmarks = read_array(frames, options)
    else:
        landmarks = read_results(frames, options)
    return [replace(landmarks, input_format=f"a file a frame: {landmarks.input_format}")]


def _read_named_arrays(arrays: dict[str, Array], options: ReadOptions) -> list[RawLandmarks]:
    target_names = [name for name in arrays if _strip_qualifier(name) in _TARGET_NAMES and np.size(arrays[name]) > 1]
    landmark_names = [name for name in arrays if np.ndim(arrays[name]) > 1 and name not in target_names]
    if len(landmark_names) != 1:
        raise HandGCNError(
            f"it holds {len(landmark_names)} arrays that could be the clip ({', '.join(landmark_names)}). Save one, or "
            "pass it to read_clip yourself."
        )
    if len(set(map(_strip_qualifier, target_names))) < len(target_names):
        raise HandGCNError(f"it holds several arrays of labels ({', '.join(target_names)}). Keep one.")
    targets = arrays[target_names[0]] if target_names else None
    return read_array_clips(arrays[landmark_names[0]], targets, options)
