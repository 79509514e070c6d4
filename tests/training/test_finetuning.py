import random

import numpy as np
import pytest
from typer.testing import CliRunner

import handgcn_zoo as zoo
from handgcn_zoo.cli.common import app
from handgcn_zoo.datasets import directory_reader
from handgcn_zoo.datasets.benchmarks.webcam_streams import load_webcam_streams
from handgcn_zoo.skeletons.coordinates import mirror_clip
from handgcn_zoo.skeletons.recording import Recording, Span
from handgcn_zoo.training import trainer
from handgcn_zoo.training.optimizers import Schedule
from handgcn_zoo.transforms.augmentation import create_rotation_matrices
from tests.support import write_clip_directory

LABELS = ["swipe_left", "swipe_right", "rotation_cw"]
ONE_EPOCH = {"training.epochs": 1}
SHORT_TRAINING = {"steps": [40, 40], "training.epochs": 4, "training.warmup_epochs": 1, "training.batch_size": 16}


@pytest.mark.backend
def test_new_labels_are_learned_from_five_clips(lite_model, tmp_path):
    clips = zoo.datasets.synthetic(5, LABELS)
    names = ["=back", "$next$", "Tür"]
    before = lite_model.get_weights()
    tuned = zoo.finetune(
        lite_model,
        zoo.datasets.GestureDataset(clips.clips, clips.targets, names),
        overrides=SHORT_TRAINING,
        out=tmp_path,
    )
    test_data = zoo.datasets.synthetic(2, LABELS, seed=9)
    assert [result.label for result in zoo.load(tmp_path).classify_batch(test_data.clips)] == list(np.repeat(names, 2))
    assert tuned.report.clips == 3
    assert "'=back" in (tmp_path / "confusion.csv").read_text(encoding="utf-8-sig")
    assert (tmp_path / "confusion.png").stat().st_size > 5000
    assert all(map(np.array_equal, before, lite_model.get_weights(), strict=True))
    with pytest.raises(zoo.HandGCNError, match="already exists"):
        zoo.finetune(lite_model, clips, out=tmp_path)


def test_head_scope_changes_only_the_head(lite_model):
    dataset = zoo.datasets.synthetic(3, LABELS)
    tuned = zoo.finetune(lite_model, dataset, recipe="finetune/head", overrides=SHORT_TRAINING, holdout=0)
    before = lite_model.get_member_weights("joint")
    after = tuned.get_member_weights("joint")
    assert {name for name in after if not np.array_equal(before[name], after[name])} == {"head/kernel", "head/bias"}
    assert zoo.evaluate(tuned, dataset).accuracy == 100
    assert tuned.count_trainable() > 100_000


def test_setting_epochs_removes_the_step_bounds(linear_model, monkeypatch):
    step_counts = []

    def create_schedule(*arguments):
        schedule = Schedule(*arguments)
        step_counts.append(schedule.total_steps)
        return schedule

    monkeypatch.setattr(trainer, "Schedule", create_schedule)
    zoo.finetune(linear_model, zoo.datasets.synthetic(12, LABELS), overrides={"training.epochs": 3}, holdout=0)
    assert step_counts == [6]


def test_global_random_generators_are_not_reseeded(linear_model, two_label_data):
    samples = set()
    for _ in range(2):
        zoo.finetune(linear_model, two_label_data, overrides=ONE_EPOCH, holdout=0)
        samples |= {random.random(), np.random.random()}  # noqa: NPY002
    assert len(samples) == 4


def test_an_interrupted_finetune_keeps_the_old_preset_and_resumes(
    linear_model, tmp_path, interrupt_after_next_checkpoint
):
    dataset = zoo.datasets.synthetic(3, LABELS)
    options = {"overrides": {"training.epochs": 2}, "holdout": 0, "out": tmp_path, "overwrite": True}
    linear_model.save_preset(tmp_path)
    interrupt_after_next_checkpoint()
    with pytest.raises(KeyboardInterrupt):
        zoo.finetune(linear_model, dataset, **options)
    assert zoo.load(tmp_path).labels == linear_model.labels
    [log_path] = tmp_path.glob(".finetuning/*/log.csv")

    interrupt_after_next_checkpoint()
    with pytest.raises(KeyboardInterrupt):
        zoo.finetune(linear_model, dataset, **options)
    assert len(log_path.read_text().splitlines()) == 2  # The header, and the restored first epoch.

    zoo.finetune(linear_model, dataset, **options)
    assert zoo.load(tmp_path).labels == LABELS
    assert not list(tmp_path.glob(".*"))
    assert len(zoo.plots.training_curves(tmp_path).axes[0].lines[0].get_xdata()) == 2


def test_no_report_is_made_on_training_clips_of_the_starting_point(lite_model, caplog):
    dataset = zoo.datasets.synthetic(3, LABELS)
    first = zoo.finetune(lite_model, dataset, overrides=ONE_EPOCH)
    assert first.report.clips == 3
    assert zoo.finetune(first, dataset, overrides=ONE_EPOCH).report is None
    assert "3 of the same recordings" in caplog.text


