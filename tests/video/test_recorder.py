"""Saving recorded clips."""

import numpy as np
import pytest

import handgcn_zoo as zoo
from handgcn_zoo.video.capture import VideoFrame
from handgcn_zoo.video.recorder import get_label_directory, save_clip


def create_frames(frame_count):
    return [VideoFrame(np.zeros((48, 64, 3)), index / 20, np.ones((1, 21, 3))) for index in range(frame_count)]


def test_two_recorders_that_choose_one_number_keep_both_clips(tmp_path, monkeypatch):
    savetxt = np.savetxt

    def save_after_other_recorder(*arguments, **options):
        monkeypatch.setattr(np, "savetxt", savetxt)
        save_clip(create_frames(3), tmp_path)
        savetxt(*arguments, **options)

    monkeypatch.setattr(np, "savetxt", save_after_other_recorder)
    assert save_clip(create_frames(5), tmp_path).name == "002.csv"
    row_counts = {file.name: len(file.read_text().splitlines()) - 1 for file in tmp_path.iterdir()}
    assert row_counts == {"001.csv": 3, "002.csv": 5}


@pytest.mark.parametrize("label", ["con", "NUL", "aux.txt", "com1", "wave.", "wave ", "a\tb"])
def test_label_that_windows_reserves_is_rejected(tmp_path, label):
    with pytest.raises(zoo.HandGCNError, match="cannot name a"):
        get_label_directory(tmp_path, label)
