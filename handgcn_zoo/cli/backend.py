"""Starting Keras in a process that the command line owns."""

import ctypes
import importlib
import os
import platform
import sys
from pathlib import Path

from handgcn_zoo.cli.process import discard_stderr
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.filesystem import get_cache_directory

USER_MODULES: list[str] = []
"""The values of `--import`. They import Keras, so they are imported after its backend is selected."""

JAX_CACHE_MAX_BYTES = 2**30

# Parameters of `mallopt`, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_M_ARENA_MAX = -8


def start_keras() -> None:
    """Import Keras without the backends' start-up logs, and then the user's own modules."""
    if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
        _block_tensorflow_import()
    # JAX takes minutes to compile the larger networks for a GPU.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(get_cache_directory() / "jax"))
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(JAX_CACHE_MAX_BYTES))
    with discard_stderr():
        importlib.import_module("keras")
    while USER_MODULES:
        _import_user_module(USER_MODULES.pop(0))


def _import_user_module(module: str) -> None:
    """Import a module by its name, relative to the working directory, or by the path of its file."""
    path = Path(module)
    if path.suffix == ".py":
        directory = path.parent
        name = path.stem
    else:
        directory = Path()
        name = module
    sys.path.insert(0, str(directory.resolve()))
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise HandGCNError(f"--import {module}: {error}.") from error


def _block_tensorflow_import() -> None:
    """Prevent Keras and MediaPipe from importing TensorFlow, which takes seconds and reserves GPU memory."""
    sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]


def retain_freed_memory() -> None:
    """Stop glibc from returning freed buffers to the kernel, which causes page faults in every training step."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
