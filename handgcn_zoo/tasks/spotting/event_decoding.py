"""The last part of the streaming step: from the network's outputs at each step to events.

A gesture is detected when its score reaches the threshold, unless a score has done so since the gesture began. That
step determines its label and span. It is reported `SCORE_STEPS` later, with the label's maximum score in between.
"""

import numpy as np
from keras import ops

from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.streaming import prepend_history
from handgcn_zoo.presets.manifest import ModelSpec
from handgcn_zoo.skeletons.labels import NONE_LABEL
from handgcn_zoo.transforms.timebase import SCORE_STEPS, STEP_MS
from handgcn_zoo.transforms.tracking import find_last_index

MAX_DELAY_STEPS = 8
"""A gesture is detected at most this long after its last frame. It is also the minimum interval between detections."""
MAX_EVENT_STEPS = 64
"""The maximum length of an event, and so of the history of detections."""
_STEPS_PER_SECOND = 1000 / STEP_MS


def decode_events(
    spec: ModelSpec, probabilities: Tensor, spans: Tensor, chiralities: Tensor, threshold: Tensor, ages_ms: Tensor
) -> Tensor:
    """Return the step's `events` output, `(tracks * steps, 6)`.

    Args:
        spec: The model's labels, hand count and `score_power`.
        probabilities: `(tracks, steps, labels)`. A track is one hand, or both for a two-hand model.
        spans: `(tracks, steps, 2)`, the seconds since the gesture began and since it ended.
        chiralities: `(tracks, steps, 1)`, as from `compute_chirality`. Zeros for a two-hand model.
        threshold: `(1,)`, the minimum score of an event.
        ages_ms: `(steps,)`, the time from each step to the last frame. It is negative in the padding.
    """
    label_indices = np.arange(len(spec.labels), dtype=np.float32)
    score_history = _smooth_scores(spec, probabilities)
    scores = score_history[:, SCORE_STEPS:]
    top_scores = ops.max(scores, axis=-1, keepdims=True)
    labels = find_last_index(ops, scores >= top_scores, label_indices)
    above_threshold = ops.cast(top_scores[..., 0] ** spec.score_power >= threshold, "float32")

    steps_since_start = ops.clip(spans[..., 0] * _STEPS_PER_SECOND, 0, MAX_EVENT_STEPS - 1)
    steps_since_end = ops.clip(spans[..., 1] * _STEPS_PER_SECOND, 0, MAX_DELAY_STEPS)
    steps_since_end = ops.minimum(steps_since_end, steps_since_start)

    window_lengths = ops.maximum(steps_since_start, MAX_DELAY_STEPS)
    counters = ops.concatenate([above_threshold[..., None], chiralities], axis=-1)
    window_sums = _sum_previous_steps(counters, window_lengths, ages_ms)
    above_threshold_counts, chirality_sums = ops.unstack(window_sums, axis=-1)
    detected = above_threshold * ops.cast(above_threshold_counts < 0.5, "float32")
    hand_codes = ops.where(chirality_sums < 0, -1.0, 1.0 if spec.hands == 1 else 0.0)

    detections = ops.stack([detected, labels, hand_codes, steps_since_start, steps_since_end], axis=-1)
    delayed_detections = prepend_history(detections, SCORE_STEPS)[:, :-SCORE_STEPS]
    detected, labels, hand_codes, steps_since_start, steps_since_end = ops.unstack(delayed_detections, axis=-1)

    peak_scores = scores
    for lag in range(1, SCORE_STEPS + 1):
        peak_scores = ops.maximum(peak_scores, score_history[:, SCORE_STEPS - lag : -lag])
    is_detected_label = ops.equal(labels[..., None], label_indices)
    event_scores = ops.max(ops.where(is_detected_label, peak_scores, 0.0), axis=-1)
    is_valid_step = ops.cast(ages_ms >= 0, "float32")
    event_scores = event_scores**spec.score_power * detected * is_valid_step

    start_ages_ms = ages_ms + STEP_MS * (SCORE_STEPS + steps_since_start)
    end_ages_ms = ages_ms + STEP_MS * (SCORE_STEPS + steps_since_end)
    report_ages_ms = ages_ms + ops.zeros_like(event_scores)
    columns = [event_scores, labels, hand_codes, start_ages_ms, end_ages_ms, report_ages_ms]
    return ops.reshape(ops.stack(columns, axis=-1), (-1, len(columns)))


def _smooth_scores(spec: ModelSpec, probabilities: Tensor) -> Tensor:
    """Return `(tracks, SCORE_STEPS + steps, labels)`: each gesture's mean probability over two steps; 0 for `none`."""
    gesture_mask = np.array([label != NONE_LABEL for label in spec.labels], np.float32)
    history = prepend_history(ops.multiply(probabilities, gesture_mask), 1 + SCORE_STEPS)
    return (history[:, 1:] + history[:, :-1]) / 2


def _sum_previous_steps(x: Tensor, window_lengths: Tensor, ages_ms: Tensor) -> Tensor:
    """Sum `(tracks, steps, channels)` over the `window_lengths`, `(tracks, steps)`, steps before each step."""
    history = prepend_history(x, MAX_EVENT_STEPS)
    lags = ops.arange(1, MAX_EVENT_STEPS + 1, dtype="int32")
    # This counts 1, 2, ... without reading the number of steps, which is dynamic in an export.
    step_numbers = ops.cast(ops.cumsum(ops.ones_like(ages_ms)), "int32")
    lagged = ops.take(history, step_numbers[:, None] + (MAX_EVENT_STEPS - 1 - lags), axis=1)
    window_mask = ops.cast(window_lengths[..., None] >= ops.cast(lags, "float32"), "float32")
    return ops.sum(lagged * window_mask[..., None], axis=2)
