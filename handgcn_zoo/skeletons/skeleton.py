"""`Skeleton`: the joints and edges that a network's graph is built on, and the built-in ones."""

import functools
import itertools
import os
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, model_validator

from handgcn_zoo.skeletons import coordinates
from handgcn_zoo.skeletons.graph import BONES, MEDIAPIPE_EDGES, MEDIAPIPE_JOINTS, Joint, adjacency, find_parents
from handgcn_zoo.skeletons.layouts import LAYOUTS
from handgcn_zoo.utils.errors import HandGCNError, add_error_context, format_names, format_suggestion
from handgcn_zoo.utils.serialization import parse_yaml
from handgcn_zoo.utils.typing import Array

MAX_JOINT_COUNT = 1024


class Skeleton(BaseModel):
    """The joints of a clip and the graph over them. A joint is given by its name or by its index.

    `zoo.skeletons` has `HAND`, `TWO_HANDS`, `MEDIAPIPE` and `OPENXR`. The first two are in hand space. Clips of any
    other skeleton keep their own Cartesian coordinates.

    Attributes:
        joints: Their names, in the order of the data.
        edges: The bones, as pairs of joints in either order.
        root: Each joint's bone starts at its neighbour towards this joint. The default is the first joint.
        centre: Clips are centred on it, and the graph's inward edges lead to it. The default is `root`.
        mirror_pairs: The joints that exchange roles in a mirror image, such as a left and a right wrist.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    joints: Annotated[tuple[str, ...], Field(min_length=2, max_length=MAX_JOINT_COUNT)]
    edges: Annotated[tuple[tuple[Joint, Joint], ...], Field(min_length=1)]
    root: Joint = 0
    centre: Joint | None = None
    mirror_pairs: tuple[tuple[Joint, Joint], ...] = ()

    def __init__(self, **fields: Any) -> None:
        with add_error_context("Skeleton"):
            super().__init__(**fields)

    @model_validator(mode="after")
    def _check_joints(self) -> Self:
        if len(set(self.joints)) < len(self.joints):
            raise ValueError(f"joints must have distinct names, got {format_names(self.joints)}")
        references = {
            "edges": itertools.chain(*self.edges),
            "mirror_pairs": itertools.chain(*self.mirror_pairs),
            "root": [self.root],
            "centre": [] if self.centre is None else [self.centre],
        }
        for field_name, joints in references.items():
            for joint in joints:
                if joint not in self.joints and joint not in range(self.joint_count):
                    raise ValueError(
                        f"{field_name} names the joint {joint!r}, expected an index from 0 to {self.joint_count - 1} "
                        f"or one of {format_names(self.joints)}"
                    )
        paired_joints = [self.get_index(joint) for joint in itertools.chain(*self.mirror_pairs)]
        if len(set(paired_joints)) < len(paired_joints):
            raise ValueError(f"mirror_pairs may name each joint once, got {self.mirror_pairs}")
        return self

    def __str__(self) -> str:
        return f"{_NAMES.get(self, 'custom')} ({self.joint_count} joints)"

    @property
    def joint_count(self) -> int:
        """The number of joints."""
        return len(self.joints)

    @property
    def centre_index(self) -> int:
        """The index of `centre`."""
        return self.get_index(self.root if self.centre is None else self.centre)

    @property
    def is_in_hand_space(self) -> bool:
        """Whether the readers convert a tracker's coordinates for this skeleton."""
        return self in (HAND, TWO_HANDS)

    @property
    def to_cartesian(self) -> Array:
        """`points @ to_cartesian` gives coordinates in which lengths and rotations can be computed."""
        return coordinates.TO_CAMERA if self.is_in_hand_space else np.eye(3, dtype=np.float32)

    def get_index(self, joint: Joint) -> int:
        """Return the index of a joint."""
        return self.joints.index(joint) if isinstance(joint, str) else joint

    def get_edge_indices(self) -> list[tuple[int, int]]:
        """Return `edges` as pairs of indices."""
        return [(self.get_index(first), self.get_index(second)) for first, second in self.edges]

    def compute_adjacency(self) -> Array:
        """Return the `(3, joints, joints)` self, inward and outward subsets, for `DAGC` and `Neighbours`."""
        return adjacency(self.get_edge_indices(), self.joint_count, self.centre_index)

    def compute_bone_matrix(self) -> Array:
        """Return the matrix that maps joints to each joint minus its parent. A joint without a parent gives 0."""
        return _compute_bone_matrix(self)

    def compute_mirror_order(self) -> Array:
        """Return, for each joint, the index of the joint that takes its role in a mirror image."""
        order = np.arange(self.joint_count)
        for pair in self.mirror_pairs:
            first, second = map(self.get_index, pair)
            order[[first, second]] = second, first
        return order


@functools.lru_cache(maxsize=16)
def _compute_bone_matrix(skeleton: Skeleton) -> Array:
    if skeleton == HAND:  # It needs no graph search, and so no SciPy.
        return coordinates.TO_BONES
    identity = np.eye(skeleton.joint_count, dtype=np.float32)
    parents = find_parents(skeleton.get_edge_indices(), skeleton.joint_count, skeleton.get_index(skeleton.root))
    return identity - identity[parents]


def _create_two_hands(hand: Skeleton) -> Skeleton:
    offset = hand.joint_count
    right_edges = [(first + offset, second + offset) for first, second in hand.get_edge_indices()]
    return Skeleton(
        joints=[f"{side}_{joint}" for side in ("left", "right") for joint in hand.joints],
        edges=[*hand.edges, *right_edges, ("left_palm", "right_palm")],
        root="left_palm",
        mirror_pairs=[(index, index + offset) for index in range(offset)],
    )


def _create_openxr() -> Skeleton:
    joints = LAYOUTS["openxr"].names
    edges = [("wrist", "palm")]
    for _, finger_joints in itertools.groupby(joints[2:], lambda joint: joint.partition("_")[0]):
        edges += itertools.pairwise(("wrist", *finger_joints))
    return Skeleton(joints=joints, edges=edges, root="wrist", centre="palm")


# As in the papers, the palm also points to itself.
HAND = Skeleton(joints=("wrist", "palm", *MEDIAPIPE_JOINTS[1:]), edges=(*BONES, (1, 1)), root="wrist", centre="palm")
"""Hand space's 22 joints, which all official presets read."""
TWO_HANDS = _create_two_hands(HAND)
"""Two of `HAND` as one graph, joined at the palms. A hand that is never present is a copy of the other."""
MEDIAPIPE = Skeleton(joints=MEDIAPIPE_JOINTS, edges=MEDIAPIPE_EDGES)
"""MediaPipe's 21 landmarks as they are."""
OPENXR = _create_openxr()
"""OpenXR's 26 joints as they are."""

SKELETONS = {"hand": HAND, "two_hands": TWO_HANDS, "mediapipe": MEDIAPIPE, "openxr": OPENXR}
_NAMES = {skeleton: name for name, skeleton in SKELETONS.items()}

SkeletonConfig = str | dict[str, Any] | None
"""A built-in skeleton's name or another's fields. `None` is `HAND`."""


def serialize_skeleton(skeleton: Skeleton) -> SkeletonConfig:
    """Return `skeleton` as JSON data."""
    if skeleton == HAND:
        return None
    return _NAMES.get(skeleton) or skeleton.model_dump(mode="json")


def deserialize_skeleton(config: Skeleton | SkeletonConfig) -> Skeleton:
    """Invert `serialize_skeleton`. It opens no file, so it is safe for stored configs."""
    if config is None:
        return HAND
    if isinstance(config, Skeleton):
        return config
    if isinstance(config, dict):
        return Skeleton(**{str(key): value for key, value in config.items()})
    if not isinstance(config, str) or config not in SKELETONS:
        raise HandGCNError(
            f"Unknown skeleton {config!r}.{format_suggestion(str(config), SKELETONS)} Expected one of "
            f"{', '.join(SKELETONS)}, or `joints` and `edges` in a Skeleton or a YAML file."
        )
    return SKELETONS[config]


def resolve_skeleton(source: Skeleton | SkeletonConfig | os.PathLike[str]) -> Skeleton:
    """Return the skeleton that a user's argument stands for: itself, a built-in name, or a YAML file."""
    if isinstance(source, str | os.PathLike) and source not in SKELETONS and Path(source).is_file():
        with add_error_context(source):
            return deserialize_skeleton(parse_yaml(Path(source).read_bytes()) or {})
    return deserialize_skeleton(str(source) if isinstance(source, os.PathLike) else source)


def check_hand(skeleton: Skeleton, feature: str, remedy: str) -> None:
    """Raise unless `skeleton` is `HAND`, which `feature` needs."""
    if skeleton != HAND:
        raise HandGCNError(f"{feature} needs the skeleton {HAND}, got {skeleton}. {remedy}")


SkeletonField = Annotated[Skeleton, BeforeValidator(deserialize_skeleton), PlainSerializer(serialize_skeleton)]
"""A skeleton in a stored record."""
