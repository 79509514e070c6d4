"""Landmarks in arrays. The row format whose points are most like a hand is selected."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from handgcn_zoo.readers.raw_landmarks import RawLandmarks
from handgcn_zoo.readers.row_formats import MEMORY_ORDERS, MemoryOrder, RowFormat, find_row_formats, get_row_widths
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.transforms.coordinate_conversion import compute_shape_error
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

LEAP_AXIS_MESSAGE = (
    "Leap's z points towards the user in its SDK and away in Unity, and no file shows which. "
    "Pass --layout leap_sdk or --layout leap_unity (layout=)."
)
SINGLE_POSES_MESSAGE = (
    "its rows are single poses under changing labels, not the frames of clips. A gesture is a clip of several frames: "
    "give each clip's rows one label and keep them together, or record clips with `handgcn record`."
)
_SAMPLE_FRAME_COUNT = 8
_CONCLUSIVE_SHAPE_ERROR = 0.85
"""Below this error, the layout's other arrangements of the same width are not tried."""
_NO_HAND_SHAPE_ERROR = 1e9


class _FormatMatch(NamedTuple):
    shape_error: float
    row_format: RowFormat
    order: MemoryOrder


def read_array(values: Any, options: ReadOptions, has_named_axes: bool = False) -> RawLandmarks:
    """Read `(frames, numbers)`, `(frames, joints, values)` or `(frames, hands, joints, values)`.

    With `has_named_axes`, a header states that the values are coordinates, so none is read as an id or a confidence.
    """
    array = _convert_to_float32(values)
    if not len(array):
        raise HandGCNError("it has no frames.")
    candidates = find_row_formats(options, array.shape[1:])
    if has_named_axes:
        candidates = [
            candidate
            for candidate in candidates
            if candidate.layout.values or {"id", "confidence"}.isdisjoint(candidate.values)
        ]
    if not candidates:
        raise _create_unknown_shape_error(array.shape, options)
    rows = array.reshape(len(array), -1)
    shape_error, row_format, order = _select_row_format(_sample_rows(rows), candidates, array.shape[-1])
    if row_format.layout_name == "leap" and len(row_format.values) != row_format.layout.values:
        raise HandGCNError(
            "found 20 whole joints without quaternions: MediaPipe's 21 with one incomplete, or Leap's. "
            f"{LEAP_AXIS_MESSAGE}"
        )
    points = row_format.extract_points(rows, order)
    if points is None:
        raise HandGCNError(f"its joints are {', '.join(row_format.values)} in some frames, but not in all.")
    input_format = f"{row_format.layout_name}, with {' '.join(row_format.values)} for each joint"
    return RawLandmarks(points, row_format.layout_name, input_format, shape_error)


def read_array_clips(values: Any, targets: Array | None, options: ReadOptions) -> list[RawLandmarks]:
    """Read one clip or a batch of clips. `targets` has a number, a name or a one-hot row for each clip."""
    array = _convert_to_float32(values)
    labels = [""] * len(array)
    if targets is not None:
        labels = _convert_to_labels(targets)
        if len(labels) != len(array):
            raise HandGCNError(f"it has {len(array)} rows of landmarks, but {len(labels)} labels.")
        if array.ndim == 2 and (clips := split_flattened_clips(array, options)) is not None:
            array = clips
    is_batch = find_row_formats(options, array.shape[2:]) and not find_row_formats(options, array.shape[1:])
    if not is_batch:
        if len(set(labels)) > 1:
            raise HandGCNError(SINGLE_POSES_MESSAGE)
        return [read_array(array, options)]
    batch = zip(read_batch(array, options), labels, strict=True)
    return [replace(clip, label=label, name=str(index)) for index, (clip, label) in enumerate(batch)]


def read_batch(clips: Array, options: ReadOptions) -> list[RawLandmarks]:
    """Read `(clips, frames, ...)` with one row format for all clips."""
    landmarks = read_array(clips.reshape(-1, *clips.shape[2:]), options)
    return [replace(landmarks, points=points) for points in np.split(landmarks.points, len(clips))]


