"""ST-GCN (Yan, Xiong and Lin, 2018)."""

from typing import Literal

from keras import ops

from handgcn_zoo.architectures.blocks import Count, Rate, Width, add_shortcut, apply_dropout, normalize_input
from handgcn_zoo.architectures.registry import register_architecture
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.neighbours import Neighbours
from handgcn_zoo.layers.temporal_conv import TemporalConv
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
)
from handgcn_zoo.utils.typing import Array


@register_architecture("st_gcn")
def st_gcn(
    x: Tensor,
    *,
    skeleton: Skeleton = HAND,
    blocks: Count = 9,
    width: Width = 64,
    kernel_size: Count = 9,
    dropout: tuple[Rate, Rate] = (0, 0),
) -> Tensor:
    """Map a modality, `(batch, frames, joints, 3)`, to `(batch, features)`.

    Args:
        x: The joints, bones or motion.
        skeleton: The model's own, which gives the graph.
        blocks: Depth. The width doubles, and the frames halve, after each third.
        width: Channels of the first third.
        kernel_size: Frames that the temporal convolutions cover.
        dropout: Rates for the input, and before the classifier.
    """
    return apply_st_gcn_blocks(x, skeleton.compute_adjacency(), blocks, width, kernel_size, dropout, learn="importance")


def apply_st_gcn_blocks(
    x: Tensor,
    adjacency: Array,
    block_count: int,
    width: int,
    kernel_size: int,
    dropout: tuple[float, float],
    *,
    skeleton: Skeleton = HAND,
    learn: Literal["importance", "nothing"],
    plain: bool = False,
) -> Tensor:
    """Return the pooled output of ST-GCN's stack over any graph. `plain` blocks are one convolution each."""
    input_rate, output_rate = dropout
    x = normalize_input(x, input_rate)
    for index in range(block_count):
        name = f"block{index + 1}"
        stage = 3 * index // block_count
        filters = width * 2**stage
        stride = 2 if index > 0 and filters != x.shape[-1] else 1
        y = Neighbours(adjacency, learn, name=f"{name}_graph")(x)
        if not plain:
            y = TemporalConv(filters, name=f"{name}_spatial")(y)
            y = ops.relu(y)
        y = TemporalConv(filters, kernel_size, stride, name=f"{name}_temporal")(y)
        has_shortcut = index > 0 and not plain
        x = add_shortcut(y, x, stride, f"{name}_shortcut") if has_shortcut else ops.relu(y)
    x = ops.mean(x, axis=(1, 2))
    return apply_dropout(x, output_rate, "dropout")
