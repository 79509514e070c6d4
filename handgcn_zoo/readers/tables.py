"""Landmarks in tables: wide ones with a row for each frame, hand or clip, and long ones with a row for each joint."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from handgcn_zoo.readers.arrays import read_array, read_batch, split_flattened_clips
from handgcn_zoo.readers.long_tables import assemble_long_clip, infer_joint_count, parse_joint_column
from handgcn_zoo.readers.raw_landmarks import RawLandmarks
from handgcn_zoo.readers.row_formats import get_row_widths
from handgcn_zoo.readers.table_bounds import check_complete_rows, select_data_rows
from handgcn_zoo.readers.table_parser import ParsedTable
from handgcn_zoo.readers.table_rows import RowMetadata, assemble_wide_clip, group_rows_by_clip
from handgcn_zoo.readers.table_schema import CLIP_ROLES, TableSchema, parse_header
from handgcn_zoo.readers.timestamps import MIN_COMPACT_DATE, convert_to_seconds, mask_placeholders, parse_dates
from handgcn_zoo.readers.unnamed_columns import infer_columns
from handgcn_zoo.skeletons.labels import normalize_label
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.utils.typing import Array

type _ClipArrays = tuple[Array, Array | None]
"""The points and the timestamps of one clip."""


def read_table(table: ParsedTable, options: ReadOptions) -> list[RawLandmarks]:
    """Return the clips of a table: one, unless a label or clip column changes or the clock restarts."""
    if table.names is None:
        table = select_data_rows(table)
    schema = parse_header(tuple(table.names or ()), tuple(options.get_candidate_layouts().values()))
    values, roles = _extract_coordinates(table, schema, options)
    clip_columns = {role: table.get_column(roles[role]) for role in CLIP_ROLES if role in roles}
    if "label" in clip_columns:
        clip_columns["label"] = np.array(list(map(normalize_label, clip_columns["label"].tolist())))

    has_named_axes = len(schema.point_columns) > 0
    if not has_named_axes and values.shape[1] not in get_row_widths(options):
        batch = split_flattened_clips(values, options)
        if batch is not None:
            return [
                replace(
                    clip, input_format=f"a clip a row: {clip.input_format}", **_describe_clip(table, clip_columns, row)
                )
                for row, clip in enumerate(read_batch(batch, options))
            ]

    metadata, time_name = _parse_row_metadata(table, roles)
    is_long = len(schema.point_columns) == 1
    groups = group_rows_by_clip(clip_columns, metadata, is_long)
    if is_long:
        joint_numbers = None
        if "joint" in roles:
            joint_numbers, options = parse_joint_column(table, roles["joint"], options)
        landmarks, clip_arrays = _read_long_clips(values[:, 0, 0], joint_numbers, metadata, groups, options)
    else:
        landmarks = read_array(values, options, has_named_axes)
        clip_arrays = [assemble_wide_clip(landmarks.points[rows], metadata.select_rows(rows)) for rows in groups]

    clips = []
    for rows, (points, timestamps) in zip(groups, clip_arrays, strict=True):
        times = None if timestamps is None else convert_to_seconds(timestamps, time_name)
        description = _describe_clip(table, clip_columns, rows[0])
        clips.append(
            replace(landmarks, points=points, times=times, is_from_recorder=schema.is_from_recorder, **description)
        )
    return clips


def _extract_coordinates(table: ParsedTable, schema: TableSchema, options: ReadOptions) -> tuple[Array, dict[str, int]]:
    """Return `(rows, hands, joints, axes)` for named points or else `(rows, numbers)`, and the column of each role."""
    if not len(schema.point_columns):
        candidates = np.array(schema.other_columns if table.names else range(table.numbers.shape[1]), int)
        columns, inferred_roles = infer_columns(table, candidates, options)
        return table.numbers[:, columns], inferred_roles | schema.roles
    point_count, axis_count = schema.point_columns.shape
    joint_count = 1 if point_count == 1 else infer_joint_count(point_count, options)
    columns = schema.point_columns.ravel()
    check_complete_rows(table, columns, joint_count * axis_count)
    return table.numbers[:, columns].reshape(len(table.lines), -1, joint_count, axis_count), schema.roles


def _describe_clip(table: ParsedTable, clip_columns: dict[str, Array], first_row: int) -> dict[str, Any]:
    """Return the `name`, `label` and `subject` of the clip that starts at `first_row`."""
    cells = {role: str(column[first_row]) for role, column in clip_columns.items()}
    return {
        "name": cells.get("clip") or f"line {table.lines[first_row]}",
        "label": cells.get("label", ""),
        "subject": cells.get("subject", ""),
    }


def _parse_row_metadata(table: ParsedTable, roles: dict[str, int]) -> tuple[RowMetadata, str]:
    """Return the metadata, and the name from which `convert_to_seconds` takes the unit of its timestamps."""
    frame_numbers = None
    if "frame" in roles:
        frame_numbers, _ = _parse_ordinal_column(table, roles["frame"])
    timestamps = None
    time_name = ""
    if "time" in roles:
        timestamps, time_name = _parse_ordinal_column(table, roles["time"])
        timestamps = mask_placeholders(timestamps)
        if table.names and not time_name:
            time_name = table.names[roles["time"]]
    hand_ids = _parse_hand_column(table, roles["hand"]) if "hand" in roles else None
    return RowMetadata(table.lines, frame_numbers, timestamps, hand_ids), time_name


def _parse_ordinal_column(table: ParsedTable, column: int) -> tuple[Array, str]:
    """Return a column's frame numbers or timestamps, and their unit if the cells state it."""
    numbers = table.numbers[:, column]
    is_text = table.is_text[:, column]
    holds_text = is_text.any() and np.isnan(numbers).all()
    if not holds_text and not (numbers >= MIN_COMPACT_DATE).any():
        return numbers, ""
    texts = np.where(is_text | (numbers > 0), table.get_column(column), "")
    seconds = parse_dates(texts.tolist())
    if seconds is not None:
        return seconds, "seconds"
    if not holds_text:
        return numbers, ""
    matches = [re.fullmatch(r"(\d+(?:\.\d+)?) ?([mun]?s)", text) for text in texts]
    units = {match[2] for match in matches if match}
    if len(units) == 1:
        return np.array([float(match[1]) if match else np.nan for match in matches]), units.pop()
    # Names such as frame_12.png are numbered in the order of the rows.
    is_new = np.r_[False, texts[1:] != texts[:-1]]
    return np.where(is_text, np.cumsum(is_new), np.nan), ""


