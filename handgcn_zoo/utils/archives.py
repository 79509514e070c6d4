"""Reading zip and tar archives, and unpacking them into the cache."""

import functools
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

from filelock import FileLock

from handgcn_zoo.utils.cache import populate_cache
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import compute_sha256, write_atomically

MAX_UNPACKED_BYTES = 2 << 30
READ_ERRORS: tuple[type[Exception], ...] = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
"""What the standard library raises for a damaged archive."""

_CACHE_VERSION = 2
_CHUNK_BYTES = 1 << 20
_ZIP_ENCRYPTED_FLAG = 1
_ZIP_METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]

with suppress(ImportError):  # Python can be built without Zstandard.
    from compression.zstd import ZstdError

    READ_ERRORS += (ZstdError,)
    _ZIP_METHODS.append(zipfile.ZIP_ZSTANDARD)


class ArchiveEntry(NamedTuple):
    """A regular file in an archive. `name` has forward slashes, and `chunks` is valid until the next entry."""

    name: str
    size: int
    chunks: Iterator[bytes]


def extract_to_cache(archive: Path, name: str, refresh: bool = False) -> Path:
    """Return the cache directory that holds a zip or tar archive's files. `refresh` extracts it again."""
    key = f"{compute_sha256(archive)[:32]}-{_CACHE_VERSION}"

    def write_entry(cache_directory: Path) -> Path:
        directory = cache_directory / "unpacked" / key
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            if refresh and directory.exists():
                shutil.rmtree(directory)
            if not directory.exists():
                with write_atomically(directory, overwrite=False) as temporary_path:
                    temporary_path.mkdir()
                    _extract_files(archive, temporary_path, name)
        return directory

    return populate_cache(write_entry)


def is_archive(path: Path) -> bool:
    """Tell whether a file starts as a tar archive or ends as a zip archive."""
    with _report_read_errors(str(path)):
        return tarfile.is_tarfile(path) or zipfile.is_zipfile(path)


def read_entries(archive: Path, name: str) -> Iterator[ArchiveEntry]:
    """Yield the regular files of a zip or tar archive. Error messages refer to it as `name`."""
    with _report_read_errors(name):
        # Tar comes first: a tar archive whose last file is an .npz also passes `is_zipfile`.
        if tarfile.is_tarfile(archive):
            yield from _read_tar_entries(archive, name)
        elif zipfile.is_zipfile(archive):
            yield from _read_zip_entries(archive, name)
        else:
            raise HandGCNError(f"{name} is cut, or no zip or tar archive.")


def verify_zip_checksums(archive: Path) -> None:
    """Raise unless every file in a zip archive has the CRC that is stored for it."""
    with _report_read_errors(str(archive)), zipfile.ZipFile(archive) as zip_file:
        if damaged_name := zip_file.testzip():
            raise zipfile.BadZipFile(f"{damaged_name} fails its checksum.")


def _extract_files(archive: Path, directory: Path, name: str) -> None:
    """Extract the regular files. Links and devices are never created, so no entry can escape `directory`."""
    total_bytes = 0
    for entry in read_entries(archive, name):
        target = directory.joinpath(*PurePosixPath(entry.name).parts)
        if not target.resolve().is_relative_to(directory.resolve()):
            raise HandGCNError(f"{name} is unsafe: {entry.name} lies outside it.")
        total_bytes += entry.size
        if total_bytes > MAX_UNPACKED_BYTES:
            raise HandGCNError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, the limit.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            file.writelines(entry.chunks)


def _read_zip_entries(archive: Path, name: str) -> Iterator[ArchiveEntry]:
    with zipfile.ZipFile(archive) as zip_file:
        for info in zip_file.infolist():
            # Some Windows tools store backslashes, which the zip format forbids.
            entry_name = info.filename.replace("\\", "/")
            if entry_name.endswith("/"):
                continue
            if info.flag_bits & _ZIP_ENCRYPTED_FLAG:
                raise HandGCNError(f"{name} is password-protected. Extract it, and pass the directory.")
            if info.compress_type not in _ZIP_METHODS:
                method = zipfile.compressor_names.get(info.compress_type, info.compress_type)  # type: ignore[attr-defined]
                raise HandGCNError(
                    f"{name} uses the unsupported compression method {method}. Extract it, and pass the directory."
                )
            chunks = _read_chunks(functools.partial(zip_file.open, info), name)
            yield ArchiveEntry(entry_name, info.file_size, chunks)


class _StrictTarInfo(tarfile.TarInfo):
    """Raises for a missing, truncated or invalid header, which `tarfile` takes for the end of the archive."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(f"{error} at byte {tar.offset:,}.") from error


def _read_tar_entries(archive: Path, name: str) -> Iterator[ArchiveEntry]:
    with tarfile.open(archive, tarinfo=_StrictTarInfo) as tar:
        for info in tar:
            if info.isreg():
                chunks = _read_chunks(functools.partial(tar.extractfile, info), name)
                yield ArchiveEntry(info.name, info.size, chunks)
        # A zeroed header reads as the end marker. Reading to the end also makes gzip verify its checksum.
        while padding := tar.fileobj.read(_CHUNK_BYTES):
            if any(padding):
                raise tarfile.ReadError(f"data follows the end marker at byte {tar.offset:,}.")


def _read_chunks(open_entry: Callable[[], Any], name: str) -> Iterator[bytes]:
    with _report_read_errors(name), open_entry() as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


@contextmanager
def _report_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except HandGCNError:
        raise
    except PermissionError as error:
        raise HandGCNError(f"{name} cannot be read: {error.strerror}.") from error
    except READ_ERRORS as error:
        reason = str(error).partition("\n")[0] or "unexpected end of data."
        raise HandGCNError(f"{name} is cut or damaged: {reason}") from error
