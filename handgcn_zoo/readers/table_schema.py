"""The meaning of a table's column names."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from handgcn_zoo.skeletons.layouts import RECORDED_COLUMNS, XYZ, Layout
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

CLIP_ROLES = ("label", "clip", "subject")
"""The roles of the columns that describe a whole clip."""
_ID_SUFFIX = "(id|idx|index|no|nr|num|number)?"
_ROLE_PATTERNS = {
    "frame": f"(frame|image|sample|capture)s?{_ID_SUFFIX}",
    "time": "t|(time|timestamp|seconds|elapsed|datetime)(s|sec|secs|seconds|ms|msec|us|ns|ticks)?|tms|ts|ticks",
    "hand": f"(hand|handedness|side|type)({_ID_SUFFIX}|label|side|type)",
    "joint": f"(landmark|joint|keypoint|point|lm)s?({_ID_SUFFIX}|name)",
    "label": f"(label|class|gesture|target|sign|action)({_ID_SUFFIX}|name|label)",
    "clip": f"(sequence|seq|clip|video|take|trial|recording|file)({_ID_SUFFIX}|name)",
    "subject": f"(subject|person|participant|user|signer)({_ID_SUFFIX}|name)",
    "other": r"|index|idx|id|row|unnamed\d*|score|confidence",
}
_NON_HAND_TOKENS = {"face", "pose", "body", "quat", "quaternion", "rot", "rotation", "orientation", "velocity", "q"}
_MAX_COORDINATE_SET_COUNT = 4
"""Up to this many named points are one point in several units, as in a table with a row for each joint."""

type _PointName = tuple[str, ...]
"""The tokens of a column name without the axis: `("hand", "4")` for `hand_4_x`."""


@dataclass(frozen=True)
class TableSchema:
    """Column indices by meaning.

    Attributes:
        roles: The first column of each role, such as `frame` or `label`.
        point_columns: `(points, 2 or 3)`: the x, y and z column of each named point, sorted by hand and joint. A long
            table has one point.
        other_columns: The columns that have no role.
        is_from_recorder: The columns are those that `record` writes.
    """

    roles: dict[str, int]
    point_columns: Array
    other_columns: list[int]
    is_from_recorder: bool


@functools.lru_cache(maxsize=16)
def parse_header(names: tuple[str, ...], layouts: tuple[Layout, ...]) -> TableSchema:
    """Interpret column names, in any letter case. The `columns` of a layout take precedence."""
    roles, point_columns = _find_declared_columns(names, layouts[0])
    other_columns = []
    for column, name in enumerate(names):
        if role := find_role(name):
            roles.setdefault(role, column)
        elif column not in roles.values():
            other_columns.append(column)
    if not point_columns:
        point_columns = _find_point_columns({column: names[column] for column in other_columns}, layouts)
    is_from_recorder = [name.lower() for name in names if name] == RECORDED_COLUMNS
    return TableSchema(roles, np.array(point_columns, int), other_columns, is_from_recorder)


def find_role(name: str) -> str | None:
    """Return the role of a column named `name`, if it has one."""
    normalized_name = _normalize_name(name)
    for role, pattern in _ROLE_PATTERNS.items():
        if re.fullmatch(pattern, normalized_name):
            return role
    return None


def match_joint_name(name: str, layout: Layout) -> tuple[str, int] | None:
    """Split `name` into a prefix, which identifies the hand, and the index of the layout's joint that it ends with."""
    name = _normalize_name(name)
    matches = []
    for index, joint_name in enumerate(map(_normalize_name, layout.names)):
        if name.endswith(joint_name):
            matches.append((name.removesuffix(joint_name), index))
    return min(matches, key=lambda match: len(match[0]), default=None)


@functools.lru_cache(maxsize=1024)
def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]|finger", "", name.lower())


def _find_declared_columns(names: tuple[str, ...], layout: Layout) -> tuple[dict[str, int], list[list[int]]]:
    """Return the roles and the point columns that `layout.columns` declares."""
    normalized_names = list(map(_normalize_name, names))

    def find_column(name: str) -> int:
        if _normalize_name(name) not in normalized_names:
            raise HandGCNError(f'it has no column "{name}", which the layout names.')
        return normalized_names.index(_normalize_name(name))

    roles: dict[str, int] = {role: find_column(name) for role, name in layout.columns.items() if role not in XYZ}
    templates = [layout.columns[axis] for axis in ("x", "y", "z") if axis in layout.columns]
    point_columns = []
    if any("{joint}" in template for template in templates):
        for joint in layout.names or range(layout.count):
            point_columns.append([find_column(template.replace("{joint}", str(joint))) for template in templates])
    elif templates:
        point_columns.append([find_column(template) for template in templates])
    return roles, point_columns


