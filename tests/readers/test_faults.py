"""Recorded files that once gave a wrong result."""

import json
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.benchmarks.webcam_streams import load_webcam_streams
from handgcn_zoo.readers.loading import read_recording
from handgcn_zoo.video.capture import Video


@pytest.fixture(scope="module")
def faults(find_recorded):
    return find_recorded("inputs/faults")


@pytest.fixture(scope="module")
def swipe_left(find_recorded):
    return zoo.read_clip(find_recorded("inputs/webcam/swipe_left.csv"), mirrored=True)


@pytest.mark.parametrize(
    ("name", "fps"),
    [
        ("landmarks_plus_centre.csv", None),
        ("frame_time_hand_no_header.csv", 10),
        ("arm_and_hand.csv", None),
        ("newest_first.csv", 10),
        ("compact_clock.csv", 10),
    ],
)
def test_table_reads_as_swipe_left(faults, swipe_left, name, fps):
    recording = read_recording(faults / name, mirrored=True)
    np.testing.assert_array_equal(recording.frames[:, 0], swipe_left)
    if fps is None:
        assert recording.times is None
    else:
        np.testing.assert_allclose(recording.times, np.arange(18) / fps, atol=1e-5)


def test_error_for_tuple_cells_shows_a_cell(faults):
    with pytest.raises(zoo.HandGCNError, match=r'"\(0.24955, 0.30805, -0.06851\)"; expected one number in each cell'):
        zoo.read_clip(faults / "tuple_cells.csv", mirrored=True)


@pytest.mark.parametrize(("name", "fps"), [("row_per_hand_own_time.csv", 10), ("row_per_hand_no_frame.csv", None)])
def test_two_rows_are_the_hands_of_one_frame(faults, lite_model, name, fps):
    recording = read_recording(faults / name, mirrored=True)
    assert recording.hand_counts.tolist() == [2] * 18
    assert recording.fps == pytest.approx(fps)
    assert lite_model.classify(zoo.read_clip(faults / name, mirrored=True)).label == "swipe_left"


def test_joints_with_zero_confidence_are_gaps(faults, lite_model):
    recording = read_recording(faults / "missed_joints_as_zero.npy", mirrored=True)
    assert np.flatnonzero(recording.hand_counts == 0).tolist() == [8, 9, 10]
    assert lite_model.classify(recording.frames).label == "swipe_left"


@pytest.mark.parametrize(
    ("name", "labels", "fps"),
    [
        ("xy_data_names", ["swipe_left", "swipe_up"], None),
        ("labels_with_hash.csv", ["#1", "#1", "up", "up", "left", "left"], None),
        ("time_restarts_each_take.csv", ["left"] * 3 + ["up"] * 3, 10),
        ("mostly_none_no_header.csv", ["none", "up", "none", "left", "none"], None),
    ],
)
def test_dataset_has_every_clip(faults, name, labels, fps):
    dataset = zoo.datasets.load(faults / name, mirrored=True)
    assert [dataset.labels[target] for target in dataset.targets] == labels
    assert [len(clip) for clip in dataset.clips] == [18] * len(labels)
    assert dataset.fps == pytest.approx(fps)


def test_first_timestamp_of_zero_before_epoch_times_is_missing(faults):
    assert zoo.datasets.load(faults / "first_stamp_zero", mirrored=True).fps == pytest.approx(25, abs=2)
    times = read_recording(faults / "first_stamp_zero/up/0.csv", mirrored=True).times
    assert times[-1] == pytest.approx(1700000067.1379 - 1700000065.3703 + 0.04, abs=0.01)


@pytest.mark.parametrize("fault", ["blank_timestamp", "repeated_timestamps", "hour_pause"])
def test_timestamp_fault_changes_no_event(faults, fault):
    path = faults / f"three_swipes_{fault}.csv"
    assert read_recording(path, mirrored=True).fps == pytest.approx(10)
    events = list(zoo.watch(path, mirrored=True))
    assert [event.label for event in events] == ["swipe_left"] * 3
    expected_events = zoo.watch(faults / "three_swipes.csv", mirrored=True)
    assert [event.first for event in events] == pytest.approx([event.first for event in expected_events], abs=1)


