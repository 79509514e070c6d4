"""From an array or a reader's recording to a clip of any skeleton, without gaps."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from handgcn_zoo.skeletons.coordinates import JOINT_COUNT, PALM, TO_CAMERA
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.skeletons.skeleton import HAND, TWO_HANDS, Skeleton
from handgcn_zoo.transforms.interpolation import fill_missing_frames, fill_recording
from handgcn_zoo.transforms.validation import check_frame_count, convert_to_frames, is_centred, mark_absent_hands
from handgcn_zoo.utils.errors import HandGCNError
from handgcn_zoo.utils.typing import Array


def fill_clip(clip: ArrayLike, skeleton: Skeleton, hands: int | None = 1) -> Array:
    """Like `fill_missing_frames`. A skeleton other than `HAND` gives `(frames, joints, 3)`, whatever `hands` is."""
    if skeleton == HAND:
        return fill_missing_frames(clip, hands)
    return create_clip(clip, skeleton).frames[:, 0]


def create_clip(clip: ArrayLike | Recording, skeleton: Skeleton, hands: int | None = None) -> Recording:
    """Return `clip` as a recording of `skeleton` without gaps.

    Args:
        clip: `(frames, joints, 3)`, or a reader's `(frames, 1 or 2, joints, 3)` with the tracker's hands in any order.
        skeleton: For `TWO_HANDS`, a reader's two hands of 22 joints are joined.
        hands: For `HAND`, as for `fill_missing_frames`. Any other skeleton has one instance.
    """
    array = clip.frames if isinstance(clip, Recording) else clip
    frames = convert_to_frames(array) if skeleton == HAND else _convert_to_frames(array, skeleton)
    if isinstance(clip, Recording):
        recording = replace(clip, frames=frames)
    else:
        recording = Recording(frames, centred=is_clip_centred(frames, skeleton))
    if skeleton == HAND:
        return fill_recording(recording, hands)
    if skeleton == TWO_HANDS:
        return _join_hands(recording)
    return fill_recording(replace(recording, frames=mark_absent_hands(recording.frames)), 1)


def is_clip_centred(clip: Array, skeleton: Skeleton) -> bool:
    """Tell whether the hands' trajectories were subtracted from `clip`. Only hand space has that notion."""
    return skeleton.is_in_hand_space and is_centred(clip.reshape(len(clip), -1, JOINT_COUNT, 3))


def _convert_to_frames(clip: ArrayLike, skeleton: Skeleton) -> Array:
    expected = f"Expected a clip of shape (frames, {skeleton.joint_count}, 3) for the skeleton {skeleton}"
    try:
        frames = np.asarray(clip, np.float32)
    except (TypeError, ValueError) as error:
        raise HandGCNError(f"{expected}, got a {type(clip).__name__} that is no numeric array.") from error
    joint_shape = (skeleton.joint_count, 3)
    if frames.shape[1:] == joint_shape:
        frames = frames[:, None]
    frame_shapes = [(1, *joint_shape)]
    if skeleton.joint_count >= JOINT_COUNT - 1:  # A hand tracker may report two instances.
        hand_shape = (JOINT_COUNT, 3) if skeleton == TWO_HANDS else joint_shape
        frame_shapes += [(1, *hand_shape), (2, *hand_shape)]
    if frames.shape[1:] not in frame_shapes:
        raise HandGCNError(f"{expected}, got {frames.shape}.")
    check_frame_count(len(frames))
    return frames


def _join_hands(recording: Recording) -> Recording:
    """Return one instance of `TWO_HANDS`. A tracker's hands are ordered from the performer's left to their right."""
    is_joined = recording.frames.shape[2] == TWO_HANDS.joint_count
    hands = mark_absent_hands(recording.frames.reshape(len(recording.frames), -1, JOINT_COUNT, 3))
    filled = fill_recording(replace(recording, frames=hands), 2, track_hands=not is_joined)
    hands = np.where(np.isnan(filled.frames), filled.frames[:, ::-1], filled.frames)
    left_x, right_x = (hands[:, :, PALM] @ TO_CAMERA)[..., 0].mean(axis=0)
    if not is_joined and left_x > right_x:
        hands = hands[:, ::-1]
    return replace(filled, frames=hands.reshape(len(hands), 1, TWO_HANDS.joint_count, 3))
