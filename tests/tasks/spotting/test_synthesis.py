"""The constructed training streams: their takes, their targets and their tracker errors."""

import numpy as np
import pytest

from handgcn_zoo.datasets import GestureDataset, synthetic
from handgcn_zoo.datasets.synthetic_gestures import create_hand_poses
from handgcn_zoo.skeletons.coordinates import PALM, PALM_LENGTH
from handgcn_zoo.skeletons.geometry import compute_hand_size
from handgcn_zoo.tasks.spotting.synthesis import takes
from handgcn_zoo.tasks.spotting.synthesis.annotation import MAX_CLIP_STEPS, create_segments
from handgcn_zoo.tasks.spotting.synthesis.gestures import sample_gesture
from handgcn_zoo.tasks.spotting.synthesis.idle_motion import load_idle_motion
from handgcn_zoo.tasks.spotting.synthesis.non_gestures import sample_non_gesture
from handgcn_zoo.tasks.spotting.synthesis.poses import PoseLibrary, create_orientation, split_poses
from handgcn_zoo.tasks.spotting.synthesis.segments import Segment, create_stroke_target
from handgcn_zoo.tasks.spotting.synthesis.settings import Synthesis
from handgcn_zoo.tasks.spotting.synthesis.streams import StreamSampler
from handgcn_zoo.tasks.spotting.synthesis.tracker_errors import drop_detections

SWIPE_DIRECTIONS = {"swipe_left": (-1, 0), "swipe_right": (1, 0), "swipe_up": (0, 1), "swipe_down": (0, -1)}
MIDDLE_TIP = 13
OPEN_HAND, FIST = (create_hand_poses(np.array([0.0, 1.0])) / PALM_LENGTH).astype(np.float32)


def test_constructed_swipes_move_in_the_direction_of_their_label():
    settings = Synthesis(builtin_labels=True, gesture_weight=1, approach_probability=0.6)
    sampler = StreamSampler(synthetic(3, ["swipe_left", "swipe_up"]), settings, 1, 30)
    rng = np.random.default_rng(0)
    displacements = []
    for _ in range(60):
        stream = sampler.sample_stream(rng)
        assert stream.steps.shape == (160, 1, 22, 3)
        for target in stream.targets:
            if target.label in SWIPE_DIRECTIONS and target.last < 160:
                start, end = stream.steps[[target.first, target.last], 0, MIDDLE_TIP, :2]
                displacements.append((end - start) @ SWIPE_DIRECTIONS[target.label])
                assert target.earliest <= target.last < target.latest
    assert len(displacements) > 40
    assert min(displacements) > 0.5


def test_a_gesture_may_follow_as_long_a_rest_as_a_non_gesture():
    library = PoseLibrary([np.stack([OPEN_HAND, FIST])], {})
    rng = np.random.default_rng(0)

    def count_rest_steps(take):
        return np.argmax((take.steps != take.steps[0]).any(axis=(1, 2, 3)))

    gesture_rests = [count_rest_steps(sample_gesture(library, 0, rng)) for _ in range(400)]
    other_rests = [count_rest_steps(sample_non_gesture(library, 1, rng)) for _ in range(400)]
    assert max(gesture_rests) > 0.9 * max(other_rests) > 40


def test_a_hand_approaches_from_below_and_leaves_the_take_unchanged():
    path = np.linspace(0, 3, 20, dtype=np.float32)[:, None, None, None] * np.float32([1, 0, 0])
    take = Segment(OPEN_HAND + path, [create_stroke_target("swipe_right", 0, 19)])
    original_steps = take.steps.copy()
    rng = np.random.default_rng(0)
    heights = []
    for _ in range(100):
        extended = takes.add_exit(takes.add_approach(take, FIST, rng), FIST, rng)
        [target] = extended.targets
        overlap = takes.MAX_OVERLAP_STEPS
        stroke = extended.steps[target.first + overlap : target.last + 1 - overlap]
        np.testing.assert_array_equal(stroke, original_steps[overlap:-overlap])
        heights += extended.steps[[0, -1], 0, PALM, 1].tolist()
    np.testing.assert_array_equal(take.steps, original_steps)
    assert max(heights) < 0


@pytest.mark.parametrize("lead_seconds", [0, 4, 27])
def test_a_long_clip_is_cut_around_its_gesture(lead_seconds):
    [swipe] = synthetic(1, ["swipe_right"]).clips
    lead_count = 30 * lead_seconds
    clip = np.pad(swipe, [(lead_count, 900 - lead_count - len(swipe)), (0, 0), (0, 0)], "edge")
    clip += np.random.default_rng(0).normal(0, 0.001, clip.shape).astype(np.float32)
    [segment] = create_segments(GestureDataset([clip], ["next"])[0], 1, 30, Synthesis())
    assert len(segment) == MAX_CLIP_STEPS
    expected_distance = np.ptp(swipe[:, PALM, 0]) / np.median(compute_hand_size(swipe))
    assert np.ptp(segment.steps[:, 0, PALM, 0]) == pytest.approx(expected_distance, rel=0.15)


def test_a_pose_is_its_shape_times_its_orientation():
    [shape], _ = split_poses(OPEN_HAND[None])
    assert shape[10, 1] > 0.8
    assert shape[6, 0] < 0 < shape[18, 0]
    orientation = create_orientation(40, 30, 20)
    shapes, orientations = split_poses((2 * shape @ orientation + 5)[None])
    np.testing.assert_allclose(shapes[0], shape, atol=1e-4)
    np.testing.assert_allclose(orientations[0], orientation, atol=1e-4)
    # The camera is towards -z.
    np.testing.assert_allclose(np.array([0, 1, 0]) @ create_orientation(0, 90, 0), [0, 0, -1], atol=1e-6)


def test_idle_motion_is_a_moving_hand_of_size_one():
    rng = np.random.default_rng(0)
    samples = np.stack([load_idle_motion().sample(rng) for _ in range(200)])
    palm_lengths = np.linalg.norm(samples[:, :, 10] - samples[:, :, 0], axis=-1)
    assert 0.7 < np.median(palm_lengths) < 1.3
    assert np.median(np.ptp(samples[:, :, PALM], axis=1)) > 0.1


def test_a_fast_hand_is_lost_more_often_and_is_absent_after_the_timeout():
    def drop_from_streams(speed):
        path = np.arange(200, dtype=np.float32)[:, None, None, None] * np.float32([speed, 0, 0])
        streams = np.stack([(OPEN_HAND + path) * PALM_LENGTH + 1] * 50)
        return streams, drop_detections(streams, 0.1, np.random.default_rng(0))

    rates = []
    for speed in (0.001, 0.5):
        streams, result = drop_from_streams(speed)
        rates.append((result != streams).any(axis=(2, 3, 4)).mean())
    assert rates[1] > 3 * rates[0] > 0

    positions = result[:, :, 0, 0, 0]
    assert (positions == 0).any()
    is_held_too_long = (positions[:, 9:] == positions[:, :-9]) & (positions[:, 9:] != 0)
    assert not is_held_too_long.any()
