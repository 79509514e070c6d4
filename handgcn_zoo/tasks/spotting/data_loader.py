"""Training batches of constructed streams."""

from collections.abc import Iterator, Sequence

import numpy as np

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.coordinates import CAMERA_DISTANCE, FROM_CAMERA, PALM_LENGTH
from handgcn_zoo.skeletons.labels import NONE_LABEL, mirror_label, normalize_label
from handgcn_zoo.tasks.base import Batch, DataLoader, TaskInputs, select_gesture_clips
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.tasks.spotting.synthesis.streams import StreamSampler
from handgcn_zoo.tasks.spotting.synthesis.tracker_errors import distort_moving_hands, drop_detections, lower_frame_rate
from handgcn_zoo.tasks.spotting.targets import encode_targets
from handgcn_zoo.transforms.augmentation import Augmentation
from handgcn_zoo.utils.typing import Array

VALIDATION_BATCH_COUNT = 8
_VALIDATION_SETTINGS = {"gesture_weight": 0, "non_gesture_weight": 0, "speed": (1, 1), "speed_variation": 0}


class StreamDataLoader(DataLoader):
    """Yields `(batch, steps, hands, 22, 3)` in hand space, and the targets of `encode_targets`.

    Attributes:
        class_names: The network's own classes. Those that are not among `spec.labels` count as `none`.
    """

    def __init__(self, inputs: TaskInputs) -> None:
        dataset = inputs.dataset
        settings = inputs.synthesis or Synthesis()
        select_gesture_clips(dataset)  # Raises without a gesture.
        self.inputs = inputs
        self.stream_sampler = StreamSampler(
            [*dataset, *(inputs.extra_streams or ())], settings, inputs.network.hands, dataset.fps
        )

        clip_labels = dataset.labels if dataset.is_segmented else []
        recorded_labels = [*clip_labels, *sorted(self.stream_sampler.labels)]
        reported_labels = map(normalize_label, settings.labels or recorded_labels)
        labels = list(dict.fromkeys([*reported_labels, NONE_LABEL]))
        if kept_spec := inputs.kept_spec:
            new_labels = [label for label in labels if label not in kept_spec.labels]
            labels = [*kept_spec.labels, *new_labels]
            self.class_names = get_class_names(kept_spec) + new_labels
            class_labels = [*kept_spec.class_labels, *new_labels]
        else:
            self.class_names = list(dict.fromkeys([*labels, *recorded_labels]))
            class_labels = [name if name in labels else NONE_LABEL for name in self.class_names]
        merge = [labels.index(label) for label in class_labels]
        self.spec = inputs.create_spec(labels, merge if len(merge) > len(labels) else None)

    def __len__(self) -> int:
        return len(self.stream_sampler)

    def generate_epoch(self, step_count: int, seed: tuple[int, ...]) -> Iterator[Batch]:
        for step in range(step_count):
            yield self._create_batch(
                self.stream_sampler, self.inputs.batch_size, self.inputs.augmentation, (*seed, step)
            )

    def create_validation_batch(self, datasets: Sequence[GestureDataset]) -> Batch:
        streams = [stream for dataset in datasets for stream in dataset]
        settings = self.stream_sampler.settings.model_copy(update=_VALIDATION_SETTINGS)
        stream_sampler = StreamSampler(streams, settings, self.spec.hands, self.spec.fps)
        return self._create_batch(stream_sampler, VALIDATION_BATCH_COUNT * self.inputs.batch_size, None, (0,))

    def _create_batch(
        self, stream_sampler: StreamSampler, batch_size: int, augmentation: Augmentation | None, seed: tuple[int, ...]
    ) -> Batch:
        rng = np.random.default_rng(seed)
        segments = [stream_sampler.sample_stream(rng) for _ in range(batch_size)]
        is_mirrored = rng.random(batch_size) < (augmentation.mirror if augmentation else 0)
        streams = _convert_to_hand_space(np.stack([segment.steps for segment in segments]))
        if augmentation:
            streams = augmentation.augment_geometry(streams, is_mirrored, rng)
            distort_moving_hands(streams, stream_sampler.settings.motion_blur, rng)
            if augmentation.frame_step > 1:
                lower_frame_rate(streams, rng)
            streams = drop_detections(streams, stream_sampler.settings.dropout_rate, rng)

        targets = []
        for index, segment in enumerate(segments):
            events = segment.targets
            if is_mirrored[index]:
                events = [event._replace(label=mirror_label(event.label)) for event in events]
            targets.append(encode_targets(events, len(segment), self.class_names))
        return streams, np.stack(targets)


def get_class_names(spec: ModelSpec) -> list[str]:
    """Name a network's own classes. Each label names the first class that adds to it; the others have no name."""
    labels = spec.class_labels
    return [label if labels.index(label) == index else "" for index, label in enumerate(labels)]


def _convert_to_hand_space(steps: Array) -> Array:
    """Map segments' steps, which are in camera space with hands of size 1, to metres with zeros for no hand."""
    points = steps.reshape(-1, 3) @ (PALM_LENGTH * FROM_CAMERA)
    streams = points.reshape(steps.shape) + CAMERA_DISTANCE * FROM_CAMERA[2]
    streams[np.isnan(streams[..., 0, 0])] = 0
    return streams
