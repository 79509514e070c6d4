"""The array that tells the spotting loss where each gesture of a training stream may be reported."""

from collections.abc import Sequence

import numpy as np

from handgcn_zoo.skeletons.labels import IGNORE_LABEL, NONE_LABEL
from handgcn_zoo.tasks.spotting.synthesis.segments import EventTarget
from handgcn_zoo.transforms.timebase import STEP_MS
from handgcn_zoo.utils.typing import Array

MAX_GESTURE_COUNT = 12
"""Further gestures of one training stream are ignored by the loss."""
STEPS_BEFORE_PEAK = 4
PEAK_STEPS = 3
STEPS_AFTER_PEAK = 8
IGNORED_STEPS_AFTER_WINDOW = 6

CLASS_COLUMN = 0
"""The nearest gesture's class."""
WINDOW_COLUMN = 1
"""That gesture's number, from 1, at the steps where its report may start. Otherwise 0."""
WEIGHT_COLUMN = 2
"""0 at the steps that the loss ignores, and otherwise 1."""
SPAN_COLUMNS = slice(3, 5)
"""The seconds since that gesture began, and since it ended."""


def encode_targets(events: Sequence[EventTarget], step_count: int, class_names: Sequence[str]) -> Array:
    """Return `(step_count, 5)` for one stream. An event that is no class, or ends after the stream, is ignored."""
    targets = np.zeros((step_count, SPAN_COLUMNS.stop), np.float32)
    targets[:, CLASS_COLUMN] = class_names.index(NONE_LABEL)
    targets[:, WEIGHT_COLUMN] = 1
    reportable = [event for event in events if event.label in class_names and event.latest + PEAK_STEPS <= step_count]
    reportable = reportable[:MAX_GESTURE_COUNT]
    for event in set(events) - set(reportable):
        start = event.first if event.label == IGNORE_LABEL else max(event.earliest, 0)
        targets[start : event.latest + IGNORED_STEPS_AFTER_WINDOW, WEIGHT_COLUMN] = 0

    for number, event in enumerate(reportable, 1):
        start = max(event.earliest - STEPS_BEFORE_PEAK, 0)
        steps = np.arange(start, min(event.latest + PEAK_STEPS + STEPS_AFTER_PEAK, step_count))
        is_in_window = (event.earliest <= steps) & (steps <= event.latest)
        elapsed_steps = np.maximum(steps[:, None] - (event.first, event.last), 0)
        targets[steps, CLASS_COLUMN] = class_names.index(event.label)
        targets[steps, WINDOW_COLUMN] = np.where(is_in_window, number, 0)
        targets[steps, WEIGHT_COLUMN] = 1
        targets[steps, SPAN_COLUMNS] = elapsed_steps * STEP_MS / 1000
    return targets
