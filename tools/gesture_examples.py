"""An example of each gesture of `hp_gcn_live`, made by a synthetic right hand, with a short instruction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.datasets.movement_model import SWIPE_DIRECTIONS, Movement, smoothstep
from handgcn_zoo.datasets.synthetic_gestures import MOTIONS, create_hand_poses
from handgcn_zoo.utils.typing import Array

FPS = 20
REST_FRAME_COUNTS = (8, 20)
"""The numbers of frames for which the first and the last pose are held."""

# The flexion of each finger, from the thumb to the little finger.
_HALF_CLOSED = (0.6, 0.6, 0.6, 0.6, 0.6)
_POINTING = (1, 0, 1, 1, 1)
# Rotation vectors, in degrees.
_FRONT_VIEW = (0, 0, 0)
_OBLIQUE_VIEW = (0, 40, 0)
_THUMB_UPWARDS = (-39, 51, -68)


class GestureExample(NamedTuple):
    """A gesture's movement at `FPS`, in camera space, and how to make it."""

    instruction: str
    movement: Movement

    def compute_joints(self) -> Array:
        """Return `(frames, 22, 3)`, with a rest before and after the movement."""
        return np.pad(self.movement.compute_joints(), [REST_FRAME_COUNTS, (0, 0), (0, 0)], "edge")


def _create_phases(seconds: float) -> Array:
    return np.linspace(0, 1, round(seconds * FPS))


def _interpolate_keyframes(keyframes: Sequence[ArrayLike], seconds: float = 0.5) -> Array:
    """Map `(keyframes, values)` to `(frames, values)`. The velocity is zero at each keyframe."""
    values = np.asarray(keyframes, float)
    positions = _create_phases(seconds) * (len(values) - 1)
    progress = smoothstep(positions[:, None] - np.arange(len(values) - 1))
    return values[0] + progress @ np.diff(values, axis=0)


def _flex_fingers(*flexions: ArrayLike, seconds: float = 0.5) -> Array:
    return create_hand_poses(_interpolate_keyframes(flexions, seconds))


def _point_along(path_xy: Array) -> Movement:
    [pose] = create_hand_poses(np.array([_POINTING]))
    return Movement(pose, path=np.pad(path_xy, [(0, 0), (0, 1)]))


def _draw_lines(*corners: tuple[float, float]) -> Movement:
    """Move the index finger through `corners`, which are in centimetres."""
    return _point_along(_interpolate_keyframes(corners, seconds=0.55 * (len(corners) - 1)) / 100)


def _draw_circle(degrees: float) -> Movement:
    """Move the index finger from the bottom of a circle by `degrees`, which are positive counterclockwise."""
    angles = np.radians(-90 + degrees * smoothstep(_create_phases(1.2)))
    return _point_along(0.08 * np.column_stack([np.cos(angles), np.sin(angles)]))


def _raise_pose(flexion: ArrayLike, rotation: ArrayLike = _FRONT_VIEW) -> Movement:
    """Form a pose from a half-closed hand, while raising it towards the camera."""
    path = _interpolate_keyframes([(0, 0, 0), (0, 0.04, -0.04)])
    return Movement(_flex_fingers(_HALF_CLOSED, flexion), np.asarray(rotation), path)


def _create_pinch() -> Movement:
    return Movement(_flex_fingers((0, 0.1, 1, 1, 1), (0.7, 0.75, 1, 1, 1)), np.array(_OBLIQUE_VIEW))


def _create_tap() -> Movement:
    rotation = _interpolate_keyframes([(0, 0, 0), (-40, 0, 0), (0, 0, 0)], seconds=0.7)
    path = _interpolate_keyframes([(0, 0, 0), (0, -0.02, -0.05), (0, 0, 0)], seconds=0.7)
    return Movement(_flex_fingers(_POINTING, (1, 0.3, 1, 1, 1), _POINTING, seconds=0.7), rotation, path)


def _create_example(instruction: str, label: str, seconds: float = 1.4) -> GestureExample:
    return GestureExample(instruction, MOTIONS[label](_create_phases(seconds)))


GESTURE_EXAMPLES = {
    **{label: _create_example(f"Sweep {label.removeprefix('swipe_')}", label) for label in SWIPE_DIRECTIONS},
    "grab": _create_example("Close into a fist", "grab"),
    "expand": GestureExample("Open the fist", Movement(_flex_fingers(np.ones(5), np.zeros(5)))),
    "shake": _create_example("Wave quickly", "shake"),
    "thumb_up": GestureExample("Hold a thumb up", _raise_pose((0, 1, 1, 1, 1), _THUMB_UPWARDS)),
    "ok": GestureExample("Hold a ring of thumb and index", _raise_pose((0.7, 0.75, 0, 0, 0), _OBLIQUE_VIEW)),
    "one": GestureExample("Hold up one finger", _raise_pose(_POINTING)),
    "two": GestureExample("Hold up two fingers", _raise_pose((1, 0, 0, 1, 1))),
    "three": GestureExample("Hold up three fingers", _raise_pose((1, 0, 0, 0, 1))),
    "four": GestureExample("Hold up four, thumb folded", _raise_pose((1, 0, 0, 0, 0))),
    "tap": GestureExample("Tap towards the camera", _create_tap()),
    "pinch": GestureExample("Close thumb and index", _create_pinch()),
    "rotation_cw": _create_example("Turn a knob clockwise", "rotation_cw"),
    "rotation_ccw": _create_example("Turn a knob the other way", "rotation_ccw"),
    "circle_cw": GestureExample("Circle clockwise", _draw_circle(-360)),
    "circle_ccw": GestureExample("Circle the other way", _draw_circle(360)),
    "swipe_v": GestureExample("Draw a V", _draw_lines((-11, 9), (0, -9), (11, 9))),
    "swipe_x": GestureExample("Draw an X", _draw_lines((-10, 10), (10, -10), (-10, -10), (10, 10))),
    "swipe_plus": GestureExample("Draw a +", _draw_lines((0, 11), (0, -11), (-13, 0), (13, 0))),
}
"""By label, in the order in which the manual shows them."""
