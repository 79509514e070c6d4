"""Figures that show a skeleton."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from handgcn_zoo.datasets.synthetic_gestures import create_hand_poses
from handgcn_zoo.inference.base_classifier import Prediction
from handgcn_zoo.skeletons.coordinates import FINGERS, PALM, PALM_LENGTH
from handgcn_zoo.skeletons.skeleton import (
    HAND,
    MEDIAPIPE,
    TWO_HANDS,
    Skeleton,
    resolve_skeleton,
)
from handgcn_zoo.transforms.skeleton_clips import fill_clip
from handgcn_zoo.utils.filesystem import PathLike
from handgcn_zoo.utils.fonts import find_font_families
from handgcn_zoo.utils.typing import Array

if TYPE_CHECKING:
    from handgcn_zoo.models.classifier import GestureClassifier

_OPEN_HAND = create_hand_poses(np.zeros(1))[0, :, :2]
_PART_POSITIONS = _OPEN_HAND[[PALM, *(finger[2] for finger in FINGERS)]]
_MAX_TICK_COUNT = 26
_MAX_ANIMATION_FRAMES = 150


def clip_animation(
    clip: ArrayLike, prediction: Prediction | None = None, fps: float = 30, skeleton: Skeleton | PathLike = HAND
) -> FuncAnimation:
    """Animate a clip as in a mirror, with the palm's trail. Beyond 150 frames it is sped up."""
    skeleton = resolve_skeleton(skeleton)
    joints = _project_instances(clip, skeleton)
    edges = np.array(skeleton.get_edge_indices())
    centre_paths = joints[:, :, skeleton.centre_index]
    stride = math.ceil(len(joints) / _MAX_ANIMATION_FRAMES)
    joints = joints[::stride]
    figure = Figure((4.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(centre_paths[..., 0], centre_paths[..., 1], color="0.85", zorder=0)
    axes.update_datalim(joints.reshape(-1, 2))
    bones = _draw_skeleton(axes, joints[0, 0], skeleton, "C0")
    markers = axes.scatter(joints[0, ..., 0], joints[0, ..., 1], s=14, color="C1", zorder=3)
    if prediction:
        axes.set_title(
            f"{prediction.label}  {prediction.score:.2f}",
            parse_math=False,
            fontfamily=find_font_families(prediction.label),
        )

    def update_frame(frame: int) -> list[LineCollection]:
        bones.set_segments(list(joints[frame][:, edges].reshape(-1, 2, 2)))
        markers.set_offsets(joints[frame].reshape(-1, 2))
        return [bones]

    return FuncAnimation(figure, update_frame, len(joints), interval=1000 / fps)


def clip_gallery(clips: Sequence[ArrayLike], titles: Sequence[str], skeleton: Skeleton | PathLike = HAND) -> Figure:
    """Draw each clip as in a mirror: its first pose grey, its last blue, and the palm's path between."""
    skeleton = resolve_skeleton(skeleton)
    column_count = min(len(clips), 4)
    row_count = math.ceil(len(clips) / column_count)
    figure = Figure((2.8 * column_count, 2.8 * row_count), layout="constrained")
    for number, (clip, title) in enumerate(zip(clips, titles, strict=True), 1):
        axes = figure.add_subplot(row_count, column_count, number)
        axes.set_title(title[:36], parse_math=False, fontsize=9, fontfamily=find_font_families(title))
        for hand in np.moveaxis(_project_instances(clip, skeleton), 1, 0):
            _draw_skeleton(axes, hand[0], skeleton, "0.8")
            _draw_skeleton(axes, hand[-1], skeleton, "C0")
            axes.plot(*hand[:, skeleton.centre_index].T, color="C1")
    return figure


def adjacency(model: GestureClassifier, edges: int = 20, *, member: str | None = None) -> Figure:
    """Draw on the skeleton, for each block, the edges that training changed most: red is stronger, blue weaker.

    `member` is one of the model's `streams`, by default the first.
    """
    changes = model.learned_adjacency(member)
    joint_positions = _lay_out_joints(model.skeleton)
    column_count = min(len(changes), 5)
    row_count = math.ceil(len(changes) / column_count)
    figure = Figure((max(2.3 * column_count, 4), 3 * row_count + 0.4), layout="constrained")
    figure.suptitle("Learned links: red stronger, blue weaker")
    for number, (name, change) in enumerate(changes.items(), 1):
        axes = figure.add_subplot(row_count, column_count, number, title=name)
        _draw_skeleton(axes, joint_positions, model.skeleton, "0.8")
        positions = joint_positions if len(change) == len(joint_positions) else _PART_POSITIONS
        pairs = np.transpose(np.triu_indices(len(change), 1))
        strength = (change + change.T)[tuple(pairs.T)]
        top_indices = np.argsort(-np.abs(strength))[:edges]
        widths = 3 * np.abs(strength[top_indices]) / (np.abs(strength).max() + 1e-12)
        colors = np.where(strength[top_indices] > 0, "C3", "C0")
        axes.add_collection(
            LineCollection(list(positions[pairs[top_indices]]), colors=list(colors), linewidths=widths, alpha=0.7)
        )
        axes.scatter(positions[:, 0], positions[:, 1], s=12, color="0.2", zorder=3)
    return figure


def salient_positions(model: GestureClassifier, clip: ArrayLike, *, member: str | None = None) -> Figure:
    """Draw how often SLCAM's blocks selected each joint and frame of a clip, in `member` or else the first."""
    selection_counts = model.salient_positions(clip, member)
    joint_positions = _lay_out_joints(model.skeleton)
    figure = Figure((9, 4.4), layout="constrained")
    hand_axes, heatmap_axes = figure.subplots(1, 2, width_ratios=(1, 1.7))
    _draw_skeleton(hand_axes, joint_positions, model.skeleton, "0.7")
    joint_counts = selection_counts.sum(axis=0)
    hand_axes.scatter(*joint_positions.T, s=8 + 350 * joint_counts / joint_counts.max(), color="C3", zorder=3)
    hand_axes.set_title("joints")
    heatmap = heatmap_axes.imshow(selection_counts.T, cmap="Reds", aspect="auto")
    figure.colorbar(heatmap, label="picks, over all blocks")
    joint_names = model.skeleton.joints
    ticks = range(0, len(joint_names), math.ceil(len(joint_names) / _MAX_TICK_COUNT))
    heatmap_axes.set_yticks(ticks, [joint_names[tick] for tick in ticks], fontsize=7, parse_math=False)
    heatmap_axes.set(xlabel="frame of the network's input", title="joints by frame")
    return figure


def _project_instances(clip: ArrayLike, skeleton: Skeleton) -> Array:
    """Return the front view of the instances that a clip contains, `(frames, 1 or 2, joints, 2)`."""
    joints = fill_clip(clip, skeleton, hands=2)
    joints = joints.reshape(len(joints), -1, skeleton.joint_count, 3)
    is_present = joints.any(axis=(0, 2, 3))
    points = (joints[:, is_present] @ skeleton.to_cartesian)[..., :2]
    # An image's y points down.
    return points * (1, -1) if skeleton == MEDIAPIPE else points


def _lay_out_joints(skeleton: Skeleton) -> Array:
    """Return `(joints, 2)` for drawing a skeleton without a clip: open hands, or else a circle."""
    if skeleton == HAND:
        return _OPEN_HAND
    if skeleton == MEDIAPIPE:
        return np.delete(_OPEN_HAND, PALM, axis=0)
    if skeleton == TWO_HANDS:
        right_hand = _OPEN_HAND + np.array([PALM_LENGTH, 0])
        return np.concatenate([right_hand * (-1, 1), right_hand])
    angles = np.linspace(0, 2 * np.pi, skeleton.joint_count, endpoint=False)
    return np.stack([np.sin(angles), np.cos(angles)], axis=1)


def _draw_skeleton(axes: Axes, joints: Array, skeleton: Skeleton, color: str) -> LineCollection:
    segments = joints[np.array(skeleton.get_edge_indices())]
    bones = LineCollection(list(segments), colors=color, linewidths=2, zorder=1)
    axes.add_collection(bones)
    axes.set_aspect("equal", "datalim")
    axes.margins(0.08)
    axes.set_axis_off()
    return bones
