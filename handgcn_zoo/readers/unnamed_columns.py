"""The roles of a table's columns where no header names the joints, inferred from their values."""

import re

import numpy as np

from handgcn_zoo.readers.row_formats import get_row_widths
from handgcn_zoo.readers.table_bounds import check_complete_rows
from handgcn_zoo.readers.table_parser import ParsedTable
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.transforms.validation import MIN_FRAME_COUNT
from handgcn_zoo.utils.typing import Array

_MAX_METADATA_COLUMN_COUNT = 3
"""A frame number, a time and a label."""
_MIN_FLATTENED_CLIP_WIDTH = 500


def infer_columns(table: ParsedTable, columns: Array, options: ReadOptions) -> tuple[Array, dict[str, int]]:
    """Return the coordinate columns among `columns`, and the `label` and the `time` column if there are any."""
    row_widths = get_row_widths(options)
    has_number = ~np.isnan(table.numbers)
    number_counts = np.count_nonzero(has_number, axis=0)
    # Empty cells do not count, because the label "none" is parsed as one.
    is_text = np.count_nonzero(table.is_text, axis=0) >= np.maximum(number_counts, 1)
    label_column = _find_label_column(table, columns[is_text[columns]], len(columns))
    columns = columns[~is_text[columns]]

    # A leading or trailing delimiter adds one empty column. More may be an absent hand, if the width is valid.
    used_indices = np.flatnonzero(number_counts[columns])
    if len(used_indices) and (len(columns) not in row_widths or len(used_indices) == len(columns) - 1):
        columns = columns[used_indices[0] : used_indices[-1] + 1]
    if table.names and len(columns) in row_widths:
        columns = _select_numbered_series(table.names, columns, row_widths)
    columns, roles = _split_metadata_columns(table.numbers, columns, row_widths)
    if label_column is not None:
        roles["label"] = label_column

    typical_width = len(columns)
    if typical_width not in row_widths:
        typical_width = int(np.bincount(has_number[:, columns].sum(axis=1)).argmax())
    check_complete_rows(table, columns, row_widths.get(typical_width, len(columns)))
    return columns, roles


def _find_label_column(table: ParsedTable, text_columns: Array, column_count: int) -> int | None:
    """Return the first text column whose values repeat, or simply the first if each row is a whole clip."""
    for column in text_columns.tolist():
        if column_count > _MIN_FLATTENED_CLIP_WIDTH or 2 * len(set(table.get_column(column))) <= len(table.lines):
            return column
    return None


def _select_numbered_series(names: list[str], columns: Array, row_widths: dict[int, int]) -> Array:
    """Return the columns in series such as `f0` to `f62` that have a valid width, or all if there is no such series."""
    padded_names = names + [""] * columns.max()
    stems = [re.sub(r"\d+", "#", padded_names[column]) for column in columns]
    is_in_series = np.array([stems.count(stem) in row_widths for stem in stems])
    # The other columns of a row of Holistic are part of its layout.
    if is_in_series.any() and np.count_nonzero(~is_in_series) < min(row_widths):
        return columns[is_in_series]
    return columns


def _split_metadata_columns(numbers: Array, columns: Array, row_widths: dict[int, int]) -> tuple[Array, dict[str, int]]:
    """Remove a frame number, a time and a numeric label if that leaves a valid width. Return the last two by role."""
    if len(columns) in row_widths and not _starts_with_counter(numbers, columns):
        return columns, {}
    extra_counts = [count for count in range(1, _MAX_METADATA_COLUMN_COUNT + 1) if len(columns) - count in row_widths]
    if not extra_counts:
        return columns, {}
    width = len(columns) - extra_counts[0]
    remaining = columns
    roles = {}
    if (np.diff(numbers[:, columns[0]]) > 0).all():
        remaining = columns[1:]
        if not _is_integral(numbers[:, columns[0]]):
            roles["time"] = int(columns[0])
    if width < len(remaining) < len(columns) and _is_clock(numbers[:, remaining[0]]):
        roles.setdefault("time", int(remaining[0]))
        remaining = remaining[1:]
    if len(remaining) == width + 1 and not _is_integral(numbers[:, remaining]):
        for index in (0, -1):
            if _is_integral(numbers[:, remaining[index]]):
                roles["label"] = int(remaining[index])
                remaining = np.delete(remaining, index)
                break
    if len(remaining) != width:
        return columns, {}
    return remaining, roles


def _starts_with_counter(numbers: Array, columns: Array) -> bool:
    """Tell whether the first column holds increasing integers among fractions, which no coordinate does."""
    first_column = numbers[:, columns[0]]
    if len(numbers) < MIN_FRAME_COUNT or not _is_integral(first_column) or not (np.diff(first_column) > 0).all():
        return False
    values = numbers[:, columns]
    return bool(np.mean(values[np.abs(values) > 0] % 1 > 0) > 0.5)


def _is_clock(values: Array) -> bool:
    """Tell whether `values` increase in most rows and never decrease. Some may be missing or repeated."""
    steps = np.diff(values)
    return bool(not (steps < 0).any() and 2 * np.count_nonzero(steps > 0) >= len(steps))


def _is_integral(values: Array) -> bool:
    return bool((values == values.round()).all())
