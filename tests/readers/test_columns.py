"""Which columns and rows of a table are hands."""

import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.readers.loading import create_read_options, read_recording, read_recordings
from handgcn_zoo.readers.sources import find_labelled_arrays
from handgcn_zoo.skeletons.graph import MEDIAPIPE_JOINTS
from tests.support import as_mediapipe, write_table

CLIP = create_synthetic_clip("swipe_right")[::2]
POINTS = as_mediapipe(CLIP).astype(float).round(6)
SECOND_HAND = POINTS[0] + (0.3, 0, 0)
ROWS = POINTS.reshape(len(POINTS), -1)
EXPECTED = zoo.read_clip(POINTS, mirrored=False)


def create_header(point_names):
    return [f"{name}_{axis}" for name in point_names for axis in "xyz"]


HEADER = create_header(range(21))


@pytest.mark.parametrize(
    "header",
    [
        create_header([*range(21), "centre"]),
        create_header([*range(1, 22), "centre"]),
        create_header([*MEDIAPIPE_JOINTS, "centre"]),
        [*(f"f{index}" for index in range(63)), "cx", "cy", "cz"],
    ],
)
def test_names_exclude_a_22nd_point(tmp_path, header):
    path = write_table(tmp_path / "a.csv", np.column_stack([ROWS, POINTS.mean(axis=1)]), header)
    np.testing.assert_array_equal(zoo.read_clip(path, mirrored=False), EXPECTED)


def test_named_joints_before_numbered_ones_belong_to_the_hand(tmp_path):
    header = create_header(["wrist", "palm", *(f"joint{index}" for index in range(2, 22))])
    path = write_table(tmp_path / "a.csv", CLIP.reshape(len(CLIP), -1), header)
    np.testing.assert_allclose(zoo.read_clip(path), CLIP, atol=1e-6)


def test_three_unnamed_metadata_columns_are_not_a_wrist():
    metadata = np.tile([50.0, 1.0, 0.9], (len(ROWS), 1))
    with pytest.raises(zoo.HandGCNError, match="do not form a hand"):
        zoo.read_clip(np.column_stack([metadata, ROWS]))


@pytest.mark.parametrize("header", [None, HEADER])
def test_commented_row_of_coordinates_is_skipped(tmp_path, header):
    rows = [*ROWS[:3], ["#0.5", *ROWS[0, 1:]], ["#paused here"], *ROWS[3:]]
    np.testing.assert_array_equal(
        zoo.read_clip(write_table(tmp_path / "a.csv", rows, header), mirrored=False), EXPECTED
    )


@pytest.mark.parametrize(
    ("labels", "header"), [(["#1", "#2"], None), (["#1", "up"], None), (["1", "#2"], ["label", *HEADER])]
)
def test_labels_may_start_with_a_hash(tmp_path, labels, header):
    rows = [["#exported today"], *((label, *row) for label in labels for row in ROWS)]
    recordings = read_recordings(write_table(tmp_path / "a.csv", rows, header), create_read_options(mirrored=False))
    assert [recording.label for recording in recordings] == labels
    assert [len(recording.frames) for recording in recordings] == [len(ROWS)] * 2


def test_row_of_units_is_not_a_frame(tmp_path):
    rows = [["ms", *"-" * 63], *((50 * index, *row) for index, row in enumerate(ROWS))]
    recording = read_recording(write_table(tmp_path / "a.csv", rows, ["time", *HEADER]), mirrored=False)
    np.testing.assert_array_equal(recording.frames, EXPECTED[:, None])


def test_label_of_a_single_row_is_an_error(tmp_path):
    rows = [(label, *row) for label in ("left", "up") for row in ROWS]
    rows[0] = ("LEFT", *ROWS[0])
    with pytest.raises(zoo.HandGCNError, match='line 2: the label "LEFT"'):
        zoo.datasets.load(write_table(tmp_path / "a.csv", rows, ["label", *HEADER]), mirrored=False)


def test_composed_and_decomposed_labels_are_one_clip(tmp_path):
    rows = [("cafe\u0301", *ROWS[0]), *(("caf\xe9", *row) for row in ROWS[1:])]
    path = write_table(tmp_path / "a.csv", rows, ["label", *HEADER])
    np.testing.assert_array_equal(zoo.read_clip(path, mirrored=False), EXPECTED)


@pytest.mark.parametrize("has_time", [False, True])
@pytest.mark.parametrize("period", [2, 3, 7])
def test_flickering_label_of_one_hand_is_one_hand(tmp_path, has_time, period):
    rows = [(index / 20, "Right" if index % period else "Left", *row) for index, row in enumerate(ROWS)]
    path = write_table(tmp_path / "a.csv", rows, ["time" if has_time else "score", "hand", *HEADER])
    np.testing.assert_array_equal(read_recording(path, mirrored=False).frames, EXPECTED[:, None])


def test_long_table_with_a_timestamp_for_each_hand(tmp_path):
    rows = []
    for index, hand in enumerate(POINTS):
        rows += [(index / 20, "Right", *point) for point in hand]
        rows += [(index / 20 + 0.001, "Left", *point) for point in SECOND_HAND]
    recording = read_recording(write_table(tmp_path / "a.csv", rows, ["time", "hand", *"xyz"]), mirrored=False)
    assert recording.hand_counts.tolist() == [2] * len(POINTS)
    assert recording.fps == pytest.approx(20)


@pytest.mark.parametrize(
    ("stems", "is_dataset"), [(("X", "y"), True), (("train_X", "train_labels"), True), (("x_1", "y_1"), False)]
)
def test_labelled_array_names(tmp_path, stems, is_dataset):
    for stem in stems:
        np.save(tmp_path / stem, ROWS)
    assert bool(find_labelled_arrays(tmp_path)) == is_dataset
