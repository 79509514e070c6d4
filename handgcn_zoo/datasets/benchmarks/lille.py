"""SHREC'17 Track and DHG-14/28, which one laboratory in Lille recorded with the same gestures and directory layout."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from handgcn_zoo.datasets.benchmarks.files import FileReader, SplitName, check_split, is_in_split, parse_with_cache
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.labels import BENCHMARK_LABELS
from handgcn_zoo.skeletons.subjects import DHG_NAME, DHG_SUBJECTS, SHREC17_NAME, VALIDATION_SUBJECTS
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.typing import Array

FPS = 30
SHREC17_CLIP_COUNTS = {"train_gestures.txt": 1960, "test_gestures.txt": 840}
DHG_CLIP_COUNT = 2800

_CLIP_DIRECTORY = "gesture_{}/finger_{}/subject_{}/essai_{}"
"""Its four numbers are the first columns of both datasets' index files."""
_SUBJECT_COLUMN = 2


def shrec17(path: PathLike, split: SplitName = "train", classes: int = 14) -> GestureDataset:
    """Load SHREC'17 Track. The files are parsed once and cached.

    Args:
        path: The dataset's directory or its archive.
        split: `"train"` (1,960 clips) and `"test"` (840) are the official lists. `"validation"` is five subjects of
            the training list (500 clips), and `"fit"` is the rest of it (1,460).
        classes: 14 gestures, or 28, which distinguishes one finger from the whole hand.
    """
    check_split(split)
    _check_classes(classes)
    index_file = "test_gestures.txt" if split == "test" else "train_gestures.txt"

    def check_length(clip: Array, row: Array, file_name: str) -> Array:
        if len(clip) != row[6]:
            raise HandGCNError(f"{file_name} has {len(clip)} frames, but {index_file} lists {row[6]}. Is it cut?")
        return clip

    arrays = _load_arrays(Path(path), index_file, 7, "skeletons_world.txt", check_length)
    subjects = arrays["rows"][:, _SUBJECT_COLUMN]
    mask = np.array([is_in_split(split, subject in VALIDATION_SUBJECTS) for subject in subjects])
    return _create_dataset(arrays, mask, classes, SHREC17_NAME, split, SHREC17_CLIP_COUNTS[index_file])


def dhg(
    path: PathLike, split: Literal["train", "test"] = "train", subject: int = 1, classes: int = 14
) -> GestureDataset:
    """Load one leave-one-subject-out fold of DHG-14/28, trimmed by its own file, in SHREC'17's class order.

    Args:
        path: The dataset's directory or its archive.
        split: `"test"` is the clips of `subject`, and `"train"` those of all others.
        subject: 1 to 20.
        classes: 14 or 28.
    """
    check_split(split, ("train", "test"))
    _check_classes(classes)
    if subject not in DHG_SUBJECTS:
        raise HandGCNError(f"DHG's subjects are 1 to 20, got {subject}.")

    def trim_clip(clip: Array, row: Array, file_name: str) -> Array:
        first, last = row[4:6]
        if not 0 <= first <= last < len(clip):
            raise HandGCNError(
                f"{file_name} has {len(clip)} frames, but its gesture lies at {first} to {last}. Is it cut?"
            )
        return clip[first : last + 1]

    arrays = _load_arrays(Path(path), "informations_troncage_sequences.txt", 6, "skeleton_world.txt", trim_clip)
    is_test = arrays["rows"][:, _SUBJECT_COLUMN] == subject
    mask = is_test if split == "test" else ~is_test
    return _create_dataset(arrays, mask, classes, DHG_NAME, f"{split}, fold {subject}", DHG_CLIP_COUNT)


def _check_classes(classes: int) -> None:
    if classes not in BENCHMARK_LABELS:
        raise HandGCNError(f"classes is 14 or 28, got {classes}.")


def _load_arrays(
    path: Path, index_file: str, column_count: int, clip_file: str, process_clip: Callable[[Array, Array, str], Array]
) -> dict[str, Array]:
    """Return the index file's `rows`, the clips' frames `packed` end to end, and their `lengths`."""
    file_template = f"{_CLIP_DIRECTORY}/{clip_file}"

    def parse_files(read_file: FileReader) -> dict[str, Array]:
        rows = _read_table(read_file, index_file, column_count, np.int64)
        is_valid = np.isin(rows[:, 0], range(1, 15)) & np.isin(rows[:, 1], (1, 2))
        if not is_valid.all():
            raise HandGCNError(f"{index_file} must start each row with a gesture (1 to 14) and a finger (1 or 2).")
        clips = []
        for row in rows:
            file_name = file_template.format(*row[:4])
            clip = _read_table(read_file, file_name, JOINT_COUNT * 3, np.float32)
            clips.append(process_clip(clip, row, file_name))
        return {"rows": rows, "packed": np.concatenate(clips), "lengths": np.array([len(clip) for clip in clips])}

    return parse_with_cache(path, index_file, file_template.replace("{}", "*"), parse_files)


def _read_table(read_file: FileReader, file_name: str, column_count: int, dtype: type) -> Array:
    content = read_file(file_name)
    if not content.strip():
        raise HandGCNError(f"{file_name} is empty.")
    try:
        table: Array = np.loadtxt(io.StringIO(content.decode("utf-8-sig")), dtype, ndmin=2)
    except ValueError as error:
        raise HandGCNError(f"{file_name} is cut or damaged: {str(error).split(';')[0]}.") from error
    if table.shape[1] != column_count:
        raise HandGCNError(f"{file_name} has {table.shape[1]} numbers in a row, expected {column_count}.")
    return table


def _create_dataset(
    arrays: dict[str, Array], mask: Array, classes: int, source: str, split_name: str, expected_count: int
) -> GestureDataset:
    name = f"{source} {split_name}"
    if not mask.any():
        raise HandGCNError(f"This copy of the dataset has no clip for {name}.")
    if len(mask) != expected_count:
        # An index that is cut between two rows still parses. Its figures must not pass for the benchmark's.
        name += f" (partial: the list has {len(mask):,} of {expected_count:,} clips)"
    frames = arrays["packed"].reshape(-1, JOINT_COUNT, 3)
    all_clips = np.split(frames, np.cumsum(arrays["lengths"])[:-1])
    clips = [all_clips[index] for index in np.flatnonzero(mask)]
    rows = arrays["rows"][mask]
    gestures, fingers, subjects = rows[:, :3].T
    targets = gestures - 1
    if classes == 28:
        targets = 2 * targets + fingers - 1
    names = [_CLIP_DIRECTORY.format(*row[:4]) for row in rows]
    labels = BENCHMARK_LABELS[classes]
    return GestureDataset(clips, targets, labels, subjects, name, fps=FPS, names=names, source=source)
