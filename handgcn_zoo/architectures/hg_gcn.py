"""HG-GCN (Li et al., 2019): ST-GCN with added edges and ten relative coordinates."""

from typing import Annotated, Literal

from pydantic import Field

from handgcn_zoo.architectures.blocks import Count, Rate, Width
from handgcn_zoo.architectures.registry import register_architecture
from handgcn_zoo.architectures.st_gcn import apply_st_gcn_blocks
from handgcn_zoo.layers.base import Tensor
from handgcn_zoo.layers.preprocessing import COORDINATE_CHANNELS, Coordinates
from handgcn_zoo.skeletons.graph import ADDED_EDGES, EdgeKind, create_row_normalized_adjacency
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    Skeleton,
    check_hand,
)
from handgcn_zoo.utils.errors import HandGCNError

Systems = Annotated[tuple[Literal["world", "spherical", "image", "polar"], ...], Field(min_length=1)]


@register_architecture("hg_gcn", modalities=["joint"], standardize=False)
def hg_gcn(
    x: Tensor,
    *,
    skeleton: Skeleton = HAND,
    blocks: Count = 8,
    width: Width = 64,
    kernel_size: Count = 9,
    added_edges: tuple[EdgeKind, ...] = ("neighbour", "little", "bend"),
    coordinates: Systems | None = None,
    relative: bool = True,
    plain: bool = False,
    half_turn: bool = False,
    dropout: tuple[Rate, Rate] = (0, 0),
) -> Tensor:
    """Map joints, `(batch, frames, joints, 3)`, to `(batch, features)`.

    Args:
        x: The joints, not centred: the image and spherical coordinates are the camera's.
        skeleton: The model's own, which gives the graph.
        blocks: Depth (the paper's table 1).
        width: Channels of the first third of the blocks.
        kernel_size: Frames that the temporal convolutions cover.
        added_edges: The kinds of edge that are added to the bones (table 6).
        coordinates: The coordinate systems of the input channels (table 2). The default is all four in hand space,
            and otherwise `world`.
        relative: Subtract the first frame's wrist (table 6).
        plain: Each block is only Eq. 2: a convolution over frames, and the adjacency. Otherwise it is ST-GCN's.
        half_turn: Angles are Eq. 4-5's arctan as printed, which is discontinuous where a joint crosses x = 0.
        dropout: Rates for the input, and before the classifier.
    """
    edges = skeleton.get_edge_indices()
    for kind in added_edges:
        check_hand(skeleton, "`added_edges`", "Set added_edges to [].")
        edges += ADDED_EDGES[kind]
    adjacency = create_row_normalized_adjacency(edges, skeleton.joint_count)
    available_systems = tuple(COORDINATE_CHANNELS) if skeleton.is_in_hand_space else ("world",)
    systems = coordinates or available_systems
    if not set(systems) <= set(available_systems):
        raise HandGCNError(
            f"`coordinates` {systems} need the camera of hand space, which {skeleton} lacks. Use [world]."
        )
    x = Coordinates(systems, relative, half_turn, skeleton.get_index(skeleton.root) or None, name="coordinates")(x)
    return apply_st_gcn_blocks(x, adjacency, blocks, width, kernel_size, dropout, learn="nothing", plain=plain)
