"""The hand as a graph. Every matrix here is applied as `adjacency @ joints`."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from handgcn_zoo.skeletons.coordinates import JOINT_COUNT, PALM, PARENTS
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

Joint = int | str
Edge = tuple[int, int]
EdgeKind = Literal["neighbour", "little", "bend"]

BONES: tuple[Edge, ...] = tuple((joint, PARENTS[joint]) for joint in range(1, JOINT_COUNT))
ADDED_EDGES: dict[EdgeKind, tuple[Edge, ...]] = {
    "neighbour": ((5, 6), (9, 10), (13, 14), (17, 18), (21, 14)),
    "little": ((3, 20), (7, 20), (11, 20), (15, 20)),
    "bend": ((5, 3), (9, 7), (13, 11), (17, 15), (21, 19)),
}
"""HG-GCN's three kinds: a tip to the next finger's base, each finger to the little one, a tip to its own finger."""


_MEDIAPIPE_FINGERS = (
    ("thumb_cmc", "thumb_mcp", "thumb_ip", "thumb_tip"),
    ("index_finger_mcp", "index_finger_pip", "index_finger_dip", "index_finger_tip"),
    ("middle_finger_mcp", "middle_finger_pip", "middle_finger_dip", "middle_finger_tip"),
    ("ring_finger_mcp", "ring_finger_pip", "ring_finger_dip", "ring_finger_tip"),
    ("pinky_mcp", "pinky_pip", "pinky_dip", "pinky_tip"),
)
MEDIAPIPE_JOINTS = ("wrist", *itertools.chain(*_MEDIAPIPE_FINGERS))
"""MediaPipe's 21 landmarks, in its order."""
MEDIAPIPE_EDGES = tuple(
    (joint, parent) for finger in _MEDIAPIPE_FINGERS for parent, joint in itertools.pairwise(("wrist", *finger))
)
"""MediaPipe's bones, as (joint, parent)."""


def _create_edge_matrix(edges: Iterable[Edge], joint_count: int = JOINT_COUNT) -> Array:
    """Return the symmetric 0/1 matrix of undirected `edges`."""
    matrix = np.zeros((joint_count, joint_count), np.float32)
    for first, second in edges:
        matrix[first, second] = matrix[second, first] = 1
    return matrix


def adjacency(
    edges: Iterable[tuple[Joint, Joint]], joints: Sequence[Joint] | int, centre: Joint | None = None
) -> Array:
    """Return a skeleton's `(3, joints, joints)` self, inward and outward subsets, for `DAGC` and `Neighbours`.

    Args:
        edges: Pairs of joints, in either order.
        joints: Their names in the data's order, or their number.
        centre: The joint that inward edges lead to. The default is the first.
    """
    from scipy.sparse.csgraph import shortest_path  # Imported late, since inference without Keras loads this module.

    names = range(joints) if isinstance(joints, int) else joints
    indices: dict[Joint, int] = {name: index for index, name in enumerate(names)}
    joint_count = len(indices)
    try:
        index_pairs = [(indices[first], indices[second]) for first, second in edges]
        centre_index = 0 if centre is None else indices[centre]
    except KeyError as error:
        raise HandGCNError(
            f"Unknown joint {error} in `edges` or `centre`. Expected one of the {joint_count} in `joints`."
        ) from error
    edge_matrix = _create_edge_matrix(index_pairs, joint_count)
    hop_counts = shortest_path(edge_matrix, unweighted=True, indices=centre_index)
    inward = edge_matrix * (hop_counts[:, None] <= hop_counts)
    subsets = np.stack([np.eye(joint_count, dtype=np.float32), inward, inward.T])
    return subsets / np.maximum(subsets.sum(axis=1, keepdims=True), 1)


def find_parents(edges: Iterable[Edge], joint_count: int, root: int) -> Array:
    """Return each joint's neighbour towards `root`. The root, and a joint that it cannot reach, is its own parent."""
    from scipy.sparse.csgraph import breadth_first_order

    _, parents = breadth_first_order(_create_edge_matrix(edges, joint_count), root)
    return np.where(parents < 0, np.arange(joint_count), parents)


def create_spatial_subsets() -> Array:
    """Return the `adjacency` of hand space. As in the papers, the palm is the centre and points to itself."""
    return adjacency([*BONES, (PALM, PALM)], JOINT_COUNT, PALM)


def create_row_normalized_adjacency(edges: Iterable[Edge], joint_count: int) -> Array:
    """Return HG-GCN's `(1, joints, joints)` adjacency (its Eq. 3): each joint averages itself and its neighbours."""
    matrix = np.maximum(np.eye(joint_count, dtype=np.float32), _create_edge_matrix(edges, joint_count))
    return (matrix / matrix.sum(axis=1, keepdims=True))[None]
