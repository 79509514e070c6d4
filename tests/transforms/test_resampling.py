import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from handgcn_zoo import resample


@given(st.integers(1, 200), st.integers(2, 70), st.integers(0, 99))
def test_resample_is_linear_interpolation(length, frame_count, seed):
    clip = np.random.default_rng(seed).normal(size=(length, 22, 3))
    expected = np.interp(np.linspace(0, length - 1, frame_count), np.arange(length), clip[:, 7, 1])
    np.testing.assert_allclose(resample(clip, frame_count)[:, 7, 1], expected, atol=1e-5)


@given(st.integers(1, 40))
def test_pad_appends_zeros_to_a_short_clip_and_resamples_a_long_one(length):
    values = np.arange(1, length + 1)
    expected = np.pad(values, (0, 20 - length)) if length <= 20 else np.linspace(1, length, 20)
    np.testing.assert_allclose(resample(values, 20, "pad"), expected, atol=1e-4)
