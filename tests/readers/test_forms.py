"""Landmark file formats. The recorded files hold the hands of the four webcam clips."""

import itertools
import json
import shutil

import numpy as np
import polars as pl
import pytest
import yaml

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.readers.loading import create_read_options, read_recording
from handgcn_zoo.skeletons.layouts import LAYOUTS
from tests.support import as_mediapipe, run_cli, to_camera_space, write_clip_directory, write_table

POINTS = as_mediapipe(create_synthetic_clip("rotation_cw")[::4])
EXPECTED = zoo.read_clip(POINTS, mirrored=False)
OPTIONS = {"mirrored": True, "image_size": (640, 480)}


@pytest.fixture(scope="module")
def forms_directory(find_recorded):
    return find_recorded("inputs/forms")


def get_end_poses(clip, has_depth=True):
    """Return the first and the last pose from the first wrist, in units of the first hand's height."""
    poses = to_camera_space(clip[[0, -1]] - clip[0, 0])
    axis_count = 3 if has_depth else 2
    return poses[..., :axis_count] / np.ptp(poses[0, :, 1])


@pytest.fixture(scope="module")
def webcam(find_recorded):
    return {
        name: zoo.read_clip(find_recorded(f"inputs/webcam/{name}.csv"), **OPTIONS)
        for name in ("swipe_left", "swipe_up")
    }


@pytest.mark.parametrize(
    ("name", "has_depth"),
    [
        *((f"holistic_{width}.npy", True) for width in (1662, 258, 225)),
        *((f"long_{name}.csv", True) for name in ("no_landmark_column", "capture_id", "norm_pixel_metres")),
        ("mp_data_1662/swipe_left/0", True),
        ("id_x_y_z_pixels.npy", True),
        ("three_hands_one_frame.json", True),
        *((name, False) for name in ("long_2d_prefixed.csv", "x_y_confidence_unit.npy", "x_y_confidence_pixels.npy")),
        *((name, False) for name in ("openpose", "id_x_y_pixels.json")),
    ],
)
def test_clip_format_reads_as_swipe_left(forms_directory, webcam, lite_model, name, has_depth):
    clip = zoo.read_clip(forms_directory / name, **OPTIONS)
    np.testing.assert_allclose(
        get_end_poses(clip, has_depth)[0], get_end_poses(webcam["swipe_left"], has_depth)[0], atol=0.01
    )
    assert (np.ptp(to_camera_space(clip)[..., 2]) > 1e-4) == has_depth
    assert lite_model.classify(clip).label == "swipe_left"


@pytest.mark.parametrize("name", ["hololens_26.txt", "openxr_long_named.csv"])
def test_26_joints(forms_directory, lite_model, name):
    clip = zoo.read_clip(forms_directory / name)
    np.testing.assert_allclose(clip, zoo.read_clip(forms_directory / "hololens_26.txt", layout="hololens"), atol=1e-5)
    assert lite_model.classify(clip).label == "swipe_right"


def test_openxr_is_detected_from_the_wrist_index(forms_directory):
    points = np.loadtxt(forms_directory / "hololens_26.txt", delimiter=";", usecols=range(2, 80)).reshape(-1, 26, 3)
    native = points[:, [1, 0, *range(2, 26)]] * (1, 1, -1)
    np.testing.assert_allclose(zoo.read_clip(native), zoo.read_clip(points), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        *((f"dataset_{name}.csv", ["swipe_left", "swipe_up"]) for name in ("label_sequence", "label_sequence_frame")),
        *((f"dataset_{name}.csv", ["swipe_left", "swipe_up"]) for name in ("label_column", "label_last_no_header")),
        ("dataset_row_per_clip.csv", ["swipe_left", "swipe_up"]),
        ("xy_clips", ["0", "1"]),
        ("duplicate_hand", ["left", "up"]),
    ],
)
def test_dataset_format_reads_as_two_clips(forms_directory, webcam, name, labels):
    data = zoo.datasets.load(forms_directory / name, **OPTIONS)
    assert (data.labels, data.targets.tolist(), data.hands, data.subjects) == (labels, [0, 1], 1, None)
    for clip, expected in zip(data.clips, webcam.values(), strict=True):
        np.testing.assert_allclose(get_end_poses(clip), get_end_poses(expected), atol=0.03)
    with pytest.raises(zoo.HandGCNError, match="datasets.load"):
        zoo.read_clip(forms_directory / name, **OPTIONS)


