"""Dynamic attention graph convolution (STDA-GCN, section 3.2)."""

from typing import Any

import keras
import numpy as np
from keras import ops

from handgcn_zoo.layers.base import (
    Shape,
    Tensor,
    check_adjacency_shape,
    custom_gradient,
    matmul,
    report_attention_map,
    serializable,
)
from handgcn_zoo.layers.dynamic_conv import KernelMixer, apply_kernel
from handgcn_zoo.skeletons.graph import create_spatial_subsets


@serializable
class DAGC(keras.layers.Layer):
    """Graph convolution with an adjacency for each channel and one for each frame, summed over subsets.

    For a subset with base adjacency `A`, queries `q` of the time-averaged input, and values `v`:

        channel-wise[u, w, c] = A[u, w] + alpha * expand(tanh(q[u] - q[w]))[c]
        frame-wise[t, u, w]   = tanh(mean(v[t, u]) - mean(v[t, w]))
        y[t, u, c]            = sum over w of (beta * channel-wise + gamma * frame-wise) * v[t, w, c]

    Args:
        filters: Output channels.
        adjacency: `(subsets, joints, joints)`, the initial `A`. The default is the hand's three subsets.
        kernels: Kernels in each of the three 1x1 convolutions. 1 makes them static, which is TD-GCN's layer.
    """

    def __init__(self, filters: int, adjacency: Any = None, kernels: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.kernel_count = kernels
        self.initial_adjacency = np.asarray(create_spatial_subsets() if adjacency is None else adjacency, np.float32)

    def build(self, input_shape: Shape) -> None:
        check_adjacency_shape(self, self.initial_adjacency, input_shape)
        subset_count = len(self.initial_adjacency)
        channels = input_shape[-1]
        self.query_channels = max(channels // 8, 8)

        def build_mixer(name: str, input_channels: int, filters: int) -> KernelMixer:
            mixer = KernelMixer(
                input_channels, subset_count * filters, self.kernel_count, name=name, dtype=self.dtype_policy
            )
            mixer.build((None, channels))
            return mixer

        def add_scalar(name: str, value: float) -> keras.Variable:
            return self.add_weight(shape=(), initializer=keras.initializers.Constant(value), name=name)

        self.query = build_mixer("query", channels, self.query_channels)
        self.value = build_mixer("value", channels, self.filters)
        self.expand = build_mixer("expand", self.query_channels, self.filters)
        self.adjacency = self.add_weight(shape=self.initial_adjacency.shape, initializer="zeros", name="adjacency")
        self.adjacency.assign(self.initial_adjacency)
        self.alpha = add_scalar("alpha", 0.0)
        self.beta = add_scalar("beta", 0.5)
        self.gamma = add_scalar("gamma", 0.1)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        """Map `(batch, frames, joints, channels)` to `(batch, frames, joints, filters)`."""
        time_average = ops.mean(x, axis=1)
        pooled = ops.mean(time_average, axis=1)
        value_kernel, value_bias = self.value(pooled, training=training)
        query_kernel, query_bias = self.query(pooled, training=training)
        # The relations are antisymmetric and average to 0, so their kernel is chosen from the layer's input.
        expand_kernel, expand_bias = self.expand(pooled, training=training)

        values, value_means = _compute_values(x, value_kernel, value_bias, self.filters)
        queries = apply_kernel(time_average, query_kernel, query_bias)
        channel_adjacencies = _compute_channel_adjacencies(
            queries, self.beta * self.adjacency, self.beta * self.alpha, expand_kernel, expand_bias
        )
        frame_adjacency = self.gamma * _compute_frame_adjacency(value_means)
        report_attention_map(self, "adjacency", lambda: _stack_channel_adjacencies(channel_adjacencies, self.filters))
        report_attention_map(self, "frame_adjacency", lambda: _split_frame_adjacency(frame_adjacency))
        channel_term = _aggregate_by_channel(channel_adjacencies, values, training)
        frame_term = _aggregate_by_frame(frame_adjacency, values, self.filters)
        return channel_term + frame_term

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.filters)

    def get_config(self) -> dict[str, Any]:
        config = {"filters": self.filters, "adjacency": self.initial_adjacency.tolist(), "kernels": self.kernel_count}
        return super().get_config() | config


def _stack_channel_adjacencies(adjacencies: list[Tensor], filters: int) -> Tensor:
    """Map each subset's `[(b c), u, w]` to `[b, s, c, u, w]`."""
    by_clip = [ops.reshape(adjacency, (-1, filters, *adjacency.shape[1:])) for adjacency in adjacencies]
    return ops.stack(by_clip, axis=1)


def _split_frame_adjacency(adjacency: Tensor) -> Tensor:
    """Map `[b, t, u, (w s)]` to `[b, s, t, u, w]`."""
    _, frame_count, joint_count, column_count = ops.shape(adjacency)
    adjacency = ops.reshape(adjacency, (-1, frame_count, joint_count, joint_count, column_count // joint_count))
    return ops.transpose(adjacency, (0, 4, 1, 2, 3))


# Each function below is one line of the equations, with s for the subsets. They are matrix products because
# `einsum`, although shorter, trains 1.4 to 2.7 times slower on a CPU.


def _compute_values(x: Tensor, kernel: Tensor, bias: Tensor, filters: int) -> tuple[Tensor, Tensor]:
    """Return `v[b, t, w, (s c)]` and its mean over c, `[b, t, w, s]`."""
    # v is the largest tensor here. A channel of ones adds its bias, and the mean kernel gives its mean, without
    # another pass over it.
    x = ops.pad(x, [(0, 0), (0, 0), (0, 0), (0, 1)], constant_values=1)
    kernel = ops.concatenate([kernel, bias], axis=-2)
    subset_kernels = ops.reshape(kernel, (-1, *kernel.shape[1:-1], kernel.shape[-1] // filters, filters))
    mean_kernel = ops.mean(subset_kernels, axis=-1)
    return apply_kernel(x, kernel), apply_kernel(x, mean_kernel)


def _compute_frame_adjacency(means: Tensor) -> Tensor:
    """Return `tanh(means[b, t, u, s] - means[b, t, w, s])` as `[b, t, u, (w s)]`."""
    _, frame_count, joint_count, subset_count = ops.shape(means)
    target_means = ops.tile(means, (1, 1, 1, joint_count))
    source_means = ops.reshape(means, (-1, frame_count, 1, joint_count * subset_count))
    return ops.tanh(target_means - source_means)


def _compute_channel_adjacencies(
    queries: Tensor, base: Tensor, alpha: Tensor, kernel: Tensor, bias: Tensor
) -> list[Tensor]:
    """Return `base[s, u, w] + alpha * expand(tanh(q[u] - q[w]))[c]` as `[(b c), u, w]` for each s."""
    subset_count, joint_count = base.shape[:2]
    queries = ops.transpose(queries, (0, 2, 1))
    relations = ops.tanh(ops.expand_dims(queries, 3) - ops.expand_dims(queries, 2))
    relations = ops.reshape(relations, (-1, subset_count, kernel.shape[-2], joint_count**2))
    # The bias and the base are appended as two more relations, so that one product writes the large result once.
    ones = ops.ones_like(relations[:, :, :1])
    base = ops.reshape(base, (subset_count, 1, joint_count**2))
    relations = ops.concatenate([relations, ones, ones * base], axis=2)
    kernel = ops.concatenate([kernel * alpha, bias * alpha, ops.ones_like(bias)], axis=-2)
    kernel = ops.swapaxes(kernel, -1, -2) * ones[:, 0, :, :1]  # The ones give a static kernel a batch axis.
    subset_kernels = ops.split(kernel, subset_count, axis=1)
    subset_relations = ops.unstack(relations, axis=1)
    adjacencies = [matmul(*pair) for pair in zip(subset_kernels, subset_relations, strict=True)]
    return [ops.reshape(adjacency, (-1, joint_count, joint_count)) for adjacency in adjacencies]


def _aggregate_by_frame(adjacency: Tensor, values: Tensor, filters: int) -> Tensor:
    """Return `einsum("btuws,btwsc->btuc", adjacency, values)`."""
    values = ops.reshape(values, (-1, ops.shape(values)[1], adjacency.shape[-1], filters))
    return matmul(adjacency, values)


def _aggregate_by_channel(adjacencies: list[Tensor], values: Tensor, training: bool) -> Tensor:
    """Return `einsum("sbcuw,btwsc->btuc", adjacencies, values)`."""
    _, frame_count, joint_count, channels = ops.shape(values)
    subset_count = len(adjacencies)
    filters = channels // subset_count

    def sum_products(*inputs: Tensor) -> tuple[Tensor, Any]:
        """Map each subset's `v[(b c), t, w]`, followed by each subset's `[(b c), u, w]`, to `[(b c), t, u]`."""
        subset_values = inputs[:subset_count]
        subset_adjacencies = inputs[subset_count:]

        def compute_gradients(upstream: Tensor) -> list[Tensor]:
            # XLA on a CPU is several times slower with a transposed left side. The reshapes make it transpose first.
            transposed = ops.reshape(upstream, (-1, filters, frame_count, joint_count))
            transposed = ops.swapaxes(transposed, 2, 3)
            transposed = ops.reshape(transposed, (-1, joint_count, frame_count))
            value_gradients = [matmul(upstream, adjacency) for adjacency in subset_adjacencies]
            adjacency_gradients = [matmul(transposed, value) for value in subset_values]
            return value_gradients + adjacency_gradients

        pairs = zip(subset_values, subset_adjacencies, strict=True)
        products = [matmul(value, ops.swapaxes(adjacency, 1, 2)) for value, adjacency in pairs]
        return sum(products[1:], products[0]), compute_gradients

    values = ops.reshape(values, (-1, frame_count * joint_count, channels))
    channels_first = (ops.transpose(value, (0, 2, 1)) for value in ops.split(values, subset_count, axis=-1))
    subset_values = [ops.reshape(value, (-1, frame_count, joint_count)) for value in channels_first]
    if training:
        y = custom_gradient(sum_products)(*subset_values, *adjacencies)
    else:  # LiteRT cannot convert a custom gradient.
        y, _ = sum_products(*subset_values, *adjacencies)
    y = ops.reshape(y, (-1, filters, frame_count * joint_count))
    y = ops.transpose(y, (0, 2, 1))
    return ops.reshape(y, (-1, frame_count, joint_count, filters))
