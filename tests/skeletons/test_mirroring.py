import numpy as np

from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.skeletons.coordinates import mirror_clip
from handgcn_zoo.skeletons.labels import mirror_label
from tests.support import to_camera_space


def test_mirror_clip_negates_x_in_camera_space():
    clip = create_synthetic_clip("grab")
    np.testing.assert_allclose(to_camera_space(mirror_clip(clip)), to_camera_space(clip) * (-1, 1, 1), atol=1e-6)


def test_mirror_label_exchanges_directions():
    labels = ["swipe_left", "rotation_ccw_one_finger", "swipe_up"]
    assert list(map(mirror_label, labels)) == ["swipe_right", "rotation_cw_one_finger", "swipe_up"]
