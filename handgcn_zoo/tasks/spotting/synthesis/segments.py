"""Parts of a training stream, with the steps at which each gesture may be reported.

A segment has 20 steps a second and is in camera space, with hands of size 1, so any two can be joined.
"""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from handgcn_zoo.datasets.movement_model import smoothstep
from handgcn_zoo.transforms.timebase import STEP_MS, TRACK_TIMEOUT_MS
from handgcn_zoo.utils.typing import Array

TRACK_TIMEOUT_STEPS = TRACK_TIMEOUT_MS // STEP_MS
STROKE_REPORT_STEPS = TRACK_TIMEOUT_STEPS + 3
"""Steps by which a stroke's report may be late: enough to see whether the hand has stopped or left."""


class EventTarget(NamedTuple):
    """A gesture's first and last step, and the earliest and the latest at which to report it."""

    label: str
    first: int
    last: int
    earliest: int
    latest: int

    def shift(self, step_count: int) -> EventTarget:
        """Return the same target, `step_count` steps later."""
        return EventTarget(self.label, *(step + step_count for step in self[1:]))


@dataclass(frozen=True, eq=False)
class Segment:
    """`(steps, hands, 22, 3)`, NaN for an absent hand, and its gestures in order."""

    steps: Array
    targets: list[EventTarget] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.steps)

    def resample(self, positions: Array) -> Segment:
        """Interpolate at increasing fractional steps. Gestures that end outside them are dropped."""
        indices = positions.astype(int)
        previous_steps = self.steps[indices]
        next_steps = self.steps[np.minimum(indices + 1, len(self) - 1)]
        weights = (positions - indices).astype(np.float32)[:, None, None, None]
        steps = np.where(weights > 0, previous_steps + (next_steps - previous_steps) * weights, previous_steps)
        targets = []
        for target in self.targets:
            if positions[0] <= target.last <= positions[-1] + 1:
                first, last, earliest = np.searchsorted(positions, target[1:4]).tolist()
                targets.append(EventTarget(target.label, first, last, earliest, last + target.latest - target.last))
        return Segment(steps, targets)

    def retime(self, speed: float) -> Segment:
        """Return the whole segment at `speed` times its own."""
        step_count = max(round(len(self) / speed), 3)
        return self.resample(np.linspace(0, len(self) - 1, step_count))


def concatenate_segments(*segments: Segment) -> Segment:
    """Join segments end to end."""
    starts = itertools.accumulate(map(len, segments), initial=0)
    targets = []
    for start, segment in zip(starts, segments, strict=False):
        targets += [target.shift(start) for target in segment.targets]
    return Segment(np.concatenate([segment.steps for segment in segments]), targets)


def hold_pose(pose: Array, step_count: int) -> Segment:
    """Repeat a pose, `(hands, 22, 3)`."""
    return Segment(np.repeat(pose[None], step_count, axis=0))


def interpolate_poses(start: Array, end: Array, step_count: int) -> Segment:
    """Move from one pose to another."""
    progress = create_progress(step_count)[1:]
    return Segment(start + (end - start) * progress[:, None, None, None])


def create_progress(step_count: int) -> Array:
    """Return a stroke's progress at its start and after each of `step_count` steps."""
    return smoothstep(np.arange(step_count + 1, dtype=np.float32) / step_count)


def create_stroke_target(label: str, first: int, last: int) -> EventTarget:
    """Return the target of a movement that is reported as it ends."""
    return EventTarget(label, first, last, last - 1, last + STROKE_REPORT_STEPS)


def create_pose_target(label: str, first: int) -> EventTarget:
    """Return the target of a pose that is held from step `first`. It is reported once, within about a second."""
    return EventTarget(label, first, first + 16, first + 8, first + 24)


def has_hand(steps: Array) -> Array:
    """Map `(..., hands, 22, 3)` to whether any hand is present, `(...)`."""
    return np.asarray(~np.isnan(steps[..., 0, 0]).all(axis=-1))
