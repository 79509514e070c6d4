"""Using the cache for files that a caller needs even when the cache is full or read-only."""

import atexit
import functools
import logging
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from handgcn_zoo.utils.filesystem import get_cache_directory

logger = logging.getLogger(__name__)


def populate_cache(write_entry: Callable[[Path], Path]) -> Path:
    """Return `write_entry(cache_directory)`. After an `OSError`, use a directory that is deleted at exit instead."""
    try:
        return write_entry(get_cache_directory())
    except OSError as error:
        logger.warning(
            f"The cache {get_cache_directory()} cannot be written ({error.strerror}). Using a temporary directory."
        )
        return write_entry(_get_temporary_cache())


@functools.cache
def _get_temporary_cache() -> Path:
    directory = Path(tempfile.mkdtemp(prefix="handgcn-cache-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory
