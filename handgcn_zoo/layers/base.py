"""Types and operations that the layers share."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
from keras import ops

from handgcn_zoo.utils.context import use_value

Tensor = Any
"""A tensor of the running backend, or a symbolic Keras tensor."""
Shape = tuple[Any, ...]

serializable = keras.saving.register_keras_serializable("handgcn_zoo")

HEAD_NAME = "head"
"""The name of each member's final dense layer."""

_flop_counts: ContextVar[list[int] | None] = ContextVar("flop_counts", default=None)

AttentionRecord = tuple[keras.Layer, str, Tensor]
"""A layer, the name of one of its attention maps, and that map."""
_attention_records: ContextVar[list[AttentionRecord] | None] = ContextVar("attention_records", default=None)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """Return `left @ right`. The layers use it for every matrix product, so that `record_flops` sees them all."""
    result = ops.matmul(left, right)
    flop_counts = _flop_counts.get()
    if flop_counts is not None:
        flop_counts.append(2 * math.prod(result.shape) * left.shape[-1])
    return result


@contextmanager
def record_flops() -> Iterator[list[int]]:
    """Yield a list that receives the FLOPs (two for each multiply-add) of every eager `matmul` in the block."""
    flop_counts: list[int] = []
    with use_value(_flop_counts, flop_counts):
        yield flop_counts


def report_attention_map(layer: keras.Layer, name: str, compute_map: Callable[[], Tensor]) -> None:
    """Pass a map to `record_attention_maps`. Outside it, `compute_map` is not called."""
    records = _attention_records.get()
    if records is not None:
        records.append((layer, name, compute_map()))


@contextmanager
def record_attention_maps() -> Iterator[list[AttentionRecord]]:
    """Yield a list that receives the attention maps of every layer that is called in the block."""
    records: list[AttentionRecord] = []
    with use_value(_attention_records, records):
        yield records


def count_positions(x: Tensor) -> Tensor:
    """Return the product of the inner axes of `(batch, ..., channels)`; a tensor if the frame count is unknown."""
    return math.prod(ops.shape(x)[1:-1])


def create_constant(values: Any, like: Tensor) -> Tensor:
    """Return `values` as a tensor of `like`'s dtype."""
    return ops.cast(ops.convert_to_tensor(values), like.dtype)


def check_adjacency_shape(layer: keras.Layer, adjacency: Any, input_shape: Shape) -> None:
    """Raise unless `input_shape` has four axes and the joint count of `adjacency`."""
    if len(input_shape) != 4 or adjacency.shape[1:] != (input_shape[2], input_shape[2]):
        raise ValueError(
            f"{type(layer).__name__} takes (batch, frames, joints, channels) and an adjacency of "
            f"(subsets, joints, joints), got {input_shape} and {adjacency.shape}. See `layers.adjacency`."
        )


def custom_gradient(function: Callable[..., tuple[Tensor, Callable[[Tensor], Sequence[Tensor]]]]) -> Any:
    """Like `ops.custom_gradient`, but the gradient function gets only the output's gradient on every backend."""

    def compute_output(*inputs: Tensor) -> tuple[Tensor, Any]:
        output, compute_gradients = function(*inputs)

        def compute_input_gradients(*arguments: Tensor, upstream: Tensor = None) -> tuple[Tensor, ...]:
            # PyTorch passes the inputs and `upstream`. The other backends pass only the output's gradient.
            output_gradient = arguments[0] if upstream is None else upstream
            return tuple(compute_gradients(output_gradient))

        return output, compute_input_gradients

    return ops.custom_gradient(compute_output)


class FullPrecision(keras.layers.Layer):
    """A layer that computes in float32 under any policy: 16 bits cannot resolve a millimetre at half a metre."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
