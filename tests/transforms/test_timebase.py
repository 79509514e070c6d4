import numpy as np

from handgcn_zoo.transforms.timebase import CLOCK_PERIOD_MS, compute_frame_gaps, convert_to_clock_ms, resample_to_steps


def test_the_clock_starts_at_zero_and_clamps_gaps():
    assert convert_to_clock_ms(np.array([7, 7.033, 7.033, 3607, 3607.1])).tolist() == [0, 33, 33, 533, 633]


def test_frame_gaps_continue_across_the_clock_period():
    assert compute_frame_gaps(np, np.array([CLOCK_PERIOD_MS - 10, 20, 9000])).tolist() == [30, 500]


def test_a_hand_is_interpolated_across_a_short_gap_and_times_out_in_a_long_one():
    seconds = np.array([0, 0.05, 0.25, 0.3, 0.75, 0.8])
    values = np.array([np.nan, 1, 5, np.nan, 9, 10])
    frames = np.broadcast_to(values[:, None, None, None], (6, 1, 22, 3))
    expected = [np.nan, 1, 2, 3, 4, 5, *[5] * 8, np.nan, 9, 10]
    np.testing.assert_array_equal(resample_to_steps(frames, seconds)[:, 0, 7, 1], expected)
