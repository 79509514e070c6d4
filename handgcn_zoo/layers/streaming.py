"""Causal layers. They give the same result for a whole sequence as for its chunks, with a state carried between."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import numpy as np
from keras import ops

from handgcn_zoo.layers.base import FullPrecision, Shape, Tensor, create_constant, matmul, serializable
from handgcn_zoo.layers.hand_features import compute_squared_lengths, expand_joint_map
from handgcn_zoo.skeletons.coordinates import FINGERS, JOINT_COUNT, PALM, TO_CAMERA, WRIST
from handgcn_zoo.utils.context import use_value


class StateBuffer:
    """Reads consecutive tensors from a flat state, and collects the next state in the same order.

    Attributes:
        step_count: How many of the steps that are being computed are valid. The rest pad a fixed shape.
    """

    def __init__(self, state: Tensor | None) -> None:
        self._state = state
        self._read_offset = 0
        self._written_tensors: list[Tensor] = []
        self.step_count: Tensor = 0

    def read_state(self, *shape: int) -> Tensor:
        """Return the next tensor of the state. Without a state it is zeros, which is a history without a hand."""
        if self._state is None:
            return ops.zeros(shape)
        start = self._read_offset
        self._read_offset += math.prod(shape)
        return ops.reshape(self._state[start : self._read_offset], shape)

    def write_state(self, tensor: Tensor) -> None:
        """Append a tensor to the next state. The nth write replaces the tensor of the nth read."""
        self._written_tensors.append(ops.reshape(ops.cast(tensor, "float32"), (-1,)))

    def get_next_state(self) -> Tensor:
        """Return the written tensors as one flat state."""
        return ops.concatenate(self._written_tensors)


_active_state_buffer: ContextVar[StateBuffer | None] = ContextVar("active_state_buffer", default=None)


@contextmanager
def use_state_buffer(state_buffer: StateBuffer) -> Iterator[None]:
    """Make `prepend_history` read from and write to `state_buffer` during the block."""
    with use_value(_active_state_buffer, state_buffer):
        yield


def prepend_history(x: Tensor, steps: int) -> Tensor:
    """Prepend the previous `steps` steps to `(batch, steps, channels)`. They are zeros without a state buffer."""
    state_buffer = _active_state_buffer.get()
    if state_buffer is None:
        return ops.pad(x, [(0, 0), (steps, 0), (0, 0)])
    history = state_buffer.read_state(x.shape[0], steps, x.shape[2])
    extended = ops.concatenate([ops.cast(history, x.dtype), x], axis=1)
    next_history_indices = ops.add(state_buffer.step_count, np.arange(steps, dtype=np.int32))
    state_buffer.write_state(ops.take(extended, next_history_indices, axis=1))
    return extended


@serializable
class Lagged(keras.layers.Layer):
    """Concatenates each step with those `dilation` and `2 * dilation` earlier. A dense layer on it is a convolution."""

    def __init__(self, dilation: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dilation = dilation

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, steps, channels)` to `(batch, steps, 3 * channels)`."""
        lag = self.dilation
        extended = prepend_history(x, 2 * lag)
        return ops.concatenate([extended[:, : -2 * lag], extended[:, lag:-lag], x], axis=-1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], 3 * input_shape[-1])


# Each matrix maps the 22 joints to points or vectors. None reads the palm joint, which differs between trackers.
_JOINTS = np.eye(JOINT_COUNT, dtype=np.float32)
_TO_CENTRE = _JOINTS[[WRIST, *(finger[0] for finger in FINGERS[1:])]].mean(axis=0, keepdims=True)
_TO_POSE = np.delete(_JOINTS, PALM, axis=0) - _TO_CENTRE
_TO_FINGER_BONES = np.concatenate([np.diff(_JOINTS[[WRIST, *finger]], axis=0) for finger in FINGERS])
_TO_EXTREMITIES = _JOINTS[[WRIST, *(finger[-1] for finger in FINGERS)]]
_EXTREMITY_PAIRS = np.triu_indices(len(_TO_EXTREMITIES), 1)
_TO_EXTREMITY_OFFSETS = _TO_EXTREMITIES[_EXTREMITY_PAIRS[0]] - _TO_EXTREMITIES[_EXTREMITY_PAIRS[1]]


@serializable
class StepFeatures(FullPrecision):
    """The input features of a streaming network at each step, in units of the hand's size. All are 0 without a hand.

    They are the joints relative to the palm's centre and their motion, the centre's motion, the change of size, every
    second finger bone, the distances between the wrist and the fingertips, and 1.
    """

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, steps, 22, 3)` to `(batch, steps, 179)`."""
        batch_size = x.shape[0] or ops.shape(x)[0]
        hands = ops.reshape(x, (batch_size, -1, JOINT_COUNT * 3))

        vectors = _map_joints(hands, np.concatenate([_TO_FINGER_BONES, _TO_EXTREMITY_OFFSETS]))
        lengths = ops.sqrt(compute_squared_lengths(vectors) + 1e-20)
        # On PyTorch, `ops.split` at indices reads them from a tensor, which cannot be traced.
        bone_lengths = lengths[..., : len(_TO_FINGER_BONES)]
        extremity_distances = lengths[..., len(_TO_FINGER_BONES) :]
        size = 3 * ops.mean(bone_lengths, axis=-1, keepdims=True)
        presence = ops.cast(size > 1e-8, x.dtype)
        scale = presence / size
        pose = _map_joints(hands, _TO_POSE) * scale
        centre = _map_joints(hands, _TO_CENTRE)

        current = ops.concatenate([pose, centre, ops.log(size), presence], axis=-1)
        previous = prepend_history(current, 1)[:, :-1]
        previous_presence = previous[..., -1:]
        deltas = (current - previous) * (presence * previous_presence)
        pose_motion = deltas[..., :63]
        centre_motion = deltas[..., 63:66] * scale
        log_size_change = deltas[..., 66:67]

        # The factors give each feature a standard deviation of about 1.
        features = [
            1.5 * pose,
            2 * _compress_lengths(pose_motion),
            5 * _compress_lengths(centre_motion),
            ops.clip(6 * centre_motion, -9, 9),
            ops.clip(8 * log_size_change, -3, 3),
            _map_joints(hands, 3 * _TO_FINGER_BONES[1::2]) * scale,
            2 * extremity_distances * scale - 1.4 * presence,
            presence,
        ]
        return ops.concatenate(features, axis=-1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:2], 179)


def _map_joints(hands: Tensor, joint_map: np.ndarray) -> Tensor:
    """Apply `(points, 22)` to `(..., 66)`, and return `(..., 3 * points)` in camera space."""
    return matmul(hands, create_constant(expand_joint_map(joint_map, TO_CAMERA), hands))


def _compress_lengths(vectors: Tensor) -> Tensor:
    """Scale vectors to about the square root of their length, so that tracking jumps do not dominate slow motion."""
    factors = ops.rsqrt(ops.sqrt(compute_squared_lengths(vectors) + 0.01))
    return vectors * ops.tile(factors, (1, 1, 3))