@pytest.mark.parametrize(("name", "clip_count"), [("mp_data_63", 4), ("mp_data_258", 2), ("mp_data_1662", 2)])
def test_frame_files_are_read_in_numeric_order(forms_directory, lite_model, name, clip_count):
    data = zoo.datasets.load(forms_directory / name, **OPTIONS)
    assert (data.labels, len(data), data.subjects) == (["swipe_left", "swipe_up"], clip_count, None)
    assert (np.diff(data.clips[0][:, 0, 0]) <= 0).all()
    assert zoo.evaluate(lite_model, data).accuracy == 100


def test_a_real_tutorial_tree_from_its_archive(find_recorded):
    data = zoo.datasets.load(find_recorded("data/robot_commands.tar.gz"), mirrored=True)
    assert (len(data.labels), len(data) > 170, data.subjects) == (6, True, None)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("xy_poses", "single poses"),
        ("class_and_42_xy.csv", "path was subtracted"),
        ("wrist_relative_scaled.npy", "path was subtracted"),
        ("wrist_relative_xy_only.npy", "path was subtracted"),
        ("box_relative.npy", "path was subtracted"),
        ("long_frame_always_0.parquet", "frame never changes"),
        *(
            (f"{name}.json", "Save a list")
            for name in ("frame_pose_hands_nested", "word_keyed_left_right", "joint_major_paths", "leapjs_frames")
        ),
        ("xyzv_angles_label_100.npy", "100 unnamed columns"),
        ("clips.h5", "HDF5"),
        ("mp_data_63/swipe_left/0/0.npy", "single pose"),
        ("xy_clips/X.npy", "holds 2 clips"),
    ],
)
def test_unsupported_format_error_names_the_cause(forms_directory, name, cause):
    with pytest.raises(zoo.HandGCNError, match=cause) as error_info:
        zoo.read_clip(forms_directory / name, **OPTIONS)
    assert len(str(error_info.value)) < 500


def test_few_clips_without_a_hand_are_skipped_and_many_are_an_error(tmp_path, caplog):
    write_clip_directory(tmp_path, {"a": "grab", "b": "shake"}, 3)
    np.save(tmp_path / "a/empty1", np.zeros((9, 63)))
    assert len(zoo.datasets.load(tmp_path, mirrored=False)) == 6
    assert "1 of 7 clips show no hand: a/empty1.npy" in caplog.text
    for name in ("empty2.npy", "empty3.npy"):
        shutil.copy(tmp_path / "a/empty1.npy", tmp_path / "b" / name)
    with pytest.raises(zoo.HandGCNError, match="3 of 9 clips show no hand"):
        zoo.datasets.load(tmp_path, mirrored=False)


def test_holistics_javascript_results_with_empty_frames_and_iso_times(tmp_path):
    frames = []
    for hand in POINTS.tolist():
        frames.append({"rightHandLandmarks": [{"x": x, "y": y, "z": z} for x, y, z in hand]})
    (tmp_path / "a.json").write_text(json.dumps([{}, {"poseLandmarks": [{"x": 1, "y": 1}]}, *frames]))
    np.testing.assert_allclose(zoo.read_clip(tmp_path / "a.json", mirrored=False), EXPECTED, atol=1e-5)
    times = [f"2024-05-01T10:00:{n / 20:06.3f}Z" for n in range(len(frames))]
    (tmp_path / "b.json").write_text(json.dumps([f | {"timestamp": t} for f, t in zip(frames, times, strict=True)]))
    columns = {f"{axis}{joint}": POINTS[:, joint, n] for joint in range(21) for n, axis in enumerate("xyz")}
    others = {"time": times, "tags": [[1, 2]] * len(times), "meta": [{"a": 1}] * len(times)}
    pl.DataFrame(columns | others).write_parquet(tmp_path / "c.parquet")
    for name in ("b.json", "c.parquet"):
        assert read_recording(tmp_path / name, mirrored=False).fps == pytest.approx(20, rel=1e-3)


