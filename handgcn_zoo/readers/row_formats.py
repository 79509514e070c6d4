"""The arrangements in which a row of unnamed numbers can hold hands."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from handgcn_zoo.skeletons.layouts import XYZ, Layout, ReadOptions, Value
from handgcn_zoo.transforms.validation import mark_absent_hands
from handgcn_zoo.utils.typing import Array

type MemoryOrder = Literal["interleaved", "planar_per_hand", "planar"]
MEMORY_ORDERS: tuple[MemoryOrder, ...] = ("interleaved", "planar_per_hand", "planar")
"""A row holds joint after joint, or each hand's x before its y, or every x before any y."""


@dataclass(frozen=True)
class RowFormat:
    """A layout with the values of each joint and the number of hands in a row."""

    layout_name: str
    layout: Layout
    values: tuple[Value, ...]
    hand_count: int

    @property
    def hand_width(self) -> int:
        """The number of columns of one hand."""
        return self.layout.count * len(self.values)

    @property
    def row_widths(self) -> set[int]:
        """The widths of a row without and with the layout's `extra` columns."""
        width = self.layout.skip + self.hand_count * self.hand_width
        return {width, width + self.layout.extra}

    def matches_shape(self, frame_shape: tuple[int, ...]) -> bool:
        """Tell whether a frame of `frame_shape` can have this format."""
        value_count = len(self.values)
        if len(frame_shape) == 1:
            # Metric rows of four values per joint would be confused with rows that start with an index and a time.
            is_ambiguous = value_count == 4 and self.layout.space != "image" and self.layout.values != 4
            return not is_ambiguous and frame_shape[0] in self.row_widths
        shapes = (
            (self.hand_count * self.layout.count, value_count),
            (self.hand_count, self.layout.count, value_count),
            (self.hand_count, self.hand_width),
        )
        return not self.layout.skip and frame_shape in shapes

    def extract_points(self, rows: Array, order: MemoryOrder) -> Array | None:
        """Map rows to `(frames, hands, joints, 3)`. Return `None` if the ids or the confidences are implausible."""
        joints = self._split_joints(rows, order)
        if self.values == XYZ:
            return mark_absent_hands(np.ascontiguousarray(joints))
        points = np.zeros((*joints.shape[:-1], 3), np.float32)
        for index, value in enumerate(self.values):
            if value in XYZ:
                points[..., XYZ.index(value)] = joints[..., index]
        if "confidence" in self.values or self.values == ("x", "y", "other"):
            # Keypoint detectors write a joint that they missed as zeros with a confidence of 0.
            points[~joints.any(axis=-1)] = np.nan
        points = mark_absent_hands(points)
        if self.layout.values or self._has_plausible_values(joints[~np.isnan(points[..., 0, 0])]):
            return points
        return None

    def _split_joints(self, rows: Array, order: MemoryOrder) -> Array:
        """Map rows to `(frames, hands, joints, values)`."""
        rows = rows[:, self.layout.skip : self.layout.skip + self.hand_count * self.hand_width]
        value_count = len(self.values)
        if order == "interleaved":
            return rows.reshape(len(rows), self.hand_count, -1, value_count)
        if order == "planar_per_hand":
            return rows.reshape(len(rows), self.hand_count, value_count, -1).transpose(0, 1, 3, 2)
        return rows.reshape(len(rows), value_count, self.hand_count, -1).transpose(0, 2, 3, 1)

    def _has_plausible_values(self, hands: Array) -> bool:
        """Tell whether the ids in `(hands, joints, values)` are consecutive, and the confidences lie in [0, 1]."""
        if not len(hands):
            return True
        if "id" in self.values:
            ids = hands[..., self.values.index("id")]
            return bool((np.diff(ids) == 1).all())
        if "confidence" in self.values:
            confidences = hands[..., self.values.index("confidence")]
            is_in_range = (confidences >= 0) & (confidences <= 1.001)
            # MediaPipe's z is 0 at the wrist, which a confidence is not.
            return bool(is_in_range.all() and confidences[:, 0].mean() > 0.01)
        return True


def find_row_formats(options: ReadOptions, frame_shape: tuple[int, ...]) -> list[RowFormat]:
    """Return the formats that a frame of `frame_shape` can have, in order of priority."""
    return _find_row_formats(options.layout, frame_shape)


def get_row_widths(options: ReadOptions) -> dict[int, int]:
    """Map each valid row width to the number of columns of one hand."""
    return _get_row_widths(options.layout)


def _list_row_formats(requested_layout: Layout | str | None) -> list[RowFormat]:
    row_formats = []
    for name, layout in ReadOptions(layout=requested_layout).get_candidate_layouts().items():
        hand_counts = (2,) if layout.skip else (1, 2)
        for values in dict.fromkeys(layout.list_value_arrangements()):
            row_formats += [RowFormat(name, layout, values, hand_count) for hand_count in hand_counts]
    return row_formats


@functools.lru_cache
def _find_row_formats(requested_layout: Layout | str | None, frame_shape: tuple[int, ...]) -> list[RowFormat]:
    return [row_format for row_format in _list_row_formats(requested_layout) if row_format.matches_shape(frame_shape)]


@functools.lru_cache
def _get_row_widths(requested_layout: Layout | str | None) -> dict[int, int]:
    hand_widths: dict[int, int] = {}
    for row_format in _list_row_formats(requested_layout):
        has_other_columns = row_format.layout.skip or row_format.layout.extra
        for width in row_format.row_widths:
            if row_format.matches_shape((width,)):
                hand_widths.setdefault(width, width if has_other_columns else row_format.hand_width)
    return hand_widths
