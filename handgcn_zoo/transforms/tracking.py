"""Keeping each hand in its own slot. Trackers reorder hands, and their Left and Right labels flicker.

Two rules decide when a frame's slots are swapped, and stored files depend on both:

- `HandTracker` serves clips, training data and sliding windows. It remembers a hand for any length of time, so each
  frame depends on the decision for the one before. Presets store hashes of the clips that it has ordered.
- `match_consecutive_frames` serves the streaming step. It compares each frame only with the previous one, so an
  exported graph needs no loop, and no state but the last hands.

A parameter named `xp` is `numpy` or `keras.ops`.
"""

import math
from typing import Any

import numpy as np

from handgcn_zoo.skeletons.coordinates import JOINT_COUNT, PALM, compute_palm_length
from handgcn_zoo.utils.typing import Array

NEW_TRACK_DISTANCE = 2.5
"""The cost of assigning a hand to an unused track, as a distance in palm lengths."""
SWAP_HYSTERESIS = 0.3
"""Palm lengths by which the other assignment must be closer than the current one to replace it."""
MAX_COORDINATE = 1e6
"""No tracker's unit gives a larger coordinate, and float32 features of a hand within this limit stay finite."""
DUPLICATE_DISTANCE = 0.1
"""Two hands are one if their joints' mean distance is less than this fraction of the first hand's extent."""

_SWAP_SIGNS = np.array([[-1, 1], [1, -1]], np.float32)
"""A match within a slot counts against a swap, and a match across slots for it."""
_AXIS_SUM = np.ones(3, np.float32)
"""A product with this vector is several times faster than `sum` along an axis of size 3."""


def drop_invalid_hands(xp: Any, frames: Any) -> Any:
    """Return `(frames, 2, 66)` with zeros for a hand that is NaN, exceeds `MAX_COORDINATE` or duplicates the other."""
    invalid_count = xp.sum(xp.where(xp.abs(frames) < MAX_COORDINATE, 0.0, 1.0), axis=-1, keepdims=True)
    frames = xp.where(invalid_count > 0, 0.0, frames)
    first_hand = xp.reshape(frames[:, 0], (-1, JOINT_COUNT, 3))
    second_hand = xp.reshape(frames[:, 1], (-1, JOINT_COUNT, 3))
    joint_distances = xp.sqrt(xp.sum(xp.square(first_hand - second_hand), axis=-1))
    extent = xp.max(xp.max(first_hand, axis=1) - xp.min(first_hand, axis=1), axis=-1)
    is_duplicate = xp.mean(joint_distances, axis=-1) < DUPLICATE_DISTANCE * extent
    return xp.stack([frames[:, 0], xp.where(is_duplicate[:, None], 0.0, frames[:, 1])], axis=1)


def swap_slots(xp: Any, frames: Any, is_swapped: Any) -> Any:
    """Exchange the two slots of `(frames, 2, ...)` in the frames where `is_swapped`, `(frames,)`, is true."""
    mask_shape = (-1,) + (1,) * (len(frames.shape) - 1)
    return xp.where(xp.reshape(is_swapped, mask_shape), xp.flip(frames, axis=1), frames)


def compute_presence(xp: Any, hands: Any) -> Any:
    """Map `(..., 66)` to `(...)`: 0 for a hand that is all zeros, and otherwise 1."""
    return xp.sign(xp.sum(xp.abs(hands), axis=-1))


def find_last_index(xp: Any, mask: Any, indices: Any) -> Any:
    """Return the largest of `indices` where `mask` is true along its last axis, or 0. `argmax` does not export."""
    return xp.max(xp.where(mask, indices, 0), axis=-1)


