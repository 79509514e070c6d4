"""Synthetic movements of one hand that are no gesture. Durations are steps, and distances are hand sizes."""

import itertools
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from handgcn_zoo.datasets.movement_model import Movement
from handgcn_zoo.skeletons.coordinates import FINGERS, PALM
from handgcn_zoo.tasks.spotting.synthesis.idle_motion import load_idle_motion
from handgcn_zoo.tasks.spotting.synthesis.poses import PoseLibrary
from handgcn_zoo.tasks.spotting.synthesis.ranges import Range, sample_key
from handgcn_zoo.tasks.spotting.synthesis.segments import (
    TRACK_TIMEOUT_STEPS,
    Segment,
    concatenate_segments,
    hold_pose,
    interpolate_poses,
)
from handgcn_zoo.tasks.spotting.synthesis.takes import LEAD_HOLD_STEPS, add_absence, add_holds
from handgcn_zoo.transforms.augmentation import FINGERTIP_WEIGHTS
from handgcn_zoo.transforms.rotation import normalize_vector, rotate_points
from handgcn_zoo.utils.typing import Array

JUMP_RESAMPLING = Range(1, 1.6)
JUMP_DISTANCE = Range(0.7, 4, is_logarithmic=True)
INTERMITTENT_FRAME_COUNT = Range(3, 7)
INTERMITTENT_EXTRA_STEPS = Range(0.5, 12, is_logarithmic=True)
INTERMITTENT_ABSENCE_STEPS = Range(1, 3)
PASSING_SPEED = Range(0.1, 0.45)
ENTRY_STEPS = Range(4, 14)
PASSING_STEPS = Range(6, 30)
DRIFT_SPEED = Range(0.005, 0.035)
DRIFT_STEPS = Range(30, 70)

FIDGET_STEPS = Range(40, 100)
FIDGET_FINGERS = (Range(1.5, 6), 0.3)
FIDGET_DEGREES = (Range(3, 10), 9)
FIDGET_PATH = (Range(3, 12), 0.2)
"""For each of the three, the steps between two independent values, and the largest standard deviation."""

KEYFRAME_COUNT = Range(3, 9)
KEYFRAME_STEPS = Range(3, 11, is_logarithmic=True)
KEYFRAME_HOLD_STEPS = Range(0, 7)
KEYFRAME_DEVIATION = Range(0.2, 0.9)
KEYFRAME_REPEAT_PROBABILITY = 0.3

ARTICULATION_SHAPES = {"pointing": 1, "fist": 1, "relaxed": 2}
ARTICULATION_COUNT = Range(0.6, 4.4)
ARTICULATION_DEGREES = 22

IDLE_SPEED = Range(0.7, 1.5, is_logarithmic=True)


def sample_non_gesture(library: PoseLibrary, hands: int, rng: Generator) -> Segment:
    """Return a take in which each of `hands` moves independently, without its approach and exit."""
    tracks = [sample_key(_MOVEMENT_WEIGHTS, rng)(library, rng).steps for _ in range(hands)]
    step_count = min(map(len, tracks))
    return Segment(np.concatenate([track[:step_count] for track in tracks], axis=1))


def _sample_rest(library: PoseLibrary, rng: Generator) -> Segment:
    return hold_pose(_sample_pose(library, rng), LEAD_HOLD_STEPS.sample_count(rng))


def _sample_jump(library: PoseLibrary, rng: Generator) -> Segment:
    """Displace a still hand in one step, as when the tracker changes to another hand."""
    rest = _sample_rest(library, rng)
    offset = _sample_direction(rng) * JUMP_DISTANCE.sample(rng)
    pose = rest.steps[0] if rng.random() < 0.5 else _sample_pose(library, rng)
    # Resampling from a faster camera can spread the jump over two steps.
    return concatenate_segments(rest, hold_pose(pose + offset, len(rest))).retime(JUMP_RESAMPLING.sample(rng))


def _sample_intermittent_hand(library: PoseLibrary, rng: Generator) -> Segment:
    """Show a still hand in frames so far apart that its track times out between them."""
    pose = _sample_pose(library, rng)
    segments = []
    for _ in range(INTERMITTENT_FRAME_COUNT.sample_count(rng)):
        segments.append(hold_pose(pose, TRACK_TIMEOUT_STEPS + INTERMITTENT_EXTRA_STEPS.sample_count(rng)))
        segments.append(hold_pose(pose * np.nan, INTERMITTENT_ABSENCE_STEPS.sample_count(rng)))
    return concatenate_segments(*segments)


def _sample_passing_hand(library: PoseLibrary, rng: Generator) -> Segment:
    """Let a hand enter and leave the image in any direction, at a constant speed, with or without a rest between."""
    pose = _sample_pose(library, rng)
    speed = PASSING_SPEED.sample(rng)
    absence = hold_pose(pose * np.nan, 2)
    if rng.random() < 0.4:
        passage = _translate_pose(pose, PASSING_STEPS.sample_count(rng), speed, rng)
        return concatenate_segments(absence, add_absence(passage, rng))
    entry, departure = (_translate_pose(pose, ENTRY_STEPS.sample_count(rng), speed, rng) for _ in range(2))
    rest = hold_pose(pose, LEAD_HOLD_STEPS.sample_count(rng))
    return concatenate_segments(absence, Segment(entry.steps[::-1]), rest, add_absence(departure, rng))


