"""Trackers' joints, axes and units, declared as data. A layout file has the same fields."""

import functools
import itertools
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from handgcn_zoo.skeletons.coordinates import JOINT_COUNT
from handgcn_zoo.skeletons.graph import MEDIAPIPE_JOINTS
from handgcn_zoo.utils.typing import Array

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Value = Literal["x", "y", "z", "id", "confidence", "other"]
Role = Literal["frame", "time", "hand", "joint", "label", "clip", "subject", "x", "y", "z"]
Count = Annotated[int, Field(ge=0, le=10_000)]
Joint = int | str
XYZ: tuple[Value, ...] = ("x", "y", "z")


class Layout(BaseModel):
    """The mapping from one tracker's hand to hand space.

    Attributes:
        count: The tracker's joints in one hand.
        names: Their names, by which columns and rows are matched. Case and punctuation do not count.
        values: What each joint's numbers are, such as `[id, x, y]`; without `z` the hand is flat. A number means x, y
            and z followed by others. The default is any usual arrangement.
        skip: Numbers at the start of each unnamed row that belong to no hand. Two hands follow them.
        extra: Such numbers at its end.
        columns: The column that plays each role, where its name does not tell. In `x`, `y` and `z`, `{joint}` stands
            for a joint's name or number.
        joints: For each of hand space's 22 joints, the tracker's joint (from 0, or by name), or a weighted mean as
            `{joint: weight}`.
        axes: The tracker's axes that point to the performer's right, up, and towards the performer.
        space: `"metric"`: any unit of length. `"image"`: fractions of the image's width and height, with z in widths.
            `"hand"`: SHREC'17's sheared space.
        camera: The tracker reads an image that may have been mirrored. The default is true for images.
        path: The coordinates include the hand's trajectory. Otherwise the joints are centred on the hand.
        wrist: Its first joint is the wrist. Otherwise it may be the palm's centre, and is moved back.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    count: Annotated[Count, Field(ge=1)]
    names: tuple[str, ...] = ()
    values: Annotated[Count, Field(ge=3)] | tuple[Value, ...] | None = None
    skip: Count = 0
    extra: Count = 0
    columns: dict[Role, str] = {}
    joints: Annotated[
        tuple[Joint | dict[Joint, PositiveFloat], ...], Field(min_length=JOINT_COUNT, max_length=JOINT_COUNT)
    ]
    axes: tuple[Axis, Axis, Axis] = ("x", "y", "z")
    space: Literal["metric", "image", "hand"] = "metric"
    camera: bool | None = None
    path: bool = True
    wrist: bool = True

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if len(self.names) not in (0, self.count):
            raise ValueError(f"names must list all {self.count} joints")
        used_joints = set().union(*self._get_joint_weights())
        if not used_joints <= {*range(self.count), *self.names}:
            raise ValueError(f"joints must be numbered from 0 to {self.count - 1}, or be among the names")
        if len({axis[-1] for axis in self.axes}) < 3:
            raise ValueError("axes must name each of x, y and z once")
        if isinstance(self.values, tuple) and not {"x", "y"} <= set(self.values):
            raise ValueError("values must include x and y")
        return self

    def __hash__(self) -> int:
        return hash((self.count, self.axes, self.values, self.space))

    def _get_joint_weights(self) -> list[dict[Joint, float]]:
        return [source if isinstance(source, dict) else {source: 1.0} for source in self.joints]

    def list_value_arrangements(self) -> tuple[tuple[Value, ...], ...]:
        """Return the possible `values` of a joint, in order of priority."""
        if isinstance(self.values, int):
            other: tuple[Value, ...] = ("other",)
            return (XYZ, XYZ + other, XYZ + other * (self.values - 3))
        if self.values:
            return (self.values,)
        return _IMAGE_ARRANGEMENTS if self.space == "image" else _METRIC_ARRANGEMENTS

    def map_joints(self, points: Array) -> Array:
        """Map `(..., count, 3)` to `(..., 22, 3)`, still in the tracker's coordinates."""
        return _build_joint_matrix(self) @ points

    def map_axes(self, points: Array) -> Array:
        """Reorder and flip the last axis into right, up, towards the performer."""
        signs = np.array([-1 if axis[0] == "-" else 1 for axis in self.axes], np.float32)
        order = ["xyz".index(axis[-1]) for axis in self.axes]
        return points[..., order] * signs

    def copy_with(self, **changes: Any) -> Layout:
        """Return a copy with some fields replaced."""
        return self.model_copy(update=changes)


