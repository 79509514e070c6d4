import numpy as np
import pytest

from handgcn_zoo.transforms.rotation import create_rotation_matrices, rotate_points


@pytest.mark.parametrize(
    ("rotation_vector", "expected"),
    [
        ((0, 0, 0), np.eye(3)),
        ((0, 0, 90), [[0, -1, 0], [1, 0, 0], [0, 0, 1]]),
        ((60, 0, 0), [[1, 0, 0], [0, 0.5, -(3**0.5) / 2], [0, 3**0.5 / 2, 0.5]]),
        # 120 degrees about the diagonal maps x to y, y to z and z to x. Euler angles would not.
        (np.full(3, 120 / 3**0.5), [[0, 0, 1], [1, 0, 0], [0, 1, 0]]),
    ],
)
def test_rotation_matrices_match_analytic_values(rotation_vector, expected):
    matrices = create_rotation_matrices(np.array([rotation_vector]))
    assert matrices.dtype == np.float32
    np.testing.assert_allclose(matrices, [expected], atol=1e-7)


def test_points_rotate_by_the_right_hand_rule_and_broadcast_over_frames():
    points = np.array([[1, 0, 0], [0, 2, 0]])
    actual = rotate_points(points, np.array([[0, 0, 90], [90, 0, 0]]))
    np.testing.assert_allclose(actual, [[[0, 1, 0], [-2, 0, 0]], [[1, 0, 0], [0, 0, 2]]], atol=1e-7)
