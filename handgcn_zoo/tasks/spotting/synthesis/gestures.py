"""Synthetic gestures: the movements of `movement_model` with random parameters, made by recorded hand shapes.

Durations are steps, distances are hand sizes, and angles are degrees.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from handgcn_zoo.datasets.movement_model import (
    MIDDLE_TIP,
    SWIPE_DIRECTIONS,
    Z_AXIS,
    Movement,
    compute_hand_axis,
    create_circle,
    create_expand,
    create_grab,
    create_rotation,
    create_shake,
    create_swipe,
)
from handgcn_zoo.skeletons.coordinates import FINGERS, MIDDLE_BASE, PALM
from handgcn_zoo.skeletons.labels import IGNORE_LABEL, POSE_LABELS
from handgcn_zoo.tasks.spotting.synthesis.poses import PoseLibrary, create_orientation
from handgcn_zoo.tasks.spotting.synthesis.ranges import Range, sample_key, sample_sign
from handgcn_zoo.tasks.spotting.synthesis.segments import (
    STROKE_REPORT_STEPS,
    EventTarget,
    Segment,
    create_pose_target,
    create_progress,
    create_stroke_target,
)
from handgcn_zoo.tasks.spotting.synthesis.takes import HOLD_PROBABILITY, add_backswing, add_holds, add_return_strokes
from handgcn_zoo.transforms.rotation import normalize_vector, rotate_points
from handgcn_zoo.utils.typing import Array

MAX_FINAL_SPEED_FRACTION = 0.5
FLUENT_PROBABILITY = 0.3
"""Such a take has no hold and no return stroke: the approach, the stroke and the exit are one movement."""
SHAPE_WEIGHTS = {"open": 0.55, "pointing": 0.2, "any": 0.25}
SHAPE_CHANGE = Range(0, 0.4)
"""How far the hand's shape changes towards another during a stroke."""

SWIPE_DEVIATION_DEGREES = 12
SWIPE_DISTANCE = Range(1.2, 10, is_logarithmic=True)
SWIPE_SPEED = Range(0.09, 0.9, is_logarithmic=True)
SWIPE_STEPS = Range(4, 32)
SWIPE_DEGREES = Range(0, 80)
STABLE_SWIPE_DISTANCE = 1.5
SWIPE_TWIST_DEGREES = 18
"""The standard deviation of a further rotation about each axis."""
MIN_REST_SWIPE_DISTANCE = 3
"""A longer vertical movement is a swipe even if the hand rests at its lower end. A shorter one raises or lowers it."""
REST_SWIPE_PROBABILITY = 0.5
STRAIGHT_ARC_DEGREES = Range(-35, 35)
ARC_PROBABILITY = 0.5
ARC_DEGREES = Range(35, 180)
"""A sideways swipe from the elbow is a circular arc."""
ARC_ROTATION_FRACTION = Range(0, 0.6)
BACKSWING_PROBABILITY = 0.2
FLICK_DEGREES = Range(50, 110)
FLICK_DISTANCE = Range(0.3, 1.2)
FLICK_STEPS = Range(3, 9)
FLICK_PITCH = Range(35, 90)
MIN_FINGERTIP_DISTANCE = 0.8

CIRCLE_RADIUS = Range(0.4, 2.2, is_logarithmic=True)
CIRCLE_ASPECT = Range(0.75, 1.33, is_logarithmic=True)
CIRCLE_TURNS = Range(0.7, 1.35)
CIRCLE_STEPS_PER_TURN = Range(14, 50, is_logarithmic=True)
CIRCLE_DEGREES = Range(0, 25)

SHAKE_PERIOD_STEPS = Range(6, 18, is_logarithmic=True)
SHAKE_CYCLES = Range(2.6, 5.4)
SHAKE_AMPLITUDE = Range(0.25, 1.2)
SHAKE_DEGREES = Range(0, 35)

ROTATION_DEGREES = Range(55, 130)
ROTATION_STEPS = Range(8, 33, is_logarithmic=True)
ROTATION_PITCH = Range(0, 60)
GRAB_STEPS = Range(3, 18, is_logarithmic=True)

POSE_STEPS = Range(34, 70)
FORMED_POSE_DELAY_STEPS = 8
"""A pose that is not seen forming is reported later, because a resting hand may resemble it."""
POSE_YAW = Range(-65, 65)
POSE_TILT = Range(-25, 25)
POSE_FORMATION_STEPS = Range(3, 10)
POSE_DRIFT = Range(0, 0.5)


def sample_gesture(library: PoseLibrary, return_probability: float, rng: Generator) -> Segment:
    """Return a take of one synthetic gesture, without its approach and exit."""
    sample_stroke = sample_key(_STROKE_WEIGHTS, rng)
    if sample_stroke is _sample_held_pose and not library.shapes.keys() & POSE_LABELS:
        sample_stroke = _sample_swipe
    stroke = sample_stroke(library, rng)
    # Without holds, a swipe at a constant speed would be a hand that passes, enters or leaves.
    needs_holds = sample_stroke is _sample_swipe and _ends_abruptly(stroke)
    if sample_stroke is _sample_held_pose or (rng.random() < FLUENT_PROBABILITY and not needs_holds):
        return stroke
    if sample_stroke not in (_sample_circle, _sample_shake) and rng.random() < return_probability:
        stroke = add_return_strokes(stroke, rng)
    return add_holds(stroke, rng, 1 if needs_holds else HOLD_PROBABILITY)


def _ends_abruptly(stroke: Segment) -> bool:
    speeds = np.linalg.norm(np.diff(stroke.steps[:, 0, PALM], axis=0), axis=-1)
    return bool(speeds[-1] > MAX_FINAL_SPEED_FRACTION * speeds.max())


def _sample_swipe(library: PoseLibrary, rng: Generator) -> Segment:
    """Move the hand with the arm, along an arc."""
    label, direction = _sample_swipe_direction(rng)
    distance = SWIPE_DISTANCE.sample(rng)
    step_count = int(np.clip(distance / SWIPE_SPEED.sample(rng), SWIPE_STEPS.low, SWIPE_STEPS.high))
    progress = _sample_progress(step_count, rng)
    # A short movement in which the hand also changes is gesticulation.
    change_scale = max(distance / STABLE_SWIPE_DISTANCE, 1) ** 0.5
    poses = _sample_shapes(library, progress, rng, change_scale) @ library.sample_orientation(rng)
    is_sideways = abs(direction[0]) > abs(direction[1])
    if not is_sideways and distance > MIN_REST_SWIPE_DISTANCE and rng.random() < REST_SWIPE_PROBABILITY:
        rest_weights = progress if direction[1] < 0 else 1 - progress
        poses += (library.sample_rest_pose(rng) - poses) * rest_weights[:, None, None]
    is_arc = is_sideways and rng.random() < ARC_PROBABILITY
    arc_degrees = (ARC_DEGREES if is_arc else STRAIGHT_ARC_DEGREES).sample(rng)
    degrees = SWIPE_DEGREES.sample(rng) * rng.random() + arc_degrees * ARC_ROTATION_FRACTION.sample(rng)
    swipe = create_swipe(poses[0], progress, direction, distance, degrees)
    rotation = swipe.rotation + np.outer(progress, rng.normal(0, SWIPE_TWIST_DEGREES * change_scale, 3))
    rotation -= rng.random() * rotation[-1]
    path = _bend_path(progress, direction * distance, arc_degrees)
    return _create_swipe_stroke(label, Movement(poses, rotation, path), rng)


def _bend_path(progress: Array, chord: Array, arc_degrees: float) -> Array:
    """Return a circular arc over `chord`. Positive `arc_degrees` bend it upwards."""
    half_angle = np.radians(arc_degrees) / 2
    angles = (2 * progress - 1) * half_angle
    normal = np.cross(Z_AXIS, chord) * np.sign(chord[0])
    path = np.outer(np.sin(angles), chord) + np.outer(np.cos(angles) - np.cos(half_angle), normal)
    return path / (2 * np.sin(half_angle))


