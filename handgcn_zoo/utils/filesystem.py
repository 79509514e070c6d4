"""The cache and data directories, file hashes, and atomic writes.

1. Claim the destination before long work, with `claim_file` or `claim_directory`. A second process fails at once.
2. Write at a temporary path beside it, which `write_atomically` or `write_files_atomically` yields.
3. They commit when the block ends without an exception, and replace only what the caller allowed. That is checked
   at the commit, so it holds without a claim too, and against files that appeared in the meantime.
"""

import errno
import filecmp
import hashlib
import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from handgcn_zoo.utils.errors import DestinationExistsError, HandGCNError

PathLike = str | os.PathLike[str]

LOCK_SUFFIX = ".handgcn-lock"
TEMPORARY_PREFIX = ".partial-"
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def claim_file(path: Path, *, overwrite: bool) -> Iterator[None]:
    """Hold an output file's name against other claims during the block. The file itself is not created.

    Raises:
        HandGCNError: `path` is claimed, cannot be written, is a directory, or exists and `overwrite` is false.
    """
    if path.is_dir():
        raise HandGCNError(f"{path} is a directory, expected a file name.")
    with _lock_destination(path, path.with_name(f".{path.name}{LOCK_SUFFIX}")):
        check_overwrite(path, overwrite)
        yield


def claim_directory(directory: Path) -> AbstractContextManager[None]:
    """Hold an output directory against other claims during the block. Check its contents inside the block.

    A missing directory is created, and removed again if it stays empty. Claims are not reentrant, and the
    operating system releases that of a killed process.

    Raises:
        HandGCNError: `directory` is claimed, or cannot be written.
    """
    return _lock_destination(directory, directory / LOCK_SUFFIX)


