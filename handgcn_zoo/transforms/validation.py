"""Checking the shape and the values of frames, and marking absent hands."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.skeletons.coordinates import JOINT_COUNT, MIDDLE_BASE, WRIST
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array

MAX_FRAME_COUNT = 250_000
"""The longest clip or recording that is read into memory: over two hours at 30 fps."""
MIN_FRAME_COUNT = 3
"""Fewer frames show no movement, so only a model that was trained on such clips accepts them."""
MAX_CENTRED_WRIST_RATIO = 1e-4
"""In a centred clip, the wrist moves by less than this fraction of what the other joints do."""

_FRAME_SHAPES = ((JOINT_COUNT, 3), (1, JOINT_COUNT, 3), (2, JOINT_COUNT, 3), (JOINT_COUNT * 3,))
_TRACKER_AXIS_SIZES = frozenset({21, 63, 126, 20, 140})
"""Axis sizes that indicate unconverted MediaPipe or Leap Motion landmarks."""


def convert_to_frames(clip: ArrayLike) -> Array:
    """Return a clip in hand space as float32 `(frames, 1 or 2, 22, 3)`, with NaN for every hand that is absent."""
    try:
        frames = np.asarray(clip, np.float32)
    except (TypeError, ValueError) as error:
        raise HandGCNError(
            f"Expected a numeric array of shape (frames, 22, 3), got a {type(clip).__name__} that is not one. "
            "read_clip reads files and MediaPipe's results."
        ) from error
    if frames.shape[1:] not in _FRAME_SHAPES:
        message = f"Expected a clip of shape (frames, 22, 3) or (frames, 2, 22, 3), got {frames.shape}."
        if _TRACKER_AXIS_SIZES.intersection(frames.shape[1:]):
            message += " read_clip and read_frame convert other trackers' joints and axes."
        raise HandGCNError(message)
    check_frame_count(len(frames))
    return mark_absent_hands(frames.reshape(len(frames), -1, JOINT_COUNT, 3))


def check_frame_count(frame_count: int) -> None:
    """Raise unless `frame_count` is between 1 and `MAX_FRAME_COUNT`."""
    if not frame_count:
        raise HandGCNError("The clip has no frames.")
    if frame_count > MAX_FRAME_COUNT:
        raise HandGCNError(f"The clip has {frame_count:,} frames; the limit is {MAX_FRAME_COUNT:,}. Cut it into parts.")


def has_distinct_joints(xp: Any, hands: Any, axis_count: int = 3) -> Any:
    """Map `(..., joints * axis_count)` to `(...)`: false for a hand whose joints all coincide.

    Trackers write a missing hand as a constant, such as 0, -1 or 9999. `xp` is `numpy` or `keras.ops`.
    """
    return xp.any(xp.not_equal(hands[..., axis_count:], hands[..., :-axis_count]), axis=-1)


def mark_absent_hands(hands: Array) -> Array:
    """Return `(..., joints, axes)` with NaN throughout each hand that contains a NaN or whose joints all coincide."""
    *batch_shape, joint_count, axis_count = hands.shape
    flat_hands = hands.reshape(*batch_shape, joint_count * axis_count)
    is_present = has_distinct_joints(np, flat_hands, axis_count)
    is_finite = np.isfinite(flat_hands)
    if not is_finite.all():
        if np.isinf(flat_hands).any():
            raise HandGCNError("The clip contains an infinite coordinate. Use NaN for a missing value.")
        is_present &= is_finite.all(axis=-1)
    if is_present.all():
        return hands
    return np.where(is_present[..., None, None], hands, np.nan)


def is_centred(frames: Array) -> bool:
    """Return whether the trajectory was subtracted from `(frames, hands, 22, 3)`, NaN for an absent hand.

    In a centred clip each wrist stays at one position, up to rounding, while other joints move. A clip in which no
    joint moves is not centred.
    """
    # Nearly every clip is decided by its first and last frame, in a fraction of the time.
    first_wrist, first_knuckle = frames[0, 0, [WRIST, MIDDLE_BASE]].tolist()
    wrist_distance = math.dist(first_wrist, frames[-1, 0, WRIST].tolist())
    if wrist_distance > MAX_CENTRED_WRIST_RATIO * math.dist(first_wrist, first_knuckle):
        return False
    return _compute_range(frames[:, :, WRIST]) < MAX_CENTRED_WRIST_RATIO * _compute_range(frames)


def _compute_range(values: Array) -> float:
    """Return the largest range along the first axis, ignoring NaN."""
    ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
    return float(np.fmax.reduce(ranges, axis=None))