def _sample_flick(library: PoseLibrary, rng: Generator) -> Segment:
    """Rotate an open hand that points towards the camera about its wrist."""
    label, direction = _sample_swipe_direction(rng)
    progress = create_progress(FLICK_STEPS.sample_count(rng))
    pitch = FLICK_PITCH.sample(rng)
    yaw = POSE_YAW.sample(rng) + 70 * abs(direction[0]) * (rng.random() < 0.6)
    poses = library.sample_shape("open", rng)[None] @ create_orientation(yaw, pitch, 0)
    flick = create_swipe(poses[0], progress, direction, FLICK_DISTANCE.sample(rng), FLICK_DEGREES.sample(rng))
    rotation = flick.rotation - rng.random() / 2 * flick.rotation[-1]
    return _create_swipe_stroke(label, Movement(poses, rotation, flick.path), rng)


def _sample_circle(library: PoseLibrary, rng: Generator) -> Segment:
    turn_count = CIRCLE_TURNS.sample(rng)
    sign = sample_sign(rng)
    progress = _sample_progress(round(turn_count * CIRCLE_STEPS_PER_TURN.sample(rng)), rng)
    poses = _sample_shapes(library, progress, rng) @ library.sample_orientation(rng)
    radii = CIRCLE_RADIUS.sample(rng) * CIRCLE_ASPECT.sample(rng) ** np.array([0.5, -0.5])
    turns = rng.random() + sign * turn_count * progress
    joints = create_circle(poses, turns, radii, CIRCLE_DEGREES.sample(rng)).compute_joints()
    last = len(joints) - 1
    earliest = min(int(np.searchsorted(progress * turn_count, CIRCLE_TURNS.low)), last - 1)
    label = "circle_ccw" if sign > 0 else "circle_cw"
    return Segment(joints[:, None], [EventTarget(label, 0, last, earliest, last + STROKE_REPORT_STEPS)])


def _sample_shake(library: PoseLibrary, rng: Generator) -> Segment:
    period = SHAKE_PERIOD_STEPS.sample(rng)
    cycle_count = SHAKE_CYCLES.sample_count(rng)
    sign = sample_sign(rng)
    phases = np.linspace(0, 1, int(period * cycle_count))
    poses = _sample_shapes(library, phases, rng) @ _sample_upright_orientation(rng)
    amplitude = sign * SHAKE_AMPLITUDE.sample(rng)
    shake = create_shake(poses, phases, cycle_count, amplitude, sign * SHAKE_DEGREES.sample(rng), envelope_exponent=0.3)
    last = len(phases) - 1
    return Segment(shake.compute_joints()[:, None], [EventTarget("shake", 0, last, int(1.5 * period), last + 4)])


def _sample_rotation(library: PoseLibrary, rng: Generator) -> Segment:
    """Rotate the hand about its own axis or about the camera's."""
    orientation = create_orientation(POSE_YAW.sample(rng), ROTATION_PITCH.sample(rng), POSE_TILT.sample(rng))
    pose = library.sample_shape(sample_key(SHAPE_WEIGHTS, rng), rng) @ orientation
    axis = -compute_hand_axis(pose) if rng.random() < 0.5 else Z_AXIS
    degrees = sample_sign(rng) * ROTATION_DEGREES.sample(rng)
    progress = create_progress(ROTATION_STEPS.sample_count(rng))
    pivot = (pose[PALM] + pose[MIDDLE_BASE]) / 2
    rotation = create_rotation(pose - pivot, progress, degrees, axis, offset=-rng.random() / 2 * degrees * axis)
    return _create_stroke("rotation_ccw" if degrees > 0 else "rotation_cw", rotation)


def _sample_grab_or_expand(library: PoseLibrary, rng: Generator) -> Segment:
    if not library.shapes.keys() >= {"open", "fist"}:
        return _sample_swipe(library, rng)
    orientation = library.sample_orientation(rng)
    open_pose = library.sample_shape("open", rng) @ orientation
    fist_pose = library.sample_shape("fist", rng) @ orientation

    def interpolate_poses(flexion: Array) -> Array:
        return open_pose + (fist_pose - open_pose) * flexion[:, None, None]

    label, create_movement = ("expand", create_expand) if rng.random() < 0.4 else ("grab", create_grab)
    return _create_stroke(label, create_movement(interpolate_poses, create_progress(GRAB_STEPS.sample_count(rng))))


