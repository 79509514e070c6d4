import keras
import numpy as np
import pytest

from handgcn_zoo.training.config import Training
from handgcn_zoo.training.optimizers import compile_network

pytestmark = pytest.mark.backend
RNG = np.random.default_rng(0)
INPUT_BATCHES = RNG.normal(size=(3, 8, 4)).astype(np.float32)
TARGET_BATCHES = RNG.normal(size=(3, 8, 2)).astype(np.float32)


def train_kernel(optimizer, sharpness):
    """Train a linear layer on each batch, and return its kernel."""
    network = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2, use_bias=False, kernel_initializer="ones")])
    compile_network(network, Training(weight_decay=0, optimizer=optimizer, sharpness=sharpness), 0.1, "mse", "mae")
    calls_per_batch = 2 if sharpness else 1
    for x, y in zip(INPUT_BATCHES, TARGET_BATCHES, strict=True):
        for _ in range(calls_per_batch):
            network.train_on_batch(x, y)
    return network.get_weights()[0]


def test_each_step_uses_the_gradient_at_the_perturbed_weights():
    kernel = np.ones((4, 2))
    velocity = 0
    for x, y in zip(INPUT_BATCHES, TARGET_BATCHES, strict=True):
        gradient = x.T @ (x @ kernel - y) / 8
        perturbed_kernel = kernel + 0.5 * gradient / np.linalg.norm(gradient)
        gradient = x.T @ (x @ perturbed_kernel - y) / 8
        velocity = 0.9 * velocity - 0.1 * gradient
        kernel += 0.9 * velocity - 0.1 * gradient
    np.testing.assert_allclose(train_kernel("sgd", sharpness=0.5), kernel, atol=1e-5)


@pytest.mark.parametrize("optimizer", ["adamw", "adam", "muon"])
def test_a_negligible_radius_matches_the_base_optimizer(optimizer):
    expected = train_kernel(optimizer, sharpness=0)
    np.testing.assert_allclose(train_kernel(optimizer, sharpness=1e-6), expected, atol=1e-4)


def test_float16_is_rejected():
    with pytest.raises(ValueError, match="mixed_bfloat16"):
        Training(sharpness=0.5, precision="mixed_float16")
