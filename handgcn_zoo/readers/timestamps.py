"""Timestamps as files hold them, to seconds: dates, units, missing and repeated values, order and clock restarts."""

import contextlib
import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from handgcn_zoo.skeletons.recording import DEFAULT_FPS, PAUSE_FACTOR
from handgcn_zoo.transforms.validation import MIN_FRAME_COUNT
from handgcn_zoo.utils.typing import Array

MAX_RESTART_FRACTION = 0.4
"""If a larger fraction of the steps goes backwards, the rows are unsorted, and no step is a restart."""
MIN_COMPACT_DATE = 1.9e13
"""The smallest number that can be a date written as YYYYMMDDhhmmss."""
_COMPACT_DATE_PATTERN = re.compile(r"((?:19|20)\d{6})(\d{6})(?:\.(\d+)|(\d{3}|\d{6}))?")
_TIME_OF_DAY_PATTERN = re.compile(r"\d\d?:\d\d:\d\d")
_SECONDS_PER_UNIT = {
    "(s|sec|secs|seconds)": 1,
    "(ms|msec|millis|milliseconds)": 1e-3,
    "(us|usec|microseconds)": 1e-6,
    "ticks": 1e-7,
    "(ns|nanoseconds)": 1e-9,
}


def parse_dates(texts: Sequence[str]) -> Array | None:
    """Return the seconds of ISO 8601, YYYYMMDDhhmmssfff or h:mm:ss.fff texts, NaN where empty. Otherwise `None`."""
    seconds = {"": np.nan}
    with contextlib.suppress(ValueError, OverflowError):
        for text in set(texts) - {""}:
            if match := _COMPACT_DATE_PATTERN.fullmatch(text):
                iso_text = f"{match[1]}T{match[2]}.{match[3] or match[4] or 0}"
            elif _TIME_OF_DAY_PATTERN.match(text):
                hours, remainder = text.split(":", 1)
                iso_text = f"2000-01-01T{hours:0>2}:{remainder}"
            elif text.replace(".", "").isdecimal():
                return None
            else:
                iso_text = text
            seconds[text] = datetime.fromisoformat(iso_text).timestamp()
        return np.array([seconds[text] for text in texts])
    return None


def mask_placeholders(timestamps: Array) -> Array:
    """Return `timestamps` with NaN for infinity, and for the 0 or -1 of a variable that no clock had set yet."""
    timestamps = np.where(np.isfinite(timestamps), timestamps, np.nan)
    positive = timestamps[timestamps > 0]
    if len(positive) and positive.min() > PAUSE_FACTOR * np.ptp(positive) > 0:
        timestamps[timestamps <= 0] = np.nan
    return timestamps


def find_clock_restarts(timestamps: Array) -> Array:
    """Return the indices at which the clock starts again.

    Unlike at a misplaced row, the clock advances on both sides of a restart, and passes through the same times twice.
    """
    indices = np.flatnonzero(~np.isnan(timestamps))
    indices = indices[np.diff(timestamps[indices], prepend=np.nan) != 0]
    values = timestamps[indices]
    run_starts = np.flatnonzero(np.diff(values) < 0) + 1
    if not len(run_starts) or len(run_starts) >= MAX_RESTART_FRACTION * len(values):
        return indices[:0]
    runs = np.split(values, run_starts)
    restarts = []
    for start, previous, current in zip(run_starts, runs, runs[1:], strict=False):
        previous_overlap = np.count_nonzero((previous >= current[0]) & (previous <= current[-1]))
        current_overlap = np.count_nonzero((current >= previous[0]) & (current <= previous[-1]))
        if min(previous_overlap, current_overlap) >= MIN_FRAME_COUNT:
            restarts.append(start)
    return indices[restarts]


def argsort_timestamps(timestamps: Array) -> Array:
    """Return the indices that put rows in the order of time. Rows whose clock restarts keep their order."""
    indices = np.arange(len(timestamps))
    is_known = ~np.isnan(timestamps)
    steps = np.diff(timestamps[is_known])
    if (steps >= 0).all() or len(find_clock_restarts(timestamps)):
        return indices
    keys = np.interp(indices, indices[is_known], timestamps[is_known])
    if np.sign(steps).sum() < 0:  # Newest first, also among equal timestamps.
        indices = indices[::-1]
    return indices[np.argsort(keys[indices], kind="stable")]


def convert_to_seconds(timestamps: Array, name: str) -> Array | None:
    """Return finite, non-decreasing seconds from 0, or `None` if the timestamps only count frames or never change.

    Args:
        timestamps: One for each frame. Missing (NaN) and repeated ones are interpolated.
        name: The column's name, which may end with the unit. Otherwise the unit is the one that brings the frame
            rate nearest to `DEFAULT_FPS`.
    """
    known_indices = np.flatnonzero(~np.isnan(timestamps))
    if not len(known_indices):
        return None
    values = timestamps[known_indices] - timestamps[known_indices[0]]
    is_tick = np.diff(values, prepend=values[0]) != 0
    # A clock that is coarser than the frames is exact only where it ticks, which excludes the first frame.
    is_tick[0] = 2 * is_tick.sum() >= len(values) - 1
    if not (np.diff(values[is_tick]) > 0).any():
        return None
    times = _interpolate_ticks(known_indices[is_tick], values[is_tick], len(timestamps))

    step = np.median(np.diff(times))
    if step == 1:
        return None
    unit = _parse_unit(name)
    if unit is None:
        unit = min(_SECONDS_PER_UNIT.values(), key=lambda candidate: abs(np.log(step * candidate * DEFAULT_FPS)))
    return (times - times[0]) * unit


def _parse_unit(name: str) -> float | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    for pattern, unit in _SECONDS_PER_UNIT.items():
        if re.search(rf"\b{pattern}$", words):
            return unit
    return None


def _interpolate_ticks(tick_indices: Array, tick_times: Array, frame_count: int) -> Array:
    """Return an increasing time for every frame from the times of the frames at `tick_indices`."""
    frame_steps = np.diff(tick_indices)
    time_steps = np.diff(tick_times)
    intervals = time_steps / frame_steps
    is_backward = intervals < 0
    is_pause = intervals > PAUSE_FACTOR * np.median(intervals[~is_backward])
    is_regular = ~is_backward & ~is_pause
    mean_interval = time_steps[is_regular].sum() / frame_steps[is_regular].sum()
    # Where the clock was set back, time continues at the mean rate.
    corrections = np.where(is_backward, mean_interval * frame_steps - time_steps, 0)
    tick_times = tick_times + np.cumsum(np.r_[0, corrections])

    frames = np.arange(frame_count)
    previous_ticks = np.maximum(np.searchsorted(tick_indices, frames, "right") - 1, 0)
    extrapolated = tick_times[previous_ticks] + mean_interval * (frames - tick_indices[previous_ticks])
    # Frames before a pause are not spread over it.
    is_interpolated = np.r_[~is_pause, False][previous_ticks] & (frames >= tick_indices[0])
    return np.where(is_interpolated, np.interp(frames, tick_indices, tick_times), extrapolated)