@contextmanager
def write_atomically(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path for a file or a new directory, which becomes `path` if the block raises nothing.

    The temporary path has the same name, in a directory of its own whose other contents are discarded.

    Raises:
        DestinationExistsError: `overwrite` is false, and `path` exists at the start or at the commit.
    """
    check_overwrite(path, overwrite)
    with _create_temporary_directory(path.parent) as temporary_directory:
        temporary_path = temporary_directory / path.name
        with _name_write_errors(path, temporary_directory):
            yield temporary_path
            _flush_files([temporary_path])
            _commit(temporary_path, path, overwrite)


@contextmanager
def write_files_atomically(directory: Path, *, replaceable: Collection[str], marker: str) -> Iterator[Path]:
    """Yield a temporary directory, whose files move into `directory` if the block raises nothing.

    Args:
        directory: The destination. Files in it that are not in `replaceable` are never changed.
        replaceable: The names of the previous output's files. Each is replaced, or deleted if it has no successor.
        marker: The file that declares the output complete, such as a manifest. It moves last.

    Raises:
        DestinationExistsError: A new file's name is taken by other content, and not in `replaceable`. Nothing moves.
    """
    with _create_directory(directory), _create_temporary_directory(directory) as temporary_directory:
        with _name_write_errors(directory, temporary_directory):
            yield temporary_directory
            _flush_files(temporary_directory.iterdir())
        names = sorted(file.name for file in temporary_directory.iterdir())
        names.sort(key=lambda name: name == marker)
        existing_names = [name for name in names if os.path.lexists(directory / name)]
        # Replacing an identical file loses nothing, and lets a commit that was interrupted be repeated.
        identical_names, _, _ = filecmp.cmpfiles(temporary_directory, directory, existing_names, shallow=False)
        allowed_names = {*replaceable, *identical_names}
        for name in existing_names:
            if name not in allowed_names:
                raise DestinationExistsError(f"{directory / name} would be overwritten. Move or rename it.")
        for name in allowed_names.difference(names):
            (directory / name).unlink(missing_ok=True)
        for name in names:
            _commit(temporary_directory / name, directory / name, overwrite=name in allowed_names)


def check_overwrite(path: Path, overwrite: bool) -> None:
    """Raise if writing at `path` would replace something and the caller did not ask for that."""
    is_occupied = bool(list_contents(path)) if path.is_dir() else path.exists()
    if is_occupied and not overwrite:
        raise _create_exists_error(path)


def list_contents(directory: Path) -> list[Path]:
    """Return a directory's entries, without this module's lock files and temporary directories."""
    return [
        entry
        for entry in directory.iterdir()
        if not entry.name.startswith(TEMPORARY_PREFIX) and not entry.name.endswith(LOCK_SUFFIX)
    ]


def check_distinct_paths(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Raise if one of a command's `outputs` is the same file as another, or as one of its `inputs`."""
    used_paths = list(inputs)
    for output in outputs:
        for other in used_paths:
            is_same_file = output.exists() and other.exists() and output.samefile(other)
            if is_same_file or output.resolve() == other.resolve():
                raise HandGCNError(f"{output} is also an input or another output of this command. Choose another name.")
        used_paths.append(output)


def _create_exists_error(path: Path) -> DestinationExistsError:
    return DestinationExistsError(f"{path} already exists. Choose another name, or pass --overwrite (overwrite=True).")


@contextmanager
def _lock_destination(destination: Path, lock_path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(_create_directory(lock_path.parent))
            stack.enter_context(FileLock(lock_path, timeout=0, thread_local=False))
        except Timeout as error:
            raise HandGCNError(f"Another process is writing {destination}. Wait, or choose another name.") from error
        except OSError as error:
            raise HandGCNError(f"{destination} cannot be written: {error.strerror}. Choose another path.") from error
        try:
            yield
        finally:
            # Unlinked while held: afterwards it could be the next holder's. Windows refuses to unlink an open file.
            with suppress(OSError):
                lock_path.unlink()


@contextmanager
def _create_directory(directory: Path) -> Iterator[None]:
    """Create `directory` if it is missing, and then remove it again if the block leaves it empty."""
    is_new = not directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if is_new:
            with suppress(OSError):
                directory.rmdir()


@contextmanager
def _create_temporary_directory(parent: Path) -> Iterator[Path]:
    # On Windows, files that are moved out of a `tempfile` directory keep its owner-only ACL.
    directory = parent / f"{TEMPORARY_PREFIX}{secrets.token_hex(6)}"
    with _name_write_errors(parent, directory):
        directory.mkdir(parents=True)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def _name_write_errors(destination: Path, temporary_directory: Path) -> Iterator[None]:
    """Make an `OSError` name `destination` instead of a temporary path, or of no path when the disk is full."""
    try:
        yield
    except OSError as error:
        is_disk_full = error.errno in DISK_FULL_ERRNOS
        if temporary_directory.name in str(error.filename) or (is_disk_full and error.filename is None):
            raise OSError(error.errno, error.strerror, str(destination)) from error
        raise


def _flush_files(paths: Iterable[Path]) -> None:
    """Write files through to the disk. Otherwise a power failure after the rename can leave them empty."""
    for path in filter(Path.is_file, paths):
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _commit(temporary_path: Path, path: Path, overwrite: bool) -> None:
    if temporary_path.is_dir():
        # No operating system renames a directory onto one that has contents.
        check_overwrite(path, overwrite)
        temporary_path.replace(path)
        return
    if not overwrite:
        # Exclusive creation has one winner on every file system. FAT and many network shares have no hard links.
        try:
            path.touch(exist_ok=False)
        except FileExistsError as error:
            raise _create_exists_error(path) from error
    temporary_path.replace(path)


def compute_sha256(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_hash(path: Path, expected: str | None, name: object = None) -> None:
    """Raise unless a file has the SHA-256 that the caller gave, if any."""
    if expected is None:
        return
    actual = compute_sha256(path)
    if actual != expected.lower():
        raise HandGCNError(f"{name or path} has SHA-256 {actual}, expected {expected}.")


def get_cache_directory() -> Path:
    """Return the directory for parsed datasets and downloads: `HANDGCN_CACHE`, or the user's cache directory."""
    return Path(os.environ.get("HANDGCN_CACHE") or platformdirs.user_cache_dir("handgcn_zoo"))


def get_data_directory(name: str) -> Path:
    """Return the `weights` or `recipes` directory: inside the package in a wheel, beside it in a checkout."""
    package_directory = Path(__file__).parents[1]
    is_checkout = (package_directory.parent / "pyproject.toml").exists()
    root = package_directory.parent if is_checkout else package_directory
    return root / name