def split_flattened_clips(rows: Array, options: ReadOptions) -> Array | None:
    """Reshape `(clips, numbers)` to `(clips, frames, width)`, at the width at which consecutive frames differ least."""
    column_count = rows.shape[1]
    widths = [width for width in get_row_widths(options) if column_count % width == 0 and column_count > 4 * width]
    candidates = [rows.reshape(len(rows), -1, width) for width in widths]
    return min(candidates, key=_compute_mean_frame_difference, default=None)


def create_unknown_layout_error(description: str, options: ReadOptions) -> HandGCNError:
    """Return the error for numbers that match no layout."""
    names_by_count: dict[int, str] = {}
    for name, layout in options.get_candidate_layouts().items():
        names_by_count.setdefault(layout.count, name)
    known_counts = ", ".join(f"{count} ({name})" for count, name in sorted(names_by_count.items()))
    return HandGCNError(
        f"found {description}, which is ambiguous: a hand has {known_counts} joints. Keep only each joint's x, y and "
        "z, name the columns (x0, y0, z0, ...), or describe them with --layout FILE (layout=)."
    )


def _convert_to_float32(values: Any) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "fiuO" or not array.ndim:
            raise TypeError(array.dtype)
        return array.astype(np.float32, copy=False)
    except (TypeError, ValueError) as error:
        raise HandGCNError("expected an array of numbers with a row for each frame.") from error


def _convert_to_labels(targets: Array) -> list[str]:
    if targets.ndim == 2 and targets.shape[1] > 1:
        targets = targets.argmax(axis=1)
    return [f"{target:g}" if isinstance(target, float) else str(target) for target in targets.ravel().tolist()]


def _compute_mean_frame_difference(clips: Array) -> float:
    return np.abs(np.diff(np.nan_to_num(clips[:50]), axis=1)).mean()


def _sample_rows(rows: Array) -> Array:
    """Return a few evenly spaced rows that hold a hand."""
    # The last columns come first, because Holistic's rows start with a body that is present without a hand.
    for columns in (rows[:, -42:], rows):
        indices = np.flatnonzero(np.fmax.reduce(columns, axis=1) > np.fmin.reduce(columns, axis=1))
        if len(indices) >= _SAMPLE_FRAME_COUNT:
            return rows[indices[:: len(indices) // _SAMPLE_FRAME_COUNT]]
    return rows[indices] if len(indices) else rows[:1]


def _select_row_format(rows: Array, candidates: list[RowFormat], last_axis_size: int) -> _FormatMatch:
    best_matches: dict[tuple[str, int], _FormatMatch] = {}
    for row_format in candidates:
        key = (row_format.layout_name, len(row_format.values))
        orders = MEMORY_ORDERS[:1] if last_axis_size == len(row_format.values) else MEMORY_ORDERS
        for order in orders:
            best_error = best_matches[key].shape_error if key in best_matches else math.inf
            if best_error < _CONCLUSIVE_SHAPE_ERROR:
                break
            points = row_format.extract_points(rows, order)
            if points is None:
                continue
            hands = row_format.layout.map_joints(points[~np.isnan(points[..., 0, 0])])
            shape_error = compute_shape_error(hands) if len(hands) else _NO_HAND_SHAPE_ERROR
            if shape_error < best_error:
                best_matches[key] = _FormatMatch(shape_error, row_format, order)
    if not best_matches:
        raise HandGCNError("its numbers are too large to be coordinates.")
    return min(best_matches.values(), key=lambda match: match.shape_error)


def _create_unknown_shape_error(shape: tuple[int, ...], options: ReadOptions) -> HandGCNError:
    if find_row_formats(options, shape):
        return HandGCNError(
            f"an array of shape {shape} is a single pose. A clip has a row for each frame, or is a directory with a "
            "file for each frame."
        )
    if len(shape) == 2:
        return create_unknown_layout_error(f"{shape[1]} unnamed columns", options)
    return create_unknown_layout_error(f"an array of shape {shape}", options)
