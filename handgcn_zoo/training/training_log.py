"""A run's `log.csv`, which has a row for each member and epoch."""

import csv
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from handgcn_zoo.presets.output_directory import FALLBACK_LOG_FILE, LOG_FILE, is_training_log, refuse_foreign_file
from handgcn_zoo.utils.filesystem import write_atomically

logger = logging.getLogger(__name__)


class LogRow(NamedTuple):
    """One epoch. Checkpoints store the values in this order, so a new column is appended, with a default."""

    epoch: float
    loss: float
    accuracy: float
    learning_rate: float
    seconds: float
    validation_accuracy: float = math.nan
    test_accuracy: float = math.nan
    validation_loss: float = math.nan


class TrainingLog:
    """Collects every member's rows, and writes them in `directory` unless that is `None`."""

    def __init__(self, directory: Path | None) -> None:
        self._directory = directory
        self._rows_by_member: dict[str, Sequence[LogRow]] = {}

    def update(self, member_name: str, rows: Sequence[LogRow]) -> None:
        """Replace one member's rows, and write the file again."""
        self._rows_by_member[member_name] = rows
        if self._directory is None:
            return
        path = self._directory / LOG_FILE
        fallback_path = self._directory / FALLBACK_LOG_FILE
        try:
            self._write(path)
        except PermissionError:  # Windows cannot replace a file that another program has open.
            if not fallback_path.exists():
                logger.warning(f"{path} is open in another program. Logging to {fallback_path} meanwhile.")
            with suppress(PermissionError):  # The checkpoints hold the rows too.
                self._write(fallback_path)
        else:
            with suppress(PermissionError):
                if is_training_log(fallback_path):
                    fallback_path.unlink()

    def _write(self, path: Path) -> None:
        refuse_foreign_log(path)
        columns = list(filter(self._is_written, LogRow._fields))
        with write_atomically(path, overwrite=True) as temporary_path, temporary_path.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["stream", *columns])
            for member_name, rows in self._rows_by_member.items():
                for row in rows:
                    writer.writerow([member_name, *(f"{getattr(row, column):.6g}" for column in columns)])

    def _is_written(self, column: str) -> bool:
        """An optional column is written only if it has a value."""
        values = (getattr(row, column) for rows in self._rows_by_member.values() for row in rows)
        return column not in LogRow._field_defaults or not all(map(math.isnan, values))


def refuse_foreign_log(path: Path) -> None:
    """Raise if `path` is a user's file, which the log would replace."""
    with suppress(PermissionError):  # Another program has it locked, so it cannot be replaced either.
        if not is_training_log(path):
            refuse_foreign_file(path)
