"""A hand's size and chirality."""

from typing import Any

import numpy as np

from handgcn_zoo.skeletons.coordinates import FINGERS, JOINT_COUNT, TO_BONES, TO_CAMERA, WRIST
from handgcn_zoo.utils.typing import Array

_PERMUTATIONS = np.array([(0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1), (1, 0, 2), (2, 1, 0)])
_PERMUTATION_SIGNS = np.array([[1], [1], [1], [-1], [-1], [-1]], np.float32)
"""The six terms of a 3 x 3 determinant. Written as matrix products, it exports to every runtime."""


def compute_hand_size(joints: Array) -> Array:
    """Map `(..., 22, 3)` to three mean bone lengths: about one palm length, and less noisy than a single distance."""
    bones = TO_BONES @ joints @ TO_CAMERA
    return 3 * np.linalg.norm(bones, axis=-1).mean(axis=-1)


def _create_determinant_factors() -> list[Array]:
    """Return a `(66, 6)` matrix for each of three hand vectors, which selects its factor in each determinant term."""
    joints = np.eye(JOINT_COUNT, dtype=np.float32)
    thumb, index_finger, *_, little_finger = FINGERS
    to_index_base = joints[index_finger[0]] - joints[WRIST]
    to_little_base = joints[little_finger[0]] - joints[WRIST]
    flexion = sum(joints[finger[-1]] - joints[finger[0]] for finger in FINGERS)
    flexion += sum(joints[joint] - joints[thumb[0]] for joint in thumb[1:3])

    axes = np.eye(3, dtype=np.float32)
    vectors = np.array([to_index_base, to_little_base, flexion])
    return [np.kron(vector[:, None], axes[:, _PERMUTATIONS[:, row]]) for row, vector in enumerate(vectors)]


_DETERMINANT_FACTORS = _create_determinant_factors()


def compute_chirality(xp: Any, joints: Any) -> Any:
    """Map `(..., 66)` to `(..., 1)`: 1 for a right hand and -1 for a left, by the side that the fingers flex to.

    `xp` is `numpy` or `keras.ops`.
    """
    to_index_base, to_little_base, flexion = (xp.matmul(joints, factors) for factors in _DETERMINANT_FACTORS)
    determinant = xp.matmul(to_index_base * to_little_base * flexion, _PERMUTATION_SIGNS)
    return xp.sign(determinant)
