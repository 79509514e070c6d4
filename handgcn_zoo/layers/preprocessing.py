"""From hand space to the networks' inputs. These layers have no weights and always compute in float32."""

import itertools
from collections.abc import Sequence
from typing import Any

from keras import ops

from handgcn_zoo.layers.base import FullPrecision, Shape, Tensor, create_constant, matmul, serializable
from handgcn_zoo.skeletons.coordinates import FOCAL_PIXELS, JOINT_COUNT, WRIST
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
    SkeletonConfig,
    deserialize_skeleton,
)

COORDINATE_CHANNELS = {"world": 3, "spherical": 3, "image": 2, "polar": 2}


def _compute_presence_mask(x: Tensor) -> Tensor:
    """Map `(..., 22, 3)` to `(..., 1, 1)`: 1 where there is a hand, 0 for padding or an absent hand."""
    return ops.sign(ops.max(ops.abs(x), axis=(-2, -1), keepdims=True))


def _compute_bones(x: Tensor, skeleton: Skeleton = HAND) -> Tensor:
    """Return each joint minus its parent."""
    return matmul(create_constant(skeleton.compute_bone_matrix(), x), x)


def compute_motion(x: Tensor) -> Tensor:
    """Return the next frame minus this one. It is 0 at a clip's last frame, even if padding follows."""
    differences = x[:, 1:] - x[:, :-1]
    motion = differences * _compute_presence_mask(x[:, 1:])
    return ops.pad(motion, [(0, 0), (0, 1), (0, 0), (0, 0)])


def _standardize_clips(x: Tensor, skeleton: Skeleton) -> Tensor:
    """Map `(batch, frames, joints, 3)` to `(batch, frames, joints * 3)`. A last axis of 3 would vectorise poorly."""
    frame_count = x.shape[1]
    joint_count = skeleton.joint_count
    mask = ops.squeeze(_compute_presence_mask(x), -1)
    present_count = ops.maximum(ops.sum(mask, axis=1, keepdims=True), 1)
    points = matmul(ops.reshape(x, (-1, 3)), create_constant(skeleton.to_cartesian, x))
    rows = ops.reshape(points, (-1, frame_count, joint_count * 3))
    centre_path = rows[:, :, 3 * skeleton.centre_index : 3 * skeleton.centre_index + 3]
    centre = ops.sum(centre_path, axis=1, keepdims=True) / present_count

    by_axis = ops.swapaxes(ops.reshape(rows, (-1, frame_count * joint_count, 3)), 1, 2)
    bones = matmul(ops.reshape(by_axis, (-1, joint_count)), create_constant(skeleton.compute_bone_matrix().T, x))
    squares = ops.reshape(ops.square(bones), (-1, 3, frame_count, joint_count))
    bone_lengths = ops.sqrt(ops.sum(squares, axis=1) + 1e-12) * mask
    # In a hand, three times the mean bone length is about one palm length, and less noisy than any single distance.
    size = 3 * ops.sum(bone_lengths, axis=(1, 2), keepdims=True) / (joint_count * present_count)
    centred = rows - ops.tile(centre, (1, 1, joint_count))
    return centred * (mask / (size + 1e-9))


def _replace_absent_hand(hand: Tensor, other_hand: Tensor) -> Tensor:
    """Return `hand`, with `other_hand` in the clips where it is absent from every frame."""
    is_absent = 1 - ops.max(_compute_presence_mask(hand), axis=1, keepdims=True)
    return hand + is_absent * other_hand


