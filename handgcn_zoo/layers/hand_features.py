"""HP-GCN's input features."""

from typing import Any

import keras
import numpy as np
from keras import ops

from handgcn_zoo.layers.base import FullPrecision, Shape, Tensor, create_constant, matmul, serializable
from handgcn_zoo.layers.preprocessing import compute_motion
from handgcn_zoo.skeletons.coordinates import FINGERS, JOINT_COUNT, PALM, TO_BONES, WRIST

PARTS = ((WRIST, PALM, FINGERS[1][0], FINGERS[4][0]), *FINGERS)
"""The palm and the five fingers, four joints each."""
PART_CHANNELS = 60
"""Four joints, each with five vectors."""

_IDENTITY = np.eye(JOINT_COUNT, dtype=np.float32)
_KEY_JOINTS = _IDENTITY[[WRIST, PALM, *np.array(FINGERS)[:, 1::2].ravel()]]
_PAIR_STARTS, _PAIR_ENDS = np.triu_indices(len(_KEY_JOINTS), 1)
_PAIR_COUNT = len(_PAIR_STARTS)


def expand_joint_map(joint_map: np.ndarray, axes: np.ndarray = _IDENTITY[:3, :3]) -> np.ndarray:
    """Expand an `(outputs, 22)` map of joints to `(66, 3 * outputs)`, from a flat frame to all x, all y, all z.

    `axes` is a `(3, 3)` linear map of the coordinates, which is applied too.
    """
    return np.concatenate([np.kron(joint_map.T, axis[:, None]) for axis in axes.T], axis=1)


# A frame is one row throughout, since axes of length 3 vectorise poorly.
# The parts are innermost, so that one transpose moves them to the front.
_JOINT_ORDER = np.transpose(PARTS).ravel().tolist()
_PALM_INDEX = _JOINT_ORDER.index(PALM)
_TO_PARTS = _IDENTITY[_JOINT_ORDER]
_TO_POSITIONS = expand_joint_map(_TO_PARTS)
_TO_RELATIVE_POSITIONS = expand_joint_map(_TO_PARTS - _IDENTITY[PALM])
_TO_BONES = expand_joint_map(_TO_PARTS @ TO_BONES)
_TO_PAIR_DIFFERENCES = expand_joint_map(_KEY_JOINTS[_PAIR_STARTS] - _KEY_JOINTS[_PAIR_ENDS])


def compute_squared_lengths(rows: Tensor) -> Tensor:
    """Map rows of all x, all y, all z to each vector's squared length."""
    x, y, z = ops.split(rows * rows, 3, axis=-1)
    return x + y + z


def _flatten_frames(x: Tensor) -> Tensor:
    """Map `(batch, frames, 22, 3)` to `(batch * frames, 66)`."""
    return ops.reshape(x, (-1, JOINT_COUNT * 3))


def _subtract_time_average(x: Tensor) -> Tensor:
    return x - ops.mean(x, axis=1, keepdims=True)


@serializable
class PartFeatures(FullPrecision):
    """Each part's joints as position, bone and motion, and as position and motion relative to the palm.

    Args:
        changes: Subtract from the position relative to the palm its mean over the clip.
    """

    def __init__(self, changes: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.changes = changes

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, frames, 22, 3)` to `(batch, frames, 6, 60)`."""
        rows = _flatten_frames(x)
        pose_rows = _flatten_frames(_subtract_time_average(x)) if self.changes else rows
        positions = matmul(rows, create_constant(_TO_POSITIONS, x))
        relative_positions = matmul(pose_rows, create_constant(_TO_RELATIVE_POSITIONS, x))
        bones = matmul(rows, create_constant(_TO_BONES, x))

        motion = matmul(_flatten_frames(compute_motion(x)), create_constant(_TO_POSITIONS, x))
        # Dividing by the square root of the speed keeps a tracker's jumps from dominating a finger's slow motion.
        speeds = ops.sqrt(compute_squared_lengths(motion) + 1e-3)
        motion = motion * ops.tile(ops.rsqrt(speeds), (1, 3))
        motion_by_axis = ops.reshape(motion, (-1, 3, len(_JOINT_ORDER)))
        relative_motion = motion_by_axis - motion_by_axis[:, :, _PALM_INDEX : _PALM_INDEX + 1]
        relative_motion = ops.reshape(relative_motion, (-1, motion.shape[-1]))

        features = ops.concatenate([positions, relative_positions, bones, motion, relative_motion], axis=-1)
        features = ops.reshape(features, (-1, PART_CHANNELS, len(PARTS)))
        features = ops.swapaxes(features, 1, 2)
        return ops.reshape(features, (-1, x.shape[1], len(PARTS), PART_CHANNELS))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:2], len(PARTS), PART_CHANNELS)


@serializable
class Distances(FullPrecision):
    """The rotation-invariant distances between the wrist, the palm and two joints of each finger.

    Args:
        changes: Append their differences from their means over the clip.
    """

    def __init__(self, changes: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.changes = changes

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, frames, 22, 3)` to `(batch, frames, 66)`, or 132 with `changes`."""
        differences = matmul(_flatten_frames(x), create_constant(_TO_PAIR_DIFFERENCES, x))
        distances = ops.sqrt(compute_squared_lengths(differences) + 1e-6)
        distances = ops.reshape(distances, (-1, x.shape[1], _PAIR_COUNT))
        if not self.changes:
            return distances
        return ops.concatenate([distances, _subtract_time_average(distances)], axis=-1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        channels = 2 * _PAIR_COUNT if self.changes else _PAIR_COUNT
        return (*input_shape[:2], channels)


@serializable
class Embedding(keras.layers.Layer):
    """Adds a learned bias that has the input's shape from `axis` on."""

    def __init__(self, axis: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def build(self, input_shape: Shape) -> None:
        initializer = keras.initializers.RandomNormal(stddev=0.1)
        self.bias = self.add_weight(shape=input_shape[self.axis :], initializer=initializer, name="bias")

    def call(self, x: Tensor) -> Tensor:
        """Keep the shape."""
        return x + self.bias

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape
