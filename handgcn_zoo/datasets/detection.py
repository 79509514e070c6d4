"""Detecting which type of data a path holds."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from handgcn_zoo.utils.archives import read_entries
from handgcn_zoo.utils.errors import HandGCNError

SourceType = Literal["lille", "shrec22", "live", "streams", "clips"]
"""SHREC'17 or DHG; SHREC'22; the training sets of `hp_gcn_live`; a table of annotated streams; a user's clips."""

ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz")
BENCHMARK_TITLES = {"lille": "SHREC'17 or DHG", "shrec22": "SHREC'22", "live": "the training sets of hp_gcn_live"}

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_TABLE_SAMPLE_BYTES = 1 << 16
# An annotation table has only integers, and no column for a coordinate.
_LANDMARK_PATTERN = re.compile(rb"\d\.\d\d|\b0,\d{4}|(?i:\bx_?[01]\b|[\W_]x\W.*[\W_]y\b)")
_BENCHMARK_PATTERNS: dict[SourceType, str] = {
    "live": r"^(nvgesture|webcam_streams)(\.tar\.gz)?$",
    "lille": r"gesture_\d+/finger_\d|(train|test)_gestures\.txt$|informations_troncage",
    "shrec22": r"(training|test)_set/(annotations|\d+)\.txt$|participants_results",
}
_DIRECTORY_GLOBS = ("*", "*/*_gestures.txt", "gesture_*/finger_*", "*/gesture_*/finger_*", "*_set/*", "*/*_set/*")
_MAX_DIRECTORY_ENTRIES = 2000
_MAX_ARCHIVE_ENTRIES = 50


def detect_source_type(path: Path) -> SourceType:
    """Return the type of data at `path`, from the start of a table or from the first file names."""
    if path.is_file() and path.suffix.lower() in _TABLE_SUFFIXES:
        with path.open("rb") as file:
            return "clips" if _LANDMARK_PATTERN.search(file.read(_TABLE_SAMPLE_BYTES)) else "streams"
    file_names = "\n".join(_list_file_names(path))
    for source_type, pattern in _BENCHMARK_PATTERNS.items():
        if re.search(pattern, file_names, re.MULTILINE):
            return source_type
    return "clips"


def refuse_benchmark(path: Path) -> None:
    """Raise if `path` holds a benchmark, whose directories are not labels and subjects, and mix its splits."""
    if title := BENCHMARK_TITLES.get(detect_source_type(path)):
        raise HandGCNError(
            f"{path} holds {title}, expected a directory for each label. To fine-tune on a benchmark, run "
            "`handgcn train RECIPE --data BENCHMARK --set start_from=PRESET`. In Python, load one split with "
            "datasets.shrec17, datasets.dhg or datasets.shrec22."
        )


def is_archive_file(path: Path) -> bool:
    """Tell whether `path` is a file with the suffix of a zip or tar archive."""
    return path.is_file() and path.suffix.lower() in ARCHIVE_SUFFIXES


def _list_file_names(path: Path) -> Iterator[str]:
    if is_archive_file(path):
        for entry in itertools.islice(read_entries(path, str(path)), _MAX_ARCHIVE_ENTRIES):
            yield entry.name
    elif path.is_dir():
        files = itertools.chain.from_iterable(map(path.glob, _DIRECTORY_GLOBS))
        for file in itertools.islice(files, _MAX_DIRECTORY_ENTRIES):
            yield file.relative_to(path).as_posix()