@pytest.mark.parametrize(
    ("name", "label"),
    [("missing_hand_written_as_minus_one.csv", "swipe_left"), ("three_frames_of_9999.txt", "swipe_v")],
)
def test_a_hand_whose_joints_coincide_is_absent(faults, lite_model, name, label):
    assert lite_model.classify(zoo.read_clip(faults / name, mirrored=True)).label == label


def test_every_window_of_a_real_fist_is_a_hand(find_recorded):
    results = json.loads(find_recorded("inputs/tasks_results.json").read_text())
    frames = [result for result in results if result["hand_landmarks"]]
    for start in range(len(frames) - 4):
        assert len(zoo.read_clip(frames[start : start + 5], mirrored=False, image_size=(1280, 720))) == 5


def test_one_frame_is_no_movement(faults, lite_model):
    with pytest.raises(zoo.HandGCNError, match="in 1 frame; a gesture takes 3"):
        lite_model.classify(zoo.read_clip(faults / "one_frame_scores_high.txt"))


def test_one_huge_coordinate_loses_no_gesture(faults):
    events = list(zoo.watch(faults / "one_float_max.csv", mirrored=True))
    assert [event.label for event in events] == ["swipe_left"] * 3
    assert all(0.35 <= event.score <= 1 for event in events)


@pytest.mark.parametrize("name", ["video_trimmed_without_recoding.mp4", "video_with_longer_audio.mkv"])
def test_a_complete_video_is_read_although_its_header_counts_more_frames(faults, find_recorded, name):
    with closing(Video(faults / name, find_recorded("inputs/hand_landmarker.task"), throttle_detection=True)) as video:
        assert video.frame_count > 60
        assert sum(1 for _ in video) == 50


def test_a_webm_that_reports_1000_fps_is_saved_at_its_real_rate(faults, find_recorded, tmp_path):
    landmarker = find_recorded("inputs/hand_landmarker.task")
    list(zoo.watch(faults / "video_variable_rate.webm", save=tmp_path / "a.mp4", landmarker=landmarker))
    capture = cv2.VideoCapture(str(tmp_path / "a.mp4"))
    frame_count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
    assert frame_count == pytest.approx(91, abs=2)
    assert frame_count / capture.get(cv2.CAP_PROP_FPS) == pytest.approx(3, abs=0.05)


def test_a_truncated_video_is_an_error(faults, find_recorded):
    with pytest.raises(zoo.HandGCNError, match="21 of its 60 frames"):
        zoo.read_clip(faults / "video_cut_to_a_third.avi", landmarker=find_recorded("inputs/hand_landmarker.task"))


@pytest.mark.parametrize("shift", [0, 3])
def test_unnamed_landmarks_and_a_centre_are_not_read_as_shrec(faults, shift):
    rows = np.loadtxt(faults / "landmarks_plus_centre.csv", delimiter=",", skiprows=1)
    with pytest.raises(zoo.HandGCNError, match="as MediaPipe's wrist does"):
        zoo.read_clip(np.roll(rows, shift, axis=1), mirrored=True)


def test_clips_whose_first_timestamp_is_zero_give_a_model_that_spots_swipes(faults, find_recorded):
    tuned = zoo.finetune("hp_gcn_live", zoo.datasets.load(faults / "first_stamp_zero", mirrored=True), holdout=0)
    stream = load_webcam_streams(find_recorded("data/webcam_streams.tar.gz"))[0]
    cues = [
        span._replace(label={"swipe_left": "next", "swipe_up": "up"}.get(span.label, "")) for span in stream.gestures
    ]
    stream = replace(stream, gestures=tuple(cue for cue in cues if cue.label in tuned.labels))
    counts = zoo.evaluate(tuned, zoo.datasets.GestureDataset.from_streams([stream])).events
    assert min(counts["next"][1], counts["up"][1]) >= 8