@pytest.mark.parametrize("name", LAYOUTS)
def test_built_in_layout_round_trips_through_yaml(name, tmp_path):
    fields = json.loads(json.dumps(LAYOUTS[name].model_dump()), object_hook=restore_integer_keys)
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(fields))
    assert create_read_options(tmp_path / "a.yaml").layout == LAYOUTS[name]


def restore_integer_keys(mapping):
    return {int(key) if key.isdigit() else key: value for key, value in mapping.items()}


@pytest.mark.parametrize("is_long", [False, True])
def test_a_layout_names_columns_and_joints(tmp_path, is_long):
    names = [f"p{chr(97 + joint)}" for joint in range(21)]
    if is_long:
        columns = {"frame": "Bild", "joint": "Punkt", "x": "u", "y": "v", "z": "w"}
        header = ["Bild", "Punkt", "w", "v", "u"]
        indices = itertools.product(range(len(POINTS)), reversed(range(21)))
        rows = [(frame, names[joint], *POINTS[frame, joint, ::-1]) for frame, joint in indices]
    else:
        columns = {"x": "u {joint}", "y": "v {joint}", "z": "w {joint}"}
        header = [f"{axis} {name}" for axis, name in itertools.product("wvu", names)]
        rows = POINTS[..., ::-1].transpose(0, 2, 1).reshape(len(POINTS), -1)
    joints = ("pa", {"pa": 1, "pj": 1}, *names[1:])
    layout = zoo.Layout(count=21, names=names, columns=columns, joints=joints, axes=("-x", "-y", "z"), space="image")
    actual = zoo.read_clip(write_table(tmp_path / "a.csv", rows, header), layout=layout, mirrored=False)
    np.testing.assert_allclose(actual, EXPECTED, atol=1e-5)


@pytest.mark.parametrize("start", ["hp_gcn_lite_shrec14", "hp_gcn_live"])
def test_model_tuned_on_centred_clips_centres_its_input(tmp_path, lite_model, start):
    for label, seed in itertools.product(("grab", "rotation_cw"), range(4)):
        points = as_mediapipe(create_synthetic_clip(label, seed))
        write_table(tmp_path / label / f"{seed}.csv", ((points - points[:, :1]) * 9).reshape(len(points), -1))
    data = zoo.datasets.load(tmp_path, mirrored=False)
    with pytest.raises(zoo.HandGCNError, match="lacks the hand's path"):
        zoo.evaluate(lite_model, data)
    tuned = zoo.finetune(start, data, holdout=0, steps=[50, 50])
    centred = tuned.classify(tuned.read_clip(tmp_path / "grab/0.csv"))
    uncentred = tuned.classify(zoo.read_clip(as_mediapipe(create_synthetic_clip("grab", 0)), mirrored=False))
    assert centred.label == "grab"
    np.testing.assert_allclose(uncentred.probabilities, centred.probabilities, atol=1e-3)


def test_inspect_reports_and_draws_the_dataset(tmp_path):
    write_clip_directory(tmp_path / "clips", {"a/ann": "grab", "b/bo": "swipe_up"}, 2)
    np.save(tmp_path / "clips/a/ann/empty", np.zeros((9, 63)))
    summary = json.loads(run_cli("inspect", tmp_path / "clips", "--json", "--draw", tmp_path / "a.png").stdout)
    assert (summary["labels"], summary["people"]) == ({"a": 2, "b": 2}, {"ann": 2, "bo": 2})
    assert (summary["form"], summary["clips_without_a_hand"]) == (
        ["mediapipe, with x y z for each joint"],
        ["a/ann/empty.npy"],
    )
    assert (tmp_path / "a.png").stat().st_size > 5000
