"""Reproducible initial weights."""

import random
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Seed Python's generator, from which Keras seeds initialisers and dropout, and restore its state afterwards."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
