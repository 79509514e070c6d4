"""Training batches of clips, with soft targets."""

from collections.abc import Iterator, Sequence

import numpy as np

from handgcn_zoo.datasets.batching import ClipBatcher, sample_batch_indices
from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.tasks.base import Batch, DataLoader, TaskInputs
from handgcn_zoo.tasks.classification.windows import add_none_class
from handgcn_zoo.transforms.resampling import resample
from handgcn_zoo.transforms.skeleton_clips import fill_clip
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array


class ClipDataLoader(DataLoader):
    """Yields augmented clips, and targets with mixup, label smoothing and the teachers' probabilities."""

    def __init__(self, inputs: TaskInputs) -> None:
        dataset = inputs.dataset
        dataset.check_segmented()
        if inputs.live or inputs.extra_streams or (inputs.none_windows and NONE_LABEL in dataset.labels):
            dataset = add_none_class(dataset, inputs.extra_streams or (), inputs.seed, add_idle_motion=inputs.live)
        network = inputs.network
        self._batcher = dataset.create_batcher(network.frames, network.framing, network.hands)
        if len(dataset.labels) < 2:
            raise HandGCNError("One label is not enough for a classifier. Add another, or a `none` class with --live.")
        self.spec = inputs.create_spec(dataset.labels)
        self._inputs = inputs
        self._teacher_batchers = []
        for teacher in inputs.teachers:
            if teacher.labels != dataset.labels or (teacher.hands, teacher.skeleton) != (
                network.hands,
                network.skeleton,
            ):
                raise HandGCNError(
                    f"Teachers must have the student's {len(dataset.labels)} labels, skeleton and number of hands."
                )
            self._teacher_batchers.append(dataset.create_batcher(teacher.frames, teacher.spec.framing, teacher.hands))

    def __len__(self) -> int:
        return len(self._batcher)

    def generate_epoch(self, step_count: int, seed: tuple[int, ...]) -> Iterator[Batch]:
        batch_indices = sample_batch_indices(len(self), self._inputs.batch_size, step_count, seed)
        for step, indices in enumerate(batch_indices, 1):
            yield self._create_batch(indices, (*seed, step))

    def create_validation_batch(self, datasets: Sequence[GestureDataset]) -> Batch:
        spec = self.spec
        clips = []
        for clip in datasets[0].get_clips(spec.framing, spec.fps):
            clips.append(resample(fill_clip(clip, spec.skeleton, spec.hands), spec.frames, spec.framing))
        targets = [spec.labels.index(clip.label) for clip in datasets[0]]
        return np.stack(clips), np.eye(len(spec.labels))[targets]

    def _create_batch(self, indices: Array, seed: tuple[int, ...]) -> Batch:
        clips, targets = self._create_mixed_batch(self._batcher, indices, seed)
        smoothing = self._inputs.label_smoothing
        targets = targets * (1 - smoothing) + smoothing / self._batcher.class_count
        if self._inputs.teachers:
            teacher_probabilities = []
            # With the same seed, each teacher sees the same augmentation at its own length.
            for teacher, batcher in zip(self._inputs.teachers, self._teacher_batchers, strict=True):
                teacher_clips, _ = self._create_mixed_batch(batcher, indices, seed)
                teacher_probabilities.append(teacher.predict_probabilities(teacher_clips))
            targets += self._inputs.teacher_share * (np.mean(teacher_probabilities, axis=0) - targets)
        return clips, targets

    def _create_mixed_batch(self, batcher: ClipBatcher, indices: Array, seed: tuple[int, ...]) -> Batch:
        clips, classes = batcher.create_batch(indices, self._inputs.augmentation, seed)
        targets = np.eye(batcher.class_count, dtype=np.float32)[classes]
        if alpha := self._inputs.mixup:
            fractions = np.random.default_rng((*seed, 1)).beta(alpha, alpha, len(indices)).astype(np.float32)
            return _mix_with_previous(clips, fractions), _mix_with_previous(targets, fractions)
        return clips, targets


def _mix_with_previous(batch: Array, fractions: Array) -> Array:
    fractions = np.expand_dims(fractions, tuple(range(1, batch.ndim)))
    return batch + (np.roll(batch, 1, axis=0) - batch) * fractions
