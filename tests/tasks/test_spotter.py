import json
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import handgcn_zoo as zoo
from handgcn_zoo.datasets import annotated_streams, synthetic
from handgcn_zoo.datasets.benchmarks.files import find_dataset_root
from handgcn_zoo.datasets.benchmarks.nvgesture import load_nvgesture
from handgcn_zoo.datasets.benchmarks.shrec22 import read_spans
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.inference.loading import open_classifier
from handgcn_zoo.skeletons.coordinates import mirror_clip
from handgcn_zoo.skeletons.recording import Span
from handgcn_zoo.tasks.spotting.metrics import evaluate_streams, score_events
from tests.support import write_table

HAND = create_synthetic_clip("swipe_up")[0]


@pytest.fixture(scope="module", params=["hp_gcn_live", "hp_gcn_lite_shrec14"])
def model(request, get_export_path):
    return zoo.OnnxClassifier(get_export_path(request.param))


@pytest.fixture(scope="module")
def live_model(get_export_path):
    return zoo.OnnxClassifier(get_export_path("hp_gcn_live"))


def create_rest_frames(pose, seconds):
    frame_count = round(30 * seconds)
    return pose + np.random.default_rng(frame_count).normal(0, 0.0005, (frame_count, 22, 3))


def pad_with_rests(clip):
    return np.concatenate([create_rest_frames(clip[0], 2), clip, create_rest_frames(clip[-1], 3)])


def push_frames(spotter, frames, timestamps=None):
    events = []
    for index, frame in enumerate(frames):
        events += spotter.push(frame, None if timestamps is None else timestamps[index])
    return events


def spot_by_frame(model, frames, **options):
    spotter = zoo.Spotter(model, **options)
    return push_frames(spotter, frames) + spotter.flush()


