"""Printing results to stdout, and progress, warnings and errors to stderr."""

import json
import logging
import sys
from typing import Any


def print_status(message: object) -> None:
    """Print a progress message to stderr."""
    print(message, file=sys.stderr, flush=True)


def print_error(error: object) -> None:
    """Print an error message to stderr."""
    print_status(f"error: {error}")


def print_figures(figures: dict[str, Any], as_json: bool) -> None:
    """Print named values, one per line or as one JSON object."""
    if as_json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        print(f"{name:<28}{value}")


class _DeduplicatingHandler(logging.Handler):
    """Prints each distinct message once. Unlike `StreamHandler`, it follows a redirection of `sys.stderr`."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._printed_messages: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = self.format(record)
        if message not in self._printed_messages:
            self._printed_messages.add(message)
            print_status(message)


def install_log_handler() -> None:
    """Print the library's warnings to stderr."""
    logger = logging.getLogger("handgcn_zoo")
    logger.handlers = [_DeduplicatingHandler()]
    # A backend may add a handler to the root logger, which would print each message again.
    logger.propagate = False
