"""Distinguishing DHG from SHREC'17, which has the same directory layout."""

from pathlib import Path, PurePosixPath
from typing import Literal

from handgcn_zoo.datasets.detection import is_archive_file
from handgcn_zoo.utils.archives import read_entries

LilleName = Literal["shrec17", "dhg"]

_BENCHMARK_BY_FILE_NAME: dict[str, LilleName] = {
    "train_gestures.txt": "shrec17",
    "test_gestures.txt": "shrec17",
    "skeletons_world.txt": "shrec17",
    "informations_troncage_sequences.txt": "dhg",
    "skeleton_world.txt": "dhg",
}


def identify_lille_benchmark(path: Path) -> LilleName | None:
    """Return which of the two benchmarks a directory or an archive holds, by its first index file or clip file."""
    if is_archive_file(path):
        file_names = (PurePosixPath(entry.name).name for entry in read_entries(path, str(path)))
    else:
        file_names = (file.name for pattern in ("*.txt", "*/*.txt") for file in path.glob(pattern))
    return next(filter(None, map(_BENCHMARK_BY_FILE_NAME.get, file_names)), None)
