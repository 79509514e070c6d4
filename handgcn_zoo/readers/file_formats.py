"""The function that opens each landmark file format. To add a format, add its suffix to `FILE_OPENERS`."""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from handgcn_zoo.readers.table_parser import MAX_CELL_COUNT, ParsedTable, create_table, parse_table
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

MAX_FILE_BYTES = 512 << 20
_MAX_PARQUET_CELL_COUNT = MAX_CELL_COUNT // 5
_MIN_MEMORY_MAP_BYTES = 1 << 20


class JsonDocument(NamedTuple):
    """The value that a JSON file holds."""

    value: Any


type FileContent = ParsedTable | JsonDocument | Array | dict[str, Array]


def open_file(path: Path) -> FileContent:
    """Return the content of a landmark file. A file with an unknown suffix is opened as delimited text."""
    suffix = path.suffix.lower()
    byte_count = path.stat().st_size
    if not byte_count:
        raise HandGCNError("the file is empty.")
    if byte_count > MAX_FILE_BYTES:
        raise HandGCNError(f"the file has {byte_count >> 20:,} MB; the limit is {MAX_FILE_BYTES >> 20} MB.")
    if suffix in (".pkl", ".pickle"):
        raise HandGCNError("this is a pickle, which can run code when opened. Save it with numpy.save.")
    if suffix in (".h5", ".hdf5"):
        raise HandGCNError(
            "HDF5 is not supported. Extract its arrays with h5py, and pass them to read_clip or numpy.save."
        )
    opener = FILE_OPENERS.get(suffix, _open_delimited_text)
    try:
        return opener(path)
    except OSError as error:
        raise HandGCNError(f"it cannot be read: {error.strerror or error}.") from error


def _open_delimited_text(path: Path) -> ParsedTable:
    return parse_table(path.read_bytes(), keep_commented_rows=True)


def _open_parquet(path: Path) -> ParsedTable:
    from arro3.core import DataType
    from arro3.io import read_parquet

    columns: dict[str, list[Any]] = {}
    try:
        for batch in read_parquet(str(path)):
            for name in batch.column_names:
                if not DataType.is_nested(batch[name].type):
                    cells = batch[name].cast(DataType.string()).to_pylist()
                    columns.setdefault(name, []).extend(cells)
            if sum(map(len, columns.values())) > _MAX_PARQUET_CELL_COUNT:
                raise HandGCNError(f"it has more than {_MAX_PARQUET_CELL_COUNT:,} cells, the limit for Parquet.")
    except HandGCNError, KeyboardInterrupt:
        raise
    except BaseException as error:  # A damaged file makes the library's Rust code panic, which is no `Exception`.
        raise HandGCNError("it is truncated, or not a Parquet file.") from error
    return create_table(list(columns), zip(*columns.values(), strict=True))


def _open_numpy(path: Path) -> Array | dict[str, Array]:
    try:
        is_large = path.stat().st_size > _MIN_MEMORY_MAP_BYTES
        loaded = np.load(path, mmap_mode="r" if is_large else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            if sum(entry.file_size for entry in loaded.zip.infolist()) > MAX_FILE_BYTES:
                raise HandGCNError(f"it decompresses to more than the limit of {MAX_FILE_BYTES >> 20} MB.")
            return dict(loaded)
    except HandGCNError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            reason = "it holds a pickle, which can run code, or is not a NumPy file"
        else:
            reason = "it is truncated or damaged"
        raise HandGCNError(f"{reason}. Save an array of numbers with numpy.save.") from error


def _open_json(path: Path) -> JsonDocument:
    return JsonDocument(_parse_json(path.read_bytes()))


def _open_json_lines(path: Path) -> JsonDocument:
    return JsonDocument([_parse_json(line) for line in path.read_bytes().splitlines() if line.strip()])


def _parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise HandGCNError(f"the JSON is truncated or damaged: {error}.") from error


FILE_OPENERS: dict[str, Callable[[Path], FileContent]] = {
    ".txt": _open_delimited_text,
    ".csv": _open_delimited_text,
    ".tsv": _open_delimited_text,
    ".parquet": _open_parquet,
    ".json": _open_json,
    ".jsonl": _open_json_lines,
    ".npy": _open_numpy,
    ".npz": _open_numpy,
}
