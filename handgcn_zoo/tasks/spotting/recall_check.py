"""Checks that a fine-tuned streaming model reports the clips that it was trained on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handgcn_zoo.datasets.gesture_dataset import GestureDataset
from handgcn_zoo.inference.base_classifier import Classifier
from handgcn_zoo.skeletons.recording import DEFAULT_FPS, Recording, create_clip_spans
from handgcn_zoo.tasks.spotting.spotter import Spotter
from handgcn_zoo.tasks.spotting.synthesis.annotation import is_clip
from handgcn_zoo.utils.errors import HandGCNError

MAX_CLIPS_PER_LABEL = 10
HOLD_SECONDS = 1.0


def check_clips_are_spotted(model: Classifier, dataset: GestureDataset) -> None:
    """Raise if `model` gives no event of a label on any of that label's clips, which it would not do live either."""
    spotter = Spotter(model)
    problems = []
    for label in model.labels:
        clips = [clip for clip in dataset if clip.label == label and is_clip(clip)][:MAX_CLIPS_PER_LABEL]
        if clips and (problem := _describe_misses(spotter, clips, dataset.fps or DEFAULT_FPS)):
            problems.append(problem)
    if problems:
        raise HandGCNError(
            f"The fine-tuned model does not spot its own training clips: {'; '.join(problems)}. Check that each "
            "label's clips show one gesture, which differs from the other labels' and from a resting hand, and "
            "that their frame rate (fps) is right. If you lowered training.epochs, raise it."
        )


def hold_ends(clip: Recording, seconds: float, default_fps: float = DEFAULT_FPS) -> Recording:
    """Return a clip with its first and last frame repeated for `seconds`, and its span over all frames."""
    fps = clip.fps or default_fps
    offsets = np.arange(1, round(seconds * fps) + 1) / fps
    times = clip.get_times(fps)
    times = np.concatenate([times[0] - offsets[::-1], times, times[-1] + offsets])
    frames = np.pad(clip.frames, [(len(offsets), len(offsets)), (0, 0), (0, 0), (0, 0)], "edge")
    return replace(clip, frames=frames, times=times - times[0], gestures=create_clip_spans(clip.label, len(frames)))


def _describe_misses(spotter: Spotter, clips: Sequence[Recording], default_fps: float) -> str:
    """Say what the clips of one label give instead of it. The result is empty if one of them gives it."""
    label = clips[0].label
    other_labels = set()
    for clip in clips:
        stream = hold_ends(clip, HOLD_SECONDS, default_fps)
        other_labels |= {event.label for event in spotter.spot(stream.frames, stream.times)}
        if label in other_labels:
            return ""
    outcome = f"only {', '.join(sorted(other_labels))}" if other_labels else "no event"
    return f'the {len(clips)} clips of "{label}" give {outcome}'
