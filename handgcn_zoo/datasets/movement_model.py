"""The kinematic model of a gesture, in camera space, and the definition of each kind of synthetic gesture.

`synthetic_gestures` passes typical parameters and a modelled hand. Training draws the parameters from ranges, and
passes recorded hands. A `progress` argument is `(frames,)`: 0 at a stroke's start and 1 at its end.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.skeletons.coordinates import FINGERS, MIDDLE_BASE, WRIST
from handgcn_zoo.transforms.rotation import normalize_vector, rotate_points
from handgcn_zoo.utils.typing import Array

X_AXIS, Y_AXIS, Z_AXIS = np.eye(3)
SWIPE_DIRECTIONS = {"swipe_left": (-1, 0), "swipe_right": (1, 0), "swipe_up": (0, 1), "swipe_down": (0, -1)}
MIDDLE_TIP = FINGERS[2][-1]

PoseFunction = Callable[[Array], Array]
"""Maps the flexion of each frame, from 0 for an open hand to 1 for a closed one, to `(frames, 22, 3)`."""


@dataclass(frozen=True, eq=False)
class Movement:
    """Hand poses, rotated about the origin and then translated. A field without its frame axis is constant.

    Attributes:
        poses: `(frames, 22, 3)`.
        rotation: `(frames, 3)` rotation vectors, in degrees.
        path: `(frames, 3)` translations, in the unit of `poses`.
    """

    poses: Array
    rotation: Array = field(default_factory=lambda: np.zeros(3))
    path: Array = field(default_factory=lambda: np.zeros(3))

    def compute_joints(self) -> Array:
        """Return `(frames, 22, 3)`, as float32."""
        joints = rotate_points(self.poses, self.rotation) + self.path[..., None, :]
        return joints.astype(np.float32)


def smoothstep(phases: Array, start: float = 0, end: float = 1) -> Array:
    """Return a progress that rises from 0 at phase `start` to 1 at phase `end`, with zero velocity at both."""
    fraction = np.clip((phases - start) / (end - start), 0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def compute_hand_axis(pose: Array) -> Array:
    """Return the unit vector from the wrist along the middle finger of a `(22, 3)` pose."""
    return normalize_vector(pose[MIDDLE_TIP] + pose[MIDDLE_BASE] - 2 * pose[WRIST])


def create_swipe(pose: Array, progress: Array, direction: Array, distance: float, degrees: float = 0) -> Movement:
    """Translate `pose` by `distance` times `direction`, and rotate its fingers towards `direction` by `degrees`."""
    axis = normalize_vector(np.cross(compute_hand_axis(pose), direction))
    return Movement(pose, rotation=np.outer(progress, degrees * axis), path=np.outer(progress, distance * direction))


def create_shake(
    pose: Array, phases: Array, cycle_count: int, amplitude: float, degrees: float = 0, envelope_exponent: float = 1
) -> Movement:
    """Oscillate `pose` along x by `amplitude`, and tilt it by `degrees`, under a half-sine envelope over `phases`."""
    envelope = np.abs(np.sin(np.pi * phases)) ** envelope_exponent
    oscillation = envelope * np.sin(2 * np.pi * cycle_count * phases)
    rotation = np.outer(oscillation, -degrees * Z_AXIS)
    return Movement(pose, rotation, path=np.outer(oscillation, amplitude * X_AXIS))


def create_circle(pose: Array, turns: Array, radii: Array, degrees: float = 0) -> Movement:
    """Move `pose` counterclockwise along an ellipse by `(frames,)` `turns`, and lean it outwards by `degrees`."""
    directions = np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns), np.zeros_like(turns)], axis=-1)
    rotation = degrees * (np.outer(directions[:, 1], X_AXIS) - np.outer(directions[:, 0], Z_AXIS))
    return Movement(pose, rotation, path=directions * (*radii, 0))


def create_rotation(
    pose: Array, progress: Array, degrees: float, axis: Array = Z_AXIS, offset: ArrayLike = 0
) -> Movement:
    """Rotate `pose` by `degrees` about `axis`, starting from the rotation vector `offset`.

    Positive `degrees` are counterclockwise for a performer at whom `axis` points.
    """
    return Movement(pose, rotation=np.outer(progress, degrees * axis) + np.asarray(offset))


def create_grab(create_poses: PoseFunction, progress: Array) -> Movement:
    """Close the hand."""
    return Movement(create_poses(progress))


def create_expand(create_poses: PoseFunction, progress: Array) -> Movement:
    """Open the hand."""
    return create_grab(create_poses, 1 - progress)
