"""Hand space: SHREC'17's 22 joints and coordinates, which every clip is converted into.

Metres; x to the performer's right, y up, z away from the camera. SHREC'17 projects from the image's top-left corner,
which shears the space. *Camera space* is the same without the shear: lengths, rotations and mirroring belong there.
"""

import numpy as np

from handgcn_zoo.utils.typing import Array

JOINT_COUNT = 22
WRIST = 0
PALM = 1
MIDDLE_BASE = 10
FINGERS = tuple(tuple(range(base, base + 4)) for base in (2, 6, 10, 14, 18))
"""Thumb to little finger, each from base to tip."""
FINGERTIPS = [finger[-1] for finger in FINGERS]
PARENTS = (0, 0, 0, 2, 3, 4, 1, 6, 7, 8, 1, 10, 11, 12, 1, 14, 15, 16, 1, 18, 19, 20)
"""The joint one bone nearer to the wrist. The wrist is its own parent."""

TO_CAMERA = np.array([[1, 0, 0], [0, 1, 0], [-0.7265, 0.5206, 1]], np.float32)
"""`points @ TO_CAMERA` removes the shear."""
FROM_CAMERA = np.linalg.inv(TO_CAMERA)
FOCAL_PIXELS = (440.44232, -461.0357)
"""SHREC'17's image coordinates are these times `x / z` and `y / z`."""

TO_BONES = np.eye(JOINT_COUNT, dtype=np.float32) - np.eye(JOINT_COUNT, dtype=np.float32)[list(PARENTS)]
"""`TO_BONES @ joints` gives each joint minus its parent."""
PALM_LENGTH = 0.10
"""Wrist to middle-finger base in metres, SHREC'17's median."""
CAMERA_DISTANCE = 0.5
"""The distance from the camera, in metres, that is assumed when a tracker reports none."""


def mirror_clip(clip: Array) -> Array:
    """Return the clip as the other hand would perform it, with left and right exchanged."""
    return clip @ (TO_CAMERA * np.array([-1, 1, 1], np.float32) @ FROM_CAMERA)


def compute_palm_length(joints: Array) -> Array:
    """Map `(..., 22, 3)` to the distance from wrist to middle-finger base, `(...)`."""
    return np.linalg.norm((joints[..., MIDDLE_BASE, :] - joints[..., WRIST, :]) @ TO_CAMERA, axis=-1)
