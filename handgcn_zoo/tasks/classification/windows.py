"""Training windows for a clip classifier's live use: gestures cut loosely, as `Spotter` will see them, and `none`."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.skeletons.coordinates import FROM_CAMERA, PALM_LENGTH
from handgcn_zoo.skeletons.labels import IGNORE_LABEL, NONE_LABEL
from handgcn_zoo.skeletons.recording import DEFAULT_FPS, Recording, Span
from handgcn_zoo.skeletons.skeleton import (
    check_hand,
)
from handgcn_zoo.tasks.base import select_gesture_clips
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.tasks.spotting.synthesis.streams import StreamSampler
from handgcn_zoo.transforms.timebase import STEP_MS
from handgcn_zoo.utils.typing import Array

MIN_WINDOW_COUNT = 1500
"""A small dataset is repeated, with new idle motion, until it gives this many windows."""
MAX_NONE_OVERLAP = 0.22
"""The fraction of a gesture that a window of `none` may include."""

# No change of speed and no return stroke: a window's length and its augmentation vary those.
_SYNTHESIS = Synthesis(
    speed=(1, 1), speed_variation=0, return_probability=0, absence_probability=0, non_gesture_weight=0.3
)

Window = tuple[Recording, str]
"""A clip and its label."""


def add_none_class(
    dataset: GestureDataset, streams: Iterable[Recording] = (), seed: int = 0, add_idle_motion: bool = True
) -> GestureDataset:
    """Return the clips together with loose windows around gestures and windows of `none`.

    Args:
        dataset: The gestures. It may have a `none` class of its own.
        streams: Annotated streams. Their gestures give windows, and their gaps give `none`.
        seed: Fixes the windows.
        add_idle_motion: Also construct streams from the clips and synthetic idle motion.
    """
    check_hand(dataset.skeleton, "A `none` class for live use", "Set data.live=false and data.none_windows=false.")
    rng = np.random.default_rng(seed)
    fps = dataset.fps or DEFAULT_FPS
    gestures = select_gesture_clips(dataset)
    stream_sampler = StreamSampler(gestures, _SYNTHESIS, gestures.hands, fps)
    sampler = _WindowSampler(gestures.compute_length_range(), dataset.fps, stream_sampler.pose_labels, rng)
    repeat_count = max(MIN_WINDOW_COUNT // (2 * len(gestures)), 1)

    # Each clip counts twice, so that loose windows and `none` do not outweigh one that was cut well.
    windows = [(clip, clip.label) for clip in dataset] * (2 * repeat_count)
    labels = list(dataset.labels)
    for stream in streams:
        labels += [span.label for span in stream.gestures if span.label != IGNORE_LABEL]
        windows += sampler.sample_windows(stream, gesture_window_count=3, none_window_count=12)
    for clip in dataset:
        if clip.label == NONE_LABEL:
            window_count = 2 * repeat_count * math.ceil(len(clip.frames) / sampler.length_range[1])
            windows += sampler.sample_windows(replace(clip, gestures=()), 0, min(window_count, MIN_WINDOW_COUNT))
    if add_idle_motion:
        for _ in range(repeat_count * len(gestures) // 2):
            stream = _construct_stream(stream_sampler, rng)
            windows += replace(sampler, fps=fps).sample_windows(stream, gesture_window_count=2, none_window_count=3)

    # Synthetic motion has a trajectory, which a centred network subtracts.
    clips = [replace(clip, centred=dataset.centred) for clip, _ in windows if clip.hand_counts.any()]
    targets = [label for clip, label in windows if clip.hand_counts.any()]
    labels = list(dict.fromkeys([*labels, NONE_LABEL]))
    return GestureDataset(clips, targets, labels, name=dataset.name, reading=dataset.reading, fps=fps)


def _construct_stream(stream_sampler: StreamSampler, rng: np.random.Generator) -> Recording:
    segment = stream_sampler.sample_stream(rng)
    frames = segment.steps @ FROM_CAMERA * PALM_LENGTH
    times = np.arange(len(frames)) * STEP_MS / 1000
    spans = [Span(*target[:3]) for target in segment.targets if target.label != IGNORE_LABEL]
    return Recording(frames, times, tuple(spans))


@dataclass(frozen=True)
class _WindowSampler:
    """Cuts windows whose lengths are in `length_range`, which counts frames at `fps`."""

    length_range: tuple[float, float]
    fps: float | None
    pose_labels: set[str]
    rng: np.random.Generator

    def sample_windows(self, stream: Recording, gesture_window_count: int, none_window_count: int) -> Iterator[Window]:
        """For each gesture, yield windows around it, and those random windows that miss all gestures."""
        yield from self._sample_gesture_windows(stream, gesture_window_count)
        yield from self._sample_none_windows(stream, none_window_count * max(len(stream.gestures), 1))

    def _sample_gesture_windows(self, stream: Recording, count: int) -> Iterator[Window]:
        frame_count = len(stream.frames)
        spans = [span for span in stream.gestures if span.label != IGNORE_LABEL]
        complete_spans = [span for span in spans if span.first < frame_count - 0.8 * (span.last - span.first)]
        for span in complete_spans * count:
            # Recorded gestures often end with a return stroke, which not every performer makes.
            margins = self.rng.uniform((-0.1, -0.45), 0.3) * (span.last - span.first)
            before, after = margins.round().astype(int)
            yield _cut_window(stream, max(span.first - before, 0), span.last + after + 1), span.label

    def _sample_none_windows(self, stream: Recording, attempt_count: int) -> Iterator[Window]:
        starts: Array = np.array([span.first for span in stream.gestures], int)
        ends: Array = np.array([span.last + 1 for span in stream.gestures], int)
        is_pose = np.array([span.label in self.pose_labels for span in stream.gestures], bool)
        rate_ratio = stream.fps / self.fps if stream.fps and self.fps else 1
        for _ in range(attempt_count):
            length = min(self._sample_length(rate_ratio), len(stream.frames))
            start = int(self.rng.integers(len(stream.frames) - length + 1))
            overlaps = np.minimum(ends, start + length) - np.maximum(starts, start)
            # The start of a movement is not yet the gesture, but any part of a held pose is.
            gesture_lengths = np.where(is_pose, np.minimum(ends - starts, length), ends - starts)
            if (overlaps < MAX_NONE_OVERLAP * gesture_lengths).all():
                yield _cut_window(stream, start, start + length), NONE_LABEL

    def _sample_length(self, rate_ratio: float) -> int:
        shortest, longest = self.length_range
        log_length = self.rng.uniform(np.log(shortest), np.log(1.2 * longest))
        return max(round(np.exp(log_length) * rate_ratio), 2)


def _cut_window(stream: Recording, start: int, end: int) -> Recording:
    times = None if stream.times is None else stream.times[start:end]
    return Recording(stream.frames[start:end], times)
