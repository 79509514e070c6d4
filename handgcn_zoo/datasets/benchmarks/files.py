"""Reading a few files out of a benchmark's directory or archive, and caching what was parsed from them."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal, get_args

import numpy as np

from handgcn_zoo.utils.archives import READ_ERRORS, extract_to_cache, read_entries
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import get_cache_directory, write_atomically
from handgcn_zoo.utils.typing import Array

SplitName = Literal["train", "fit", "validation", "test"]
"""`fit` and `validation` partition a benchmark's official `train`."""

FileReader = Callable[[str], bytes]
"""Returns the content of a file, by its path relative to the dataset's root."""

_CACHE_VERSION = 1


def check_split(split: str, known_splits: Collection[str] = get_args(SplitName)) -> None:
    """Raise unless `split` is one of `known_splits`."""
    if split not in known_splits:
        raise HandGCNError(f'No split "{split}". The splits are {", ".join(known_splits)}.')


def is_in_split(split: str, is_validation: bool) -> bool:
    """Tell whether a recording of the official list that `split` is drawn from belongs to `split`."""
    return split != ("fit" if is_validation else "validation")


def parse_with_cache(
    path: Path, index_file: str, file_glob: str, parse: Callable[[FileReader], dict[str, Array]]
) -> dict[str, Array]:
    """Return the arrays that `parse` makes of a dataset, from the cache unless its files have changed.

    Args:
        path: The dataset's root, the directory above it, or its tar or zip archive.
        index_file: The name of the list file in its root.
        file_glob: Matches the other files that `parse` reads. Nothing else is extracted or kept in memory.
        parse: Creates the arrays.
    """
    if not path.exists():
        raise HandGCNError(f"{path} does not exist.")
    input_files = [path]
    if path.is_dir():
        path = find_dataset_root(path, index_file)
        input_files = [path / index_file, *sorted(path.glob(file_glob))]
    file_states = [_get_file_state(file) for file in input_files]
    cache_key = repr((_CACHE_VERSION, str(path.resolve()), index_file, file_states))
    cache_path = get_cache_directory() / "datasets" / f"{hashlib.sha256(cache_key.encode()).hexdigest()[:32]}.npz"

    # The cache only saves time: a missing, damaged or read-only one must not stop the read.
    with suppress(*READ_ERRORS), cache_path.open("rb") as file, np.load(file) as cached_arrays:
        return dict(cached_arrays)
    arrays = parse(_create_file_reader(path, (index_file, file_glob)))
    with suppress(OSError), write_atomically(cache_path, overwrite=True) as temporary_path:
        np.savez(temporary_path, allow_pickle=False, **arrays)
    return arrays


def find_dataset_root(path: Path, marker: str) -> Path:
    """Return the directory that holds `marker`, given that directory, the one above it, or its archive."""
    if not path.exists():
        raise HandGCNError(f"{path} does not exist.")
    directory = path if path.is_dir() else extract_to_cache(path, str(path))
    matches = [*directory.glob(marker), *sorted(directory.glob(f"*/{marker}"))]
    if not matches:
        raise HandGCNError(f"{path} has no {marker}. Pass the dataset's directory or its archive.")
    return matches[0].parents[marker.count("/")]


def _get_file_state(file: Path) -> tuple[str, int, int]:
    status = file.stat()
    return str(file), status.st_size, status.st_mtime_ns


def _create_file_reader(path: Path, globs: Collection[str]) -> FileReader:
    archived_files = {} if path.is_dir() else _read_matching_entries(path, globs)

    def read_file(name: str) -> bytes:
        if name in archived_files:
            return archived_files[name]
        if path.is_dir() and (path / name).is_file():
            return (path / name).read_bytes()
        raise HandGCNError(f"{name} is missing from {path}.")

    return read_file


def _read_matching_entries(archive: Path, globs: Collection[str]) -> dict[str, bytes]:
    """Return the files whose paths end with a match of one of `globs`, by that part of the path."""
    contents = {}
    for entry in read_entries(archive, str(archive)):
        entry_path = PurePosixPath(entry.name)
        for glob in filter(entry_path.match, globs):
            part_count = glob.count("/") + 1
            contents["/".join(entry_path.parts[-part_count:])] = b"".join(entry.chunks)
    return contents
