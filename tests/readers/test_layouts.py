import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import MOTIONS, create_synthetic_clip
from handgcn_zoo.readers.loading import read_recording
from handgcn_zoo.skeletons.coordinates import compute_palm_length
from tests.support import as_mediapipe, get_hand_shape, to_camera_space

CLIP = create_synthetic_clip("swipe_right")
clips = st.builds(create_synthetic_clip, st.sampled_from(list(MOTIONS)), st.integers(0, 99))


@given(clips, st.sampled_from([(640, 480), (1280, 720), (720, 1280)]), st.booleans())
def test_mediapipe_round_trip_preserves_the_hand_shape(clip, image_size, mirrored):
    actual = zoo.read_clip(as_mediapipe(clip, image_size, mirrored), image_size=image_size, mirrored=mirrored)
    np.testing.assert_allclose(get_hand_shape(actual), get_hand_shape(clip), atol=1e-3)
    assert np.median(compute_palm_length(actual)) == pytest.approx(0.1, abs=1e-3)


@given(clips, st.sampled_from([1, 100, 1000]))
def test_leap_in_any_unit(clip, unit):
    points = to_camera_space(clip)[:, [0, *range(3, 22)]] * (1, 1, -1) * unit
    rows = np.concatenate([points, np.full((len(clip), 20, 4), 0.5)], axis=-1).reshape(len(clip), -1)
    actual = to_camera_space(zoo.read_clip(rows, layout="leap_unity"))
    expected = to_camera_space(clip)
    np.testing.assert_allclose(actual[:, 3:] - actual[0, 10], expected[:, 3:] - expected[0, 10], atol=1e-4)
    np.testing.assert_allclose(
        to_camera_space(zoo.read_clip(points * (1, 1, -1), layout="leap_sdk")), actual, atol=1e-4
    )
    with pytest.raises(zoo.HandGCNError, match="leap_sdk or --layout leap_unity"):
        zoo.read_clip(points, layout="leap")
    if unit == 1:
        np.testing.assert_allclose(to_camera_space(zoo.read_clip(rows)), actual, atol=1e-6)
    else:
        with pytest.raises(zoo.HandGCNError, match="leap_sdk or --layout leap_unity"):
            zoo.read_clip(rows)


@given(clips, st.sampled_from([1, 100, 1000]))
def test_shrec_in_any_unit_ignores_image_options(clip, unit):
    np.testing.assert_allclose(zoo.read_clip(clip * unit, mirrored=True, image_size=(9, 16)), clip, atol=1e-6)


def test_custom_layout_file(tmp_path):
    points = to_camera_space(CLIP)[:, ::-1][..., [2, 0, 1]] * (1, -1, 1) * 1000
    layout = {"count": 22, "extra": 1, "joints": list(range(21, -1, -1)), "axes": ["-y", "z", "x"]}
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(layout))
    rows = np.column_stack([points.reshape(len(CLIP), -1), np.ones(len(CLIP))])
    actual = zoo.read_clip(rows, layout=str(tmp_path / "mine.yaml"))
    np.testing.assert_allclose(actual - actual[0, 0], CLIP - CLIP[0, 0], atol=1e-5)


@pytest.mark.parametrize("z_unit", [1, 640])
def test_pixels_need_the_image_size(z_unit):
    pixels = as_mediapipe(CLIP) * (640, 480, z_unit)
    with pytest.raises(zoo.HandGCNError, match="--image-size"):
        zoo.read_clip(pixels)
    np.testing.assert_allclose(
        get_hand_shape(zoo.read_clip(pixels, mirrored=False, image_size=(640, 480))), get_hand_shape(CLIP), atol=1e-3
    )


@pytest.mark.parametrize(
    "get_origin", [lambda points: points.mean(axis=1, keepdims=True), lambda points: points[:, :1]]
)
def test_centred_landmarks_require_a_layout_name(get_origin):
    points = as_mediapipe(CLIP, (1, 1))
    with pytest.raises(zoo.HandGCNError, match="mediapipe_world"):
        zoo.read_clip(points - get_origin(points))
    assert zoo.read_clip(points - get_origin(points), layout="mediapipe_world", mirrored=False).shape == CLIP.shape


@pytest.mark.parametrize("hands", [1, 2])
def test_read_clip_fixes_the_wrist_of_a_centred_clip(hands):
    points = as_mediapipe(create_synthetic_clip("grab"), (1, 1))
    points -= points.mean(axis=1, keepdims=True)
    options = {"layout": "mediapipe_world", "mirrored": False}
    frames = read_recording(points, **options).frames[:, 0]
    assert np.ptp(frames[:, 0], axis=0).max() > 1e-3

    clip = zoo.read_clip(points, hands=hands, **options).reshape(len(points), hands, 22, 3)
    assert (clip[:, :, 0] == clip[0, :, 0]).all()
    np.testing.assert_allclose(clip[:, 0] - clip[:, 0, :1], frames - frames[:, :1], atol=1e-6)
    assert not clip[:, 1:].any()


def test_a_hand_in_the_images_corner_is_no_error():
    points = as_mediapipe(CLIP)[0]
    points[:, :2] -= points[:, :2].mean(axis=0)
    assert zoo.read_frame(points, mirrored=False).shape == (1, 22, 3)


def test_planar_order_is_detected():
    planar = as_mediapipe(CLIP).transpose(0, 2, 1).reshape(len(CLIP), -1)
    np.testing.assert_allclose(get_hand_shape(zoo.read_clip(planar, mirrored=False)), get_hand_shape(CLIP), atol=1e-3)


def test_scrambled_joints_and_unknown_widths_are_errors():
    with pytest.raises(zoo.HandGCNError, match="do not form a hand"):
        zoo.read_clip(CLIP[:, np.random.default_rng(0).permutation(22)])
    with pytest.raises(zoo.HandGCNError, match="40 unnamed columns.*--layout"):
        zoo.read_clip(as_mediapipe(CLIP)[:, 1:, :2].reshape(len(CLIP), -1))
    with pytest.raises(zoo.HandGCNError, match='Did you mean "mediapipe"'):
        zoo.read_clip(CLIP, layout="mediapip")


def test_mirroring_must_be_stated():
    for read, points in ((zoo.read_clip, as_mediapipe(CLIP)), (zoo.read_frame, as_mediapipe(CLIP)[0])):
        with pytest.raises(zoo.HandGCNError, match="--mirrored or --no-mirrored .mirrored="):
            read(points)


def test_assumptions_list_only_unspecified_options():
    assert len(read_recording(as_mediapipe(CLIP), mirrored=True).assumptions) == 2
    assert not read_recording(as_mediapipe(CLIP), layout="mediapipe", mirrored=False, image_size=(4, 3)).assumptions


def test_live_frames_agree_with_the_whole_clip():
    frames = np.concatenate([zoo.read_frame(points, mirrored=True) for points in as_mediapipe(CLIP, mirrored=True)])
    np.testing.assert_allclose(get_hand_shape(frames), get_hand_shape(CLIP), atol=1e-3)
    assert zoo.read_frame(None) is None
    assert zoo.read_frame(np.zeros((0, 21, 3))) is None