def _sample_held_pose(library: PoseLibrary, rng: Generator) -> Segment:
    """Hold a labelled pose, which is either formed already or is formed from another shape."""
    labels = [label for label in POSE_LABELS if label in library.shapes]
    label = labels[rng.integers(len(labels))]
    shape = library.sample_shape(label, rng)
    formation_steps = POSE_FORMATION_STEPS.sample_count(rng)
    first = 0 if rng.random() < 0.5 else formation_steps + POSE_FORMATION_STEPS.sample_count(rng)
    step_indices = np.arange(first + POSE_STEPS.sample_count(rng), dtype=np.float32)
    remaining = np.clip((first - step_indices) / formation_steps, 0, 1)[:, None, None]
    shapes = shape + (library.sample_shape("any", rng) - shape) * remaining

    orientation = _sample_upright_orientation(rng)
    if label == "thumb_up":
        thumb = normalize_vector(shape[FINGERS[0][-1]] - shape[FINGERS[0][1]])
        axis = np.cross(thumb, (0, 1, 0))
        upright = rotate_points(np.eye(3), normalize_vector(axis) * np.degrees(np.arccos(np.clip(thumb[1], -1, 1))))
        orientation = upright @ create_orientation(POSE_YAW.sample(rng) - 90, 0, 0) @ orientation
    drift = np.outer(step_indices / len(step_indices), rng.normal(0, POSE_DRIFT.sample(rng), 3))
    joints = Movement(shapes @ orientation, path=drift).compute_joints()
    return Segment(joints[:, None], [create_pose_target(label, first or FORMED_POSE_DELAY_STEPS)])


_STROKE_WEIGHTS: dict[Callable[[PoseLibrary, Generator], Segment], float] = {
    _sample_swipe: 0.5,
    _sample_flick: 0.07,
    _sample_circle: 0.14,
    _sample_shake: 0.04,
    _sample_rotation: 0.06,
    _sample_grab_or_expand: 0.1,
    _sample_held_pose: 0.18,
}


def _sample_swipe_direction(rng: Generator) -> tuple[str, Array]:
    label = list(SWIPE_DIRECTIONS)[rng.integers(len(SWIPE_DIRECTIONS))]
    direction = np.array([[*SWIPE_DIRECTIONS[label], 0]])
    return label, rotate_points(direction, rng.normal(0, SWIPE_DEVIATION_DEGREES) * Z_AXIS)[0]


def _sample_progress(step_count: int, rng: Generator) -> Array:
    """Return a stroke's progress: between a smooth start and stop, and a constant speed."""
    smooth = create_progress(step_count)
    return smooth + (np.linspace(0, 1, step_count + 1, dtype=np.float32) - smooth) * rng.random() ** 2


def _sample_shapes(library: PoseLibrary, progress: Array, rng: Generator, change_scale: float = 1) -> Array:
    """Return `(steps, 22, 3)`: a shape that changes slightly with `progress`."""
    kind = sample_key(SHAPE_WEIGHTS, rng)
    shape = library.sample_shape(kind, rng)
    change = (library.sample_shape("any", rng) - shape) * SHAPE_CHANGE.sample(rng) * change_scale
    weights = progress if rng.random() < 0.5 else 1 - progress
    return shape + change * weights[:, None, None]


def _sample_upright_orientation(rng: Generator) -> Array:
    return create_orientation(POSE_YAW.sample(rng), POSE_TILT.sample(rng), POSE_TILT.sample(rng))


def _create_swipe_stroke(label: str, movement: Movement, rng: Generator) -> Segment:
    stroke = _create_stroke(label, movement)
    fingertip_offset = stroke.steps[-1, 0, MIDDLE_TIP, :2] - stroke.steps[0, 0, MIDDLE_TIP, :2]
    # The hand's rotation may have moved the fingertip back, or further in another direction.
    if fingertip_offset @ SWIPE_DIRECTIONS[label] < max(MIN_FINGERTIP_DISTANCE, *np.abs(fingertip_offset)):
        return _create_stroke(IGNORE_LABEL, movement)
    if rng.random() < BACKSWING_PROBABILITY:
        return add_backswing(stroke, rng)
    return stroke


def _create_stroke(label: str, movement: Movement) -> Segment:
    joints = movement.compute_joints()
    return Segment(joints[:, None], [create_stroke_target(label, 0, len(joints) - 1)])
