import shutil

import numpy as np
import pytest

from handgcn_zoo import HandGCNError
from handgcn_zoo.datasets import dhg, shrec17
from handgcn_zoo.datasets.benchmarks import lille
from tests.support import create_lille_clip

CLIP_FILE = "gesture_2/finger_1/subject_1/essai_13/skeletons_world.txt"


@pytest.mark.parametrize("archive_format", ["directory", "gztar", "zip"])
def test_directory_and_archives_give_the_same_clips(small_shrec, tmp_path, archive_format):
    path = small_shrec
    if archive_format != "directory":
        path = shutil.make_archive(tmp_path / "data", archive_format, small_shrec.parent, small_shrec.name)
    test = shrec17(path, "test", 28)
    assert (test.labels[test.targets[3]], test.subjects[3]) == ("tap_whole_hand", 1)
    np.testing.assert_allclose(test.clips[3], create_lille_clip(2, 2, 1), atol=1e-6)
    assert "partial" in test.name
    assert [set(shrec17(path, split).subjects) for split in ("train", "fit", "validation")] == [{2, 3}, {2}, {3}]


def test_cache_is_used_until_a_file_changes(small_shrec, tmp_path, monkeypatch):
    copy = shutil.copytree(small_shrec, tmp_path / "copy")
    first = shrec17(copy, "test")
    with monkeypatch.context() as patch:
        patch.setattr(lille, "_read_table", None)
        np.testing.assert_array_equal(shrec17(copy, "test").clips[2], first.clips[2])
    np.savetxt(copy / CLIP_FILE, 2 * np.loadtxt(copy / CLIP_FILE))
    np.testing.assert_allclose(shrec17(copy, "test").clips[2], 2 * first.clips[2])


@pytest.mark.parametrize(
    ("corrupt_file", "message"),
    [
        (lambda file: file.unlink(), "is missing"),
        (lambda file: file.write_text(""), "is empty"),
        (lambda file: file.write_text(file.read_text()[:-100]), "is cut"),
        (lambda file: file.write_text("\n".join(file.read_text().splitlines()[:-1])), "has .* frames, but"),
    ],
)
def test_error_names_the_damaged_file(small_shrec, tmp_path, corrupt_file, message):
    copy = shutil.copytree(small_shrec, tmp_path / "copy")
    corrupt_file(copy / CLIP_FILE)
    with pytest.raises(HandGCNError, match=f"{CLIP_FILE} {message}"):
        shrec17(copy, "test")


def test_truncated_archive_and_invalid_arguments_are_errors(small_shrec, tmp_path):
    archive = tmp_path / "data.tar.gz"
    shutil.make_archive(tmp_path / "data", "gztar", small_shrec)
    archive.write_bytes(archive.read_bytes()[:9000])
    for arguments, message in [
        ((archive,), "is cut"),
        ((tmp_path,), "has no train_gestures.txt"),
        ((tmp_path / "none",), "does not exist"),
        ((small_shrec, "val"), "No split"),
        ((small_shrec, "test", 15), "14 or 28"),
    ]:
        with pytest.raises(HandGCNError, match=message):
            shrec17(*arguments)


def test_dhg_trims_and_leaves_one_subject_out(small_dhg, tmp_path):
    archive = shutil.make_archive(tmp_path / "DHG2016", "zip", small_dhg)
    test = dhg(archive, "test", 3, 28)
    train = dhg(small_dhg, "train", 3, 28)
    assert set(test.subjects) == {3}
    assert set(train.subjects) == set(range(1, 21)) - {3}
    assert test.targets.tolist() == [0, 1, 12, 13]
    np.testing.assert_allclose(test.clips[3], create_lille_clip(7, 2, 3)[2:-2], atol=1e-6)
    assert next(iter(test.to_tf_dataset(frames=8)))[0].shape == (4, 8, 22, 3)


def test_dhg_clips_have_the_lengths_in_the_official_trimming_file(find_recorded, tmp_path):
    index_path = shutil.copy(find_recorded("data/informations_troncage_sequences.txt"), tmp_path)
    rows = np.loadtxt(index_path, int)
    line = " ".join(map(str, range(66))) + "\n"
    for gesture, finger, subject, trial, _, end in rows:
        directory = tmp_path / f"gesture_{gesture}/finger_{finger}/subject_{subject}/essai_{trial}"
        directory.mkdir(parents=True)
        (directory / "skeleton_world.txt").write_text(line * (end + 1))
    fold = dhg(tmp_path, "test", 20)
    assert fold.name == "DHG test, fold 20"
    assert [len(clip) for clip in fold.clips] == [end - begin + 1 for *_, begin, end in rows[rows[:, 2] == 20]]


def test_official_splits_have_their_sizes_and_subjects(shrec, shrec_test):
    assert [len(shrec17(shrec, split)) for split in ("train", "fit", "validation")] == [1960, 1460, 500]
    assert (len(shrec_test), shrec_test.name) == (840, "SHREC'17 test")
    assert set(shrec_test.subjects) == {1, 5, 6, 17, 18, 23, 24, 28}
