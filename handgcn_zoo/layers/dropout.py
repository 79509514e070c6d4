"""Dropout whose mask is integer arithmetic on its seed."""

import math

import keras
from keras import ops

from handgcn_zoo.layers.base import Tensor, serializable

_HASH_ROUNDS = ((16, 0x21F0AAAD), (15, 0x735A2D97))
"""The shifts and multipliers of a low-bias 32-bit hash from Wellons's hash prospector."""


@serializable
class Dropout(keras.layers.Dropout):
    """Keras's layer, with the same masks on every backend and device.

    On PyTorch, Keras reads the seed's value in Python for each mask, which a trace and a CUDA graph cannot repeat.
    """

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        """Keep the shape."""
        if not (training and self.rate):
            return inputs
        input_shape = ops.shape(inputs)
        noise_shape = self.noise_shape or [None] * len(input_shape)
        mask_shape = [input_shape[axis] if size is None else size for axis, size in enumerate(noise_shape)]
        seed, call_index = ops.unstack(ops.cast(self.seed_generator.next(), "int32"))
        offset = _hash_integers(_hash_integers(seed) + call_index)
        bits = _hash_integers(ops.arange(math.prod(mask_shape), dtype="int32") + offset)
        threshold = int(self.rate * 2**32) - 2**31
        is_kept = ops.reshape(bits >= threshold, mask_shape)
        return inputs * (ops.cast(is_kept, inputs.dtype) / (1 - self.rate))


def _hash_integers(values: Tensor) -> Tensor:
    """Map int32 values to ones that are uniform over the int32 range. The products wrap around."""
    for shift, multiplier in _HASH_ROUNDS:
        values = ops.bitwise_xor(values, ops.right_shift(values, shift))
        values = values * multiplier
    return values
