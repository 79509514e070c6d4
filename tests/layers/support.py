import numpy as np


def create_noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def softmax(logits):
    exponentials = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return exponentials / exponentials.sum(axis=-1, keepdims=True)


def randomize_weights(layer):
    """Assign random weights to a built layer, and return them by name."""
    rng = np.random.default_rng(0)
    weights = {}
    for weight in layer.weights:
        must_be_positive = weight.name in ("moving_variance", "temperature")
        value = rng.uniform(0.5, 2, weight.shape) if must_be_positive else rng.normal(0, 0.4, weight.shape)
        weight.assign(np.float32(value))
        weights[weight.path.removeprefix(f"{layer.name}/")] = value
    return weights
