"""Each frame's time, from timestamps with missing, repeated, unsorted and restarting values."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.readers.loading import create_read_options, read_recording, read_recordings
from handgcn_zoo.readers.timestamps import convert_to_seconds
from tests.support import as_mediapipe, write_table

NAN = np.nan
POINTS = as_mediapipe(create_synthetic_clip("swipe_right")[::2][:12]).astype(float).round(6)
ROWS = POINTS.reshape(12, -1)
NAMES = [f"{axis}{joint}" for joint in range(21) for axis in "xyz"]
TIMES = np.arange(12) / 20
EXPECTED = read_recording(POINTS, mirrored=False).frames


@pytest.mark.parametrize(
    ("timestamps", "expected"),
    [
        ([500, 600, NAN, 800], [0, 0.1, 0.2, 0.3]),
        ([NAN, 600, 700, NAN], [0, 0.1, 0.2, 0.3]),
        ([0, 100, 100, 100, 400, 500, 600], [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]),
        ([0, 100, 200, NAN, 60_000, 60_100], [0, 0.1, 0.2, 0.3, 60, 60.1]),
        ([0, 100, 200, 0, 100, 200], [0, 0.1, 0.2, 0.3, 0.4, 0.5]),
    ],
)
def test_missing_repeated_and_restarting_timestamps(timestamps, expected):
    np.testing.assert_allclose(convert_to_seconds(np.array(timestamps, float), "time_ms"), expected, atol=1e-9)


@given(st.lists(st.sampled_from([NAN, 0, 1, 2, 40, 80, 120, -5, 1.7e9]), min_size=1, max_size=12))
def test_times_are_none_or_finite_and_non_decreasing_from_zero(timestamps):
    times = convert_to_seconds(np.array(timestamps, float), "time")
    if times is not None:
        assert len(times) == len(timestamps)
        assert times[0] == 0
        assert np.isfinite(times).all()
        assert (np.diff(times) >= 0).all()


@given(st.permutations(range(12)))
def test_rows_are_sorted_by_time(tmp_path_factory, order):
    rows = np.column_stack([TIMES, ROWS])[order]
    path = write_table(tmp_path_factory.mktemp("table") / "a.csv", rows, ["time", *NAMES])
    recording = read_recording(path, mirrored=False)
    np.testing.assert_array_equal(recording.frames, EXPECTED)
    np.testing.assert_allclose(recording.times, TIMES)


def test_json_frames_are_sorted_by_time_and_may_lack_a_timestamp(tmp_path):
    frames = [{"landmarks": hand.tolist(), "time": time} for hand, time in zip(POINTS, TIMES, strict=True)]
    del frames[4]["time"]
    (tmp_path / "a.json").write_text(json.dumps(frames[::-1]))
    recording = read_recording(tmp_path / "a.json", mirrored=False)
    np.testing.assert_array_equal(recording.frames, EXPECTED)
    np.testing.assert_allclose(recording.times, TIMES)


@pytest.mark.parametrize("template", ["2024-05-01T10:00:{:06.3f}", "202405011000{:06.3f}", "0:00:{:06.3f}", "{} s"])
def test_text_timestamps_with_a_blank(tmp_path, template):
    dates = [template.format(time) for time in TIMES]
    dates[3] = ""
    rows = [(date, *row) for date, row in zip(dates, ROWS, strict=True)]
    recording = read_recording(write_table(tmp_path / "a.csv", rows, ["time", *NAMES]), mirrored=False)
    np.testing.assert_allclose(recording.times, TIMES, atol=1e-5)


def test_clock_restart_without_labels_starts_a_clip(tmp_path):
    take = np.column_stack([TIMES, ROWS])
    path = write_table(tmp_path / "a.csv", np.concatenate([take, take]), ["time", *NAMES])
    recordings = read_recordings(path, create_read_options(mirrored=False))
    assert len(recordings) == 2
    np.testing.assert_array_equal(recordings[1].frames, EXPECTED)
    np.testing.assert_allclose(recordings[1].times, TIMES)


def test_unnamed_frame_and_seconds_columns_give_times(tmp_path):
    times = TIMES + np.random.default_rng(0).uniform(0.01, 0.03, 12).round(4)
    rows = [(index, times[index], *row, "") for index, row in enumerate(ROWS)]
    recording = read_recording(write_table(tmp_path / "a.txt", rows, separator=";"), mirrored=False)
    np.testing.assert_array_equal(recording.frames, EXPECTED)
    np.testing.assert_allclose(recording.times, times - times[0])


@pytest.mark.parametrize("gap_frame_count", [30, 300])
def test_clip_that_is_nearly_all_gap_is_rejected(tmp_path, gap_frame_count):
    frame_numbers = np.r_[0:3, 3 + gap_frame_count : 6 + gap_frame_count]
    path = write_table(tmp_path / "a.csv", np.column_stack([frame_numbers, ROWS[:6]]), ["frame", *NAMES])
    assert read_recording(path, mirrored=False).hand_counts.sum() == 6
    (dataset_clip,) = read_recordings(path, create_read_options(mirrored=False))
    if gap_frame_count == 30:
        assert len(zoo.read_clip(path, mirrored=False)) == 36
        assert dataset_clip.hand_counts.sum() == 6
    else:
        with pytest.raises(zoo.HandGCNError, match="only 6 of the 306 frames"):
            zoo.read_clip(path, mirrored=False)
        assert not dataset_clip.hand_counts.any()
