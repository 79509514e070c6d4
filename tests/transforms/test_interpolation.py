import numpy as np
import pytest

from handgcn_zoo import HandGCNError
from handgcn_zoo.transforms.interpolation import fill_missing_frames


def create_linear_clip(frame_count):
    return np.arange(1, frame_count + 1, dtype=np.float32)[:, None, None] * np.arange(1, 67).reshape(22, 3)


@pytest.mark.parametrize("missing_value", [np.nan, 0, -1, 9999, (-1, -1, 0)])
def test_gaps_are_trimmed_and_interpolated(missing_value):
    clip = create_linear_clip(10)
    clip[[0, 4, 5, 8, 9]] = missing_value
    np.testing.assert_allclose(fill_missing_frames(clip), create_linear_clip(10)[1:8], atol=1e-6)


def test_a_hand_that_is_never_present_is_zeros():
    frames = fill_missing_frames(create_linear_clip(4), hands=2)
    assert frames.shape == (4, 2, 22, 3)
    assert not frames[:, 1].any()


def test_a_clip_without_a_hand_is_an_error():
    with pytest.raises(HandGCNError, match="holds a whole hand"):
        fill_missing_frames(np.full((5, 22, 3), np.nan))
