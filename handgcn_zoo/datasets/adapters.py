"""A `ClipBatcher` as an iterable of NumPy batches, a `tf.data.Dataset`, and a dataset for PyTorch's `DataLoader`."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from handgcn_zoo.datasets.batching import ClipBatcher
from handgcn_zoo.transforms.augmentation import Augmentation
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.imports import import_optional
from handgcn_zoo.utils.typing import Array


class NumpyDataset:
    """Iterating yields one epoch's `(clips, targets)`. The arguments are those of `GestureDataset.to_tf_dataset`."""

    def __init__(
        self, batcher: ClipBatcher, batch_size: int, augment: bool | Augmentation, shuffle: bool | None, seed: int
    ) -> None:
        if batch_size < 1:
            raise HandGCNError(f"batch_size must be at least 1, got {batch_size}.")
        self._batcher = batcher
        self._batch_size = batch_size
        self._augmentation = _resolve_augmentation(augment)
        self._shuffle = self._augmentation is not None if shuffle is None else shuffle
        self._seed = seed
        self._starts = range(0, len(batcher), batch_size)
        self._epochs = itertools.count()

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        epoch = next(self._epochs)
        order = np.arange(len(self._batcher))
        if self._shuffle:
            order = np.random.default_rng([self._seed, epoch]).permutation(order)
        for start in self._starts:
            indices = order[start : start + self._batch_size]
            yield self._batcher.create_batch(indices, self._augmentation, (self._seed, epoch, start + 1))


def create_tf_dataset(
    batcher: ClipBatcher, batch_size: int, augment: bool | Augmentation, shuffle: bool | None, seed: int
) -> Any:
    """Return the batches of a `NumpyDataset` as a `tf.data.Dataset`."""
    batches = NumpyDataset(batcher, batch_size, augment, shuffle, seed)
    tf = import_optional("tensorflow", "")
    signature = (tf.TensorSpec((None, *batcher.clip_shape), tf.float32), tf.TensorSpec((None,), tf.int64))
    dataset = tf.data.Dataset.from_generator(batches.__iter__, output_signature=signature)
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(batches)))
    return dataset.prefetch(tf.data.AUTOTUNE)


class TorchDataset:
    """A map-style dataset. `DataLoader` requests a batch's clips at once, so they are interpolated together."""

    def __init__(self, batcher: ClipBatcher, augment: bool | Augmentation) -> None:
        self._batcher = batcher
        self._augmentation = _resolve_augmentation(augment)

    def __len__(self) -> int:
        return len(self._batcher)

    def __getitem__(self, index: int) -> tuple[Array, int]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[tuple[Array, int]]:
        seed = 0
        if self._augmentation:  # PyTorch seeds its generator anew for each worker and epoch.
            seed = int(import_optional("torch", "torch").randint(2**62, ()))
        clips, targets = self._batcher.create_batch(np.array(indices), self._augmentation, (seed,))
        return list(zip(clips, targets.tolist(), strict=True))


def _resolve_augmentation(augment: bool | Augmentation) -> Augmentation | None:
    if augment is True:
        return Augmentation()
    return augment or None
