"""STDA-GCN, and TD-GCN (Liu et al.), which is the same network without its two additions."""

from keras import ops
from pydantic import PositiveInt

from handgcn_zoo.architectures.blocks import Count, Rate, Width, add_shortcut, apply_dropout, normalize_input
from handgcn_zoo.architectures.registry import register_architecture
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.dagc import DAGC
from handgcn_zoo.layers.multi_scale_temporal import MultiScaleTemporal
from handgcn_zoo.layers.normalization import create_batch_norm
from handgcn_zoo.layers.slcam import SLCAM
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
)

WIDTH_MULTIPLIERS = (1, 1, 1, 1, 2, 2, 2, 4, 4, 4)


@register_architecture("stda_gcn")
def stda_gcn(
    x: Tensor,
    *,
    skeleton: Skeleton = HAND,
    width: Width = 64,
    kernels: Count = 4,
    slcam: bool = True,
    positions: PositiveInt = 8,
    dropout: tuple[Rate, Rate] = (0, 0),
) -> Tensor:
    """Map a modality, `(batch, frames, joints, 3)`, to `(batch, features)`.

    Args:
        x: The joints, bones or motion.
        skeleton: The model's own, which gives the graph.
        width: Channels of the first four blocks. They double, and the frames halve, in blocks 5 and 8.
        kernels: Kernels in each dynamic convolution; 1 makes it static.
        slcam: Put SLCAM between the graph and the temporal convolution.
        positions: SLCAM's k.
        dropout: Rates for the input, and before the classifier.
    """
    input_rate, output_rate = dropout
    adjacency = skeleton.compute_adjacency()
    x = normalize_input(x, input_rate)
    for index, multiplier in enumerate(WIDTH_MULTIPLIERS):
        name = f"block{index + 1}"
        filters = width * multiplier
        stride = 2 if index > 0 and filters != x.shape[-1] else 1
        y = DAGC(filters, adjacency, kernels=kernels, name=f"{name}_graph")(x)
        y = create_batch_norm(f"{name}_graph_norm", gamma=1e-6)(y)
        y = add_shortcut(y, x, stride=1, name=f"{name}_graph_shortcut")
        if slcam:
            y = SLCAM(positions, name=f"{name}_slcam")(y)
        y = MultiScaleTemporal(filters, stride=stride, kernels=kernels, name=f"{name}_temporal")(y)
        x = add_shortcut(y, x, stride, f"{name}_shortcut") if index > 0 else ops.relu(y)
    x = ops.mean(x, axis=(1, 2))
    return apply_dropout(x, output_rate, "dropout")


@register_architecture("td_gcn")
def td_gcn(x: Tensor, *, skeleton: Skeleton = HAND, width: Width = 64, dropout: tuple[Rate, Rate] = (0, 0)) -> Tensor:
    """Map a modality, `(batch, frames, joints, 3)`, to `(batch, features)`. The arguments are as in `stda_gcn`."""
    return stda_gcn(x, skeleton=skeleton, width=width, kernels=1, slcam=False, dropout=dropout)
