"""The step against the whole-sequence network, with `resample_to_steps` as the reference."""

import itertools

import keras
import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.inference.step_protocol import create_step_inputs
from handgcn_zoo.models.loading import rebuild_model
from handgcn_zoo.transforms.interpolation import pad_to_two_hands
from handgcn_zoo.transforms.timebase import convert_to_clock_ms, resample_to_steps
from handgcn_zoo.transforms.validation import mark_absent_hands
from tests.layers.support import softmax
from tests.support import as_mediapipe

pytestmark = pytest.mark.backend


@pytest.fixture(scope="module", params=[1, 2])
def model(request):
    keras.utils.set_random_seed(0)
    return zoo.create("hp_tcn", labels=["a", "none", "b"], width=8, dilations=(1, 4), hands=request.param)


@pytest.fixture(scope="module")
def stream():
    """Two hands with short and long gaps, at irregular times with one long pause."""
    hand = np.concatenate([create_synthetic_clip("swipe_left"), create_synthetic_clip("grab")])[:90]
    frames = np.stack([hand, hand[::-1] + np.float32([0.6, 0, 0])], axis=1)
    for gap in (np.s_[:8, 1], np.s_[20:24], np.s_[40:62, 0], np.s_[70:72, 1]):
        frames[gap] = np.nan
    intervals = np.random.default_rng(0).uniform(0.01, 0.07, 90)
    intervals[80] = 60
    return frames, np.cumsum(intervals)


def compute_chunked_probabilities(model, frames, clock_ms, boundaries):
    state = None
    chunks = []
    previous_step_count = 0
    for start, end in itertools.pairwise(boundaries):
        outputs = model.run_step(create_step_inputs(frames[start:end], clock_ms[start:end], 0.5), state)
        state = outputs["next_state"]
        step_count = (clock_ms[end - 1] - clock_ms[0]) // 50 + 1
        chunks.append(outputs["probabilities"][:, : step_count - previous_step_count])
        previous_step_count = step_count
    return np.concatenate(chunks, axis=1)


@pytest.mark.parametrize("boundaries", [range(91), (0, 1, 22, 45, 80, 90), (0, 90)])
def test_steps_equal_the_whole_sequence_for_any_chunking(model, stream, boundaries):
    frames, seconds = stream
    steps = np.nan_to_num(resample_to_steps(mark_absent_hands(frames), seconds))
    batch = steps[None] if model.hands == 2 else steps.transpose(1, 0, 2, 3)[:, :, None]
    expected = softmax(model.build_training_model(["joint"]).predict_on_batch(batch)[..., :3])
    assert np.ptp(np.log(expected[..., 0])) > 0.2
    # The tracker lists the hands in any order, and the clock passes a multiple of 2 ** 24.
    shuffled_frames = frames.copy()
    shuffled_frames[1::3] = frames[1::3, ::-1]
    clock_ms = convert_to_clock_ms(seconds) + 2**24 - 777
    actual = compute_chunked_probabilities(model, shuffled_frames, clock_ms, boundaries)
    np.testing.assert_allclose(actual, expected, rtol=0.01)


@pytest.mark.parametrize(("size", "mirrored"), [((1280, 720), 1), ((480, 640), 0)])
def test_raw_landmarks_are_converted_as_read_frame_does(model, size, mirrored):
    landmarks = as_mediapipe(create_synthetic_clip("rotation_cw"), size, mirrored).astype(np.float32)
    frames = np.stack([zoo.read_frame(points, image_size=size, mirrored=bool(mirrored))[0] for points in landmarks])
    inputs = create_step_inputs(pad_to_two_hands(frames[:, None]), 40 * np.arange(len(frames)), 0.5)
    raw_inputs = inputs | {
        "landmarks": np.stack([landmarks, np.full_like(landmarks, -1)], axis=1),
        "image_size": np.float32(size),
        "mirrored": np.float32([mirrored]),
    }
    expected = model.run_step(inputs, None)["probabilities"]
    np.testing.assert_allclose(model.run_step(raw_inputs, None)["probabilities"], expected, rtol=0.01)


