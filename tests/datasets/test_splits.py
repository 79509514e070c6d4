import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.datasets import GestureDataset
from handgcn_zoo.datasets.splits import hold_out, leave_subject_out

LABELS = ["grab", "shake"]


def get_clip_bytes(dataset):
    return {clip.tobytes() for clip in dataset.clips}


@pytest.mark.parametrize("subjects", [None, ["ann"] * 10 + ["bo"] * 10, ["ann", "bo", "cy", "di"] * 5])
@pytest.mark.parametrize("seed", range(3))
def test_identical_clips_are_never_on_both_sides(subjects, seed):
    data = zoo.datasets.synthetic(5, LABELS)
    duplicated = GestureDataset(data.clips * 2, np.tile(data.targets, 2), LABELS, subjects)
    training, scored = hold_out(duplicated, 0.2, seed)
    assert get_clip_bytes(training).isdisjoint(get_clip_bytes(scored))
    assert get_clip_bytes(training) | get_clip_bytes(scored) == get_clip_bytes(data)
    assert set(training.targets) == {0, 1}


def test_a_subject_that_is_a_copy_of_the_only_other_cannot_be_left_out():
    data = zoo.datasets.synthetic(1, LABELS)
    duplicated = GestureDataset(data.clips * 2, LABELS * 2, subjects=["ann", "ann", "bo", "bo"])
    with pytest.raises(zoo.HandGCNError, match="copy of a clip of subject bo"):
        leave_subject_out(duplicated, "bo")


def test_clips_without_a_subject_are_used():
    data = zoo.datasets.synthetic(10, LABELS)
    data = GestureDataset(data.clips, data.targets, LABELS, subjects=np.tile(["ann", "bo", *[""] * 8], 2))
    assert [len(part) for part in hold_out(data, 0.2)] == [16, 4]
    training, scored = leave_subject_out(data, "bo")
    assert (len(training), len(scored)) == (18, 2)
    assert scored.name.endswith("subject bo, training clips without a subject: 16")


def test_hold_out_takes_a_fraction_of_each_label():
    _, held_out = hold_out(zoo.datasets.synthetic(6, LABELS), 0.2)
    assert np.bincount(held_out.targets).tolist() == [2, 2]


def test_hold_out_keeps_the_only_clip_of_a_label():
    _, held_out = hold_out(zoo.datasets.synthetic(1, LABELS), 0.2)
    assert held_out is None


def test_hold_out_takes_whole_subjects():
    data = zoo.datasets.synthetic(6, LABELS)
    subjects = np.tile(["ann", "bo", "cy"], 4)
    subjects[0] = ""
    training, held_out = hold_out(GestureDataset(data.clips, data.targets, LABELS, subjects), 0.2)
    assert len(set(held_out.subjects)) == 1
    assert len(training) + len(held_out) == 12
    assert set(held_out.subjects).isdisjoint(training.subjects)
    assert "held-out subjects" in held_out.name
