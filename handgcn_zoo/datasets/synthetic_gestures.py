"""Synthetic clips of a modelled hand, for the demo and for tests. No accuracy is ever measured on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.datasets.movement_model import (
    SWIPE_DIRECTIONS,
    Z_AXIS,
    Movement,
    create_expand,
    create_grab,
    create_rotation,
    create_shake,
    create_swipe,
    smoothstep,
)
from handgcn_zoo.skeletons.coordinates import CAMERA_DISTANCE, FINGERS, FROM_CAMERA, JOINT_COUNT, WRIST
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

# A right hand that faces the camera, with its palm at the origin. Metres, in camera space; one row for each finger.
_WRIST_POSITION = (0.0, -0.046, 0.005)
_FINGER_BASES = np.array([(-0.02, -0.033, 0), (-0.025, 0.046, 0), (0, 0.045, 0), (0.02, 0.04, 0), (0.042, 0.028, 0)])
_BONE_LENGTHS = np.array([(36, 32, 22), (42, 22, 18), (45, 27, 19), (43, 24, 19), (36, 19, 16)]) / 1000
_ABDUCTION_ANGLES = np.radians([-42, -10, 0, 9, 22])
_EXTENSION_DIRECTIONS = np.stack([np.sin(_ABDUCTION_ANGLES), np.cos(_ABDUCTION_ANGLES), np.zeros(5)], axis=-1)
_FLEXION_DIRECTIONS = np.array([(0.6, 0.2, -0.77), *[(0, 0, -1)] * 4])
_MAX_FLEXION_ANGLES = np.radians([(25, 35, 40), *[(65, 90, 50)] * 4])


def create_hand_poses(flexion: Array) -> Array:
    """Map `(frames,)`, from 0 for an open hand to 1 for a fist, to `(frames, 22, 3)` in camera space.

    A `flexion` of `(frames, 5)` has a value for each finger, from the thumb to the little finger.
    """
    angles = np.cumsum(flexion.reshape(len(flexion), -1, 1) * _MAX_FLEXION_ANGLES, axis=-1)[..., None]
    directions = np.cos(angles) * _EXTENSION_DIRECTIONS[:, None] + np.sin(angles) * _FLEXION_DIRECTIONS[:, None]
    bones = np.pad(directions * _BONE_LENGTHS[..., None], [(0, 0), (0, 0), (1, 0), (0, 0)])
    joints = np.zeros((len(flexion), JOINT_COUNT, 3))
    joints[:, WRIST] = _WRIST_POSITION
    joints[:, np.array(FINGERS)] = _FINGER_BASES[:, None] + np.cumsum(bones, axis=2)
    return joints


_RELAXED_POSE, _GRIP_POSE = create_hand_poses(np.array([0.1, 0.35]))


def _create_typical_grab(phases: Array) -> Movement:
    grab = create_grab(create_hand_poses, smoothstep(phases, 0.3, 0.6))
    return replace(grab, path=np.outer(np.sin(np.pi * phases), -0.15 * Z_AXIS))


def _create_typical_expand(phases: Array) -> Movement:
    return create_expand(lambda flexion: create_hand_poses(0.7 * flexion), smoothstep(phases, 0.2, 0.8))


def _create_typical_rotation(degrees: float, phases: Array) -> Movement:
    return create_rotation(_GRIP_POSE, smoothstep(phases, 0.2, 0.8), degrees, offset=(-30, 0, 0))


def _create_typical_swipe(label: str, distance: float, phases: Array) -> Movement:
    """Swipe `distance` metres while moving 2 cm towards the camera, then return 30% of the way."""
    progress = smoothstep(phases, 0.05, 0.55) - 0.3 * smoothstep(phases, 0.6, 1)
    direction = np.array([*SWIPE_DIRECTIONS[label], -0.02 / distance])
    return create_swipe(_RELAXED_POSE, progress, direction, distance)


MOTIONS: dict[str, Callable[[Array], Movement]] = {
    "grab": _create_typical_grab,
    "expand": _create_typical_expand,
    "rotation_cw": partial(_create_typical_rotation, -80),
    "rotation_ccw": partial(_create_typical_rotation, 80),
    "swipe_right": partial(_create_typical_swipe, "swipe_right", 0.22),
    "swipe_left": partial(_create_typical_swipe, "swipe_left", 0.22),
    "swipe_up": partial(_create_typical_swipe, "swipe_up", 0.2),
    "swipe_down": partial(_create_typical_swipe, "swipe_down", 0.2),
    "shake": partial(create_shake, _RELAXED_POSE, cycle_count=4, amplitude=0.05),
}
"""For each label, a function from the frames' phases, which run from 0 to 1, to its movement."""


def create_synthetic_clip(label: str, seed: int | Sequence[int] = 0) -> Array:
    """Return `(40 to 70 frames, 22, 3)` in hand space. `seed` varies the length, orientation, size and position."""
    if label not in MOTIONS:
        raise HandGCNError(f'No synthetic motion "{label}". Expected one of {", ".join(MOTIONS)}.')
    rng = np.random.default_rng(seed)
    frame_count = int(rng.integers(40, 71))
    movement = MOTIONS[label](np.linspace(0, 1, frame_count))
    rotation = movement.rotation + rng.uniform(-8, 8, 3)
    poses = movement.poses * rng.uniform(0.9, 1.1)
    path = movement.path * rng.uniform(0.8, 1.2) + rng.normal((0, 0, CAMERA_DISTANCE), 0.03)
    joints = Movement(poses, rotation, path).compute_joints()
    noise = rng.normal(0, 0.0005, joints.shape)
    return ((joints + noise) @ FROM_CAMERA).astype(np.float32)


def synthetic(clips_per_label: int = 5, labels: Sequence[str] = tuple(MOTIONS), seed: int = 0) -> GestureDataset:
    """Return a synthetic dataset: a posed hand that swipes, grabs, rotates and shakes, under SHREC'17's label names."""
    targets = np.repeat(np.arange(len(labels)), clips_per_label)
    clips = [create_synthetic_clip(labels[target], (seed, index)) for index, target in enumerate(targets.tolist())]
    return GestureDataset(clips, targets, labels, name="synthetic")
