"""Resampling clips to the number of frames that a network takes."""

from typing import Literal

import numpy as np

from handgcn_zoo.utils.typing import Array

Framing = Literal["resample", "pad"]
"""`resample` stretches a clip over all frames. `pad` keeps its speed and appends zeros; a longer clip is resampled."""


def compute_phases(lengths: Array, frame_count: int, framing: Framing) -> Array:
    """Return `(clips, frame_count)` phases: 0 at a clip's first frame, 1 at its last, above 1 in its padding."""
    output_lengths = np.minimum(lengths, frame_count) if framing == "pad" else np.full(len(lengths), frame_count)
    # The lower bound puts the padding of a one-frame clip above 1.
    last_indices = np.maximum(output_lengths - 1, 0.5)
    return np.arange(frame_count) / last_indices[:, None]


def interpolate_clips(packed: Array, starts: Array, lengths: Array, phases: Array, strides: Array | int = 1) -> Array:
    """Interpolate clips that are concatenated in `packed`.

    Args:
        packed: `(all frames, ...)`.
        starts: Each clip's first index in `packed`.
        lengths: Each clip's frame count.
        phases: `(clips, frames)`, as from `compute_phases`. Padding becomes zeros.
        strides: `(clips, 1)`. Only every `stride`-th frame is read, which simulates a lower frame rate.

    Returns:
        `(clips, frames, ...)`.
    """
    last_indices = lengths[:, None] - 1
    positions = np.minimum(phases, 1) * last_indices
    previous_indices = (positions // strides).astype(np.intp) * strides
    next_indices = np.minimum(previous_indices + strides, last_indices)
    weights = (positions - previous_indices) / np.maximum(next_indices - previous_indices, 1)
    weights = weights.astype(packed.dtype).reshape(weights.shape + (1,) * (packed.ndim - 1))

    previous_frames = packed[starts[:, None] + previous_indices]
    # previous + weight * (next - previous), in place because a batch is large.
    frames = packed[starts[:, None] + next_indices]
    frames -= previous_frames
    frames *= weights
    frames += previous_frames
    frames[phases > 1] = 0
    return frames


def resample(clip: Array, frames: int, framing: Framing = "resample") -> Array:
    """Resample one clip, `(any length, ...)`, to `(frames, ...)` by linear interpolation."""
    starts = np.zeros(1, np.intp)
    lengths = np.array([len(clip)])
    phases = compute_phases(lengths, frames, framing)
    return interpolate_clips(np.asarray(clip, np.float32), starts, lengths, phases)[0]
