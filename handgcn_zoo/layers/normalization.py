"""Batch normalisation with an explicit gradient, which saves a training step several passes over memory."""

from typing import Any

import keras
from keras import ops

from handgcn_zoo.layers.base import Tensor, custom_gradient, serializable


@serializable
class BatchNormalization(keras.layers.BatchNormalization):
    """Keras's layer over the last axis. It keeps that name, under which `.keras` files store its weights."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        """Keep the shape."""
        if not (training and self.trainable):
            return super().call(inputs)
        rows = ops.reshape(ops.cast(inputs, "float32"), (-1, inputs.shape[-1]))
        mean = ops.mean(ops.stop_gradient(rows), axis=0)
        centred = rows - mean
        variance = ops.mean(ops.square(ops.stop_gradient(centred)), axis=0)
        for moving_average, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving_average.assign(moving_average * self.momentum + value * (1 - self.momentum))
        gamma = ops.cast(self.gamma, "float32")
        beta = ops.cast(self.beta, "float32")
        y = _scale_and_shift(centred, ops.rsqrt(variance + self.epsilon), gamma, beta)
        y = ops.reshape(y, (-1, *ops.shape(inputs)[1:]))
        return ops.cast(y, self.compute_dtype)


@custom_gradient
def _scale_and_shift(centred: Tensor, inverse_std: Tensor, gamma: Tensor, beta: Tensor) -> tuple[Tensor, Any]:
    """Return the output, and a gradient for `centred` that includes its effect on the mean and the variance."""
    scale = gamma * inverse_std

    def compute_gradients(upstream: Tensor) -> tuple[Tensor, ...]:
        beta_gradient = ops.sum(upstream, axis=0)
        gamma_gradient = ops.sum(upstream * centred, axis=0) * inverse_std
        scale_per_row = scale / ops.cast(ops.shape(upstream)[0], "float32")
        variance_term = centred * (scale_per_row * gamma_gradient * inverse_std)
        mean_term = scale_per_row * beta_gradient
        input_gradient = upstream * scale - (variance_term + mean_term)
        return input_gradient, ops.zeros_like(inverse_std), gamma_gradient, beta_gradient

    return centred * scale + beta, compute_gradients


def create_batch_norm(name: str, gamma: float = 1.0, **kwargs: Any) -> BatchNormalization:
    """Return batch normalisation with the papers' (PyTorch's) momentum and epsilon."""
    initializer = keras.initializers.Constant(gamma)
    return BatchNormalization(momentum=0.9, epsilon=1e-5, gamma_initializer=initializer, name=name, **kwargs)