@pytest.mark.parametrize("power", [1, 3])
def test_an_event_has_the_peak_score_of_the_two_steps_after_its_score_reaches_the_threshold(power):
    live_model = zoo.load("hp_gcn_live")
    frames = np.pad(create_synthetic_clip("swipe_left"), [(30, 40), (0, 0), (0, 0)], "edge")
    inputs = create_step_inputs(pad_to_two_hands(frames[:, None]), 33 * np.arange(len(frames)), 0.35)
    outputs = rebuild_model(live_model, score_power=power).run_step(inputs, None)
    probabilities = outputs["probabilities"][0, :, live_model.labels.index("swipe_left")]
    scores = ((probabilities[1:] + probabilities[:-1]) / 2) ** power
    [event] = outputs["events"][outputs["events"][:, 0] > 0]
    crossing_index = np.argmax(scores >= 0.35)
    assert event[0] == pytest.approx(scores[crossing_index : crossing_index + 3].max(), rel=1e-4)
    assert inputs["milliseconds"][-1] - event[5] == 50 * (1 + crossing_index + 2)


@pytest.fixture(scope="module", params=[zoo.load, open_classifier], ids=["keras", "onnx"])
def live_model(request):
    return request.param("hp_gcn_live")


@pytest.fixture
def swipe_inputs():
    """Two seconds of rest, a swipe and a rest, in slot 0."""
    frames = np.pad(create_synthetic_clip("swipe_left"), [(60, 40), (0, 0), (0, 0)], "edge")
    return create_step_inputs(pad_to_two_hands(frames[:, None]), 33 * np.arange(len(frames)), 0.35)


def compute_events(model, inputs, chunk_size=64):
    """Return each event's score and label. The state must stay finite."""
    state = None
    events = []
    for start in range(0, len(inputs["milliseconds"]), chunk_size):
        chunk = {name: inputs[name][start : start + chunk_size] for name in ("landmarks", "milliseconds")}
        outputs = model.run_step(inputs | chunk, state)
        state = outputs["next_state"]
        assert np.isfinite(state).all()
        events += [(row[0], model.labels[int(row[1])]) for row in outputs["events"] if row[0] != 0]
    return events


def test_an_event_is_reported_across_calls(live_model, swipe_inputs):
    [(score, label)] = compute_events(live_model, swipe_inputs, chunk_size=999)
    assert compute_events(live_model, swipe_inputs, chunk_size=2) == [(pytest.approx(score, abs=1e-4), label)]


def test_one_hand_in_both_slots_gives_one_event(live_model, swipe_inputs):
    landmarks = swipe_inputs["landmarks"]
    landmarks[:, 1] = landmarks[:, 0] + np.random.default_rng(0).normal(0, 0.002, landmarks[:, 0].shape)
    assert [label for _, label in compute_events(live_model, swipe_inputs)] == ["swipe_left"]


@pytest.mark.parametrize("origin", [2**31 - 2500, 2**32 - 2500, -(2**24) - 2500])
def test_int32_milliseconds_may_wrap_around_or_be_negative(live_model, swipe_inputs, origin):
    [(score, label)] = compute_events(live_model, swipe_inputs)
    swipe_inputs["milliseconds"] = (swipe_inputs["milliseconds"].astype(np.int64) + origin).astype(np.int32)
    assert compute_events(live_model, swipe_inputs) == [(pytest.approx(score, abs=1e-4), label)]


@pytest.mark.parametrize("value", [3.4e38, -1e20, 1e7, np.inf, np.nan])
def test_a_hand_with_an_invalid_coordinate_is_absent(live_model, swipe_inputs, value):
    swipe_inputs["landmarks"][62, 0] = 0
    expected = compute_events(live_model, swipe_inputs)
    swipe_inputs["landmarks"][62, 0] = swipe_inputs["landmarks"][61, 0]
    swipe_inputs["landmarks"][62, 0, 5, 0] = value
    assert compute_events(live_model, swipe_inputs) == expected
    assert [label for _, label in expected] == ["swipe_left"]
