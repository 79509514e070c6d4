"""The custom gradients, against the backend's automatic differentiation."""

import keras
import numpy as np
import pytest
from keras import ops

from handgcn_zoo import layers
from handgcn_zoo.layers import dagc
from handgcn_zoo.layers.normalization import create_batch_norm
from tests.layers.support import create_noise, randomize_weights

pytestmark = pytest.mark.backend


def compute_weight_updates(layer):
    """Return one gradient descent step's updates to the weights of `layer` and of a layer before it."""
    model = keras.Sequential([keras.Input((5, 22, 3)), keras.layers.Dense(4, activation="tanh"), layer])
    randomize_weights(model)
    initial_weights = model.get_weights()
    model.compile(keras.optimizers.SGD(1.0), "mse")
    model.train_on_batch(create_noise(2, 5, 22, 3), create_noise(2, 5, 22, 4))
    return np.concatenate([(new - old).ravel() for new, old in zip(model.get_weights(), initial_weights, strict=True)])


def test_batch_norm_gradient_matches_keras():
    expected = compute_weight_updates(keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5))
    np.testing.assert_allclose(compute_weight_updates(create_batch_norm("norm")), expected, atol=1e-5)


def test_channel_aggregation_gradient_matches_einsum(monkeypatch):
    def aggregate_with_einsum(adjacencies, values, training):
        stacked = ops.reshape(ops.stack(adjacencies), (3, -1, 4, 22, 22))
        return ops.einsum("sbcuw,btwsc->btuc", stacked, ops.reshape(values, (-1, 5, 22, 3, 4)))

    actual = compute_weight_updates(layers.DAGC(4))
    monkeypatch.setattr(dagc, "_aggregate_by_channel", aggregate_with_einsum)
    np.testing.assert_allclose(actual, compute_weight_updates(layers.DAGC(4)), rtol=1e-3, atol=1e-4)
