"""The exceptions for invalid input, and helpers that format their messages."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


class HandGCNError(ValueError):
    """An argument or input file is invalid. The message names it and the remedy."""


class NoHandError(HandGCNError):
    """A clip contains no hand. Dataset loaders skip a few such clips."""


class DestinationExistsError(HandGCNError):
    """A write would replace a file that the caller did not allow it to."""


class DownloadError(HandGCNError):
    """A request failed. Unlike a damaged cache entry, that is no reason to download again."""


def format_suggestion(name: str, known: Iterable[str]) -> str:
    """Return ` Did you mean "..."?` for the closest known name, or an empty string."""
    known = sorted(known)
    # "hp_gcn" lacks only its dataset, so it is nearer to "hp_gcn_shrec14" than to "hp_gcn_lite_shrec14".
    matches = [candidate for candidate in known if candidate.startswith(f"{name}_shrec")]
    if name and not matches:
        matches = [candidate for candidate in known if candidate.startswith(name)]
    if not matches:
        matches = difflib.get_close_matches(name, known)
    return f' Did you mean "{matches[0]}"?' if matches else ""


@contextmanager
def add_error_context(subject: object) -> Iterator[None]:
    """Prefix `subject` to the message of a `HandGCNError` or a pydantic `ValidationError` from the block."""
    try:
        yield
    except HandGCNError as error:
        separator = ", " if str(error).startswith("line ") else ": "
        raise type(error)(f"{subject}{separator}{error}") from error
    except ValueError as error:
        from pydantic import ValidationError

        if not isinstance(error, ValidationError):
            raise
        message = "; ".join(map(_format_validation_error, error.errors()))
        raise HandGCNError(f"{subject}: {message.rstrip('.')}.") from error


def _format_validation_error(details: ErrorDetails) -> str:
    key = ".".join(map(str, details["loc"]))
    if details["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f'unknown key "{key}"'
    message = details["msg"].removeprefix("Value error, ")
    if not key:
        return message
    if isinstance(details["input"], str | int | float):
        return f"{key}: {message} (found {details['input']!r})"
    return f"{key}: {message}"


def format_names(names: Sequence[str], max_count: int = 10) -> str:
    """Join the first `max_count` of `names` with commas."""
    text = ", ".join(names[:max_count])
    return f"{text}, ..." if len(names) > max_count else text
