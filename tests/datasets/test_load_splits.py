import numpy as np
import pytest

from handgcn_zoo import HandGCNError
from handgcn_zoo.datasets import load_splits, shrec22, synthetic
from handgcn_zoo.datasets.loading import Data
from tests.support import write_table

DATASET = synthetic(5, ["grab", "shake"])


def get_sizes(splits):
    return [len(dataset) for dataset in (splits.train, *splits.scored)]


@pytest.fixture
def small_shrec22(tmp_path):
    """Write SHREC'22's layout, with two streams of `fit`, one of `validation` and one of `test`."""
    rng = np.random.default_rng(0)
    for directory, numbers in (("training_set", (1, 2, 109)), ("test_set", (1,))):
        annotations = [(number, "GRAB", 2, 8) for number in numbers]
        write_table(tmp_path / directory / "annotations.txt", annotations, separator=";")
        for number in numbers:
            rows = np.column_stack([np.arange(12), np.arange(12) / 20, rng.uniform(0.2, 0.3, (12, 78))])
            write_table(tmp_path / directory / f"{number}.txt", rows, separator=";")
    return tmp_path


def test_dataset_is_split_into_training_and_validation_data():
    splits = load_splits(DATASET, Data())
    assert get_sizes(splits) == [8, 2]
    assert splits.is_validation


@pytest.mark.parametrize("config", [Data(holdout=0), Data(score=None)])
def test_holdout_can_be_disabled(config):
    assert get_sizes(load_splits(DATASET, config)) == [10]


def test_test_source_replaces_the_holdout():
    splits = load_splits(DATASET, Data(), test_source=synthetic(1, ["grab"], seed=1))
    assert get_sizes(splits) == [10, 1]
    assert not splits.is_validation


def test_directory_is_split_by_subject(tmp_path):
    for index, clip in enumerate(DATASET):
        directory = tmp_path / clip.label / ("ann" if index % 5 else "bo")
        directory.mkdir(parents=True, exist_ok=True)
        np.save(directory / f"{index}.npy", DATASET.clips[index])
    assert get_sizes(load_splits(tmp_path, Data(), fold="bo")) == [8, 2]
    assert get_sizes(load_splits(tmp_path, Data(holdout=0, without=("ann",)))) == [2]
    with pytest.raises(HandGCNError, match='subject "cy"'):
        load_splits(tmp_path, Data(without=("cy",)))


def test_table_of_streams_is_split_by_stream(tmp_path):
    for index in range(5):
        np.save(tmp_path / f"r{index}.npy", DATASET.clips[index])
    table = write_table(tmp_path / "gestures.csv", [(f"r{index}", 1, "grab", 2, 20) for index in range(5)])
    splits = load_splits(table, Data())
    assert get_sizes(splits) == [4, 1]
    assert not splits.train.is_segmented


def test_shrec17_has_its_official_splits(small_shrec):
    splits = load_splits(small_shrec, Data())
    assert get_sizes(splits) == [56, 28]
    assert not splits.is_validation
    assert load_splits(small_shrec, Data(train="fit", score="validation")).is_validation


def test_dhg_needs_a_fold(small_dhg):
    assert get_sizes(load_splits(small_dhg, Data(dataset="dhg"), fold=3)) == [76, 4]
    with pytest.raises(HandGCNError, match="needs a fold"):
        load_splits(small_dhg, Data(dataset="dhg"))


def test_shrec22_has_splits_and_no_folds(small_shrec22):
    assert get_sizes(load_splits(small_shrec22, Data())) == [3, 1]
    assert get_sizes(load_splits(small_shrec22, Data(train="fit", score="validation"))) == [2, 1]
    with pytest.raises(HandGCNError, match="has no folds"):
        load_splits(small_shrec22, Data(), fold=1)


def test_shrec22_supports_indexing_and_slices(small_shrec22):
    streams = shrec22(small_shrec22)
    assert streams[0].gestures == (("grab", 2, 8),)
    assert [stream.name for stream in streams[1:]] == ["2", "109"]


def test_a_key_of_another_type_of_source_is_logged(small_shrec22, caplog):
    load_splits(small_shrec22, Data())
    load_splits(DATASET, Data(dataset="shrec17", classes=14))
    assert "no effect" not in caplog.text
    load_splits(small_shrec22, Data(holdout=0.5))
    load_splits(DATASET, Data(train="fit"))
    assert "data.holdout is 0.5, which has no effect on the benchmark shrec22." in caplog.text
    assert "data.train is fit, which has no effect on synthetic." in caplog.text


def test_live_corpus_scores_each_dataset_separately(find_recorded):
    splits = load_splits(find_recorded("data"), Data(train="fit", score="validation"), reported_labels=["grab"])
    assert len({stream.source for stream in splits.train}) == 7
    # The other collections of webcam takes state no licence.
    take_subjects = {stream.subject for stream in splits.train if stream.source == "Webcam takes"}
    assert take_subjects == {"flicks", "long_a", "long_b", "long_c", "long_d"}
    assert len(splits.scored[0]) == 500
    assert [dataset.labels for dataset in splits.scored[1:]] == [["grab"], ["grab"], ["grab"], []]
