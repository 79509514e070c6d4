"""Assigning a table's rows to clips and frames."""

from dataclasses import dataclass

import numpy as np

from handgcn_zoo.readers.arrays import SINGLE_POSES_MESSAGE
from handgcn_zoo.readers.timestamps import MAX_RESTART_FRACTION, argsort_timestamps, find_clock_restarts
from handgcn_zoo.transforms.validation import MIN_FRAME_COUNT, check_frame_count
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

_MIN_MEDIAN_CLIP_ROW_COUNT = 4


@dataclass(frozen=True, eq=False)
class RowMetadata:
    """What a table states about each row, apart from coordinates. A column that it lacks is `None`.

    Attributes:
        lines: Line numbers.
        frame_numbers: As written, with any start and stride.
        timestamps: In the file's unit, NaN where missing.
        hand_ids: A number for each hand label, NaN for a row of the face or the body.
    """

    lines: Array
    frame_numbers: Array | None
    timestamps: Array | None
    hand_ids: Array | None

    def select_rows(self, indices: Array) -> RowMetadata:
        """Return the metadata of the rows at `indices`."""
        optional_columns = (self.frame_numbers, self.timestamps, self.hand_ids)
        selected_columns = [None if column is None else column[indices] for column in optional_columns]
        return RowMetadata(self.lines[indices], *selected_columns)


def group_rows_by_clip(clip_columns: dict[str, Array], metadata: RowMetadata, is_long: bool) -> list[Array]:
    """Return each clip's row indices: those of one clip name, or else each run of one label and one clock."""
    row_count = len(metadata.lines)
    clip_ids = np.zeros(row_count, np.int64)
    for column in clip_columns.values():
        distinct_values, value_ids = np.unique(column, return_inverse=True)
        clip_ids = clip_ids * len(distinct_values) + value_ids
    has_labels = "label" in clip_columns
    if "clip" not in clip_columns:
        is_start = np.diff(clip_ids, prepend=clip_ids[0]) != 0
        if metadata.frame_numbers is not None and has_labels and not is_long:
            is_backward = np.diff(metadata.frame_numbers) < 0
            if is_backward.sum() < MAX_RESTART_FRACTION * len(is_backward):
                is_start[1:] |= is_backward
        if metadata.timestamps is not None and (has_labels or metadata.frame_numbers is None):
            is_start[find_clock_restarts(metadata.timestamps)] = True
        clip_ids = np.cumsum(is_start)
    order = np.argsort(clip_ids, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(clip_ids[order])) + 1)
    groups.sort(key=lambda indices: indices[0])
    if len(groups) > 1 and np.median(list(map(len, groups))) < _MIN_MEDIAN_CLIP_ROW_COUNT:
        if has_labels:
            raise HandGCNError(SINGLE_POSES_MESSAGE)
        return [np.arange(row_count)]  # A "file" or "seq" column that names each frame.
    if has_labels and len(groups) > 1:
        _check_label_row_counts(clip_columns["label"], metadata.lines)
    return groups


def _check_label_row_counts(labels: Array, lines: Array) -> None:
    """Reject a label with too few rows for a clip, such as a misspelling or a row of totals."""
    _, first_rows, row_counts = np.unique(labels, return_index=True, return_counts=True)
    if row_counts.min() < MIN_FRAME_COUNT:
        row = first_rows[row_counts.argmin()]
        raise HandGCNError(
            f'line {lines[row]}: the label "{labels[row]}" has fewer than the {MIN_FRAME_COUNT} rows of a clip. '
            "Correct the label, or delete its rows."
        )


def assemble_wide_clip(points: Array, metadata: RowMetadata) -> tuple[Array, Array | None]:
    """Sort rows of `(rows, hands, joints, 3)` into frames, with two rows of one frame as its two hands.

    Returns:
        The points of each frame, and its timestamp if the table has any.
    """
    has_row_per_hand = metadata.hand_ids is not None and points.shape[1] == 1
    if metadata.frame_numbers is not None:
        frame_indices = convert_to_frame_indices(metadata.frame_numbers, metadata.lines)
    else:
        if metadata.timestamps is not None:
            order = argsort_timestamps(metadata.timestamps)
            points = points[order]
            metadata = metadata.select_rows(order)
        if metadata.hand_ids is None or not has_row_per_hand:
            return points, metadata.timestamps
        if metadata.timestamps is not None:
            frame_indices = pair_simultaneous_hands(metadata.hand_ids, metadata.timestamps)
        else:
            frame_indices = _pair_alternating_hands(metadata.hand_ids, points)

    slots = count_previous_occurrences(frame_indices)
    if slots.max() >= (2 if has_row_per_hand else 1):
        raise HandGCNError(
            f"line {metadata.lines[slots.argmax()]}: its frame number is a duplicate. A file holds one clip, of at "
            "most two hands, unless it has a label or a clip column."
        )
    frames = np.full((frame_indices.max() + 1, slots.max() + 1, *points.shape[1:]), np.nan, np.float32)
    frames[frame_indices, slots] = points
    frames = frames.reshape(len(frames), -1, *frames.shape[-2:])
    return frames, get_frame_timestamps(frame_indices, metadata.timestamps)


