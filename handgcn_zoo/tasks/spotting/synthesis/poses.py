"""Recorded hand poses, at the angles at which a webcam sees them.

A *shape* is a `(22, 3)` pose in the hand's own frame: the wrist is at the origin, the hand points along y, and the
index finger is towards -x. For a right hand, the palm then faces the camera. An *orientation* is a rotation matrix that
a shape is multiplied by from the right.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from handgcn_zoo.skeletons.coordinates import FINGERS, FINGERTIPS, FROM_CAMERA, MIDDLE_BASE, WRIST
from handgcn_zoo.skeletons.geometry import compute_hand_size
from handgcn_zoo.tasks.spotting.synthesis.ranges import Range
from handgcn_zoo.transforms.rotation import create_rotation_matrices
from handgcn_zoo.utils.typing import Array

MAX_POSES_PER_SOURCE = 4000
MIN_EXTENDED_REACH = 1.25
MAX_FLEXED_REACH = 1.0
"""A finger is extended or flexed by its tip's distance from the wrist, in hand sizes."""
TYPICAL_SHAPE_FRACTION = 0.5
"""Of a pose label's shapes. The others may show the hand before or after the pose, or another convention for it."""

YAW_DEGREES = Range(-100, 100)
PITCH_DEGREES = Range(-15, 80)
"""Towards the camera."""
ROLL_DEGREES = Range(-30, 90)
"""Towards the other hand."""
HANGING_PITCH_DEGREES = Range(60, 165)
HANGING_PROBABILITY = 0.6
RECORDED_ORIENTATION_PROBABILITY = 0.35


class PoseLibrary:
    """Draws shapes and orientations from recorded hands.

    Args:
        sources: For each dataset, `(poses, 22, 3)` that are no gesture. All get the same weight.
        labelled_poses: For each pose label, `(poses, 22, 3)`.

    Attributes:
        shapes: By kind, where there are such: `open`, `pointing` and each pose label; and `any`, `relaxed` and `fist`,
            which have no shape that resembles a labelled pose.
    """

    def __init__(self, sources: Sequence[Array], labelled_poses: Mapping[str, Array]) -> None:
        indices = np.linspace(0, 1, MAX_POSES_PER_SOURCE, endpoint=False)
        poses = np.concatenate([source[(indices * len(source)).astype(int)] for source in sources if len(source)])
        shapes, orientations = split_poses(poses)
        reaches = np.linalg.norm(shapes[:, FINGERTIPS[1:]], axis=-1)
        is_extended = reaches > MIN_EXTENDED_REACH
        is_flexed = reaches < MAX_FLEXED_REACH
        groups = {
            "open": shapes[is_extended.all(axis=1)],
            "pointing": shapes[is_extended[:, 0] & is_flexed[:, 2:].all(axis=1)],
        }
        is_unlabelled = np.ones(len(shapes), bool)
        for label, label_poses in labelled_poses.items():
            label_shapes, _ = split_poses(label_poses)
            groups[label] = label_shapes[_is_typical(label_shapes, label_shapes)]
            is_unlabelled &= ~_is_typical(shapes, label_shapes)
        groups["any"] = shapes[is_unlabelled]
        groups["relaxed"] = shapes[is_unlabelled & ~is_extended.all(axis=1)]
        groups["fist"] = shapes[is_unlabelled & is_flexed.all(axis=1)]
        self._orientations = orientations[is_unlabelled]
        self.shapes = {kind: group for kind, group in groups.items() if len(group)}

    def sample_shape(self, kind: str, rng: Generator) -> Array:
        """Return a shape of `kind`, or any shape if there is none of that kind."""
        shapes = self.shapes.get(kind, self.shapes["any"])
        return shapes[rng.integers(len(shapes))]

    def sample_orientation(self, rng: Generator) -> Array:
        """Return a recorded orientation, or one in which a hand can be held before a camera."""
        if rng.random() < RECORDED_ORIENTATION_PROBABILITY:
            return self._orientations[rng.integers(len(self._orientations))]
        roll = ROLL_DEGREES.sample(rng) * rng.random() ** 0.5
        return create_orientation(YAW_DEGREES.sample(rng), PITCH_DEGREES.sample(rng) * rng.random() ** 0.5, roll)

    def sample_rest_pose(self, rng: Generator) -> Array:
        """Return a recorded pose, or a relaxed hand that hangs from its wrist."""
        if rng.random() > HANGING_PROBABILITY:
            return self.sample_recorded_pose(rng)
        orientation = create_orientation(YAW_DEGREES.sample(rng) / 2, HANGING_PITCH_DEGREES.sample(rng), 0)
        return self.sample_shape("relaxed", rng) @ orientation

    def sample_recorded_pose(self, rng: Generator) -> Array:
        """Return a shape in the orientation that it was recorded in."""
        index = rng.integers(len(self._orientations))
        return self.shapes["any"][index] @ self._orientations[index]


def create_orientation(yaw: float, pitch: float, roll: float) -> Array:
    """Rotate a shape about its own axis, then towards the camera, and then in the image plane. Angles are degrees."""
    about_y, about_x, about_z = create_rotation_matrices(np.array([(0, yaw, 0), (-pitch, 0, 0), (0, 0, roll)]))
    return (about_z @ about_x @ about_y).T


def split_poses(poses: Array) -> tuple[Array, Array]:
    """Map `(poses, 22, 3)` to shapes of size 1 and their orientations."""
    poses = poses - poses[:, WRIST, None]
    poses = poses / compute_hand_size(poses @ FROM_CAMERA)[:, None, None]
    y_axes = _normalize_rows(poses[:, MIDDLE_BASE])
    z_axes = _normalize_rows(np.cross(poses[:, FINGERS[4][0]] - poses[:, FINGERS[1][0]], y_axes))
    orientations = np.stack([np.cross(y_axes, z_axes), y_axes, z_axes], axis=1)
    return poses @ orientations.swapaxes(1, 2), orientations


def _normalize_rows(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def _is_typical(shapes: Array, label_shapes: Array) -> Array:
    """Tell which of `shapes` are as near to the median of `label_shapes` as the typical ones of those are."""
    label_features = _compute_extremity_distances(label_shapes)
    median = np.median(label_features, axis=0)
    radius = np.quantile(np.linalg.norm(label_features - median, axis=1), TYPICAL_SHAPE_FRACTION)
    return np.linalg.norm(_compute_extremity_distances(shapes) - median, axis=1) <= radius


def _compute_extremity_distances(shapes: Array) -> Array:
    """Return the distances from the wrist and from the thumb's tip to each fingertip."""
    offsets = shapes[:, None, FINGERTIPS] - shapes[:, [WRIST, FINGERTIPS[0]], None]
    return np.linalg.norm(offsets, axis=-1).reshape(len(shapes), -1)
