"""HP-GCN, the hand pyramid: 22 joints, then 6 parts, then one hand, with more channels at each stage."""

from typing import Annotated

import numpy as np
from keras import layers, ops
from pydantic import Field

from handgcn_zoo.architectures.blocks import Rate, add_relu, apply_dropout, normalize_input
from handgcn_zoo.architectures.registry import register_architecture
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.hand_features import PARTS, Distances, Embedding, PartFeatures
from handgcn_zoo.layers.neighbours import Neighbours
from handgcn_zoo.layers.normalization import create_batch_norm
from handgcn_zoo.layers.temporal_conv import TemporalConv

Channels = Annotated[int, Field(ge=1, le=2048)]
Blocks = Annotated[int, Field(ge=0, le=64)]

_PART_ADJACENCY = np.stack([np.eye(len(PARTS)), np.full((len(PARTS), len(PARTS)), 1 / len(PARTS))])


@register_architecture("hp_gcn", modalities=["joint"], needs_hand=True)
def hp_gcn(
    x: Tensor,
    *,
    widths: tuple[Channels, Channels] = (48, 128),
    blocks: tuple[Blocks, Blocks] = (1, 2),
    dropout: tuple[Rate, Rate, Rate] = (0.2, 0.2, 0.5),
    channel_dropout: Rate = 0,
    changes: bool = False,
) -> Tensor:
    """Map standardised joints, `(batch, frames, 22, 3)`, to `(batch, features)`.

    Args:
        x: The joints.
        widths: Channels of each part, and of the whole hand.
        blocks: Residual blocks at those two stages.
        dropout: Rates for the input, between the two stages, and before the classifier.
        channel_dropout: Rate for the input's features and distances, with one mask for the whole clip.
        changes: Use the differences of the pose and the distances from their means over the clip.
    """
    part_width, hand_width = widths
    part_block_count, hand_block_count = blocks
    input_rate, hand_rate, output_rate = dropout

    distances = Distances(changes, name="distances")(_pool_frame_pairs(x))
    distances = create_batch_norm("distance_norm")(distances)
    distances = apply_dropout(distances, channel_dropout, "distance_dropout", whole_channels=True)

    parts = PartFeatures(changes, name="part_features")(x)
    parts = normalize_input(parts, input_rate)
    parts = apply_dropout(parts, channel_dropout, "channel_dropout", whole_channels=True)
    parts = _apply_stem(parts, part_width, "part", embedding_axis=2)
    for index in range(part_block_count):
        name = f"part_block{index + 1}"
        y = Neighbours(_PART_ADJACENCY, "all", name=f"{name}_graph")(parts)
        parts = _apply_residual_block(y, parts, first_kernel_size=1, name=name)

    hand = ops.reshape(parts, (-1, parts.shape[1], len(PARTS) * part_width))
    hand = layers.Concatenate()([hand, distances])
    hand = apply_dropout(hand, hand_rate, "hand_dropout")
    hand = _apply_stem(hand, hand_width, "hand", embedding_axis=1)
    for index in range(hand_block_count):
        hand = _apply_residual_block(hand, hand, first_kernel_size=3, name=f"hand_block{index + 1}")
    hand = ops.mean(hand, axis=1)
    return apply_dropout(hand, output_rate, "dropout")


def _apply_stem(x: Tensor, width: int, stage: str, embedding_axis: int) -> Tensor:
    """Project to a stage's `width`, add an embedding of the part or frame index, and halve the frame count."""
    x = TemporalConv(width, name=f"{stage}_entry")(x)
    x = Embedding(embedding_axis, name=f"{stage}_embedding")(x)
    x = ops.relu(x)
    return _pool_frame_pairs(x)


def _apply_residual_block(x: Tensor, residual: Tensor, first_kernel_size: int, name: str) -> Tensor:
    """Apply two temporal convolutions to `x`, and add `residual`."""
    width = residual.shape[-1]
    x = TemporalConv(width, first_kernel_size, name=f"{name}_first")(x)
    x = ops.relu(x)
    x = TemporalConv(width, 3, gamma=0.3, name=f"{name}_second")(x)
    return add_relu(x, residual)


def _pool_frame_pairs(x: Tensor) -> Tensor:
    """Average each pair of frames. An odd last frame is dropped."""
    pair_count = x.shape[1] // 2
    if x.shape[1] % 2:
        x = x[:, : 2 * pair_count]
    pairs = ops.reshape(x, (-1, pair_count, 2, *x.shape[2:]))
    return ops.mean(pairs, axis=2)
