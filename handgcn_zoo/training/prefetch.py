"""Preparing batches on another thread while the device computes."""

import contextvars
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor


class LockedIterator[Batch](Iterator[Batch]):
    """Lets one thread close a generator that another is reading, as `tf.data` may be when `fit` ends early."""

    def __init__(self, generator: Generator[Batch]) -> None:
        self._generator = generator
        self._lock = threading.Lock()

    def __next__(self) -> Batch:
        with self._lock:
            return next(self._generator)

    def close(self) -> None:
        with self._lock:
            self._generator.close()


def prefetch_batches[Batch](batches: Iterator[Batch], buffer_size: int) -> LockedIterator[Batch]:
    """Iterate over `batches`, and keep up to `buffer_size` more ready. Closing the iterator ends its thread."""
    return LockedIterator(_generate_prefetched(batches, buffer_size))


def _generate_prefetched[Batch](batches: Iterator[Batch], buffer_size: int) -> Generator[Batch]:
    context = contextvars.copy_context()

    def get_next_batch() -> Batch | None:
        return context.run(next, batches, None)

    with ThreadPoolExecutor(max_workers=1) as executor:
        futures = deque(executor.submit(get_next_batch) for _ in range(buffer_size))
        while (batch := futures.popleft().result()) is not None:
            futures.append(executor.submit(get_next_batch))
            yield batch