@settings(max_examples=12)
@given(
    label=st.sampled_from(["swipe_left", "swipe_right", "swipe_up", "shake"]),
    fps=st.sampled_from([10, 15, 30, 60, 120]),
    seed=st.integers(0, 99),
)
@example(label="swipe_up", fps=10, seed=0)
@example(label="shake", fps=10, seed=5)
def test_a_gesture_is_reported_once_at_any_rate(model, label, fps, seed):
    clip = create_synthetic_clip(label, seed)
    stream = pad_with_rests(clip)
    stream = zoo.resample(stream, len(stream) * fps // 30)
    [event] = spot_by_frame(model, stream, fps=fps)
    assert event.label == label
    assert 1.2 < event.first / fps < 2 + len(clip) / 90 < event.last / fps < 3.2 + len(clip) / 30
    events = push_frames(zoo.Spotter(model), stream, 1000 + np.arange(len(stream)) / fps)
    assert [event.label for event in events] == [label]


def test_a_repeated_gesture_is_two_events_despite_dropped_frames(model):
    first_swipe = create_synthetic_clip("swipe_left")
    second_swipe = first_swipe - first_swipe[0, 1] + first_swipe[-1, 1]
    frames = pad_with_rests(np.concatenate([first_swipe, create_rest_frames(first_swipe[-1], 1), second_swipe]))
    frames = [None if index % 7 == 3 else frame for index, frame in enumerate(frames)]
    assert [event.label for event in spot_by_frame(model, frames)] == ["swipe_left"] * 2


def test_a_second_hand_at_rest_changes_nothing(model):
    moving_hand = pad_with_rests(create_synthetic_clip("swipe_up"))
    two_hands = np.stack(
        [moving_hand, create_rest_frames(HAND + np.float32([0.4, 0, 0]), len(moving_hand) / 30)], axis=1
    )
    two_hands[::2] = two_hands[::2, ::-1].copy()
    assert [event.label for event in spot_by_frame(model, two_hands)] == ["swipe_up"]


@pytest.mark.parametrize("displacement", [(0.25, 0, 0), (-0.25, 0, 0), (0, -0.25, 0)])
def test_resting_drifting_entering_and_leaving_give_no_event(model, displacement):
    trajectory = np.linspace(0, 1, 15)[:, None, None] * displacement
    drift = np.linspace(0, 1, 150)[:, None, None] * (0.1, 0.05, 0)
    frames = [
        *[None] * 20,
        *(HAND + trajectory[::-1]),
        *create_rest_frames(HAND, 3),
        *(create_rest_frames(HAND, 5) + drift),
    ]
    assert spot_by_frame(model, frames) == []
    assert spot_by_frame(model, [*frames, *(HAND + drift[-1] + trajectory), *[None] * 30]) == []


@pytest.mark.parametrize("seconds", [0.3, 0.6, 1.0])
@pytest.mark.parametrize("pause", [0.2, 0.8, 1.4])
@pytest.mark.parametrize(("label", "displacement"), [("swipe_left", (-0.2, 0, 0)), ("swipe_up", (0, 0.2, 0))])
def test_a_swipe_a_pause_and_the_return_stroke_are_one_event(live_model, label, displacement, seconds, pause):
    progress = (1 - np.cos(np.linspace(0, np.pi, round(30 * seconds))))[:, None, None] / 2
    stroke = HAND + progress * displacement
    frames = pad_with_rests(np.concatenate([stroke, create_rest_frames(stroke[-1], pause), stroke[::-1]]))
    assert [event.label for event in zoo.Spotter(live_model).spot(frames)] == [label]


@pytest.mark.parametrize("name", ["still_hand_and_second_hand_passing", "still_hand_tracker_jumps_20cm"])
def test_a_passing_hand_and_a_tracking_jump_give_no_event(live_model, find_recorded, name):
    assert spot_by_frame(live_model, np.load(find_recorded(f"inputs/faults/{name}.npy")), fps=30) == []


def test_each_hand_has_its_own_events_and_only_filters_them(live_model):
    offset = np.float32([0.25, 0, 0])
    right_hand = pad_with_rests(create_synthetic_clip("swipe_up"))
    left_hand = mirror_clip(pad_with_rests(create_synthetic_clip("swipe_down")))
    left_hand = zoo.resample(left_hand, len(right_hand))
    two_hands = np.stack([left_hand - offset, right_hand + offset], axis=1)
    events = spot_by_frame(live_model, two_hands)
    assert {(event.label, event.hand) for event in events} == {("swipe_up", "right"), ("swipe_down", "left")}
    three_hands = np.concatenate([two_hands, two_hands[:, :1] + 1], axis=1)
    [event] = spot_by_frame(live_model, three_hands, only=["swipe_up"])
    assert event.last / 30 <= event.time <= event.last / 30 + 0.55
    with pytest.raises(zoo.HandGCNError, match='Did you mean "swipe_up"'):
        zoo.Spotter(live_model, only=["swipeup"])


def test_push_spot_and_a_pickled_spotter_give_the_same_events(model):
    swipe_up = create_synthetic_clip("swipe_up")
    swipe_right = create_synthetic_clip("swipe_right")
    swipe_right = swipe_right - swipe_right[0, 1] + swipe_up[-1, 1]
    frames = np.concatenate([pad_with_rests(swipe_up), pad_with_rests(swipe_right)])
    frames[100:104] = np.nan
    spotter = zoo.Spotter(model)
    events = push_frames(spotter, frames[:70])
    events += pickle.loads(pickle.dumps(spotter)).spot(frames[70:])
    expected = [(event.label, event.first, event.last) for event in spot_by_frame(model, frames)]
    assert [(event.label, event.first, event.last) for event in events] == expected
    assert {"swipe_up", "swipe_right"} <= {label for label, *_ in expected}


def test_one_hand_in_both_slots_gives_one_event(model):
    frames = pad_with_rests(create_synthetic_clip("swipe_up"))
    duplicated = np.stack([frames, frames + np.float32(0.002)], axis=1)
    assert [event.label for event in spot_by_frame(model, duplicated)] == ["swipe_up"]


@pytest.mark.parametrize("has_timestamps", [False, True])
def test_flush_and_spot_start_a_new_stream(model, has_timestamps):
    frames = pad_with_rests(create_synthetic_clip("swipe_up"))
    times = np.arange(len(frames)) / 30 if has_timestamps else None
    spotter = zoo.Spotter(model)
    [expected] = spotter.spot(frames, times)
    assert spotter.spot(frames, times) == [expected]
    spotter.push(HAND, 99)
    spotter.flush()
    assert spotter.spot(frames, times) == [expected]
    with pytest.raises(zoo.HandGCNError, match="must not decrease"):
        spotter.spot(frames[:2], [5, 4])
    assert spotter.spot(frames, times) == [expected]


def test_threshold_may_change_during_a_stream(model):
    frames = pad_with_rests(create_synthetic_clip("swipe_up"))
    spotter = zoo.Spotter(model, threshold=1)
    assert push_frames(spotter, frames[:30]) == []
    spotter.threshold = 0.5
    assert [event.label for event in spotter.spot(frames[30:])] == ["swipe_up"]
    spotter.threshold = 1
    assert spotter.spot(frames) == []
    with pytest.raises(zoo.HandGCNError, match="between 0 and 1, got 2"):
        spotter.threshold = 2


def test_filtering_by_score_agrees_with_the_threshold_on_recorded_streams(live_model, find_recorded):
    streams = list(load_nvgesture(find_recorded("data/nvgesture.tar.gz"), "validation"))

    def count_confident_events(threshold):
        spotter = zoo.Spotter(live_model, threshold=threshold)
        events = []
        for stream in streams:
            events += spotter.spot(stream.frames, stream.times)
        return sum(event.score >= 0.8 for event in events)

    expected_count = count_confident_events(0.8)
    assert expected_count > 100
    assert count_confident_events(None) == pytest.approx(expected_count, rel=0.2)


@pytest.mark.parametrize("name", ["streaming.onnx", "streaming.keras", "streaming_preset"])
def test_format_version_2_gives_its_stored_events(find_recorded, name):
    released = find_recorded("inputs/released")
    expected = json.loads((released / "2/results.json").read_text())["streaming"]["events"]
    frames = np.pad(np.load(released / "clip.npy"), [(30, 60), (0, 0), (0, 0)], "edge")
    events = zoo.Spotter(open_classifier(released / "2" / name), fps=30).spot(frames)
    assert [[event.label, event.first, event.last] for event in events] == expected


@pytest.mark.parametrize(
    ("entry", "published"),
    [("Stronger", (0.72, 0.34, 0.59)), ("Causal TCN", (0.80, 0.29, 0.68)), ("TN-FSM+JD", (0.77, 0.23, 0.63))],
)
def test_the_contests_entries_score_as_published(find_recorded, entry, published):
    archive = find_recorded("data/shrec22.tar.gz")
    entered = read_spans(find_dataset_root(archive, "participants_results") / f"participants_results/{entry}.txt", 4)
    streams = zoo.datasets.shrec22(archive, "test")
    events = [[zoo.Event(label, 1, *span) for label, *span in entered.get(name, [])] for name in streams.names]
    figures = score_events(streams, events).as_dict()
    ours = (figures["found_percent"] / 100, figures["false_per_gesture"], figures["jaccard"])
    assert ours == pytest.approx(published, abs=0.011)


def test_memory_is_constant(model):
    spotter = zoo.Spotter(model, fps=120)
    frames = create_rest_frames(HAND, 40)
    sizes = []
    tracemalloc.start()
    for _ in range(4):
        push_frames(spotter, frames)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 100_000


def test_a_frame_of_another_layout_is_an_error(lite_model):
    with pytest.raises(zoo.HandGCNError, match="read_frame"):
        zoo.Spotter(lite_model).push(np.ones((21, 3)))


@pytest.mark.parametrize(
    ("timestamps", "message"),
    [([1, 0.5], "must not decrease"), (range(0, 330, 33), "seconds, .* 33 apart"), ([7] * 9, "fractional .* 0 apart")],
)
def test_invalid_timestamps_are_an_error(lite_model, timestamps, message):
    with pytest.raises(zoo.HandGCNError, match=message):
        push_frames(zoo.Spotter(lite_model), [HAND] * len(timestamps), timestamps)


def test_streams_are_scored_by_the_rule(get_export_path, tmp_path):
    model = zoo.OnnxClassifier(get_export_path("hp_gcn_live"))
    frames = pad_with_rests(create_synthetic_clip("swipe_up"))
    for name in "abc":
        write_table(tmp_path / f"{name}.txt", frames.reshape(len(frames), -1))
    (tmp_path / "truth.csv").write_text("a,1,swipe_up,60,120\nb,1,tap,60,120\nc,1,swipe_up,150,170\n")
    figures = evaluate_streams(model, annotated_streams(tmp_path / "truth.csv")).as_dict()
    assert (figures["gestures"], figures["found_percent"], figures["false_events"]) == (3, 33.33, 2)
    assert annotated_streams(tmp_path / "truth.csv", ["b"])[0].gestures == (Span("tap", 60, 120),)
    with pytest.raises(zoo.HandGCNError, match="lacks: wave"):
        evaluate_streams(model, [zoo.Recording(frames[:, None], gestures=[Span("wave", 1, 2)])])
    (tmp_path / "truth.csv").write_text("a,2,swipe_up,60,120\n")
    with pytest.raises(zoo.HandGCNError, match="line 1"):
        annotated_streams(tmp_path / "truth.csv")


def create_pose_and_swipe_dataset():
    clips = synthetic(5, ["grab", "swipe_up"]).clips
    fists = [create_rest_frames(clip[-1], 1.5) for clip in clips[:5]]
    return zoo.datasets.GestureDataset(fists + clips[5:], ["fist"] * 5 + ["up"] * 5)


@pytest.mark.parametrize(("preset", "steps"), [("hp_gcn_lite_shrec14", 250), ("hp_gcn_live", 200)])
def test_a_held_pose_is_one_event_however_long(preset, steps):
    data = create_pose_and_swipe_dataset()
    finetuned_model = zoo.finetune(
        preset, data, live=True, holdout=0, overrides={"steps": [steps] * 2, "training.epochs": 10}
    )
    assert finetuned_model.labels == ["fist", "up", "none"]
    frames = [
        *create_rest_frames(data.clips[0][0], 8),
        *[None] * 30,
        *pad_with_rests(create_synthetic_clip("swipe_up", 77)),
    ]
    assert [event.label for event in spot_by_frame(finetuned_model, frames)] == ["fist", "up"]


def test_only_takes_either_unicode_form_and_a_model_with_both_keeps_both():
    composed = "\u00e9"
    decomposed = "e\u0301"
    model = zoo.create("hp_gcn", labels=[composed, "b"], widths=[2, 2], blocks=[0, 0])
    assert zoo.Spotter(model, only=decomposed).only == {composed}
    model = zoo.create("hp_gcn", labels=[composed, decomposed], widths=[2, 2], blocks=[0, 0])
    assert zoo.Spotter(model).only == {composed, decomposed}
