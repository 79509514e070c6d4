"""The model of a take: an approach, a hold, a stroke, a hold, perhaps a return stroke and a repeat, and an exit.

The stroke is recorded or synthetic. Everything around it is no gesture. Durations are steps, and distances hand sizes.
"""

import numpy as np
from numpy.random import Generator

from handgcn_zoo.datasets.movement_model import X_AXIS, smoothstep
from handgcn_zoo.skeletons.coordinates import PALM
from handgcn_zoo.skeletons.labels import IGNORE_LABEL
from handgcn_zoo.tasks.spotting.synthesis.ranges import Range
from handgcn_zoo.tasks.spotting.synthesis.segments import (
    TRACK_TIMEOUT_STEPS,
    EventTarget,
    Segment,
    concatenate_segments,
    has_hand,
    hold_pose,
    interpolate_poses,
)
from handgcn_zoo.transforms.rotation import normalize_vector
from handgcn_zoo.utils.typing import Array

HOLD_PROBABILITY = 0.7
"""Without a hold, the approach or the exit runs into the stroke."""
LEAD_HOLD_STEPS = Range(3, 55, is_logarithmic=True)
"""Before a gesture and before any other movement alike, or a long rest would predict that no gesture follows."""
TAIL_HOLD_STEPS = Range(3, 20)

BACKSWING_FRACTION = Range(0.1, 0.65)
BACKSWING_STEPS = Range(4, 11)

RETURN_PAUSE_STEPS = Range(1, 38)
RETURN_SLOWDOWN = Range(0.9, 2.2)
"""A return stroke's duration, relative to the stroke's."""
RETURN_STEPS = Range(4, 30)
REPEAT_PAUSE_STEPS = Range(6, 32)
"""The hand rests this much longer before a stroke than before its return, which is what tells the two apart."""
REPEAT_PROBABILITY = 0.7
REPEAT_SPEED = Range(0.8, 1.25, is_logarithmic=True)
MAX_STROKE_COUNT = 3

APPROACH_STEPS = Range(5, 18, is_logarithmic=True)
APPROACH_DISTANCE = Range(1, 4.5, is_logarithmic=True)
APPROACH_DEVIATION = (0.45, 0.25, 0.3)
"""Of the direction to where the hand rests, which is downwards on average."""
APPROACH_CENTRING = Range(0, 1.5)
APPROACH_HIDDEN_FRACTION = Range(0.05, 0.55)
"""The part of an approach that is outside the image."""
VISIBLE_REST_PROBABILITY = 0.4
VISIBLE_REST_DISTANCE = Range(0.2, 2.2)
MAX_OVERLAP_STEPS = 3

ABSENCE_STEPS = Range(2, 16)
TRANSITION_STEPS = Range(10, 28)
TRANSITION_DEVIATION = 0.15


def add_holds(stroke: Segment, rng: Generator, probability: float = HOLD_PROBABILITY) -> Segment:
    """Return `stroke`, with its first and its last pose each held with `probability`."""
    lead = hold_pose(stroke.steps[0], LEAD_HOLD_STEPS.sample_count(rng) if rng.random() < probability else 0)
    tail = hold_pose(stroke.steps[-1], TAIL_HOLD_STEPS.sample_count(rng) if rng.random() < probability else 0)
    return concatenate_segments(lead, stroke, tail)


def add_backswing(stroke: Segment, rng: Generator) -> Segment:
    """Return `stroke`, preceded by a shorter movement in the opposite direction."""
    start = stroke.steps[0]
    backswing_start = start + (stroke.steps[-1] - start) * BACKSWING_FRACTION.sample(rng)
    backswing = interpolate_poses(backswing_start, start, BACKSWING_STEPS.sample_count(rng))
    return concatenate_segments(backswing, stroke)


