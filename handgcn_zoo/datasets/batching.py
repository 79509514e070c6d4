"""The one routine that turns clips into batches, for training on any backend, `tf.data` and `DataLoader`."""

import math
from collections.abc import Sequence

import numpy as np

from handgcn_zoo.skeletons.labels import mirror_label
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
)
from handgcn_zoo.transforms.augmentation import Augmentation
from handgcn_zoo.transforms.resampling import Framing, compute_phases, interpolate_clips
from handgcn_zoo.utils.typing import Array

NO_MIRRORED_CLASS = -1
"""Marks a label whose mirror image is no class of the dataset. Its clips are never mirrored."""


class ClipBatcher:
    """Holds finite clips of one frame shape in a single array, and interpolates batches from it."""

    def __init__(
        self,
        clips: Sequence[Array],
        targets: Array,
        labels: Sequence[str],
        frame_count: int,
        framing: Framing,
        skeleton: Skeleton = HAND,
    ) -> None:
        self.targets = targets
        self.class_count = len(labels)
        self.clip_shape = (frame_count, *clips[0].shape[1:])
        self._framing = framing
        self._skeleton = skeleton
        self._frames = np.concatenate(clips).reshape(-1, math.prod(self.clip_shape[1:]))
        self._lengths = np.array([len(clip) for clip in clips])
        self._starts = np.cumsum(self._lengths) - self._lengths
        index_by_label = {label: index for index, label in enumerate(labels)}
        self._mirrored_classes = np.array(
            [index_by_label.get(mirror_label(label), NO_MIRRORED_CLASS) for label in labels]
        )

    def __len__(self) -> int:
        return len(self.targets)

    def create_batch(
        self, indices: Array, augmentation: Augmentation | None = None, seed: Sequence[int] = (0,)
    ) -> tuple[Array, Array]:
        """Return the clips at `indices` as `(batch, *clip_shape)`, and their targets."""
        starts = self._starts[indices]
        lengths = self._lengths[indices]
        targets = self.targets[indices]
        phases = compute_phases(lengths, self.clip_shape[0], self._framing)
        batch_shape = (len(indices), *self.clip_shape)
        if augmentation is None:
            return interpolate_clips(self._frames, starts, lengths, phases).reshape(batch_shape), targets

        rng = np.random.default_rng(seed)
        phases, frame_steps = augmentation.augment_timeline(phases, rng)
        clips = interpolate_clips(self._frames, starts, lengths, phases, frame_steps)
        mirrored_targets = self._mirrored_classes[targets]
        is_mirrored = rng.random(len(indices)) < augmentation.mirror
        is_mirrored &= mirrored_targets != NO_MIRRORED_CLASS
        clips = clips.reshape(*batch_shape[:2], -1, *batch_shape[-2:])
        clips = augmentation.augment_geometry(clips, is_mirrored, rng, self._skeleton)
        return clips.reshape(batch_shape), np.where(is_mirrored, mirrored_targets, targets)


def sample_batch_indices(clip_count: int, batch_size: int, step_count: int, seed: Sequence[int]) -> Array:
    """Return `(step_count, batch_size)` indices: consecutive permutations of `clip_count` clips."""
    rng = np.random.default_rng(seed)
    index_count = step_count * batch_size
    permutations = [rng.permutation(clip_count) for _ in range(math.ceil(index_count / clip_count))]
    return np.concatenate(permutations)[:index_count].reshape(step_count, batch_size)
