"""Layers that combine the logits of several members, hands or classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from handgcn_zoo.layers.base import FullPrecision, Shape, Tensor, create_constant, matmul, serializable

NONE_LOGIT_BIAS = 7
"""The prior of "no gesture", which most steps of any stream are. A streaming network has no bias of its own."""


@serializable
class Fusion(FullPrecision):
    """Takes the weighted mean of the members' logits, and the mean over hands.

    Args:
        shares: Each member's weight.
        hands: Consecutive rows of the batch that belong to one clip.
    """

    def __init__(self, shares: Sequence[float], hands: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.member_weights = tuple(shares)
        self.hand_count = hands

    def call(self, logits: Sequence[Tensor]) -> Tensor:
        """Map a list of `(batch * hands, classes)` to `(batch, classes)`."""
        fused = _compute_weighted_mean(logits, self.member_weights)
        by_hand = ops.reshape(fused, (-1, self.hand_count, logits[0].shape[-1]))
        return ops.mean(by_hand, axis=1)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (None, input_shape[0][-1])


@serializable
class Merge(FullPrecision):
    """Maps a network's classes to its labels: class `i` adds its probability to label `merge[i]`."""

    def __init__(self, merge: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.label_indices = list(merge)
        self.label_count = max(merge) + 1

    def call(self, logits: Tensor) -> Tensor:
        """Map logits of `(..., classes)` to logits of `(..., labels)`."""
        class_to_label = np.eye(self.label_count, dtype=np.float32)[self.label_indices]
        probabilities = matmul(ops.softmax(logits), create_constant(class_to_label, logits))
        return ops.log(probabilities + 1e-30)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.label_count)


@serializable
class StepFusion(FullPrecision):
    """Takes the weighted mean of streaming members' outputs, and the sum over hands. An absent hand adds nothing.

    Args:
        shares: Each member's weight.
        hands: Consecutive rows of the batch that belong together.
        none: Index of the class that means no gesture. Its logit gets `NONE_LOGIT_BIAS`.
    """

    def __init__(self, shares: Sequence[float], hands: int, none: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.member_weights = tuple(shares)
        self.hand_count = hands
        self.none_index = none

    def call(self, outputs: Sequence[Tensor]) -> Tensor:
        """Map a list of `(batch * hands, steps, outputs)` to `(batch, steps, outputs)`."""
        fused = _compute_weighted_mean(outputs, self.member_weights)
        if self.hand_count == 2:
            fused = fused[::2] + fused[1::2]
        bias = NONE_LOGIT_BIAS * np.eye(fused.shape[-1], dtype=np.float32)[self.none_index]
        return fused + create_constant(bias, fused)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (None, *input_shape[0][1:])


def _compute_weighted_mean(tensors: Sequence[Tensor], weights: Sequence[float]) -> Tensor:
    total_weight = sum(weights)
    return sum(tensor * (weight / total_weight) for tensor, weight in zip(tensors, weights, strict=True))
