"""Which rows of a table hold data, and whether they are complete."""

import numpy as np

from handgcn_zoo.readers.table_parser import COMMENT_PATTERN, ParsedTable
from handgcn_zoo.readers.table_schema import CLIP_ROLES, find_role
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

_MIN_CELL_COUNT = 3
"""A data row has at least this many numbers, and a header this many names."""


def select_data_rows(table: ParsedTable) -> ParsedTable:
    """Return the rows between a title or a header and a footer, without comments, under the header's names."""
    is_comment = np.array([COMMENT_PATTERN.match(record) is not None for record in table.records])
    number_counts = np.count_nonzero(~np.isnan(table.numbers), axis=1)
    text_counts = np.count_nonzero(table.is_text, axis=1)
    is_data = (number_counts >= _MIN_CELL_COUNT) & (number_counts >= text_counts // 2)
    if is_comment.any():
        if _starts_with_label_column(table, is_data & ~is_comment, ~is_data & ~is_comment):
            is_comment &= ~is_data
        is_data &= ~is_comment
        text_counts[is_comment] = 0
        number_counts[is_comment] = 0
    if _holds_column_indices(table.numbers[is_data.argmax()]):
        is_data[is_data.argmax()] = False
    if not is_data.any():
        last_cell = table.get_row(len(table.records) - 1)[-1]
        raise HandGCNError(
            f"no row holds a hand's numbers: all are empty, text or NaN. Line {table.lines[-1]} ends with "
            f'"{last_cell[:60]}"; expected one number in each cell.'
        )

    start = int(is_data.argmax())
    names = None
    if start and text_counts[:start].max() >= max(table.widths[start] // 2, _MIN_CELL_COUNT):
        header_index = int(text_counts[:start].argmax())
        names = table.get_row(header_index)
        start = header_index + 1
        # In a row of units, a dash stands for no unit. Where further rows have dashes, they are absent hands.
        unit_count = text_counts[start]
        if is_data[start + 1 : start + 2].any():
            unit_count += table.get_row(start).count("-")
        if not number_counts[start] and unit_count >= _MIN_CELL_COUNT:
            start += 1
    # A footer is dropped. A truncated row has only numbers, and is kept so that `check_complete_rows` reports it.
    is_frame = (number_counts > 0) & (is_data | (text_counts == 0))
    indices = np.arange(start, np.flatnonzero(is_frame)[-1] + 1)
    return table.select_rows(indices[~is_comment[indices]], names)


def check_complete_rows(table: ParsedTable, columns: Array, hand_width: int) -> None:
    """Reject text in the coordinate `columns`, and a row that ends inside a hand of `hand_width` columns."""
    is_text = table.is_text[:, columns]
    if is_text.any():
        row, index = np.argwhere(is_text)[0]
        column = columns[index]
        raise HandGCNError(
            f'line {table.lines[row]}: "{table.get_row(row)[column]}" in column {column + 1} is not a number.'
        )
    hand_width = max(hand_width, 1)
    has_number = ~np.isnan(table.numbers)[:, columns]
    number_counts = np.count_nonzero(has_number, axis=1)
    is_irregular = table.widths != np.bincount(table.widths).argmax()
    if len(table.widths) < 3:  # Too few rows for a most frequent width.
        is_irregular |= table.widths <= columns.max(initial=0)
    is_truncated = is_irregular & (number_counts % hand_width > 0)
    if is_truncated.any():
        row = is_truncated.argmax()
        raise HandGCNError(
            f"line {table.lines[row]}: {number_counts[row]} numbers, but a hand has {hand_width}. Is it truncated?"
        )
    is_used = has_number.any(axis=0)
    if is_used.sum() % hand_width:
        raise HandGCNError(f"column {columns[is_used.argmin()] + 1} is empty, though the rest of its hand is not.")


def _starts_with_label_column(table: ParsedTable, is_data: Array, is_other: Array) -> bool:
    """Tell from the rows without `#` whether the first column holds names, which may themselves start with `#`."""
    has_header_width = np.count_nonzero(table.is_text, axis=1) >= max(np.median(table.widths) // 2, _MIN_CELL_COUNT)
    header_indices = np.flatnonzero(is_other & has_header_width)
    if len(header_indices) and (role := find_role(table.get_row(header_indices[0])[0])):
        return role in CLIP_ROLES
    return bool(np.isnan(table.numbers[is_data, 0]).all())


def _holds_column_indices(row: Array) -> bool:
    """Tell whether `row` is the header 0, 1, 2, ... that pandas writes for unnamed columns."""
    numbers = row[~np.isnan(row)]
    return len(numbers) >= 20 and bool((np.diff(numbers) == 1).all())
