"""Multi-scale temporal convolution (TD-GCN's, and STDA-GCN's section 3.4)."""

from functools import reduce
from typing import Any

import keras
from keras import ops

from handgcn_zoo.layers.base import Shape, Tensor, serializable
from handgcn_zoo.layers.dynamic_conv import DynamicConv
from handgcn_zoo.layers.normalization import create_batch_norm
from handgcn_zoo.layers.temporal_conv import TemporalConv, compute_strided_shape, extract_taps

BRANCH_COUNT = 4


@serializable
class MultiScaleTemporal(keras.layers.Layer):
    """Four concatenated branches, each a quarter of the output and each starting with a 1x1 convolution.

    These feed a temporal convolution at dilation 1, one at dilation 2, max pooling over three frames, and the identity.

    Args:
        filters: Output channels; a multiple of 4.
        kernel_size: Frames that the two temporal kernels cover; odd.
        stride: Stride over frames.
        kernels: Kernels in the 1x1 convolutions. 4 is STDA-GCN's DATC, and 1 is TD-GCN's static layer.
    """

    def __init__(self, filters: int, kernel_size: int = 5, stride: int = 1, kernels: int = 4, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if filters % BRANCH_COUNT:
            raise ValueError(f"filters must be a multiple of 4, one quarter for each branch, got {filters}.")
        self.filters = filters
        self.branch_filters = filters // BRANCH_COUNT
        self.stride = stride
        self.is_dynamic = kernels > 1
        policy = self.dtype_policy
        # One product serves all four branches' 1x1 convolutions.
        if self.is_dynamic:
            self.entry = DynamicConv(filters, kernels, name="entry", dtype=policy)
            self.entry_norm = create_batch_norm("entry_norm", dtype=policy)
        else:
            self.entry = TemporalConv(filters, use_bias=True, name="entry", dtype=policy)
        self.near = TemporalConv(self.branch_filters, kernel_size, stride, 1, use_bias=True, name="near", dtype=policy)
        self.far = TemporalConv(self.branch_filters, kernel_size, stride, 2, use_bias=True, name="far", dtype=policy)
        self.peak_norm = create_batch_norm("peak_norm", dtype=policy)

    def build(self, input_shape: Shape) -> None:
        self.entry.build(input_shape)
        if self.is_dynamic:
            self.entry_norm.build((*input_shape[:-1], self.filters))
        for branch in (self.near, self.far, self.peak_norm):
            branch.build((*input_shape[:-1], self.branch_filters))

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        """Map `(batch, frames, joints, channels)` to `(batch, ceil(frames / stride), joints, filters)`."""
        x = self.entry(x, training=training)
        if self.is_dynamic:
            x = self.entry_norm(x, training=training)
        near, far, pooled, identity = ops.split(x, BRANCH_COUNT, axis=-1)
        near = self.near(ops.relu(near), training=training)
        far = self.far(ops.relu(far), training=training)
        # No value is negative after the ReLU, so the zero padding does not change the maximum.
        pooled = reduce(ops.maximum, extract_taps(ops.relu(pooled), 3, self.stride))
        pooled = self.peak_norm(pooled, training=training)
        (identity,) = extract_taps(identity, 1, self.stride)
        return ops.concatenate([near, far, pooled, identity], axis=-1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return compute_strided_shape(input_shape, self.stride, self.filters)
