import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo import HandGCNError, resample
from handgcn_zoo.datasets import GestureDataset, synthetic
from handgcn_zoo.datasets.fingerprints import create_training_data_record, find_overlap
from handgcn_zoo.skeletons.recording import Recording

CLIPS = synthetic(3, ["swipe_left"]).clips


def test_labels_default_to_the_sorted_target_names():
    dataset = GestureDataset(CLIPS, ["b", "a", "b"])
    assert dataset.labels == ["a", "b"]
    assert dataset.targets.tolist() == [1, 0, 1]


def test_invalid_targets_are_errors():
    with pytest.raises(HandGCNError, match="Target 2 is none"):
        GestureDataset(CLIPS[:2], [0, 2], ["a", "b"])
    with pytest.raises(HandGCNError, match="3 clips, but targets"):
        GestureDataset(CLIPS, [0, 1])


def test_subjects_are_read_only():
    with pytest.raises(AttributeError):
        GestureDataset(CLIPS, [0, 1, 0]).subjects = ["ann", "bo", "cy"]


def test_empty_subset_is_an_error():
    with pytest.raises(HandGCNError, match="at least one clip"):
        GestureDataset(CLIPS, [0, 1, 0]).subset([])


def test_padding_preserves_the_duration_of_a_clip_at_another_frame_rate():
    recordings = []
    for clip, fps in zip(CLIPS, (60, 60, 15), strict=True):
        frame_count = 2 * fps + 1
        recordings.append(Recording(resample(clip, frame_count)[:, None], np.arange(frame_count) / fps))
    dataset = GestureDataset(recordings, [0, 0, 1])
    x, _ = dataset.create_batcher(180, "pad").create_batch(np.arange(3))
    assert dataset.fps == pytest.approx(60)
    assert x.any(axis=(2, 3)).sum(axis=1).tolist() == [121, 121, 121]


def test_classify_refuses_the_real_centred_clips_that_evaluate_refuses(find_recorded, lite_model):
    dataset = zoo.datasets.load(find_recorded("data/webcam_centred.tar.gz"), mirrored=True)
    assert dataset.centred
    for clip in dataset.clips[::20]:
        with pytest.raises(zoo.HandGCNError, match="centred"):
            lite_model.classify(clip)


def test_recordings_keep_their_subjects_names_and_source():
    original = zoo.datasets.GestureDataset(
        zoo.datasets.synthetic(2, ["grab"]).clips, ["a", "a"], subjects=["p", "q"], names=["x", "y"], source="lab"
    )
    relabelled = zoo.datasets.GestureDataset(list(original), ["b", "c"])
    assert (relabelled.subjects.tolist(), relabelled.names.tolist()) == (["p", "q"], ["x", "y"])
    assert relabelled.source == "lab"
    with pytest.raises(zoo.HandGCNError, match=r"\(frames, 26, 3\).*22, 3"):
        zoo.datasets.GestureDataset(list(original), ["b", "c"], skeleton="openxr")


@pytest.mark.parametrize("skeleton", ["hand", "two_hands"])
def test_a_clip_is_recognised_among_two_handed_clips(skeleton):
    one_handed = zoo.datasets.synthetic(3, ["grab"])
    clap = np.stack([zoo.datasets.synthetic(1, ["shake"]).clips[0]] * 2, axis=1) + np.float32([[[0]], [[0.3]]])
    clips = [clip[:, None] for clip in one_handed.clips] + [clap]
    two_handed = zoo.datasets.GestureDataset(clips, ["grab"] * 3 + ["clap"], skeleton=skeleton)
    assert find_overlap(create_training_data_record(one_handed), two_handed) == "3 of the same recordings"
    assert find_overlap(create_training_data_record(two_handed), one_handed) == "3 of the same recordings"


@pytest.mark.parametrize("subject", ["p", "q", "r"])
def test_a_subject_in_without_is_on_neither_side(subject):
    dataset = zoo.datasets.GestureDataset(zoo.datasets.synthetic(3, ["grab"]).clips, ["a"] * 3, subjects=list("pqr"))
    splits = zoo.datasets.load_splits(dataset, zoo.Data(without=(subject,)))
    assert {*splits.train.subjects, *splits.scored[0].subjects} == set("pqr") - {subject}
