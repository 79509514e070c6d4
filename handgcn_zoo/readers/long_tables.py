"""Tables with a row for each joint."""

import numpy as np

from handgcn_zoo.readers.arrays import create_unknown_layout_error
from handgcn_zoo.readers.table_parser import ParsedTable
from handgcn_zoo.readers.table_rows import (
    RowMetadata,
    convert_to_frame_indices,
    count_previous_occurrences,
    get_frame_timestamps,
    pair_simultaneous_hands,
)
from handgcn_zoo.readers.table_schema import match_joint_name
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

_MAX_JOINT_NUMBER = 1000


def infer_joint_count(point_count: int, options: ReadOptions) -> int:
    """Return the joint count of the first layout for which `point_count` is one hand or two."""
    for layout in options.get_candidate_layouts().values():
        if point_count in (layout.count, 2 * layout.count):
            return layout.count
    raise create_unknown_layout_error(f"coordinate columns for {point_count} joints", options)


def parse_joint_column(table: ParsedTable, column: int, options: ReadOptions) -> tuple[Array, ReadOptions]:
    """Return each row's joint number, and `options` with the layout that the joint names belong to."""
    if not table.is_text[:, column].any():
        return table.numbers[:, column], options
    names, name_ids = np.unique(table.get_column(column), return_inverse=True)
    numbers_by_layout = {}
    for layout_name, layout in options.get_candidate_layouts().items():
        matches = [match_joint_name(name, layout) for name in names]
        numbers = np.array([match[1] if match else np.nan for match in matches], float)
        numbers_by_layout[layout_name] = numbers[name_ids]
    best_layout = min(numbers_by_layout, key=lambda name: np.isnan(numbers_by_layout[name]).sum())
    if options.layout is None:
        options = options.model_copy(update={"layout": best_layout})
    return numbers_by_layout[best_layout], options


def assemble_long_clip(
    coordinates: Array, joint_numbers: Array | None, metadata: RowMetadata, options: ReadOptions
) -> tuple[Array, Array | None]:
    """Sort `(rows, 2 or 3)` coordinates into `(frames, hands, joints, 2 or 3)`.

    Returns:
        The points of each frame, and its timestamp if the table has any.
    """
    hand_ids = np.zeros(len(coordinates)) if metadata.hand_ids is None else metadata.hand_ids
    frame_indices = _assign_frames(metadata, hand_ids)
    timestamps = get_frame_timestamps(frame_indices, metadata.timestamps)
    frame_count = frame_indices.max() + 1
    layouts = options.get_candidate_layouts().values()
    is_hand_row = ~np.isnan(coordinates).all(axis=1) & ~np.isnan(hand_ids)
    if not is_hand_row.any():
        joint_count = max(layout.count for layout in layouts if layout.space == "image" or options.layout)
        return np.full((frame_count, 1, joint_count, coordinates.shape[1]), np.nan), timestamps

    frame_indices = frame_indices[is_hand_row]
    lines = metadata.lines[is_hand_row]
    distinct_hand_ids, slots = np.unique(hand_ids[is_hand_row], return_inverse=True)
    if joint_numbers is None:  # Each hand's rows are in the order of its joints.
        joint_indices = count_previous_occurrences(frame_indices * len(distinct_hand_ids) + slots)
        joint_indices %= infer_joint_count(joint_indices.max() + 1, options)
    else:
        joint_indices = _convert_to_joint_indices(joint_numbers[is_hand_row], lines)
    joint_count = joint_indices.max() + 1
    if joint_count not in [layout.count for layout in layouts]:
        raise create_unknown_layout_error(f"{joint_count} landmarks in a hand", options)

    joint_keys = frame_indices * joint_count + joint_indices
    if len(distinct_hand_ids) > 2 or count_previous_occurrences(joint_keys * 2 + slots).any():
        # The tracker gave both hands one label, so only the order of the rows distinguishes them.
        slots = count_previous_occurrences(joint_keys)
    hand_count = slots.max() + 1
    if hand_count > 3:
        cause = "its frame never changes" if frame_count == 1 else f"line {lines[slots.argmax()]}: its frame repeats"
        raise HandGCNError(f"{cause}, so one frame has {hand_count} hands. Number the frames, and name the clips.")
    last_hand_row_count = np.count_nonzero((frame_indices == frame_indices[-1]) & (slots == slots[-1]))
    if last_hand_row_count != joint_count:
        raise HandGCNError(
            f"line {lines[-1]}: the last hand has {last_hand_row_count} of {joint_count} landmarks. "
            "Is the file truncated?"
        )
    points = np.full((frame_count, hand_count, joint_count, coordinates.shape[1]), np.nan, np.float32)
    points[frame_indices, slots, joint_indices] = coordinates[is_hand_row]
    return points[:, :2], timestamps


def _assign_frames(metadata: RowMetadata, hand_ids: Array) -> Array:
    if metadata.frame_numbers is not None:
        return convert_to_frame_indices(metadata.frame_numbers, metadata.lines)
    if metadata.timestamps is None:
        raise HandGCNError('a table with a row for each joint also needs a "frame" or a "time" column.')
    is_missing = np.isnan(metadata.timestamps)
    if is_missing.any():
        line = metadata.lines[is_missing.argmax()]
        raise HandGCNError(f'line {line}: it has no valid timestamp. Fill it in, or add a "frame" column.')
    timestamps, first_rows, ranks = np.unique(metadata.timestamps, return_index=True, return_inverse=True)
    return pair_simultaneous_hands(np.nan_to_num(hand_ids[first_rows]), timestamps)[ranks]


def _convert_to_joint_indices(joint_numbers: Array, lines: Array) -> Array:
    is_valid = (joint_numbers >= 0) & (joint_numbers <= _MAX_JOINT_NUMBER)
    if not is_valid.all():
        raise HandGCNError(f"line {lines[is_valid.argmin()]}: its landmark is not the number or the name of a joint.")
    return (joint_numbers - joint_numbers.min()).astype(int)
