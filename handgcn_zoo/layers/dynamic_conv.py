"""Dynamic convolution (STDA-GCN, Eq. 2-5)."""

import math
from typing import Any

import keras
from keras import ops

from handgcn_zoo.layers.base import Shape, Tensor, count_positions, matmul, report_attention_map, serializable


class KernelMixer(keras.layers.Layer):
    """Computes each clip's kernel and bias from its pooled features (Eq. 2-4).

    With `kernels=1` it is static, and returns one kernel and bias for all clips.
    """

    def __init__(
        self,
        rows: int,
        filters: int,
        kernels: int = 4,
        ratio: float = 0.25,
        temperature: float = 30.0,
        anneal_steps: int = 200,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.input_channels = rows
        self.filters = filters
        self.kernel_count = kernels
        self.ratio = ratio
        self.initial_temperature = temperature
        self.anneal_steps = anneal_steps

    def build(self, input_shape: Shape) -> None:
        kernel_count = self.kernel_count
        # Uniform attention averages the kernels, so each starts sqrt(K) times wider than He initialisation.
        limit = math.sqrt(6 * kernel_count / self.input_channels)
        initializer = keras.initializers.RandomUniform(-limit, limit)
        kernels_shape = (kernel_count * self.input_channels, self.filters)
        self.kernels = self.add_weight(shape=kernels_shape, initializer=initializer, name="kernels")
        self.biases = self.add_weight(shape=(kernel_count, self.filters), initializer="zeros", name="biases")
        if kernel_count > 1:
            channels = input_shape[-1]
            hidden_units = max(int(channels * self.ratio), kernel_count)
            self.squeeze = self.add_weight(shape=(channels, hidden_units), initializer="he_uniform", name="squeeze")
            self.route = self.add_weight(shape=(hidden_units, kernel_count), initializer="glorot_uniform", name="route")
            self.route_bias = self.add_weight(shape=(kernel_count,), initializer="zeros", name="route_bias")
            initializer = keras.initializers.Constant(self.initial_temperature)
            self.temperature = self.add_weight(
                shape=(), initializer=initializer, trainable=False, autocast=False, name="temperature"
            )

    def call(self, pooled: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """Map `(batch, channels)` to `(batch, rows, filters)` and `(batch, 1, filters)`; no batch axis if static."""
        if self.kernel_count == 1:
            return ops.convert_to_tensor(self.kernels), ops.convert_to_tensor(self.biases)
        if training and self.trainable:
            decrement = (self.initial_temperature - 1) / self.anneal_steps
            self.temperature.assign(ops.maximum(self.temperature - decrement, 1.0))
        hidden = ops.relu(matmul(pooled, self.squeeze))
        logits = matmul(hidden, self.route) + self.route_bias
        attention_weights = ops.softmax(logits * ops.cast(1 / self.temperature, logits.dtype))
        report_attention_map(self, f"{self.name}_weights", lambda: attention_weights)
        # Mixing the kernels costs one matmul per clip; mixing their outputs would cost K.
        kernel = matmul(attention_weights, ops.reshape(self.kernels, (self.kernel_count, -1)))
        bias = matmul(attention_weights, self.biases)
        return ops.reshape(kernel, (-1, self.input_channels, self.filters)), ops.expand_dims(bias, 1)


def apply_kernel(x: Tensor, kernel: Tensor, bias: Tensor = None) -> Tensor:
    """Return `x @ kernel + bias` at every position of `(batch, ..., channels)`. `kernel` may have a batch axis."""
    if len(kernel.shape) == 3:
        rows = ops.reshape(x, (-1, count_positions(x), x.shape[-1]))
    else:
        rows = ops.reshape(x, (-1, x.shape[-1]))
    y = matmul(rows, kernel)
    if bias is not None:
        y = y + bias
    return ops.reshape(y, (-1, *ops.shape(x)[1:-1], kernel.shape[-1]))


@serializable
class DynamicConv(keras.layers.Layer):
    """A 1x1 convolution whose kernel is, for each clip, an attention-weighted sum of several.

    The softmax temperature starts high, so that all kernels learn, and anneals to 1 as the layer trains.

    Args:
        filters: Output channels.
        kernels: The paper's K.
        ratio: Width of the attention's hidden layer, as a fraction of the input channels.
        temperature: The initial softmax temperature.
        anneal_steps: Training steps over which it falls to 1.
    """

    def __init__(
        self,
        filters: int,
        kernels: int = 4,
        ratio: float = 0.25,
        temperature: float = 30.0,
        anneal_steps: int = 200,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.mixer_arguments = (kernels, ratio, temperature, anneal_steps)

    def build(self, input_shape: Shape) -> None:
        self.mixer = KernelMixer(
            input_shape[-1], self.filters, *self.mixer_arguments, name="mixer", dtype=self.dtype_policy
        )
        self.mixer.build(input_shape)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        """Map `(batch, ..., channels)` to `(batch, ..., filters)`."""
        rows = ops.reshape(x, (-1, count_positions(x), x.shape[-1]))
        kernel, bias = self.mixer(ops.mean(rows, axis=1), training=training)
        return apply_kernel(x, kernel, bias)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.filters)
