"""Detecting gesture events in an unbounded stream of frames."""

import math
from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.labels import NONE_LABEL, normalize_label
from handgcn_zoo.skeletons.recording import DEFAULT_FPS
from handgcn_zoo.skeletons.skeleton import check_hand
from handgcn_zoo.tasks.spotting.events import Event
from handgcn_zoo.tasks.spotting.sliding_window import SlidingWindowDetector
from handgcn_zoo.tasks.spotting.step_detector import StepDetector
from handgcn_zoo.transforms.interpolation import pad_to_two_hands
from handgcn_zoo.transforms.tracking import drop_invalid_hands
from handgcn_zoo.transforms.validation import convert_to_frames
from handgcn_zoo.utils.errors import HandGCNError, add_error_context, format_suggestion
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.typing import Array

BUFFER_SECONDS = 0.09
"""How long `push` buffers frames for one call of the network."""
MAX_FRAME_INTERVAL_SECONDS = 2
"""A longer interval between two frames is implausible, as is one of 0."""
MAX_IMPLAUSIBLE_INTERVALS = 5
"""More consecutive ones mean that the timestamps are not fractional seconds."""


class Spotter:
    """Finds each gesture in a stream once, for each hand, in constant memory.

    Args:
        classifier: A model, an ONNX file, or anything that `load` takes, such as a preset's name. A streaming model
            does best. ONNX files and official streaming presets, such as `hp_gcn_live`, start without Keras.
        fps: The stream's frame rate, for frames without timestamps. The default is that of the model's training clips.
        threshold: The minimum score of an event. The manual's page on live use gives the defaults.
        only: The labels to report; all by default.
    """

    def __init__(
        self,
        classifier: Classifier | PathLike,
        fps: float | None = None,
        threshold: float | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        classifier = open_classifier(classifier)
        check_hand(classifier.skeleton, "Spotting in a stream", "Use `classify` on clips.")
        if fps is not None and not 0 < fps < math.inf:
            raise HandGCNError(f"fps must be above 0, got {fps}.")
        self.classifier = classifier
        self.fps = fps or classifier.spec.fps or DEFAULT_FPS
        self.only = _resolve_labels(only, classifier.labels)
        self._detector = StepDetector(classifier) if classifier.spec.streaming else SlidingWindowDetector(classifier)
        if threshold is not None:
            self.threshold = threshold
        self._buffer: list[tuple[Array, float]] = []
        self._reset_clock()

    @property
    def threshold(self) -> float:
        """The minimum score of an event. It may be changed during a stream."""
        return self._detector.threshold

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        if not 0 <= threshold <= 1:
            raise HandGCNError(f"threshold must be between 0 and 1, got {threshold}.")
        self._detector.threshold = threshold

    @property
    def probabilities(self) -> dict[str, float]:
        """Each label's latest probability. Of two hands, they are for the one that more probably makes a gesture.

        They are updated about ten times a second. All are 0 while the model has no estimate: before the first frame,
        and for a clip classifier also while it classifies no window.
        """
        labels = self.classifier.labels
        is_gesture = np.array(labels) != NONE_LABEL
        probabilities = max(
            self._detector.get_probabilities(), key=lambda row: row[is_gesture].max(), default=np.zeros(len(labels))
        )
        return dict(zip(labels, probabilities.tolist(), strict=True))

    def push(self, frame: ArrayLike | None, timestamp: float | None = None) -> list[Event]:
        """Take the next frame, and return the gestures that have now finished: usually none.

        Args:
            frame: `(22, 3)` or `(hands, 22, 3)` in hand space. `None`, NaN or zeros mean no hand.
                A third hand is ignored, as is one that duplicates the other or has a coordinate beyond a million.
            timestamp: In seconds.
        """
        hands = _convert_frame(frame)
        time = self._advance_clock(timestamp)
        self._buffer.append((hands, time))
        if time - self._last_processing_time < BUFFER_SECONDS:
            return []
        return self._process_buffer()

    def flush(self) -> list[Event]:
        """End the stream, and return the pending gestures, if any. The next frame starts a new stream."""
        events = self._process_buffer()
        events += self._filter_events(self._detector.flush())
        self._reset_clock()
        return events

    def spot(self, frames: ArrayLike, timestamps: ArrayLike | None = None) -> list[Event]:
        """Return what `push` for each frame of a recording and then `flush` would, far faster."""
        hands = pad_to_two_hands(convert_to_frames(frames))
        frame_timestamps = [None] * len(hands) if timestamps is None else np.ravel(timestamps).tolist()
        if len(frame_timestamps) != len(hands):
            raise HandGCNError(f"Expected {len(hands)} timestamps, one for each frame, got {len(frame_timestamps)}.")
        events = self._process_buffer()
        try:
            times = np.array([self._advance_clock(timestamp) for timestamp in frame_timestamps])
            events += self._process_frames(hands, times)
        finally:
            events += self.flush()
        return events

    def _process_buffer(self) -> list[Event]:
        if not self._buffer:
            return []
        frames, times = zip(*self._buffer, strict=True)
        self._buffer = []
        self._last_processing_time = self._time
        return self._process_frames(np.array(frames), np.array(times))

    def _process_frames(self, frames: Array, times: Array) -> list[Event]:
        # The current step drops these hands too, but sliding windows and earlier releases' exports do not.
        frames = drop_invalid_hands(np, frames.reshape(len(frames), 2, -1)).reshape(frames.shape)
        first_index = self._frame_count - len(frames)
        return self._filter_events(self._detector.process_frames(frames, times, first_index))

    def _filter_events(self, events: list[Event]) -> list[Event]:
        return [event for event in events if event.label in self.only]

    def _reset_clock(self) -> None:
        self._frame_count = 0
        self._time = -math.inf
        self._last_processing_time = -math.inf
        self._implausible_interval_count = 0

    def _advance_clock(self, timestamp: float | None) -> float:
        """Count one frame, and return its validated time in seconds."""
        if timestamp is not None:
            time = float(timestamp)
        elif self._frame_count:
            time = self._time + 1 / self.fps
        else:
            time = 0.0
        if not self._time <= time < math.inf:
            raise HandGCNError(f"Timestamps must be finite and must not decrease, got {time} after {self._time}.")

        interval = time - self._time
        if 0 < interval <= MAX_FRAME_INTERVAL_SECONDS:
            self._implausible_interval_count = 0
        else:
            self._implausible_interval_count += 1
        if self._implausible_interval_count > MAX_IMPLAUSIBLE_INTERVALS:
            raise HandGCNError(f"Timestamps must be fractional seconds, got consecutive frames {interval:g} apart.")
        self._frame_count += 1
        self._time = time
        return time


def _resolve_labels(only: Collection[str] | None, model_labels: list[str]) -> set[str]:
    """Return the model's labels that `only` names."""
    if only is None:
        return set(model_labels)
    requested_labels = [only] if isinstance(only, str) else only
    labels = {label if label in model_labels else normalize_label(label) for label in requested_labels}
    if unknown_labels := labels.difference(model_labels):
        label = min(unknown_labels)
        suggestion = format_suggestion(label, model_labels)
        raise HandGCNError(f'The model has no label "{label}".{suggestion} It has {", ".join(model_labels)}.')
    return labels


def _convert_frame(frame: ArrayLike | None) -> Array:
    """Return a copy of `push`'s `frame` as `(2, 22, 3)`, with zeros in unused slots."""
    slots = np.zeros((2, JOINT_COUNT, 3), np.float32)
    if frame is None:
        return slots
    if not isinstance(frame, np.ndarray) or frame.shape[-2:] != (JOINT_COUNT, 3):
        with add_error_context("The frame"):
            frame = convert_to_frames([frame])[0]  # type: ignore[arg-type]
    hands = frame.reshape(-1, JOINT_COUNT, 3)[:2]
    slots[: len(hands)] = hands
    return slots