def match_consecutive_frames(xp: Any, frames: Any, frame_indices: Any) -> Any:
    """Match each frame's hands to the nearest ones in the last earlier frame that has any.

    Memory is quadratic in the number of frames, because a running maximum does not export.

    Args:
        xp: `numpy` or `keras.ops`.
        frames: `(frames, 2, 66)`, with zeros for an absent hand. The first frame defines the slots.
        frame_indices: `arange(frames)`.

    Returns:
        `(frames - 1,)`: for each frame after the first, whether its slots must be swapped.
    """
    presence = compute_presence(xp, frames)
    has_hand = xp.max(presence, axis=1) > 0
    is_earlier = frame_indices < frame_indices[1:, None]
    previous_indices = find_last_index(xp, xp.logical_and(is_earlier, has_hand), frame_indices)

    # Each row is a palm's position followed by its presence.
    palms = xp.concatenate([frames[..., 3 * PALM : 3 * PALM + 3], presence[..., None]], axis=-1)
    current = palms[1:, :, None]
    previous = xp.take(palms, previous_indices, axis=0)[:, None]
    distances = xp.sum(xp.abs(current - previous), axis=-1)
    # Any match scores more than none, and a nearer one scores more than a farther one.
    similarities = current[..., 3] * previous[..., 3] / (1e-3 + distances)
    swap_scores = xp.sum(xp.multiply(similarities, _SWAP_SIGNS), axis=(1, 2))
    swap_counts = xp.cumsum(xp.where(swap_scores > 0, 1, 0))
    return xp.mod(swap_counts, 2) > 0


class HandTracker:
    """Assigns each frame's hands to two tracks, by the distance to each track's last palm position."""

    def __init__(self) -> None:
        self._track_positions: list[list[float] | None] = [None, None]
        self._is_swapped = False
        self._palm_length = 0.0

    def _track_frame(self, frame: Array) -> bool:
        """Take the next `(2, 22, 3)` frame, NaN for an absent hand, and return whether its slots must be swapped."""
        palms = [
            (slot, position) for slot, position in enumerate(frame[:, PALM].tolist()) if not math.isnan(position[0])
        ]
        if not palms:
            return self._is_swapped
        first_slot = palms[0][0]
        if not self._palm_length:
            self._palm_length = float(compute_palm_length(frame[first_slot])) or 1.0

        # However fast the only hand so far moves, it keeps its track for as long as it keeps its slot.
        other_track = 1 - (first_slot ^ self._is_swapped)
        if len(palms) == 2 or self._track_positions[other_track] is not None:
            swap_gain = 0.0
            for slot, position in palms:
                track = slot ^ self._is_swapped
                swap_gain += self._compute_distance(track, position) - self._compute_distance(1 - track, position)
            if swap_gain > SWAP_HYSTERESIS:
                self._is_swapped = not self._is_swapped

        for slot, position in palms:
            self._track_positions[slot ^ self._is_swapped] = position
        return self._is_swapped

    def order_hands(self, frames: Array) -> Array:
        """Take the next `(frames, 2, 22, 3)`, and return them with each hand in its track's slot."""
        is_swapped = np.array([self._track_frame(frame) for frame in frames])
        return swap_slots(np, frames, is_swapped)

    def _compute_distance(self, track: int, position: list[float]) -> float:
        track_position = self._track_positions[track]
        if track_position is None:
            return NEW_TRACK_DISTANCE
        return math.dist(track_position, position) / self._palm_length


def assign_hand_tracks(clip: Array) -> Array:
    """Return `(frames, 2, 22, 3)`, NaN for an absent hand, with each hand in one slot throughout."""
    if np.isnan(clip[:, 1, 0, 0]).all():
        return clip
    return HandTracker().order_hands(clip)


def find_active_hand(clip: Array) -> int:
    """Return the slot of the hand that is present and moves more, in a result of `assign_hand_tracks`."""
    return int(_compute_activity(clip[:, 1]) > _compute_activity(clip[:, 0]))


def _compute_activity(hand: Array) -> float:
    hand = hand[~np.isnan(hand[:, 0, 0])]
    if not len(hand):
        return 0.0
    # Spread rather than path length, which a resting hand's jitter would accumulate.
    offsets = (hand - hand.mean(axis=0)).reshape(-1, 3)
    spread = np.sqrt(np.square(offsets) @ _AXIS_SUM).sum()
    # The frame count breaks the tie between two still hands.
    return float(spread + 1e-3 * len(hand))
