"""Filling the frames of a clip in which a hand is absent."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.skeletons.recording import Recording, create_clip_spans
from handgcn_zoo.transforms.tracking import assign_hand_tracks, find_active_hand
from handgcn_zoo.transforms.validation import convert_to_frames, mark_absent_hands
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array


def fill_missing_frames(clip: ArrayLike, hands: int | None = 1) -> Array:
    """Return a finite clip: frames without a hand are trimmed at the ends and interpolated inside.

    Args:
        clip: In hand space, with NaN or zeros where a hand is absent.
        hands: 1 gives `(frames, 22, 3)`, with the more active of two hands. 2 gives `(frames, 2, 22, 3)`, with
            zeros for a hand that is never present. `None` keeps the clip's own hand count.
    """
    frames = convert_to_frames(clip)
    hand_count = hands or frames.shape[1]
    frames, _ = _fill_frames(frames, hand_count)
    if hand_count == 1:
        return frames[:, 0]
    return pad_to_two_hands(frames)


def fill_recording(recording: Recording, hands: int | None = None, track_hands: bool = True) -> Recording:
    """Like `fill_missing_frames`, but keep the timestamps, the hand axis, and NaN for a hand that is never present.

    Without `track_hands`, each hand stays in its slot.
    """
    hand_count = hands or recording.frames.shape[1]
    frames, kept_range = _fill_frames(recording.frames, hand_count, track_hands)
    if hand_count == 2:
        frames = mark_absent_hands(pad_to_two_hands(frames))
    times = None if recording.times is None else recording.times[kept_range]
    gestures = create_clip_spans(recording.label, len(frames))
    return replace(recording, frames=frames, times=times, gestures=gestures)


def pad_to_two_hands(frames: Array) -> Array:
    """Map `(frames, 1 or 2, 22, 3)` to `(frames, 2, 22, 3)`. An added hand is zeros."""
    if frames.shape[1] == 2:
        return frames
    return np.concatenate([frames, np.zeros_like(frames)], axis=1)


def _fill_frames(frames: Array, hand_count: int, track_hands: bool = True) -> tuple[Array, slice]:
    """Return at most `hand_count` hands without gaps, and the range of `frames` that they cover."""
    if frames.shape[1] == 2:
        if track_hands:
            frames = assign_hand_tracks(frames)
        if hand_count == 1:
            frames = frames[:, find_active_hand(frames), None]
    is_present = ~np.isnan(frames[..., 0, 0])
    if is_present.all():
        return frames, slice(None)
    nonempty_indices = np.flatnonzero(is_present.any(axis=1))
    if not len(nonempty_indices):
        raise HandGCNError(f"None of the clip's {len(frames)} frames holds a whole hand: all are empty, zeros or NaN.")
    kept_range = slice(nonempty_indices[0], nonempty_indices[-1] + 1)
    return _interpolate_gaps(frames[kept_range], is_present[kept_range]), kept_range


def _interpolate_gaps(frames: Array, is_present: Array) -> Array:
    filled_frames = np.zeros(frames.shape, np.float32)
    for slot in np.flatnonzero(is_present.any(axis=0)):
        present_indices = np.flatnonzero(is_present[:, slot])
        missing_indices = np.flatnonzero(~is_present[:, slot])
        # Fractional indices into `present_indices`.
        positions = np.interp(missing_indices, present_indices, np.arange(len(present_indices)))
        previous_hands = frames[present_indices[positions.astype(int)], slot]
        next_hands = frames[present_indices[np.ceil(positions).astype(int)], slot]
        weights = (positions % 1)[:, None, None]
        filled_frames[:, slot] = frames[:, slot]
        filled_frames[missing_indices, slot] = previous_hands + (next_hands - previous_hands) * weights
    return filled_frames
