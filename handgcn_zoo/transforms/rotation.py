"""Rotation by rotation vectors: the direction is the axis, and the norm is the right-handed angle in degrees."""

import numpy as np

from handgcn_zoo.utils.typing import Array


def create_rotation_matrices(rotation_vectors: Array) -> Array:
    """Map `(..., 3)` rotation vectors to `(..., 3, 3)` float32 matrices that act on column vectors."""
    from scipy.spatial.transform import Rotation  # The import takes 0.3 s, and inference never rotates.

    rotations = Rotation.from_rotvec(rotation_vectors.reshape(-1, 3), degrees=True)
    return rotations.as_matrix().astype(np.float32).reshape(*rotation_vectors.shape, 3)


def rotate_points(points: Array, rotation_vectors: Array) -> Array:
    """Rotate `(..., points, 3)` about the origin by `(..., 3)` rotation vectors. The leading axes broadcast."""
    matrices = create_rotation_matrices(rotation_vectors)
    return (points @ matrices.swapaxes(-1, -2)).astype(np.float32)


def normalize_vector(vector: Array) -> Array:
    """Return `vector` with norm 1, as float32. A zero vector stays zero."""
    return (vector / (np.linalg.norm(vector) + 1e-9)).astype(np.float32)
