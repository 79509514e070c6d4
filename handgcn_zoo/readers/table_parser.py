"""Delimited text to a table of cells. This module has no knowledge of hands."""

import csv
import io
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

MAX_CELL_COUNT = 75_000_000
COMMENT_PATTERN = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")
"""The start of a comment. Spreadsheet error values, such as #DIV/0!, are cells."""
_IGNORED_LINE_PATTERN = re.compile(r"sep=|\s*$|\s*#\s")
_MISSING_VALUES = {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-"}
_MIN_GAP_ROW_COUNT = 3
"""This many consecutive rows of only delimiters are frames without a hand. Fewer are a spreadsheet's empty rows."""
_BATCH_ROW_COUNT = 2000


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """The cells of a table. Their text is split on demand, because a string takes ten times a number's memory.

    Attributes:
        records: The text of each row.
        delimiter: The character between cells.
        numbers: `(rows, columns)`: each cell's value, NaN where it is empty or text.
        is_text: `(rows, columns)`: where a cell is neither a number nor empty.
        widths: The cell count of each row, including empty cells.
        lines: The line number of each row, from 1.
        names: The column names, once they are known.
    """

    records: list[str]
    delimiter: str
    numbers: Array
    is_text: Array
    widths: Array
    lines: Array
    names: list[str] | None = None

    def get_row(self, index: int) -> list[str]:
        """Return the stripped cells of one row."""
        cells = next(_split_cells([self.records[index]], self.delimiter))
        return [cell.strip() for cell in cells]

    def get_column(self, index: int) -> Array:
        """Return the stripped cells of one column, with empty strings for rows that end before it."""
        rows = _split_cells(self.records, self.delimiter)
        return np.array([cells[index].strip() if index < len(cells) else "" for cells in rows])

    def select_rows(self, indices: Array, names: list[str] | None) -> ParsedTable:
        """Return the rows at `indices` under the column names `names`."""
        records = [self.records[index] for index in indices.tolist()]
        widths = self.widths[indices]
        column_count = max(widths.max(initial=0), len(names or ()))
        numbers = self.numbers[indices, :column_count]
        is_text = self.is_text[indices, :column_count]
        return ParsedTable(records, self.delimiter, numbers, is_text, widths, self.lines[indices], names)


def parse_table(content: bytes, keep_commented_rows: bool = False) -> ParsedTable:
    """Parse text delimited by `;`, tabs, `|`, commas or spaces. A comma inside a cell is a decimal comma.

    Args:
        content: UTF-8 or UTF-16 text.
        keep_commented_rows: Keep lines such as `#1,0.5`, for a caller that can tell a label from a comment.
    """
    text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), errors="replace").read()
    if "\0" in text:
        raise HandGCNError("this is no text file. Save it as CSV, JSON, Parquet or .npy.")
    records = {}
    for line_number, line in enumerate(text.split("\n"), 1):
        if not _IGNORED_LINE_PATTERN.match(line) and (keep_commented_rows or not COMMENT_PATTERN.match(line)):
            records[line_number] = line
    delimiter = _detect_delimiter(list(records.values()))
    if delimiter == " ":
        records = {line_number: line.replace("\t", " ").strip() for line_number, line in records.items()}
    try:
        if '"' in text:
            records = _join_multiline_records(records, delimiter)
        records = _drop_empty_records(records, delimiter)
        return _parse_records(list(records.values()), delimiter, np.array(list(records)))
    except csv.Error as error:
        raise HandGCNError(f"the table is malformed: {error}.") from error


def create_table(names: list[str], rows: Iterable[Sequence[Any]]) -> ParsedTable:
    """Return the table of a format that stores column names separately, such as Parquet. `None` is an empty cell."""
    records = []
    for row in rows:
        buffer = io.StringIO()
        csv.writer(buffer).writerow(row)
        records.append(buffer.getvalue())
    if not records or not names:
        raise HandGCNError("the table is empty.")
    try:
        return _parse_records(records, ",", np.arange(len(records)) + 1, names)
    except csv.Error as error:
        raise HandGCNError(f"the table is malformed: {error}.") from error


