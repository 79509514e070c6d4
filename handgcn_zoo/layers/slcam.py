"""Salient location channel attention (STDA-GCN, section 3.3)."""

from typing import Any

import keras
from keras import ops

from handgcn_zoo.layers.base import Shape, Tensor, count_positions, matmul, report_attention_map, serializable
from handgcn_zoo.layers.dynamic_conv import apply_kernel

TIE_TOLERANCE = 1e-3
"""Positions whose saliency lies within this fraction of the top-k threshold are selected partially."""


@serializable
class SLCAM(keras.layers.Layer):
    """Channel attention from the most salient positions (Eq. 7-9), then a gate from a graph of channels (Eq. 11-13).

    Args:
        positions: The paper's k: how many (frame, joint) positions make the keys.
        ratio: Width of the queries and values, as a fraction of the channels.
        gate_ratio: Width of the channel graph (AGCM), as a fraction of the channels.
    """

    def __init__(self, positions: int = 8, ratio: float = 0.5, gate_ratio: float = 0.25, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.top_k = positions
        self.ratio = ratio
        self.gate_ratio = gate_ratio

    def build(self, input_shape: Shape) -> None:
        channels = input_shape[-1]
        inner_channels = max(int(channels * self.ratio), 1)
        vertex_count = max(int(channels * self.gate_ratio), 1)

        def add_weight(name: str, shape: Shape, initializer: Any = "glorot_uniform") -> keras.Variable:
            return self.add_weight(shape=shape, initializer=initializer, name=name)

        self.query = add_weight("query", (channels, inner_channels))
        self.query_bias = add_weight("query_bias", (inner_channels,), "zeros")
        self.value = add_weight("value", (channels, inner_channels))
        self.value_bias = add_weight("value_bias", (inner_channels,), "zeros")
        self.merge = add_weight("merge", (inner_channels, channels), "zeros")
        self.merge_bias = add_weight("merge_bias", (channels,), "zeros")
        self.squeeze = add_weight("squeeze", (channels, vertex_count))
        self.expand = add_weight("expand", (vertex_count, channels))
        self.self_scale = add_weight("self_scale", (), "ones")
        self.graph_scale = add_weight("graph_scale", (), "ones")
        self.adjacency = add_weight("adjacency", (vertex_count, vertex_count), keras.initializers.Constant(1e-6))

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, ..., channels)` to the same shape."""
        rows = ops.reshape(x, (-1, count_positions(x), x.shape[-1]))
        candidates, selection_weights = self.select(rows)
        report_attention_map(self, "positions", lambda: _compute_selection_map(candidates, selection_weights, x))
        y = rows + self._compute_attention(rows, candidates, selection_weights)
        y = y * ops.expand_dims(self._compute_gate(y), 1)
        return ops.reshape(y, (-1, *ops.shape(x)[1:]))

    def _compute_attention(self, rows: Tensor, candidates: Tensor, selection_weights: Tensor) -> Tensor:
        """Map `(batch, positions, channels)` to the residual of Eq. 7-9, of the same shape."""
        # Projecting the few selected rows again keeps the gradient from passing through every query.
        keys = apply_kernel(matmul(candidates, rows), self.query, self.query_bias)
        weighted_keys = ops.transpose(keys * selection_weights, (0, 2, 1))
        attention_weights = ops.softmax(matmul(weighted_keys, keys) / keys.shape[-1])
        values = apply_kernel(rows, self.value, self.value_bias)
        return apply_kernel(matmul(values, attention_weights), self.merge, self.merge_bias)

    def _compute_gate(self, rows: Tensor) -> Tensor:
        """Map `(batch, positions, channels)` to the gate of Eq. 11-13, `(batch, channels)`."""
        vertices = matmul(ops.mean(rows, axis=1), self.squeeze)
        # A0 is the identity, so A0 * A1 only scales each vertex by its own attention.
        self_term = vertices * ops.softmax(vertices * self.self_scale)
        neighbour_term = matmul(vertices, self.adjacency)
        hidden = ops.relu((self_term + neighbour_term) * self.graph_scale)
        return ops.sigmoid(matmul(hidden, self.expand))

    def select(self, flat: Tensor) -> tuple[Tensor, Tensor]:
        """Select the salient positions of `(batch, positions, channels)`.

        Returns:
            One-hot candidates, `(batch, candidates, positions)`, and the weight of each, `(batch, candidates, 1)`:
            1 for the top k and 0 for the rest. Near ties split their weight, since otherwise a backend's rounding
            would choose between them and change the result.
        """
        position_count = ops.shape(flat)[1]
        k = self.top_k
        candidate_count = 2 * k
        queries = ops.stop_gradient(apply_kernel(flat, self.query, self.query_bias))
        saliency = ops.sum(ops.square(ops.cast(queries, "float32")), axis=-1)
        if not isinstance(position_count, int) or position_count < candidate_count:
            saliency = ops.pad(saliency, [(0, 0), (0, candidate_count)])  # These candidates match no position.
        saliency, indices = ops.top_k(saliency, candidate_count)
        threshold = (saliency[:, k - 1 : k] + saliency[:, k : k + 1]) / 2
        margins = (saliency - threshold) / (TIE_TOLERANCE * threshold + 1e-12)
        weights = ops.clip(0.5 + margins, 0, 1)
        weights = weights * k / ops.sum(weights, axis=1, keepdims=True)
        weights = ops.where(threshold > 0, weights, ops.sign(saliency))
        candidates = ops.equal(ops.expand_dims(indices, -1), ops.arange(position_count, dtype="int32"))
        return ops.cast(candidates, flat.dtype), ops.cast(ops.expand_dims(weights, -1), flat.dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


def _compute_selection_map(candidates: Tensor, selection_weights: Tensor, x: Tensor) -> Tensor:
    """Return the weight of each position of `x`, in its shape without the channels."""
    position_weights = ops.sum(candidates * selection_weights, axis=1)
    return ops.reshape(position_weights, (-1, *ops.shape(x)[1:-1]))
