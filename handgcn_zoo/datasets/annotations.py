"""Unsegmented recordings, with a table that annotates their gestures."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.readers.loading import log_assumptions, read_recording
from handgcn_zoo.readers.sources import READABLE_SUFFIXES
from handgcn_zoo.readers.table_parser import parse_table
from handgcn_zoo.skeletons.recording import Recording, Span
from handgcn_zoo.utils.errors import HandGCNError, add_error_context
from handgcn_zoo.utils.filesystem import PathLike

MAX_SPAN_OVERRUN = 2
"""A table that counts from 1, or gives the frame after the last, ends a span up to this many frames late."""

_INTEGER_PATTERN = re.compile(r"[0-9]{1,9}(\.0*)?")


def annotated_streams(annotations: PathLike, only: Collection[str] | None = None, **options: Any) -> GestureDataset:
    """Read streams that are annotated as in SFINGE 3D.

    Args:
        annotations: A table with a row for each stream: its name, its number of gestures, then `label, first, last`
            for each. The recordings lie beside it, as `NAME.txt`, `NAME.csv` and so on.
        only: The names to read; all by default.
        **options: `layout`, `mirrored`, `image_size` and `landmarker`, as for `read_clip`.
    """
    streams = read_annotated_streams(Path(annotations), only, **options)
    log_assumptions(streams)
    return GestureDataset.from_streams(streams, Path(annotations).name)


def read_annotated_streams(table_path: Path, only: Collection[str] | None = None, **options: Any) -> list[Recording]:
    """Return the recordings of `annotated_streams`, without logging."""
    if not table_path.is_file():
        raise HandGCNError(f"{table_path} is no file. Pass the table that lists the streams' gestures.")
    files_by_name = defaultdict(list)
    for file in sorted(table_path.parent.iterdir()):
        if file != table_path and file.suffix.lower() in READABLE_SUFFIXES:
            files_by_name[file.stem].append(file)
    with add_error_context(table_path):
        spans_by_name = _read_spans(table_path, files_by_name.keys())
        if missing_names := sorted(set(only or ()) - set(spans_by_name)):
            raise HandGCNError(f"it lists no stream {', '.join(missing_names)}.")

    streams = []
    for name, spans in spans_by_name.items():
        if only is not None and name not in only:
            continue
        files = files_by_name[name]
        if len(files) != 1:
            file_names = " and ".join(file.name for file in files) or "no such recording"
            raise HandGCNError(f"{table_path} lists stream {name}, but beside it there is {file_names}.")
        recording = read_recording(files[0], **options)
        last_index = len(recording.frames) - 1
        for span in spans:
            if span.first > min(span.last, last_index) or span.last > last_index + MAX_SPAN_OVERRUN:
                raise HandGCNError(f"{table_path}: {span} does not lie within the {last_index + 1} frames of {name}.")
        streams.append(replace(recording, name=name, gestures=tuple(spans)))
    return streams


def _read_spans(table_path: Path, stream_names: Collection[str]) -> dict[str, list[Span]]:
    table = parse_table(table_path.read_bytes())
    spans_by_name: dict[str, list[Span]] = {}
    for row_index, line_number in enumerate(table.lines):
        name, *cells = [cell for cell in table.get_row(row_index) if cell] or [""]
        ends_with_integer = bool(cells and _INTEGER_PATTERN.fullmatch(cells[-1]))
        is_header = not (spans_by_name or name in stream_names or ends_with_integer)
        if not is_header:
            with add_error_context(f"line {line_number}"):
                spans_by_name.setdefault(name, []).extend(_parse_spans(cells))
    if not spans_by_name:
        raise HandGCNError("it lists no stream. A row is a name, a count, and that many of label, first, last.")
    return spans_by_name


def _parse_spans(cells: list[str]) -> list[Span]:
    """Parse a count, and that many of label, first, last."""
    numbers = [cell for index, cell in enumerate(cells) if index % 3 != 1]
    has_integers = len(cells) % 3 == 1 and all(map(_INTEGER_PATTERN.fullmatch, numbers))
    if not has_integers or float(cells[0]) != len(cells) // 3:
        raise HandGCNError("expected a name, a count, and that many of label, first, last.")
    spans = []
    for label, first, last in itertools.batched(cells[1:], 3):
        if "\N{REPLACEMENT CHARACTER}" in label:
            raise HandGCNError('its labels are not UTF-8. Save the table as "CSV UTF-8".')
        spans.append(Span(label, int(float(first)), int(float(last))))
    return spans