def _split_cells(records: Iterable[str], delimiter: str) -> Any:
    """Return a `csv.reader`, whose type is not public."""
    return csv.reader(records, delimiter=delimiter, skipinitialspace=True)


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter of the longest of the last lines. The first may be a title, and the very last a footer."""
    last_lines = lines[-50:]
    uncommented_lines = [line for line in last_lines if not COMMENT_PATTERN.match(line)]
    if 2 * len(uncommented_lines) >= len(last_lines):
        last_lines = uncommented_lines
    line = re.sub(r'"[^"]*"', "cell", max(last_lines, key=len, default=""))
    for delimiter in ";\t|":
        if line.count(delimiter) > 1:
            return delimiter
    if "," not in line:
        return " " if " " in line.strip() else ","
    # With decimal commas, spaces that follow no comma are about as frequent as commas.
    space_count = len(re.findall(r"[^,\s] +[^,\s]", line))
    return " " if space_count > 0.6 * line.count(",") else ","


def _join_multiline_records(lines: dict[int, str], delimiter: str) -> dict[int, str]:
    """Join the lines of each record that has a line break in a quoted cell. Keys are line numbers."""
    line_numbers = list(lines)
    texts = list(lines.values())
    # An unclosed quotation mark consumes the appended empty line.
    reader = _split_cells([*texts, ""], delimiter)
    records = {}
    start = 0
    while start < len(texts):
        next(reader)
        if reader.line_num > len(texts):
            raise HandGCNError(f"line {line_numbers[start]}: a quotation mark is never closed.")
        records[line_numbers[start]] = " ".join(texts[start : reader.line_num])
        start = reader.line_num
    return records


def _drop_empty_records(records: dict[int, str], delimiter: str) -> dict[int, str]:
    """Drop each run of fewer than `_MIN_GAP_ROW_COUNT` records that consist of delimiters."""
    padding = f'{delimiter} "'
    if not any(record.lstrip(padding) for record in records.values()):
        raise HandGCNError("the file is empty.")
    kept_records = {}
    for is_empty, group in itertools.groupby(records.items(), key=lambda item: not item[1].lstrip(padding)):
        run = dict(group)
        if not is_empty or len(run) >= _MIN_GAP_ROW_COUNT:
            kept_records.update(run)
    return kept_records


def _parse_records(records: list[str], delimiter: str, lines: Array, names: list[str] | None = None) -> ParsedTable:
    blocks = []
    for block, block_is_text in _parse_blocks(records, delimiter):
        if block.shape[1] * len(records) > MAX_CELL_COUNT:
            raise HandGCNError(
                f"it has {len(records):,} rows of up to {block.shape[1]:,} cells; the limit is {MAX_CELL_COUNT:,}."
            )
        blocks.append((block, block_is_text))
    widths = np.repeat([block.shape[1] for block, _ in blocks], [len(block) for block, _ in blocks])
    numbers = np.full((len(records), widths.max()), np.nan)
    is_text = np.zeros(numbers.shape, bool)
    start = 0
    for block, block_is_text in blocks:
        region = np.s_[start : start + len(block), : block.shape[1]]
        numbers[region] = block
        is_text[region] = block_is_text
        start += len(block)
    return ParsedTable(records, delimiter, numbers, is_text, widths, lines, names)


def _parse_blocks(records: list[str], delimiter: str) -> Iterator[tuple[Array, Array]]:
    """Yield the numbers and the text mask of consecutive rows of equal width."""
    # The first record is a batch of its own, because a header would keep its batch from `np.loadtxt`.
    for batch in [records[:1], *itertools.batched(records[1:], _BATCH_ROW_COUNT)]:
        # `np.loadtxt` rejects empty cells, such as the one after a trailing delimiter.
        padded_batch = [f"{record}nan" if record.endswith(delimiter) else record for record in batch]
        try:
            numbers = np.loadtxt(padded_batch, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            for _, rows in itertools.groupby(_split_cells(batch, delimiter), key=len):
                values = np.array([list(map(_parse_cell, cells)) for cells in rows], object)
                yield values.astype(float), np.equal(values, np.array(None))
        else:
            yield numbers, np.zeros(numbers.shape, bool)


def _parse_cell(cell: str) -> float | None:
    """Return the cell's number, NaN if it is empty, or `None` if it is text."""
    if "_" in cell:  # `float` reads the name 1_2 as 12.
        return None
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") or "nan")
    except ValueError:
        return math.nan if cell.strip().lower() in _MISSING_VALUES else None
