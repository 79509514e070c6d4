"""The training loss and metric of a streaming network.

A report is `PEAK_STEPS` steps of the gesture's class. In the steps around it, that class and `none` are both correct.
"""

from typing import NamedTuple

from keras import ops

from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.tasks.spotting.network import SPAN_OUTPUT_COUNT
from handgcn_zoo.tasks.spotting.targets import (
    CLASS_COLUMN,
    MAX_GESTURE_COUNT,
    PEAK_STEPS,
    SPAN_COLUMNS,
    STEPS_AFTER_PEAK,
    STEPS_BEFORE_PEAK,
    WEIGHT_COLUMN,
    WINDOW_COLUMN,
)

SPAN_LOSS_WEIGHT = 0.3
_MASKED_LOGIT = -1e4


class _Targets(NamedTuple):
    classes: Tensor
    """`(batch, steps)`."""
    windows: Tensor
    """`(batch, gestures, steps)`: 1 where that gesture's report may start."""
    weights: Tensor
    spans: Tensor


def compute_spotting_loss(
    targets: Tensor, outputs: Tensor, none_index: int, false_report_weight: float, delay_penalty: float
) -> Tensor:
    """Return each stream's negative log-probability of one report for each gesture, and `none` everywhere else.

    The step at which a gesture is reported is marginalised over its window, as in CTC, so loose annotations need no
    alignment.

    Args:
        targets: From `encode_targets`.
        outputs: `(batch, steps, classes + SPAN_OUTPUT_COUNT)`.
        none_index: The class that means no gesture.
        false_report_weight: The weight of a false report, against 1 for a missed one.
        delay_penalty: The loss for each step by which a report is later than the start of its window.
    """
    classes, windows, weights, spans = _unpack_targets(targets)
    log_probabilities = ops.log_softmax(outputs[..., :-SPAN_OUTPUT_COUNT])
    log_gesture = _select_class(log_probabilities, classes)
    log_none = log_probabilities[..., none_index]
    log_either = ops.where(classes == none_index, log_none, ops.logaddexp(log_gesture, log_none))
    log_either = log_either * weights * false_report_weight
    log_none = log_none * weights * false_report_weight

    # The log-probability of a report that starts at each step, relative to `none` at all steps.
    peak_gain = _sum_window(log_gesture - log_either, 0, PEAK_STEPS)
    margin_gain = _sum_window(log_either - log_none, STEPS_BEFORE_PEAK, PEAK_STEPS + STEPS_AFTER_PEAK)
    delays = ops.cumsum(windows, axis=-1)
    start_logits = (peak_gain + margin_gain)[:, None] - delay_penalty * delays
    start_logits = ops.where(windows > 0, start_logits, _MASKED_LOGIT)
    has_gesture = ops.max(windows, axis=-1)
    report_gain = ops.sum(ops.logsumexp(start_logits, axis=-1) * has_gesture, axis=1)

    # The span matters only near the steps at which a report is likely.
    start_probabilities = ops.sum(ops.softmax(start_logits) * has_gesture[..., None], axis=1)
    span_weights = _sum_window(ops.stop_gradient(start_probabilities), PEAK_STEPS, PEAK_STEPS)
    span_errors = ops.sum(ops.abs(outputs[..., -SPAN_OUTPUT_COUNT:] - spans), axis=-1)
    span_errors = span_errors * ops.cast(classes != none_index, "float32")
    step_losses = SPAN_LOSS_WEIGHT * span_errors * span_weights - log_none
    return ops.sum(step_losses, axis=1) - report_gain


def compute_recall(targets: Tensor, outputs: Tensor) -> Tensor:
    """Return the fraction of the gestures whose class exceeds a probability of 0.5 within their window."""
    classes, windows, _, _ = _unpack_targets(targets)
    probabilities = _select_class(ops.softmax(outputs[..., :-SPAN_OUTPUT_COUNT]), classes)
    peaks = ops.max(windows * probabilities[:, None], axis=-1)
    found_count = ops.sum(ops.cast(peaks > 0.5, "float32"))
    gesture_count = ops.sum(ops.max(windows, axis=-1))
    return found_count / ops.maximum(gesture_count, 1)


def _unpack_targets(targets: Tensor) -> _Targets:
    gesture_numbers = ops.arange(1, MAX_GESTURE_COUNT + 1, dtype="float32")[:, None]
    windows = ops.cast(ops.equal(targets[:, None, :, WINDOW_COLUMN], gesture_numbers), "float32")
    classes = ops.cast(targets[..., CLASS_COLUMN], "int32")
    return _Targets(classes, windows, targets[..., WEIGHT_COLUMN], targets[..., SPAN_COLUMNS])


def _select_class(values: Tensor, classes: Tensor) -> Tensor:
    # On PyTorch, `ops.one_hot` reads the classes' range in Python, which cannot be traced.
    is_class = ops.equal(ops.expand_dims(classes, -1), ops.arange(values.shape[-1], dtype="int32"))
    return ops.sum(values * ops.cast(is_class, values.dtype), axis=-1)


def _sum_window(values: Tensor, before: int, after: int) -> Tensor:
    """Sum `(batch, steps)` over the steps from `step - before` up to, but excluding, `step + after`."""
    sums = ops.cumsum(ops.pad(values, [(0, 0), (before + 1, after - 1)]), axis=1)
    return sums[:, before + after :] - sums[:, : -before - after]