def add_return_strokes(stroke: Segment, rng: Generator) -> Segment:
    """Return `stroke` up to `MAX_STROKE_COUNT` times, each with the movement back to its first pose."""
    start = stroke.steps[0]
    end = stroke.steps[-1]
    pause_steps = RETURN_PAUSE_STEPS.sample_count(rng)
    segments = [stroke]
    for stroke_count in range(1, MAX_STROKE_COUNT + 1):
        return_steps = np.clip(len(stroke) * RETURN_SLOWDOWN.sample(rng), RETURN_STEPS.low, RETURN_STEPS.high)
        segments += [hold_pose(end, pause_steps), interpolate_poses(end, start, int(return_steps))]
        if stroke_count == MAX_STROKE_COUNT or rng.random() > REPEAT_PROBABILITY:
            break
        segments.append(hold_pose(start, pause_steps + REPEAT_PAUSE_STEPS.sample_count(rng)))
        segments.append(stroke.retime(REPEAT_SPEED.sample(rng)))
    return concatenate_segments(*segments)


def add_approach(take: Segment, rest_pose: Array, rng: Generator) -> Segment:
    """Return `take`, preceded by the hand's rise from `rest_pose`, `(22, 3)`."""
    steps = _prepend_approach(take.steps, rest_pose, rng)
    return Segment(steps, [target.shift(len(steps) - len(take)) for target in take.targets])


def add_exit(take: Segment, rest_pose: Array, rng: Generator) -> Segment:
    """Return `take`, followed by an approach in reverse."""
    return Segment(_prepend_approach(take.steps[::-1], rest_pose, rng)[::-1], take.targets)


def add_absence(take: Segment, rng: Generator) -> Segment:
    """Return `take`, followed by its last pose until the track times out, and then by no hand."""
    pose = take.steps[-1]
    absence = hold_pose(pose * np.nan, ABSENCE_STEPS.sample_count(rng))
    return concatenate_segments(take, hold_pose(pose, TRACK_TIMEOUT_STEPS), absence)


def add_transition(take: Segment, previous_pose: Array, rng: Generator) -> Segment:
    """Move `take` near `previous_pose`, and precede it by the change from that. The loss ignores the change."""
    offset = np.nanmean(previous_pose[:, PALM] - take.steps[0, :, PALM], axis=0)
    steps = take.steps + (offset + rng.normal(0, TRANSITION_DEVIATION, 3)).astype(np.float32)
    transition = interpolate_poses(previous_pose, steps[0], TRANSITION_STEPS.sample_count(rng))
    ignored = EventTarget(IGNORE_LABEL, 0, len(transition), 0, len(transition) + 3)
    return concatenate_segments(Segment(transition.steps, [ignored]), Segment(steps, take.targets))


def _prepend_approach(steps: Array, rest_pose: Array, rng: Generator) -> Array:
    direction = normalize_vector(rng.normal((0, -1, 0), APPROACH_DEVIATION))
    duration = APPROACH_STEPS.sample_count(rng)
    initial_motion = np.nan_to_num(steps[min(5, len(steps) - 1)] - steps[0]).mean(axis=(0, 1))
    # An approach that ran into a stroke of its own direction would be one movement.
    is_aligned = normalize_vector(initial_motion) @ direction < -0.5
    end_step = -int(LEAD_HOLD_STEPS.low) if is_aligned else int(rng.integers(MAX_OVERLAP_STEPS + 1))

    if rng.random() < VISIBLE_REST_PROBABILITY:
        distance = VISIBLE_REST_DISTANCE.sample(rng)
        added_count = duration + LEAD_HOLD_STEPS.sample_count(rng)
        pose_change = 1.0
    else:
        distance = APPROACH_DISTANCE.sample(rng)
        added_count = round(duration * (1 - APPROACH_HIDDEN_FRACTION.sample(rng)))
        pose_change = rng.random() ** 0.5
    # A hand rests below the middle of its gesture, so the approach, the stroke and the exit may form a loop.
    xs = steps[:, 0, PALM, 0][has_hand(steps[:, :1])]
    to_middle = (xs.max() + xs.min()) / 2 - xs[0] if len(xs) else 0
    rest_position = distance * direction + X_AXIS * to_middle * APPROACH_CENTRING.sample(rng)
    added_count = max(added_count - end_step, 1)
    steps = np.concatenate([np.repeat(steps[:1], added_count, axis=0), steps])

    approach = steps[: added_count + end_step]
    phases = (len(approach) - np.arange(len(approach), dtype=np.float32)) / duration
    remaining = smoothstep(phases)[:, None, None, None]
    rest_offsets = rest_pose - rest_pose[PALM] + approach[:, :, PALM, None] - approach
    approach += remaining * (pose_change * rest_offsets + rest_position)
    return steps