def test_one_label_is_an_error(lite_model):
    with pytest.raises(zoo.HandGCNError, match="One label"):
        zoo.finetune(lite_model, zoo.datasets.synthetic(2, ["grab"]))


def create_wrist_flexion(clip):
    """Bend the wrist until the hand hangs, which resembles none of the model's gestures."""
    angles = np.linspace(0, 170, 30)[:, None] * (1, 0, 0)
    wrist_path = clip[0, 0] + np.linspace(0, 0.005, 30, dtype=np.float32)[:, None, None]
    return (clip[0] - clip[0, 0]) @ create_rotation_matrices(angles).astype(np.float32) + wrist_path


@pytest.mark.backend
def test_keep_adds_a_label_and_preserves_the_other_weights(tmp_path, caplog):
    live = zoo.load("hp_gcn_live")
    bows = [create_wrist_flexion(clip) for clip in zoo.datasets.synthetic(6, ["swipe_up"]).clips]
    dataset = zoo.datasets.GestureDataset(bows[:5], ["bow"] * 5)
    tuned = zoo.finetune(live, dataset, keep=True, out=tmp_path, holdout=0, steps=[60, 60])
    assert (zoo.load(tmp_path).labels, caplog.text) == ([*live.labels, "bow"], "")
    before = live.get_member_weights("joint")
    after = tuned.get_member_weights("joint")
    after["head/kernel"] = np.delete(after["head/kernel"], -3, axis=1)
    assert all(np.array_equal(before[name], after[name]) for name in before)
    clips = [bows[5], *zoo.datasets.synthetic(1, LABELS[:2]).clips]
    assert [result.label for result in tuned.classify_batch(clips)] == ["bow", *LABELS[:2]]


def test_without_keep_the_dropped_labels_are_logged(lite_model, caplog):
    dataset = zoo.datasets.synthetic(2, ["grab"])
    assert zoo.finetune("hp_gcn_live", dataset, holdout=0, steps=[60, 60]).labels == ["grab", "none"]
    assert "will not know tap, expand" in caplog.text
    with pytest.raises(zoo.HandGCNError, match="needs a streaming network"):
        zoo.finetune(lite_model, dataset, keep=True)


def test_long_clips_with_one_gesture_are_learned():
    rng = np.random.default_rng(0)
    dataset = zoo.datasets.synthetic(3, ["swipe_left", "swipe_up"])
    clips = []
    for clip, seconds in zip(dataset.clips, [9, 9, 30] * 2, strict=True):
        lead_count = rng.integers(30 * seconds - len(clip))
        clip = np.pad(clip, [(lead_count, 30 * seconds - lead_count - len(clip)), (0, 0), (0, 0)], "edge")
        clips.append(clip + rng.normal(0, 0.0005, clip.shape).astype(np.float32))
    long_clips = zoo.datasets.GestureDataset(clips, ["back"] * 3 + ["top"] * 3, fps=30)
    tuned = zoo.finetune("hp_gcn_live", long_clips, holdout=0)
    for label, clip in zip(["back", "top"], zoo.datasets.synthetic(1, dataset.labels, seed=1).clips, strict=True):
        stream = np.pad(clip, [(30, 30), (0, 0), (0, 0)], "edge")
        assert [event.label for event in zoo.Spotter(tuned).spot(stream)] == [label]


def test_a_finetune_that_cannot_spot_its_clips_fails_and_writes_no_preset(tmp_path):
    clips = zoo.datasets.synthetic(2, ["swipe_left"]).clips
    indistinguishable = zoo.datasets.GestureDataset(clips * 4, np.repeat(list("abcd"), 2))
    with pytest.raises(zoo.HandGCNError, match='does not spot its own training clips: the 2 clips of "." give'):
        zoo.finetune("hp_gcn_live", indistinguishable, out=tmp_path, holdout=0, steps=[10, 10])
    assert not (tmp_path / "manifest.json").exists()


def count_events_at_cues(model, stream, cue_label, label):
    """Return how many of the stream's cues of `cue_label` overlap an event of `label`."""
    events = [event for event in zoo.Spotter(model).spot(stream.frames, stream.times) if event.label == label]
    cues = [span for span in stream.gestures if span.label == cue_label]
    return sum(any(event.last >= cue.first and event.first <= cue.last + 12 for event in events) for cue in cues)


def test_keep_twice_preserves_the_first_label(find_recorded):
    stream = load_webcam_streams(find_recorded("data/webcam_streams.tar.gz"))[0]
    assert stream.name == "a1"
    model = "hp_gcn_live"
    found_counts = []
    for name in ("first", "second"):
        dataset = zoo.datasets.load(find_recorded(f"inputs/faults/keep_twice/{name}"), mirrored=True)
        model = zoo.finetune(model, dataset, keep=True, holdout=0)
        found_counts.append(count_events_at_cues(model, stream, "turn_left", "dial_left"))
    # The two gestures are nearly the same movement, so one cue of the ten depends on the backend's rounding.
    assert min(found_counts) >= 9
    assert count_events_at_cues(model, stream, "turn_right", "dial_right") > 0