def convert_to_frame_indices(frame_numbers: Array, lines: Array) -> Array:
    """Return each row's frame index from 0. Skipped frame numbers become frames without a hand."""
    is_missing = ~np.isfinite(frame_numbers)
    if is_missing.any():
        raise HandGCNError(f"line {lines[is_missing.argmax()]}: it has no frame number.")
    distinct_numbers, ranks = np.unique(frame_numbers, return_inverse=True)
    if len(distinct_numbers) == 1 or (distinct_numbers % 1).any():
        return ranks
    stride = np.gcd.reduce(np.diff(distinct_numbers).astype(np.int64))
    frame_indices = (frame_numbers - distinct_numbers[0]) // stride
    check_frame_count(int(frame_indices.max()) + 1)
    return frame_indices.astype(np.int64)


def pair_simultaneous_hands(hand_ids: Array, timestamps: Array) -> Array:
    """Return the frame index of each hand, in the order of time. Each of a frame's hands may have its own timestamp."""
    intervals = np.diff(timestamps)
    double_intervals = timestamps[2:] - timestamps[:-2]
    double_intervals = double_intervals[double_intervals > 0]
    # Two rows span one frame interval with two hands in view, and two frame intervals with one.
    max_offset = np.median(double_intervals) / 4 if len(double_intervals) else 0
    is_simultaneous = np.isnan(intervals) | (intervals <= max_offset)
    # A tracker may give both hands one label. More than two equal timestamps are a coarse clock instead.
    is_equal = np.pad(intervals == 0, 1)
    is_equal_pair = is_equal[1:-1] & ~is_equal[:-2] & ~is_equal[2:]
    return _pair_rows(is_equal_pair | (is_simultaneous & (np.diff(hand_ids) != 0)))


def _pair_alternating_hands(hand_ids: Array, points: Array) -> Array:
    """Return the frame index of each row of a table that has neither frame numbers nor timestamps.

    The label of a single hand flickers too. With two hands, the row after a change of label is much further away
    than the same hand's next row, which is two or three rows ahead.
    """
    is_change = np.diff(hand_ids) != 0
    changes = np.flatnonzero(is_change[:-2])
    distances = [np.abs(points[changes + offset] - points[changes]).sum(axis=(1, 2, 3)) for offset in (1, 2, 3)]
    is_other_hand = distances[0] > 2 * np.fmin(distances[1], distances[2])
    if 2 * is_other_hand.sum() > np.isfinite(distances[0]).sum():
        return _pair_rows(is_change)
    return np.arange(len(points))


def _pair_rows(can_join_next: Array) -> Array:
    """Return frame indices that join each row with the next where allowed, up to two rows in a frame."""
    is_second = [False]
    for can_join in can_join_next.tolist():
        is_second.append(can_join and not is_second[-1])
    return np.cumsum(np.logical_not(is_second)) - 1


def count_previous_occurrences(keys: Array) -> Array:
    """Return, for each row, the number of earlier rows with the same key."""
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    counts = np.empty_like(order)
    counts[order] = np.arange(len(keys)) - np.searchsorted(sorted_keys, sorted_keys)
    return counts


def get_frame_timestamps(frame_indices: Array, timestamps: Array | None) -> Array | None:
    """Return the timestamp of each frame's first row. Those of skipped frames are interpolated."""
    if timestamps is None or np.isnan(timestamps).all():
        return None
    is_known = ~np.isnan(timestamps)
    known_frames, first_rows = np.unique(frame_indices[is_known], return_index=True)
    all_frames = np.arange(frame_indices.max() + 1)
    return np.interp(all_frames, known_frames, timestamps[is_known][first_rows], left=np.nan, right=np.nan)
