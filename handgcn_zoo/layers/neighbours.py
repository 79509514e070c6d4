"""The aggregation step of a graph convolution."""

from typing import Any, Literal

import keras
import numpy as np
from keras import ops

from handgcn_zoo.layers.base import Shape, Tensor, check_adjacency_shape, matmul, serializable


@serializable
class Neighbours(keras.layers.Layer):
    """Sums each node's neighbours under every subset of a graph. A 1x1 convolution after it is a graph convolution.

    Args:
        adjacency: `(subsets, nodes, nodes)`.
        learn: `"importance"` learns a weight for each existing edge, as ST-GCN does; `"all"` learns every entry;
            `"nothing"` keeps the graph fixed.
    """

    def __init__(
        self, adjacency: Any, learn: Literal["importance", "all", "nothing"] = "importance", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if learn not in ("importance", "all", "nothing"):
            raise ValueError(f'learn must be "importance", "all" or "nothing", got {learn!r}.')
        self.initial_adjacency = np.asarray(adjacency, np.float32)
        self.learn = learn

    def build(self, input_shape: Shape) -> None:
        check_adjacency_shape(self, self.initial_adjacency, input_shape)
        if self.learn != "nothing":
            self.change = self.add_weight(shape=self.initial_adjacency.shape, initializer="zeros", name="adjacency")

    def effective_adjacency(self) -> Tensor:
        """Return the `(subsets, nodes, nodes)` adjacency, including its learned part."""
        adjacency = ops.convert_to_tensor(self.initial_adjacency, self.compute_dtype)
        if self.learn == "importance":
            return adjacency + adjacency * self.change
        if self.learn == "all":
            return adjacency + self.change
        return adjacency

    def call(self, x: Tensor) -> Tensor:
        """Map `(batch, frames, nodes, channels)` to `(batch, frames, nodes, subsets * channels)`."""
        adjacency = ops.transpose(self.effective_adjacency(), (1, 0, 2))
        adjacency = ops.reshape(adjacency, (-1, x.shape[2]))
        output_shape = self.compute_output_shape(ops.shape(x))
        return ops.reshape(matmul(adjacency, x), (-1, *output_shape[1:]))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], len(self.initial_adjacency) * input_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"adjacency": self.initial_adjacency.tolist(), "learn": self.learn}