@serializable
class Normalize(FullPrecision):
    """Centres and scales each clip, and gives each hand a row of its own in the batch.

    Args:
        standardize: Remove the shear, centre on the palms' mean position and divide by the hand's size.
            Otherwise the coordinates stay as they are.
        skeleton: From `serialize_skeleton`.
    """

    def __init__(self, standardize: bool = True, skeleton: SkeletonConfig = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.skeleton = deserialize_skeleton(skeleton)
        self.standardize = standardize

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, frames, joints, 3)`, perhaps with a hand axis, to `(batch * hands, frames, joints, 3)`."""
        frame_count = x.shape[1]
        if frame_count is None:  # TensorFlow drops the static length once `predict` has been given two different ones.
            raise ValueError("Expected a fixed frame count, got None. Use zoo.resample(clip, model.frames).")
        if len(x.shape) == 5:
            first = x[:, :, 0]
            second = x[:, :, 1]
            # An absent hand becomes a copy of the other, so one hand gives exactly a one-hand model's result.
            x = ops.concatenate([_replace_absent_hand(first, second), _replace_absent_hand(second, first)], axis=1)
        if self.standardize:
            x = _standardize_clips(x, self.skeleton)
        return ops.reshape(x, (-1, frame_count, self.skeleton.joint_count, 3))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (None, input_shape[1], self.skeleton.joint_count, 3)


@serializable
class Centre(FullPrecision):
    """Puts the wrist at the origin and gives the hand size 1 in every frame, which removes its path and distance."""

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, frames, 22, 3)` to the same shape."""
        x = x - x[:, :, WRIST : WRIST + 1]
        bones = _compute_bones(x)
        bone_lengths = ops.sqrt(ops.sum(bones * bones, axis=-1, keepdims=True) + 1e-12)
        hand_size = 3 * ops.mean(bone_lengths, axis=2, keepdims=True)
        return x / hand_size

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@serializable
class HandRows(FullPrecision):
    """Gives each hand a row of its own in the batch, for a streaming network.

    Args:
        hold: Steps to add before and after, by repeating the first and the last.
    """

    def __init__(self, hold: tuple[int, int] = (0, 0), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hold = hold

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, steps, 22, 3)`, or `(batch, steps, hands, 22, 3)`, to `(batch * hands, steps, 22, 3)`."""
        if len(x.shape) == 5:
            x = ops.reshape(ops.swapaxes(x, 1, 2), (-1, ops.shape(x)[1], JOINT_COUNT, 3))
        leading_steps = [x[:, :1]] * self.hold[0]
        trailing_steps = [x[:, -1:]] * self.hold[1]
        return ops.concatenate([*leading_steps, x, *trailing_steps], axis=1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        step_count = None if input_shape[1] is None else input_shape[1] + sum(self.hold)
        return (None, step_count, JOINT_COUNT, 3)


@serializable
class Modality(FullPrecision):
    """Converts joints to `"joint"`, `"bone"` or `"motion"`, which the papers call streams."""

    def __init__(self, kind: str, skeleton: SkeletonConfig = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.skeleton = deserialize_skeleton(skeleton)
        self.kind = kind

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, frames, joints, 3)` to the same shape."""
        if self.kind == "bone":
            return _compute_bones(x, self.skeleton)
        return compute_motion(x) if self.kind == "motion" else x

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@serializable
class Coordinates(FullPrecision):
    """HG-GCN's channels (its Eq. 4-6).

    Args:
        systems: Any of `"world"`, `"spherical"`, `"image"` and `"polar"`, in the output's order.
        relative: Subtract the first frame's wrist from every channel.
        half_turn: Take arctan(y / x) as printed, within ±90°. Otherwise the angle is continuous where x is below 0.
        root: The joint that `relative` subtracts, if it is not the first.
    """

    def __init__(
        self,
        systems: Sequence[str],
        relative: bool = True,
        half_turn: bool = False,
        root: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.systems = tuple(systems)
        self.relative = relative
        self.half_turn = half_turn
        self.root = WRIST if root is None else root

    def call(self, joints: Tensor) -> Tensor:
        """Map `(batch, frames, 22, 3)` in hand space to `(batch, frames, 22, up to 10)`."""
        mask = _compute_presence_mask(joints)
        # Padding is moved off the origin, where the angles are undefined, and masked again at the end.
        x, y, z = ops.split(joints + (1 - mask), 3, axis=-1)
        depth = ops.maximum(z, 1e-3)
        u = FOCAL_PIXELS[0] * x / depth
        v = FOCAL_PIXELS[1] * y / depth
        sign = 1 - 2 * ops.cast(x < 0, x.dtype) if self.half_turn else 1
        axial_distance = ops.sqrt(x * x + y * y)
        radius = ops.sqrt(axial_distance * axial_distance + z * z)
        inclination = ops.arctan(axial_distance / depth)
        azimuth = _compute_angle(sign * y, sign * x)
        image_radius = ops.sqrt(u * u + v * v)
        image_angle = _compute_angle(sign * v, sign * u)
        channels_by_system = {
            "world": [x, y, z],
            "spherical": [radius, inclination, azimuth],
            "image": [u, v],
            "polar": [image_radius, image_angle],
        }
        channels = itertools.chain.from_iterable(channels_by_system[system] for system in self.systems)
        coordinates = ops.concatenate(list(channels), axis=-1)
        if self.relative:
            coordinates = coordinates - coordinates[:, :1, self.root : self.root + 1]
        return coordinates * mask

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], sum(COORDINATE_CHANNELS[system] for system in self.systems))


def _compute_angle(y: Tensor, x: Tensor) -> Tensor:
    """Return arctan(y / x) by the half-angle formula, which is continuous where a joint crosses x = 0."""
    radius = ops.sqrt(x * x + y * y)
    return 2 * ops.arctan(y / (radius + x + 1e-9))