@functools.lru_cache(maxsize=64)
def _build_joint_matrix(layout: Layout) -> Array:
    matrix = np.zeros((JOINT_COUNT, layout.count), np.float32)
    for row, weights in zip(matrix, layout._get_joint_weights(), strict=True):
        for joint, weight in weights.items():
            index = layout.names.index(joint) if isinstance(joint, str) else joint
            row[index] = weight
    return matrix / matrix.sum(axis=1, keepdims=True)


_METRIC_ARRANGEMENTS: tuple[tuple[Value, ...], ...] = (("id", *XYZ), XYZ, (*XYZ, "other"))
_IMAGE_ARRANGEMENTS: tuple[tuple[Value, ...], ...] = (
    ("id", "x", "y"),
    ("x", "y", "confidence"),
    *_METRIC_ARRANGEMENTS,
    ("x", "y"),
)

# An unmirrored camera faces the performer, so their right is the image's left.
_MEDIAPIPE = Layout(
    count=21, names=MEDIAPIPE_JOINTS, joints=(0, {0: 1, 9: 1}, *range(1, 21)), axes=("-x", "-y", "z"), space="image"
)
_LEAP = Layout(
    count=20, values=7, joints=(0, {0: 1, 8: 1}, {0: 3, 1: 2}, *range(1, 20)), axes=("x", "y", "-z"), wrist=False
)
_XR_FINGER_JOINTS = tuple(
    f"{finger}_{part}"
    for finger in ("thumb", "index", "middle", "ring", "little")
    for part in ("metacarpal", "proximal", "intermediate", "distal", "tip")
    if (finger, part) != ("thumb", "intermediate")
)
_HOLOLENS = Layout(
    count=26,
    names=("wrist", "palm", *_XR_FINGER_JOINTS),
    joints=(
        "wrist",
        {"wrist": 1, "middle_proximal": 1},
        "thumb_metacarpal",
        *(name for name in _XR_FINGER_JOINTS if not name.endswith("metacarpal")),
    ),
    axes=("x", "y", "-z"),
)

DETECTABLE_LAYOUTS: dict[str, Layout] = {
    "shrec": Layout(count=22, joints=tuple(range(22)), space="hand"),
    "mediapipe": _MEDIAPIPE,
    "holistic_225": _MEDIAPIPE.copy_with(values=XYZ, skip=33 * 3),
    "holistic_258": _MEDIAPIPE.copy_with(values=XYZ, skip=33 * 4),
    "holistic_1662": _MEDIAPIPE.copy_with(values=XYZ, skip=33 * 4 + 468 * 3),
    "leap": _LEAP,
    "hololens": _HOLOLENS,
    "openxr": _HOLOLENS.copy_with(names=("palm", "wrist", *_XR_FINGER_JOINTS), axes=("x", "y", "z")),
}
"""The layouts that a file may have when none is named."""
LAYOUTS = DETECTABLE_LAYOUTS | {
    "2d": _MEDIAPIPE.copy_with(values=("x", "y")),
    "openpose": _MEDIAPIPE.copy_with(values=("x", "y", "other")),
    "mediapipe_centred": _MEDIAPIPE.copy_with(path=False),
    "mediapipe_world": _MEDIAPIPE.copy_with(space="metric", camera=True, path=False),
    "leap_unity": _LEAP,
    "leap_sdk": _LEAP.copy_with(axes=("x", "y", "z")),
}


class ReadOptions(BaseModel):
    """The settings that a landmark file does not contain. `None` selects the default.

    Attributes:
        layout: A layout's name, or your own. The default follows from the numbers.
        mirrored: The image was a mirror (selfie) view. Image landmarks cannot be read until it is stated.
        image_size: `(width, height)` of the image. The default is 4:3.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    layout: Layout | str | None = None
    mirrored: bool | None = None
    image_size: tuple[PositiveInt, PositiveInt] | None = None

    @model_validator(mode="after")
    def _check_layout_name(self) -> Self:
        if isinstance(self.layout, str) and self.layout not in LAYOUTS:
            raise ValueError(f'there is no layout "{self.layout}"')
        return self

    def to_keyword_arguments(self) -> dict[str, Any]:
        """Return the settings that are given, as keyword arguments."""
        return {name: value for name, value in self if value is not None}

    def get_candidate_layouts(self) -> dict[str, Layout]:
        """Return the layouts that a file may have, by name."""
        if isinstance(self.layout, Layout):
            return {"custom": self.layout}
        return {self.layout: LAYOUTS[self.layout]} if self.layout else DETECTABLE_LAYOUTS


RECORDED_COLUMNS = [
    "seconds",
    *(f"hand{hand}_{axis}{joint}" for hand, joint, axis in itertools.product(range(2), range(21), XYZ)),
]
"""The columns that `record` writes."""