def _sample_drift(library: PoseLibrary, rng: Generator) -> Segment:
    drift = _translate_pose(_sample_pose(library, rng), DRIFT_STEPS.sample_count(rng), DRIFT_SPEED.sample(rng), rng)
    return add_holds(drift, rng)


def _sample_fidgeting(library: PoseLibrary, rng: Generator) -> Segment:
    """Move each finger independently, with a slowly varying rotation and position."""
    step_count = FIDGET_STEPS.sample_count(rng)

    def sample_smooth_noise(channel_count: int, knot_steps: Range, max_deviation: float) -> Array:
        positions = np.arange(step_count) / knot_steps.sample(rng)
        knots = np.arange(positions[-1] + 1)
        basis = np.exp(-((positions[:, None] - knots) ** 2))
        return basis @ rng.normal(0, max_deviation * rng.random(), (len(knots), channel_count))

    [pose] = _sample_pose(library, rng)
    finger_directions = np.array([normalize_vector(rng.normal(size=3)) for _ in FINGERS])
    joint_directions = FINGERTIP_WEIGHTS.T[..., None] * finger_directions[:, None]
    poses = pose + np.tensordot(sample_smooth_noise(len(FINGERS), *FIDGET_FINGERS), joint_directions, 1)
    movement = Movement(poses, sample_smooth_noise(3, *FIDGET_DEGREES), sample_smooth_noise(3, *FIDGET_PATH))
    return Segment(movement.compute_joints()[:, None])


def _sample_gesticulation(library: PoseLibrary, rng: Generator) -> Segment:
    """Change shape, orientation and position together, several times in succession, as in talking or signing."""
    deviation = KEYFRAME_DEVIATION.sample(rng)
    keyframes: list[Array] = []
    for _ in range(KEYFRAME_COUNT.sample_count(rng)):
        if len(keyframes) > 1 and rng.random() < KEYFRAME_REPEAT_PROBABILITY:
            keyframes.append(keyframes[-2])
        else:
            keyframes.append(_sample_pose(library, rng) + rng.normal(0, deviation, 3).astype(np.float32))
    segments = []
    for start, end in itertools.pairwise(keyframes):
        segments.append(interpolate_poses(start, end, KEYFRAME_STEPS.sample_count(rng)))
        segments.append(hold_pose(end, KEYFRAME_HOLD_STEPS.sample_count(rng)))
    return concatenate_segments(*segments)


def _sample_articulation(library: PoseLibrary, rng: Generator) -> Segment:
    """Change between two shapes, once or repeatedly, while the wrist moves little. Neither is the open hand."""
    orientation = library.sample_orientation(rng)
    start, end = (library.sample_shape(sample_key(ARTICULATION_SHAPES, rng), rng) @ orientation for _ in range(2))
    end = rotate_points(end, rng.normal(0, ARTICULATION_DEGREES, 3)) + _sample_direction(rng) * rng.random() / 2
    step_count = KEYFRAME_STEPS.sample_count(rng)
    segments = []
    for _ in range(ARTICULATION_COUNT.sample_count(rng)):
        segments.append(interpolate_poses(start[None], end[None], step_count))
        segments.append(hold_pose(end[None], KEYFRAME_HOLD_STEPS.sample_count(rng)))
        start, end = end, start
    return add_holds(concatenate_segments(*segments), rng)


def _sample_idle_motion(library: PoseLibrary, rng: Generator) -> Segment:
    return Segment(load_idle_motion().sample(rng)[:, None]).retime(IDLE_SPEED.sample(rng))


_MOVEMENT_WEIGHTS: dict[Callable[[PoseLibrary, Generator], Segment], float] = {
    _sample_rest: 0.24,
    _sample_jump: 0.13,
    _sample_intermittent_hand: 0.04,
    _sample_passing_hand: 0.16,
    _sample_drift: 0.04,
    _sample_fidgeting: 0.16,
    _sample_gesticulation: 0.22,
    _sample_articulation: 0.16,
    _sample_idle_motion: 0.24,
}


def _sample_pose(library: PoseLibrary, rng: Generator) -> Array:
    """Return `(1, 22, 3)`, with the palm at the origin."""
    if rng.random() < 0.5:
        pose = library.sample_recorded_pose(rng)
    else:
        pose = library.sample_shape("any", rng) @ library.sample_orientation(rng)
    return (pose - pose[PALM])[None]


def _sample_direction(rng: Generator) -> Array:
    return normalize_vector(rng.normal(size=3) * (1, 0.6, 0.2))


def _translate_pose(pose: Array, step_count: int, speed: float, rng: Generator) -> Segment:
    distances = speed * np.arange(step_count, dtype=np.float32)
    return Segment(pose + distances[:, None, None, None] * _sample_direction(rng))