def _find_point_columns(names: dict[int, str], layouts: tuple[Layout, ...]) -> list[list[int]]:
    points: dict[_PointName, dict[str, int]] = defaultdict(dict)
    for column, name in names.items():
        spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^pos)|(?<=^position)", " ", name)
        tokens = re.findall(r"[a-z]+|\d+", spaced_name.lower())
        axis_tokens = [token for token in tokens if token in XYZ]
        if len(axis_tokens) == 1 and _NON_HAND_TOKENS.isdisjoint(tokens):
            point_name = tuple(token for token in tokens if token not in XYZ)
            points[point_name][axis_tokens[0]] = column

    has_depth = any(len(columns) == 3 for columns in points.values())
    axes = XYZ if has_depth else XYZ[:2]
    point_names = [name for name, columns in points.items() if columns.keys() >= set(axes)]
    expects_world = layouts[0].space == "metric" and bool(layouts[0].camera)
    point_names = [name for name in point_names if ("world" in name) == expects_world] or point_names
    if len(point_names) <= _MAX_COORDINATE_SET_COUNT and len(point_names) != layouts[0].count:
        point_names = point_names[:1]
    else:
        point_names = _sort_points(_select_hand_points(point_names, layouts), layouts)
    point_columns = []
    for point_name in point_names:
        point_columns.append([points[point_name][axis] for axis in axes])
    return point_columns


def _select_hand_points(names: list[_PointName], layouts: tuple[Layout, ...]) -> list[_PointName]:
    """Drop other points, such as an elbow or a centre, if the names of the rest identify complete hands."""
    valid_counts = {hand_count * layout.count for layout in layouts for hand_count in (1, 2)}
    hand_names = _find_numbered_hands(names, valid_counts) or _find_named_hands(names, layouts)
    if not hand_names:
        return names
    indices = [index for index, name in enumerate(names) if name in hand_names]
    first_numbers = _get_numbers(names[indices[0]])
    # In `wrist, joint1, ...` and in `wrist, palm, thumb_cmc, ...` the other points are joints of the same hand.
    continues_numbering = indices[0] > 0 and first_numbers == [indices[0]]
    is_interleaved = indices[-1] - indices[0] >= len(indices)
    if len(names) in valid_counts and (continues_numbering or is_interleaved):
        return names
    return [names[index] for index in indices]


def _find_numbered_hands(names: list[_PointName], valid_counts: set[int]) -> set[_PointName]:
    """Return the names in each series, such as `hand_0` to `hand_20`, whose length is in `valid_counts`."""
    series = defaultdict(set)
    for name in names:
        if _get_numbers(name):
            series[_get_words(name)].add(name)
    return set().union(*(members for members in series.values() if len(members) in valid_counts))


def _find_named_hands(names: list[_PointName], layouts: tuple[Layout, ...]) -> set[_PointName]:
    """Return the names that, under one prefix, cover all joint names of a layout."""
    hand_names: set[_PointName] = set()
    for layout in layouts:
        names_by_prefix = defaultdict(set)
        for name in names:
            if match := match_joint_name("".join(name), layout):
                names_by_prefix[match[0]].add(name)
        hand_names.update(*(members for members in names_by_prefix.values() if len(members) == layout.count))
    return hand_names


def _sort_points(names: list[_PointName], layouts: tuple[Layout, ...]) -> list[_PointName]:
    """Sort by hand, then by a layout's joint names or by joint number. Other names keep the file's order."""
    for layout in layouts:
        matches = [match_joint_name("".join(name), layout) for name in names]
        if all(matches):
            return [name for _, name in sorted(zip(matches, names, strict=True))]
    words = list(map(_get_words, names))
    numbers = list(map(_get_numbers, names))
    if len(set(words)) > 2 or len(set(map(len, numbers))) != 1:
        return names
    # Of two numbers in a name, the one with fewer distinct values is the hand's.
    sort_keys = sorted(zip(*numbers, strict=True), key=lambda values: len(set(values)))
    return [row[-1] for row in sorted(zip(words, *sort_keys, names, strict=True))]


def _get_words(name: _PointName) -> tuple[str, ...]:
    return tuple(token for token in name if not token.isdigit())


def _get_numbers(name: _PointName) -> list[int]:
    return [int(token) for token in name if token.isdigit()]
