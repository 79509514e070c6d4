"""Convolution over frames, with batch normalisation."""

from typing import Any

import keras
from keras import ops

from handgcn_zoo.layers.base import Shape, Tensor, matmul, serializable
from handgcn_zoo.layers.normalization import create_batch_norm


def extract_taps(x: Tensor, kernel_size: int, stride: int = 1, dilation: int = 1) -> list[Tensor]:
    """Return the `kernel_size` shifted copies of `(batch, frames, ...)` that a centred, zero-padded kernel reads."""
    if kernel_size == stride == 1:
        return [x]
    frame_count = ops.shape(x)[1]
    frame_shape = tuple(x.shape[2:])
    padding = dilation * (kernel_size - 1) // 2
    group_count = _divide_rounding_up(frame_count + 2 * padding, stride)
    end_padding = group_count * stride - frame_count - padding
    x = ops.pad(x, [(0, 0), (padding, end_padding)] + [(0, 0)] * len(frame_shape))
    # TensorFlow's gradient of `x[:, a:b:stride]` copies one element at a time. Unstack and slice copy whole rows.
    phases = [x]
    if stride > 1:
        groups = ops.reshape(x, (-1, group_count, stride, *frame_shape))
        phases = ops.unstack(groups, axis=2)
    tap_shape = (x.shape[0] or -1, _divide_rounding_up(frame_count, stride), *frame_shape)
    taps = []
    for offset in range(0, kernel_size * dilation, dilation):
        group_index, phase_index = divmod(offset, stride)
        start_indices = (0, group_index) + (0,) * len(frame_shape)
        taps.append(ops.slice(phases[phase_index], start_indices, tap_shape))
    return taps


def compute_strided_shape(shape: Shape, stride: int, filters: int) -> Shape:
    """Return the shape of `(batch, frames, ..., channels)` after a stride over frames and a projection to `filters`."""
    frame_count = None if shape[1] is None else _divide_rounding_up(shape[1], stride)
    return (shape[0], frame_count, *shape[2:-1], filters)


def _divide_rounding_up(dividend: Tensor, divisor: int) -> Tensor:
    """Like `math.ceil` of the quotient, but `dividend` may be a tensor."""
    return (dividend + divisor - 1) // divisor


@serializable
class TemporalConv(keras.layers.Layer):
    """A convolution along frames, the same for every joint, then batch normalisation.

    It is one matrix product, so it takes a stride together with a dilation and pads alike on every backend.
    Outside training the normalisation is folded into the kernel.

    Args:
        filters: Output channels.
        kernel_size: Frames that the kernel covers; odd. 1 gives a plain projection.
        stride: Stride over frames, starting with the first.
        dilation: Frames between the kernel's taps.
        gamma: The normalisation's initial scale.
        use_bias: Add a bias before the normalisation, as the papers' networks do.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int = 1,
        stride: int = 1,
        dilation: int = 1,
        gamma: float = 1.0,
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, got {kernel_size}.")
        self.filters = filters
        self.kernel_size = kernel_size
        self.stride = stride
        self.dilation = dilation
        self.use_bias = use_bias
        self.norm = create_batch_norm("norm", gamma, dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        shape = (self.kernel_size * input_shape[-1], self.filters)
        self.kernel = self.add_weight(shape=shape, initializer="he_uniform", name="kernel", autocast=False)
        if self.use_bias:
            self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias", autocast=False)
        self.norm.build((None, self.filters))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        """Map `(batch, frames, ..., channels)` to `(batch, ceil(frames / stride), ..., filters)`."""
        output_shape = self.compute_output_shape(ops.shape(x))
        taps = extract_taps(x, self.kernel_size, self.stride, self.dilation)
        patches = ops.concatenate(taps, axis=-1) if len(taps) > 1 else taps[0]
        patches = ops.reshape(patches, (-1, self.kernel.shape[0]))
        if training and self.norm.trainable:
            y = matmul(patches, ops.cast(self.kernel, x.dtype))
            if self.use_bias:
                y = y + ops.cast(self.bias, x.dtype)
            y = self.norm(y, training=True)
        else:
            kernel, bias = self._fold_normalization()
            y = matmul(patches, ops.cast(kernel, x.dtype)) + ops.cast(bias, x.dtype)
        return ops.reshape(y, (-1, *output_shape[1:]))

    def _fold_normalization(self) -> tuple[Tensor, Tensor]:
        """Return the kernel and bias of the convolution followed by the normalisation with its moving statistics."""
        norm = self.norm
        scale = norm.gamma * ops.rsqrt(norm.moving_variance + norm.epsilon)
        mean = norm.moving_mean - self.bias if self.use_bias else norm.moving_mean
        return self.kernel * scale, norm.beta - mean * scale

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return compute_strided_shape(input_shape, self.stride, self.filters)
