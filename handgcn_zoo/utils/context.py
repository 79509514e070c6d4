"""Setting a context variable for the duration of a block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


@contextmanager
def use_value[Value](variable: ContextVar[Value], value: Value) -> Iterator[None]:
    """Like `with variable.set(value)`. Training avoids that form, because many GPU images still have Python 3.12."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
