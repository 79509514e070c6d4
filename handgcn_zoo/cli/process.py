"""Process-wide changes, which only the command line may make."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path


@contextmanager
def discard_stderr() -> Iterator[None]:
    """Point descriptor 2 at the null device during the block. Native libraries' failures still arrive as exceptions."""
    original_descriptor = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(original_descriptor, 2)
        os.close(original_descriptor)


@contextmanager
def discard_native_logs() -> Iterator[None]:
    """Discard what MediaPipe, OpenCV and FFmpeg write to descriptor 2. `sys.stderr` still reaches the user."""
    with (
        os.fdopen(os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors=sys.stderr.errors) as stderr,
        redirect_stderr(stderr),
        discard_stderr(),
    ):
        yield


@contextmanager
def interrupt_once() -> Iterator[None]:
    """Raise `KeyboardInterrupt` at the first SIGINT or SIGTERM. Later ones are ignored, so that saving can finish."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def raise_interrupt(*_: object) -> None:
        for number in handlers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in handlers:
        signal.signal(number, raise_interrupt)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
