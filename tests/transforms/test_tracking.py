import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.transforms.tracking import assign_hand_tracks, find_active_hand, match_consecutive_frames, swap_slots


def assign_by_consecutive_frames(frames):
    flat_frames = np.nan_to_num(frames).reshape(len(frames), 2, 66)
    is_swapped = match_consecutive_frames(np, flat_frames, np.arange(len(frames)))
    return swap_slots(np, frames, np.insert(is_swapped, 0, False))


for_each_rule = pytest.mark.parametrize("assign_tracks", [assign_hand_tracks, assign_by_consecutive_frames])


@for_each_rule
@given(seed=st.integers(0, 999))
def test_hands_that_swap_slots_are_tracked(assign_tracks, seed):
    moving_hand = create_synthetic_clip("swipe_up", seed)
    resting_hand = np.repeat(moving_hand[:1], len(moving_hand), axis=0) + np.float32([0.3, 0, 0])
    expected = np.stack([resting_hand, moving_hand], axis=1)
    rng = np.random.default_rng(seed)
    dropped_indices = 5 + np.flatnonzero(rng.random(len(expected) - 5) < 0.3)
    expected[dropped_indices, 0] = np.nan
    swapped_indices = 1 + np.flatnonzero(rng.random(len(expected) - 1) < 0.5)
    frames = expected.copy()
    frames[swapped_indices] = expected[swapped_indices, ::-1]
    np.testing.assert_array_equal(assign_tracks(frames), expected)
    assert (find_active_hand(expected), find_active_hand(expected[:, ::-1])) == (1, 0)


@for_each_rule
def test_one_hand_that_alternates_between_slots_is_one_track(assign_tracks):
    clip = create_synthetic_clip("swipe_left")
    frame_indices = np.arange(len(clip))
    frames = np.full((len(clip), 2, 22, 3), np.nan, np.float32)
    frames[frame_indices, frame_indices // 3 % 2] = clip
    np.testing.assert_array_equal(assign_tracks(frames)[:, 0], clip)
