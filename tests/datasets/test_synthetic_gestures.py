"""Each generated gesture moves in the direction of its label, with typical and with random parameters."""

from collections import defaultdict

import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import MOTIONS, create_hand_poses, create_synthetic_clip
from handgcn_zoo.skeletons.coordinates import PALM_LENGTH, TO_CAMERA
from handgcn_zoo.tasks.spotting.synthesis.gestures import sample_gesture
from handgcn_zoo.tasks.spotting.synthesis.poses import PoseLibrary

WRIST, INDEX_BASE, MIDDLE_TIP, LITTLE_BASE = 0, 6, 13, 18


def measure_movement(clip):
    """Return the signed quantities that tell the labels apart, for camera-space joints in palm lengths."""
    fingertip = clip[:, MIDDLE_TIP]
    x, y, _ = fingertip[-1] - fingertip[0]
    extension = np.linalg.norm(fingertip - clip[:, WRIST], axis=-1)
    knuckles = clip[:, INDEX_BASE] - clip[:, LITTLE_BASE]
    angular_velocity = np.cross(knuckles[:-1], knuckles[1:]) / np.sum(knuckles[0] ** 2)
    # A rotation is about the camera's axis or the hand's own. The performer looks along -z, and along the hand.
    hand_axis = (fingertip[0] - clip[0, WRIST]) / extension[0]
    total_rotation = angular_velocity.sum(axis=0)
    angle = max(total_rotation[2], -total_rotation @ hand_axis, key=abs)
    offsets = fingertip[:, 0] - fingertip[0, 0]
    sides = np.sign(offsets[np.abs(offsets) > 0.15])
    return {
        "swipe_right": x - abs(y),
        "swipe_left": -x - abs(y),
        "swipe_up": y - abs(x),
        "swipe_down": -y - abs(x),
        "rotation_ccw": angle - 0.2,
        "rotation_cw": -angle - 0.2,
        "expand": extension[-1] - extension[0] - 0.2,
        "grab": extension[0] - extension[-1] - 0.2,
        "shake": np.count_nonzero(np.diff(sides)) - 4,
    }


@pytest.fixture(scope="module")
def sampled_clips():
    poses = create_hand_poses(np.linspace(0, 1, 11)) / PALM_LENGTH
    library = PoseLibrary([poses.astype(np.float32)], {})
    rng = np.random.default_rng(0)
    clips = defaultdict(list)
    for _ in range(800):
        segment = sample_gesture(library, 0.5, rng)
        for target in segment.targets:
            clips[target.label].append(segment.steps[target.first : target.last + 1, 0])
    return clips


@pytest.mark.parametrize("label", MOTIONS)
def test_a_typical_gesture_moves_in_the_direction_of_its_label(label):
    for seed in range(10):
        clip = create_synthetic_clip(label, seed) @ TO_CAMERA / PALM_LENGTH
        assert measure_movement(clip)[label] > 0


@pytest.mark.parametrize("label", MOTIONS)
def test_a_sampled_gesture_moves_in_the_direction_of_its_label(sampled_clips, label):
    assert len(sampled_clips[label]) >= 10
    for clip in sampled_clips[label]:
        assert measure_movement(clip)[label] > 0


@pytest.mark.parametrize(("label", "sign"), [("circle_ccw", 1), ("circle_cw", -1)])
def test_a_sampled_circle_turns_in_the_direction_of_its_label(sampled_clips, label, sign):
    assert len(sampled_clips[label]) >= 10
    for clip in sampled_clips[label]:
        dx, dy, _ = np.diff(clip[:, WRIST], axis=0).T
        headings = np.unwrap(np.arctan2(dy, dx))
        assert sign * (headings[-1] - headings[0]) > np.pi


def test_an_unknown_label_lists_the_valid_ones():
    with pytest.raises(zoo.HandGCNError, match='"wave".*swipe_left'):
        create_synthetic_clip("wave")
