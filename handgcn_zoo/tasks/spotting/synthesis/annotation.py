"""Converting a recording to segments, and finding where within its annotated span each gesture may be reported."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from handgcn_zoo.datasets.movement_model import SWIPE_DIRECTIONS
from handgcn_zoo.skeletons.coordinates import FINGERTIPS, MIDDLE_BASE, TO_CAMERA
from handgcn_zoo.skeletons.geometry import compute_hand_size
from handgcn_zoo.skeletons.labels import IGNORE_LABEL, NONE_LABEL
from handgcn_zoo.skeletons.recording import Recording
from handgcn_zoo.tasks.spotting.synthesis.segments import EventTarget, Segment, create_stroke_target, has_hand
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.transforms.interpolation import pad_to_two_hands
from handgcn_zoo.transforms.timebase import STEP_MS, convert_to_clock_ms, resample_to_steps
from handgcn_zoo.transforms.tracking import assign_hand_tracks, find_active_hand
from handgcn_zoo.transforms.validation import mark_absent_hands
from handgcn_zoo.utils.typing import Array

MAX_CLIP_STEPS = 90
"""A longer clip is cut to its most active part. It is about the receptive field of `hp_gcn_live`."""
MAX_POSE_DEVIATION = 0.25
"""A label is a held pose if, in most of its clips, the fingertips stay within this many hand sizes of their start."""
MIN_SWIPE_DISTANCE = 0.25
MIN_SWIPE_SPEED = 0.025
"""In hand sizes per step."""
NEAR_MAXIMUM_FRACTION = 0.7


def is_clip(recording: Recording) -> bool:
    """Tell whether one gesture's span covers the whole recording."""
    if recording.label in ("", NONE_LABEL):
        return False
    [span] = recording.gestures
    return span.first == 0 and span.last >= len(recording.frames) - 1


def create_segments(recording: Recording, hands: int, default_fps: float, settings: Synthesis) -> list[Segment]:
    """Return a recording at the network's rate, with its targets.

    For a network of one hand, a gesture is the more active hand's; without a gesture, each hand is a segment.
    """
    spans = [span for span in recording.gestures if span.label != NONE_LABEL]
    seconds = recording.get_times(default_fps)
    frame_steps = convert_to_clock_ms(seconds) // STEP_MS
    segments = []
    for frames in _select_tracks(recording.frames, hands, has_gesture=bool(spans)):
        steps = resample_to_steps(frames, seconds)
        if has_hand(steps).sum() < 2:
            continue
        steps = steps @ TO_CAMERA / np.nanmedian(compute_hand_size(steps))
        if is_clip(recording):
            steps = _crop_to_activity(steps)
            step_bounds = np.array([(0, len(steps) - 1)])
        else:
            frame_bounds = np.array([(span.first, span.last) for span in spans], int)
            step_bounds = frame_steps.take(frame_bounds, mode="clip")
        present_indices = np.flatnonzero(has_hand(steps))
        targets = []
        for span, bounds in zip(spans, step_bounds, strict=True):
            first, last = np.clip(bounds, present_indices[0], present_indices[-1]).tolist()
            targets.append(_create_target(steps, span.label, first, last, settings))
        segments.append(Segment(steps, targets))
    return segments


def find_pose_labels(clips: Iterable[Segment]) -> set[str]:
    """Return the labels whose clips show a pose, not a movement."""
    deviations = defaultdict(list)
    for clip in clips:
        [target] = clip.targets
        offsets = np.nan_to_num(clip.steps - clip.steps[target.first])
        # A held hand drifts, so its path counts for half.
        fingertip_offsets = offsets[:, :, FINGERTIPS] - offsets[:, :, MIDDLE_BASE, None] / 2
        deviations[target.label].append(np.linalg.norm(fingertip_offsets, axis=-1).mean(axis=-1).max())
    return {label for label, values in deviations.items() if np.median(values) < MAX_POSE_DEVIATION}


def _select_tracks(frames: Array, hands: int, has_gesture: bool) -> list[Array]:
    frames = assign_hand_tracks(mark_absent_hands(pad_to_two_hands(frames)))
    if hands == 2:
        return [frames]
    slots = [find_active_hand(frames)] if has_gesture else [0, 1]
    return [frames[:, slot, None] for slot in slots]


def _compute_motion(steps: Array) -> Array:
    """Return the distance that all joints move around each step but the first and the last."""
    offsets = np.nan_to_num(steps[2:] - steps[:-2])
    return np.linalg.norm(offsets, axis=-1).sum(axis=(1, 2))


def _crop_to_activity(steps: Array) -> Array:
    """Return the `MAX_CLIP_STEPS` steps around the largest movement."""
    if len(steps) <= MAX_CLIP_STEPS:
        return steps
    # Squared, one stroke outweighs any length of jitter. The presence decides for a hand that never moves.
    energy = np.pad(_compute_motion(steps), 1) ** 2 + 1e-6 * has_hand(steps)
    centre = np.argmax(np.convolve(energy, np.hanning(MAX_CLIP_STEPS), "same"))
    start = np.clip(centre - MAX_CLIP_STEPS // 2, 0, len(steps) - MAX_CLIP_STEPS)
    return steps[start : start + MAX_CLIP_STEPS]


def _create_target(steps: Array, label: str, first: int, last: int, settings: Synthesis) -> EventTarget:
    if settings.exact_spans:
        # Where a long gesture ends is vague, and a score that is spread over many steps is no event.
        return EventTarget(label, first, last, last - max((last - first) // 5, 2), last + 6)
    if settings.builtin_labels and label in SWIPE_DIRECTIONS:
        return _find_swipe(steps[:, 0], label, max(first - 4, 0), last)
    distances = np.cumsum(_compute_motion(steps[first : last + 1]))
    earliest = first + int(np.sum(distances < settings.min_progress * distances.max(initial=0)))
    return EventTarget(label, first, last, earliest, last + 4)


def _find_swipe(steps: Array, label: str, first: int, last: int) -> EventTarget:
    """Find the first movement in the label's direction that is nearly the largest."""
    indices = first + np.flatnonzero(~np.isnan(steps[first : last + 1, 0, 0]))
    positions = steps[indices][:, [MIDDLE_BASE, *FINGERTIPS[1:3]], :2].mean(axis=1)
    progress = positions @ SWIPE_DIRECTIONS[label] - MIN_SWIPE_SPEED * indices
    distances = progress - np.minimum.accumulate(progress)
    if distances.max(initial=0) < MIN_SWIPE_DISTANCE:
        return EventTarget(IGNORE_LABEL, first, last, first, last)
    end = int(np.argmax(distances >= NEAR_MAXIMUM_FRACTION * distances.max()))
    end += int(np.argmax(np.diff(distances[end:], append=0) <= 0))
    start = np.argmin(progress[: end + 1])
    return create_stroke_target(label, int(indices[start]), int(indices[end]))
