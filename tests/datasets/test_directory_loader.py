import shutil

import numpy as np
import pytest

from handgcn_zoo import HandGCNError, datasets
from handgcn_zoo.datasets import directory_reader
from handgcn_zoo.datasets.synthetic_gestures import create_synthetic_clip
from handgcn_zoo.presets.registry import get_official_directory
from handgcn_zoo.skeletons.coordinates import mirror_clip
from handgcn_zoo.skeletons.layouts import ReadOptions
from handgcn_zoo.skeletons.recording import Recording
from tests.support import as_mediapipe, write_clip_directory, write_table


def test_labels_are_in_natural_order_and_unrelated_files_are_skipped(tmp_path):
    write_clip_directory(tmp_path, {"10": "grab", "2": "shake", "Fußball": "swipe_up"}, 2)
    for name in ("2/.DS_Store", "2/._0.csv", "2/README.txt", "2/Thumbs.db", "LICENSE"):
        (tmp_path / name).write_text("unrelated")
    dataset = datasets.from_folder(tmp_path, mirrored=True)
    assert dataset.labels == ["2", "10", "Fußball"]
    assert dataset.targets.tolist() == [0, 0, 1, 1, 2, 2]
    assert (dataset.subjects, dataset.reading.mirrored, dataset.hands) == (None, True, 1)


def test_error_lists_every_cause(tmp_path):
    write_clip_directory(tmp_path, {"a": "grab"}, 1)
    (tmp_path / "a" / "bad.csv").write_text("")
    (tmp_path / "empty").mkdir()
    with pytest.raises(HandGCNError, match="bad.csv: the file is empty.\n.*empty holds no clip"):
        datasets.load(tmp_path, mirrored=False)


def test_subdirectories_of_a_label_are_subjects(tmp_path):
    write_clip_directory(tmp_path, {"a/ann": "grab", "a/bo": "grab", "b/ann": "shake", "b": "shake"}, 1)
    shutil.copytree(get_official_directory("hp_gcn_shrec14"), tmp_path / "preset")
    assert datasets.load(tmp_path, mirrored=False).subjects.tolist() == ["ann", "bo", "", "ann"]


def test_one_centred_clip_in_ten_is_an_error_that_names_it(tmp_path):
    write_clip_directory(tmp_path, {"left": "swipe_left", "up": "swipe_up"}, 5)
    points = as_mediapipe(create_synthetic_clip("swipe_up", 3))
    points -= points[:, :1]
    write_table(tmp_path / "up/3.csv", points.reshape(len(points), -1))
    with pytest.raises(HandGCNError, match=r"mixes 1 centred recordings.*up/3\.csv.*with 9 that keep it"):
        datasets.load(tmp_path, mirrored=False)


def test_one_two_handed_label_among_twelve_keeps_its_second_hand(tmp_path):
    for index in range(12):
        clip = create_synthetic_clip("grab", index)
        if index == 11:
            offset = np.float32([0.35, 0, 0])
            clip = np.stack([mirror_clip(clip) - offset, clip + offset], axis=1)
        (tmp_path / str(index)).mkdir()
        np.save(tmp_path / str(index) / "0.npy", clip)
    dataset = datasets.load(tmp_path)
    hand_counts = [clip.any(axis=(0, 2, 3)).sum() for clip in dataset.clips]
    assert dataset.hands == 2
    assert hand_counts == [1] * 11 + [2]


def test_stored_mirroring_applies_to_landmark_files_and_not_to_videos(tmp_path, monkeypatch):
    mirrored_by_name = {}

    def read_recordings(path, options, landmarker, skeleton):
        mirrored_by_name[path.name] = options.mirrored
        return [Recording(create_synthetic_clip("grab")[:, None])]

    monkeypatch.setattr(directory_reader, "read_recordings", read_recordings)
    write_clip_directory(tmp_path, {"grab": "grab"}, 1)
    (tmp_path / "grab/1.mp4").touch()
    datasets.load(tmp_path, stored_options=ReadOptions(mirrored=True))
    assert mirrored_by_name == {"0.csv": True, "1.mp4": None}


def test_assumptions_are_logged_once(tmp_path, caplog):
    write_clip_directory(tmp_path, {"a": "grab", "b": "shake"}, 2)
    datasets.load(tmp_path, mirrored=False)
    [message] = caplog.messages
    assert message.count("a 4:3 image") == 1
