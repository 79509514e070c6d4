"""Landmarks in lists of frames: trackers' results, in memory or as JSON, and nested arrays."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from handgcn_zoo.readers.arrays import read_array
from handgcn_zoo.readers.raw_landmarks import RawLandmarks
from handgcn_zoo.readers.table_parser import create_table
from handgcn_zoo.readers.tables import read_table
from handgcn_zoo.readers.timestamps import argsort_timestamps, convert_to_seconds, mask_placeholders, parse_dates
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.transforms.validation import check_frame_count
from handgcn_zoo.utils.errors import HandGCNError, NoHandError
from handgcn_zoo.utils.typing import Array

# The Tasks API in Python and in JavaScript, the older Solutions API, and Holistic. Case and "_" are ignored in JSON.
_IMAGE_FIELDS = ("hand_landmarks", "landmarks", "multi_hand_landmarks", "left_hand_landmarks", "right_hand_landmarks")
_WORLD_FIELDS = ("hand_world_landmarks", "world_landmarks", "multi_hand_world_landmarks")
_OPENPOSE_FIELDS = ("hand_left_keypoints_2d", "hand_right_keypoints_2d")
_LIST_FIELDS = ("frames", "results", "data", "sequence", "landmark", "keypoints", "hands", "people")
_TIME_FIELDS = ("timestamp_ms", "timestamp", "time", "t", "seconds")
_NON_HAND_KEY_PATTERN = re.compile("pose|face|image|^[a-z]a$|handedness", re.IGNORECASE)
_JSON_FORMAT_HINT = "Save a list with an item for each frame: its hands, each a list of [x, y, z] in the joints' order."


def read_json(document: Any, options: ReadOptions) -> list[RawLandmarks]:
    """Read a list of frames or of table rows, or an object that holds such a list."""
    if isinstance(document, dict):
        lists = [value for value in _get_fields(document, (*_LIST_FIELDS, "landmarks")) if isinstance(value, list)]
        if len(lists) != 1:
            raise HandGCNError(
                f'expected a list of frames, or one under "frames", but found the keys {list(document)[:8]}. '
                f"{_JSON_FORMAT_HINT}"
            )
        document = lists[0]
    if not isinstance(document, list):
        raise HandGCNError("expected a JSON list with an item for each frame.")
    if not document or not _is_table_row(document[0]):
        return [read_results(document, options)]
    records = [item if isinstance(item, dict) else {} for item in document]
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = (list(map(record.get, names)) for record in records)
    return read_table(create_table(names, rows), options)


def read_results(frames: Sequence[Any], options: ReadOptions, allow_empty: bool = False) -> RawLandmarks:
    """Read a list of frames. Each may hold any number of hands, of which two are kept."""
    check_frame_count(len(frames))
    groups = _group_frames_by_shape(frames, options)
    if not groups:
        if allow_empty:
            return RawLandmarks(np.full((len(frames), 1, 1, 3), np.nan), "")
        raise NoHandError(f"none of its {len(frames)} frames holds a hand.")

    parts: list[RawLandmarks] = []
    for group in groups:
        first_index = min(group)
        try:
            parts.append(read_array(np.stack(list(group.values())), options))
        except HandGCNError as error:
            if not parts:
                raise
            raise HandGCNError(f"frame {first_index}: {error}") from error
        if parts[-1].layout != parts[0].layout:
            raise HandGCNError(f"frame {first_index} has a different number of joints from the others.")
    hand_count = max(part.points.shape[1] for part in parts)
    points = np.full((len(frames), hand_count, *parts[0].points.shape[2:]), np.nan, np.float32)
    for group, part in zip(groups, parts, strict=True):
        points[list(group), : part.points.shape[1]] = part.points

    timestamps, time_name = _extract_timestamps(frames)
    if timestamps is None:
        return replace(parts[0], points=points)
    order = argsort_timestamps(timestamps)
    return replace(parts[0], points=points[order], times=convert_to_seconds(timestamps[order], time_name))


def _is_table_row(item: Any) -> bool:
    if not isinstance(item, dict) or len(item) <= 3:
        return False
    is_nested = any(isinstance(value, list | dict) for value in item.values())
    return not is_nested and not _get_fields(item, (*_IMAGE_FIELDS, *_LIST_FIELDS))


def _group_frames_by_shape(frames: Sequence[Any], options: ReadOptions) -> list[dict[int, Array]]:
    """Return the arrays of the frames that are not empty, by frame index. The largest group comes first."""
    fields = _WORLD_FIELDS if options.layout == "mediapipe_world" else _IMAGE_FIELDS + _OPENPOSE_FIELDS
    groups: dict[tuple[int, ...], dict[int, Array]] = defaultdict(dict)
    for index, frame in enumerate(frames):
        try:
            numbers = np.asarray(_extract_numbers(frame, fields), np.float32)
        except (TypeError, ValueError, RecursionError) as error:
            raise HandGCNError(
                f"frame {index} is neither a rectangular array of numbers nor a MediaPipe result. {_JSON_FORMAT_HINT}"
            ) from error
        if numbers.ndim == 3:  # A third hand is a bystander's, or a duplicate.
            numbers = numbers[:2]
        if numbers.size:
            groups[numbers.shape][index] = numbers
    return sorted(groups.values(), key=len, reverse=True)


def _extract_timestamps(frames: Sequence[Any]) -> tuple[Array | None, str]:
    """Return each frame's timestamp, NaN where it has none, and the name that determines their unit."""
    if len(frames) < 2:
        return None, ""
    for name in _TIME_FIELDS:
        if not any(_get_fields(frame, (name,)) for frame in (frames[0], frames[len(frames) // 2], frames[-1])):
            continue
        values = [next(iter(_get_fields(frame, (name,))), None) for frame in frames]
        texts = ["" if value is None else str(value) for value in values]
        seconds = parse_dates(texts)
        if seconds is not None:
            return seconds, "seconds"
        try:
            return mask_placeholders(np.array([float(text or "nan") for text in texts])), name
        except ValueError:
            continue
    return None, ""


def _get_fields(item: Any, names: Sequence[str]) -> list[Any]:
    """Return the values that a dict or an object has under any of `names`."""
    if not isinstance(item, dict):
        return [getattr(item, name) for name in names if hasattr(item, name)]
    values = {str(key).lower().replace("_", ""): value for key, value in item.items()}
    keys = [name.replace("_", "") for name in names]
    return [values[key] for key in keys if key in values]


def _extract_numbers(item: Any, fields: Sequence[str]) -> Any:
    """Reduce a frame to nested lists of numbers, without absent hands."""
    if item is None:
        return []
    if isinstance(item, np.ndarray):
        return item
    if isinstance(item, list | tuple):
        if all(element is None for element in item):
            return []
        if all(isinstance(element, int | float | str | np.number | None) for element in item):
            return item
        children = [_extract_numbers(element, fields) for element in item]
        return [child for child in children if len(child)]
    if isinstance(item, dict) and {"x", "y"} <= item.keys():
        return [item["x"], item["y"], item.get("z", 0)]
    point = _get_fields(item, ("x", "y", "z"))
    if len(point) == 3:
        return point
    values = _get_fields(item, fields) or _get_fields(item, _LIST_FIELDS)
    if isinstance(item, dict) and _get_fields(item, ("people",)):  # OpenPose, of which the first person is read.
        values = [person for people in values for person in people[:1]] or [None]
    if values:
        return _extract_numbers(values[0] if len(values) == 1 else values, fields)
    if isinstance(item, dict):
        # Holistic omits a hand that it does not detect.
        container_keys = [str(key) for key, value in item.items() if isinstance(value, list | dict)]
        if all(map(_NON_HAND_KEY_PATTERN.search, container_keys)):
            return []
    raise TypeError(item)
