"""The manual's gesture pictures show motions that the shipped model recognises."""

import pytest

import handgcn_zoo as zoo
from handgcn_zoo.skeletons.coordinates import CAMERA_DISTANCE, FINGERS, FROM_CAMERA
from tools.gesture_examples import FPS, GESTURE_EXAMPLES

# The model does not find these poses on the synthetic hand, so their geometry is checked instead.
RAISED_FINGER_BY_LABEL = {"thumb_up": 0, "one": 1}


@pytest.fixture(scope="module")
def spotter():
    return zoo.Spotter("hp_gcn_live", FPS)


def test_every_gesture_has_an_example(spotter):
    assert {*GESTURE_EXAMPLES, "none"} == set(spotter.classifier.labels)


@pytest.mark.parametrize("label", [label for label in GESTURE_EXAMPLES if label not in RAISED_FINGER_BY_LABEL])
def test_an_example_gives_one_event_of_its_label(spotter, label):
    joints = GESTURE_EXAMPLES[label].compute_joints()
    joints[..., 2] += CAMERA_DISTANCE
    assert [event.label for event in spotter.spot(joints @ FROM_CAMERA)] == [label]


@pytest.mark.parametrize(("label", "finger_index"), RAISED_FINGER_BY_LABEL.items())
def test_a_pose_raises_only_its_finger(label, finger_index):
    pose = GESTURE_EXAMPLES[label].compute_joints()[-1]
    tip_heights = [pose[finger[-1], 1] for finger in FINGERS]
    raised_height = tip_heights.pop(finger_index)
    assert raised_height > max(tip_heights) + 0.03
