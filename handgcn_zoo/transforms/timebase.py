"""The clock of a streaming network, which samples a hand at 20 Hz so that speed and duration are preserved.

A parameter named `xp` is `numpy` or `keras.ops`: training data and the exported step share those functions.
"""

from typing import Any

import numpy as np

from handgcn_zoo.utils.typing import Array

STEP_MS = 50
"""The interval between two steps of the network."""
TRACK_TIMEOUT_MS = 400
"""An undetected hand keeps its last pose for this long, and is absent afterwards."""
MAX_FRAME_GAP_MS = TRACK_TIMEOUT_MS + 2 * STEP_MS
"""A longer interval between two frames is clamped to this, which is enough for every track to time out."""
CLOCK_PERIOD_MS = 1 << 24
"""Milliseconds are kept modulo this, up to which float32 is exact. It divides 2 ** 31, so int32 may wrap around."""
SCORE_STEPS = 2
"""Steps between a score reaching the threshold and its event, whose score is the maximum over them."""
LEAD_STEPS = 10
"""Steps for which a clip's first pose is repeated, to turn the clip into a stream."""
TAIL_STEPS = 8
"""Steps for which its last pose is repeated."""


def compute_frame_gaps(xp: Any, times_ms: Any) -> Any:
    """Map `(frames,)` times, which may wrap around at `CLOCK_PERIOD_MS`, to `(frames - 1,)` clamped intervals."""
    gaps = times_ms[1:] - times_ms[:-1]
    gaps = xp.where(gaps < 0, gaps + CLOCK_PERIOD_MS, gaps)
    return xp.minimum(gaps, MAX_FRAME_GAP_MS)


def accumulate_frame_gaps(times_ms: Array) -> Array:
    """Map whole milliseconds to integer times on the network's clock, which starts at 0 and has clamped gaps."""
    clock_ms = np.zeros(len(times_ms), np.int64)
    clock_ms[1:] = compute_frame_gaps(np, times_ms).cumsum()
    return clock_ms


def convert_to_clock_ms(seconds: Array) -> Array:
    """Return each frame's time on the network's clock."""
    return accumulate_frame_gaps(np.round(1000 * (seconds - seconds[0])))


def interpolate_hands(
    xp: Any, previous_hands: Any, next_hands: Any, elapsed_ms: Any, gap_ms: Any, fill_value: float
) -> Any:
    """Return the hand at each step: interpolated across a short gap, repeated in a long one, and then absent.

    Args:
        xp: `numpy` or `keras.ops`.
        previous_hands: `(..., steps, 66)`, the last detection at or before each step.
        next_hands: The same slot in the first frame at or after each step.
        elapsed_ms: `(..., steps, 1)`, from `previous_hands` to the step.
        gap_ms: `(..., steps, 1)`, from `previous_hands` to `next_hands`. Not positive where the latter is absent.
        fill_value: The coordinates of a hand that has timed out.
    """
    is_short_gap = xp.logical_and(gap_ms > 0, gap_ms <= TRACK_TIMEOUT_MS)
    weights = xp.where(is_short_gap, elapsed_ms / xp.maximum(gap_ms, 1), 0.0)
    hands = previous_hands + weights * (next_hands - previous_hands)
    return xp.where(elapsed_ms <= TRACK_TIMEOUT_MS, hands, fill_value)


def resample_to_steps(frames: Array, seconds: Array) -> Array:
    """Resample a whole recording, `(frames, hands, 22, 3)` with NaN for an absent hand, to the network's steps."""
    frame_times = convert_to_clock_ms(seconds)
    step_times = np.arange(0, frame_times[-1] + 1, STEP_MS)
    previous_frame_indices = np.searchsorted(frame_times, step_times, "right") - 1
    next_frame_indices = np.searchsorted(frame_times, step_times, "left")

    steps = np.empty((len(step_times), *frames.shape[1:]), np.float32)
    for slot in range(frames.shape[1]):
        hands = frames[:, slot].reshape(len(frames), -1)
        is_present = ~np.isnan(hands[:, 0])
        last_detection_indices = np.maximum.accumulate(np.where(is_present, np.arange(len(hands)), 0))
        previous_indices = last_detection_indices[previous_frame_indices]
        next_indices = np.where(is_present[next_frame_indices], next_frame_indices, previous_indices)
        elapsed_ms = step_times - frame_times[previous_indices]
        gap_ms = frame_times[next_indices] - frame_times[previous_indices]
        resampled = interpolate_hands(
            np, hands[previous_indices], hands[next_indices], elapsed_ms[:, None], gap_ms[:, None], np.nan
        )
        steps[:, slot] = resampled.reshape(len(steps), *frames.shape[2:])
    return steps
