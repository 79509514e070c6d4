import keras
import numpy as np
import pytest

from handgcn_zoo.layers.dropout import Dropout

pytestmark = pytest.mark.backend
ONES = np.ones((50, 40, 100), np.float32)


def apply_layer(layer):
    return keras.ops.convert_to_numpy(layer(ONES, training=True))


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_masks_have_the_rate_and_are_independent(rate):
    layer = Dropout(rate, seed=1)
    first = apply_layer(layer)
    second = apply_layer(layer)
    next_seed = apply_layer(Dropout(rate, seed=2))
    np.testing.assert_allclose(np.unique(first), [0, 1 / (1 - rate)], rtol=1e-6)
    assert np.mean(first == 0) == pytest.approx(rate, abs=0.005)
    shifted = [np.roll(first, 1, axis) for axis in range(3)]
    correlations = np.corrcoef([mask.ravel() for mask in (first, second, next_seed, *shifted)])
    np.testing.assert_allclose(correlations, np.eye(6), atol=0.015)


def test_a_noise_shape_shares_the_mask_and_inference_drops_nothing():
    layer = Dropout(0.5, (None, 1, None), seed=1)
    output = apply_layer(layer)
    assert np.ptp(output, axis=1).max() == 0
    assert np.ptp(output, axis=0).min() == 2
    np.testing.assert_array_equal(keras.ops.convert_to_numpy(layer(ONES)), ONES)