def _parse_hand_column(table: ParsedTable, column: int) -> Array:
    if not table.is_text[:, column].any():
        return np.fmax(table.numbers[:, column], -1)
    labels, label_ids = np.unique(np.strings.lower(table.get_column(column)), return_inverse=True)
    is_other_part = np.isin(labels, ("face", "pose", "body"))
    return np.where(is_other_part[label_ids], np.nan, label_ids)


def _read_long_clips(
    coordinates: Array, joint_numbers: Array | None, metadata: RowMetadata, groups: list[Array], options: ReadOptions
) -> tuple[RawLandmarks, list[_ClipArrays]]:
    """Assemble each group of rows, and detect one layout from the hands of all groups."""
    clips = []
    for rows in groups:
        clip_joint_numbers = None if joint_numbers is None else joint_numbers[rows]
        clips.append(assemble_long_clip(coordinates[rows], clip_joint_numbers, metadata.select_rows(rows), options))
    hands_by_clip = [points.reshape(-1, 1, *points.shape[2:]) for points, _ in clips]
    landmarks = read_array(np.concatenate(hands_by_clip), options, has_named_axes=True)
    boundaries = np.cumsum(list(map(len, hands_by_clip)))[:-1]
    clip_arrays = []
    for hands, (points, timestamps) in zip(np.split(landmarks.points, boundaries), clips, strict=True):
        clip_arrays.append((hands.reshape(*points.shape[:3], 3), timestamps))
    return landmarks, clip_arrays
