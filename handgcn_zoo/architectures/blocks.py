"""Building blocks and argument types that several architectures share."""

import random
from typing import Annotated

from keras import layers, ops
from pydantic import Field

from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.dropout import Dropout
from handgcn_zoo.layers.normalization import create_batch_norm
from handgcn_zoo.layers.temporal_conv import TemporalConv

Rate = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=64)]
"""A number of blocks, kernels or taps."""
Width = Annotated[int, Field(ge=1, le=512)]
"""The channel count of a network's first blocks."""


def apply_dropout(x: Tensor, rate: float, name: str, whole_channels: bool = False) -> Tensor:
    """Apply dropout, unless `rate` is 0. `whole_channels` uses one mask for every step of a sequence."""
    if not rate:
        return x
    noise_shape = None
    if whole_channels:
        noise_shape = tuple(1 if axis == 1 else None for axis in range(len(x.shape)))
    return Dropout(rate, noise_shape, seed=random.randint(1, 10**9), name=name)(x)


def normalize_input(x: Tensor, dropout: float) -> Tensor:
    """Batch-normalise every channel of every joint separately, then apply dropout."""
    frame_count, joint_count, channels = x.shape[1:]
    x = ops.reshape(x, (-1, frame_count, joint_count * channels))
    x = create_batch_norm("input_norm", dtype="float32")(x)
    x = apply_dropout(x, dropout, "input_dropout")
    return ops.reshape(x, (-1, frame_count, joint_count, channels))


def add_shortcut(x: Tensor, residual: Tensor, stride: int, name: str) -> Tensor:
    """Return `relu(x + residual)`, with `residual` projected if `x` has another width or a `stride`."""
    filters = x.shape[-1]
    if residual.shape[-1] != filters or stride != 1:
        residual = TemporalConv(filters, stride=stride, use_bias=True, name=name)(residual)
    return add_relu(x, residual)


def add_relu(x: Tensor, residual: Tensor) -> Tensor:
    """Return `relu(x + residual)`. Unlike `+`, the `Add` layer casts both operands to the model's precision."""
    return ops.relu(layers.Add()([x, residual]))