def create_two_hand_clip(left_motion, right_motion, seed):
    left_hand = zoo.resample(zoo.datasets.synthetic(1, [left_motion], seed).clips[0], 50)
    right_hand = zoo.resample(zoo.datasets.synthetic(1, [right_motion], seed).clips[0], 50)
    offset = np.float32([0.35, 0, 0])
    return np.stack([mirror_clip(left_hand) - offset, right_hand + offset], axis=1)


def test_a_two_hand_gesture_is_one_event_of_both_hands():
    motions_by_label = {
        "apart": ("swipe_right", "swipe_right"),
        "lift": ("swipe_up", "swipe_up"),
        "tilt": ("swipe_up", "swipe_down"),
    }
    clips = []
    for motions in motions_by_label.values():
        clips += [create_two_hand_clip(*motions, seed) for seed in range(5)]
    dataset = zoo.datasets.GestureDataset(clips, np.repeat(list(motions_by_label), 5))
    tuned = zoo.finetune("hp_gcn_live", dataset, holdout=0, steps=[100, 100])
    for label, motions in motions_by_label.items():
        stream = np.pad(create_two_hand_clip(*motions, 9), [(40, 40), (0, 0), (0, 0), (0, 0)], "edge")
        assert [(event.label, event.hand) for event in zoo.Spotter(tuned).spot(stream)] == [(label, "both")]
    fists = zoo.datasets.GestureDataset(
        [create_two_hand_clip("grab", "grab", seed) for seed in range(3)], ["fists"] * 3
    )
    assert zoo.finetune(tuned, fists, keep=True, holdout=0, steps=[10, 10]).labels == [*tuned.labels, "fists"]


def test_known_labels_inherit_their_head_columns(linear_recipe, two_label_data):
    start = zoo.create("linear", labels=["shake", "tap", "grab"], frames=4)
    tuned = zoo.finetune(start, two_label_data, overrides=ONE_EPOCH | {"training.learning_rate": 1e-9}, holdout=0)
    expected = start.get_member_weights("joint")["head/kernel"][:, [2, 0]]
    np.testing.assert_allclose(tuned.get_member_weights("joint")["head/kernel"], expected, atol=1e-6)


def test_unstated_mirroring_is_not_stored_as_false(linear_model, two_label_data, tmp_path):
    zoo.finetune(linear_model, two_label_data, overrides=ONE_EPOCH, holdout=0, out=tmp_path)
    assert zoo.load(tmp_path).spec.reading.mirrored is None


def test_train_with_a_finetune_recipe_and_start_from_equals_finetune(linear_model, two_label_data, tmp_path):
    linear_model.save_preset(tmp_path / "start")
    overrides = ONE_EPOCH | {"start_from": str(tmp_path / "start")}
    trained = zoo.train("finetune/default", two_label_data, tmp_path / "run", overrides)
    tuned = zoo.finetune(linear_model, two_label_data, overrides=ONE_EPOCH)
    assert trained.provenance.is_finetuned
    assert trained.report.predictions == tuned.report.predictions
    for actual, expected in zip(trained.get_weights(), tuned.get_weights(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_short_keys_work_as_keyword_arguments(two_label_data):
    tuned = zoo.finetune("hp_gcn_live", two_label_data, steps=[60, 60], holdout=0, live=True, score_power=2)
    assert tuned.report is None
    assert tuned.spec.score_power == 2


def test_a_list_of_streams_adds_its_labels_and_none(linear_model, two_label_data):
    frames = np.pad(zoo.datasets.synthetic(1, ["swipe_up"]).clips[0], [(0, 300), (0, 0), (0, 0)], "edge")
    streams = [Recording(frames[:, None], gestures=(Span("swipe_up", 0, 40),))]
    tuned = zoo.finetune(linear_model, two_label_data, overrides=ONE_EPOCH, holdout=0, streams=streams)
    assert tuned.labels == ["grab", "shake", "swipe_up", "none"]


def test_evaluate_applies_stored_mirroring_to_landmark_files_and_not_to_videos(linear_model, tmp_path, monkeypatch):
    clips_directory = write_clip_directory(tmp_path / "clips", {"grab": "grab", "shake": "shake"}, 1)
    dataset = zoo.datasets.load(clips_directory, mirrored=True)
    zoo.finetune(linear_model, dataset, overrides=ONE_EPOCH, holdout=0, out=tmp_path / "preset")
    (clips_directory / "grab/1.mp4").touch()
    mirrored_by_suffix = {}

    def read_recordings(path, options, landmarker, skeleton):
        mirrored_by_suffix[path.suffix] = options.mirrored
        return [dataset[0]]

    monkeypatch.setattr(directory_reader, "read_recordings", read_recordings)
    # It would block the import of TensorFlow for the tests that follow.
    monkeypatch.setattr("handgcn_zoo.cli.loading.start_keras", lambda: None)
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path / "preset"), "--data", str(clips_directory)])
    assert result.exit_code == 0, result.exception
    assert mirrored_by_suffix == {".csv": True, ".mp4": None}
