"""A caller's expected call count, which lets a backend trace a step at its first call."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from handgcn_zoo.utils.context import use_value

BREAK_EVEN_CALL_COUNT = 20
"""On PyTorch, a trace takes about as long as this many replays save. Both grow with the operator count."""

_expected_call_count = ContextVar("expected_call_count", default=0)


@contextmanager
def expect_calls(call_count: int = BREAK_EVEN_CALL_COUNT) -> Iterator[None]:
    """Declare that each step in the block will be called `call_count` times."""
    with use_value(_expected_call_count, call_count):
        yield


def is_worth_tracing(call_count: int) -> bool:
    """Return whether a step that has had `call_count` calls, or that expects its calls, should be traced now."""
    return max(call_count, _expected_call_count.get()) >= BREAK_EVEN_CALL_COUNT
