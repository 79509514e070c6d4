"""SHREC'22's track on online gesture detection: HoloLens 2 streams with real idle motion."""

import itertools
from pathlib import Path

import numpy as np

from handgcn_zoo.datasets.benchmarks.files import SplitName, check_split, find_dataset_root, is_in_split
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.layouts import LAYOUTS, ReadOptions
from handgcn_zoo.skeletons.recording import Recording, Span
from handgcn_zoo.transforms.coordinate_conversion import convert_to_hand_space
from handgcn_zoo.transforms.validation import mark_absent_hands
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike

SHREC22_NAME = "SHREC'22"
STREAM_COUNT = 144
VALIDATION_STREAMS = range(109, 145)
"""Our choice, from the training set."""

_LAYOUT = LAYOUTS["hololens"]


def shrec22(path: PathLike, split: SplitName = "train") -> GestureDataset:
    """Load SHREC'22's streams, with its labels in lower case.

    Args:
        path: The directory that holds `training_set` and `test_set`, or its archive.
        split: `"train"` and `"test"` have 144 streams each. `"validation"` is training streams 109 to 144, and
            `"fit"` the others.
    """
    check_split(split)
    annotations_file = "test_set/annotations.txt" if split == "test" else "training_set/annotations.txt"
    annotations_path = find_dataset_root(Path(path), annotations_file) / annotations_file
    spans_by_name = read_spans(annotations_path)
    streams = [
        _read_stream(annotations_path.with_name(f"{name}.txt"), spans)
        for name, spans in spans_by_name.items()
        if is_in_split(split, int(name) in VALIDATION_STREAMS)
    ]
    dataset_name = f"{SHREC22_NAME} {split}"
    if len(spans_by_name) != STREAM_COUNT:
        dataset_name += f" (partial: {len(spans_by_name)} of {STREAM_COUNT} streams)"
    return GestureDataset.from_streams(streams, dataset_name)


def read_spans(path: Path, cells_per_span: int = 3) -> dict[str, list[Span]]:
    """Read rows of `N;LABEL;first;last;...`. A submission to the contest has a fourth cell for each event."""
    spans_by_name = {}
    for line_number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        name, *cells = line.strip("; ").split(";")
        if not name:
            continue
        try:
            groups = itertools.batched(cells, cells_per_span)
            spans = [Span(label.lower(), int(first), int(last)) for label, first, last, *_ in groups]
            spans_by_name[str(int(name))] = spans
        except ValueError as error:
            raise HandGCNError(f"{path}, line {line_number}: expected N;LABEL;first;last;... Is it cut?") from error
    return spans_by_name


def _read_stream(path: Path, spans: list[Span]) -> Recording:
    """Read rows of `frame;seconds;` and the joints' coordinates."""
    with add_error_context(path):
        try:
            rows = np.loadtxt(path, delimiter=";", usecols=range(2 + 3 * _LAYOUT.count), ndmin=2, encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise HandGCNError(f"it is missing, cut or damaged: {error}") from error
        if any(span.last >= len(rows) for span in spans):
            raise HandGCNError(f"its {len(rows)} frames end before its last gesture does. Is it cut?")
        points = rows[:, 2:].astype(np.float32).reshape(-1, 1, _LAYOUT.count, 3)
        frames = convert_to_hand_space(mark_absent_hands(points), _LAYOUT, ReadOptions())
    return Recording(frames, rows[:, 1], tuple(spans), path.stem, source=SHREC22_NAME, matching_rule="shrec22")
