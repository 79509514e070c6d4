"""Datasets that a model creates for itself."""

import numpy as np
import pytest

import handgcn_zoo as zoo

DATA = zoo.datasets.synthetic(2, ["swipe_left", "grab"])
TINY = {"width": 4, "blocks": 1}


def read_numpy_dataset(model, data):
    return list(model.create_numpy_dataset(data, 3))


def read_tf_dataset(model, data):
    return list(model.create_tf_dataset(data, 3).as_numpy_iterator())


def read_torch_dataset(model, data):
    torch = pytest.importorskip("torch")
    return list(torch.utils.data.DataLoader(model.create_torch_dataset(data), 3))


@pytest.mark.parametrize("read_dataset", [read_numpy_dataset, read_torch_dataset, read_tf_dataset])
@pytest.mark.parametrize("settings", [{"frames": 9}, {"frames": 128, "framing": "pad", "hands": 2}], ids=str)
def test_batches_hold_prepared_clips_and_the_models_label_indices(read_dataset, settings):
    model = zoo.create("st_gcn", labels=["grab", "tap", "swipe_left"], **TINY, **settings)
    clips, targets = map(np.concatenate, zip(*read_dataset(model, DATA), strict=True))
    np.testing.assert_allclose(clips, [model.prepare(clip) for clip in DATA.clips], atol=1e-6)
    assert [model.labels[target] for target in targets] == [clip.label for clip in DATA]


def test_placeholder_labels_match_by_order():
    [(_, targets)] = zoo.create("st_gcn", 2, **TINY).create_numpy_dataset(DATA)
    np.testing.assert_array_equal(targets, DATA.targets)


def test_unknown_label_or_skeleton_is_an_error():
    with pytest.raises(zoo.HandGCNError, match="labels that the model lacks: swipe_left"):
        zoo.create("st_gcn", labels=["grab", "tap"], **TINY).create_numpy_dataset(DATA)
    with pytest.raises(zoo.HandGCNError, match="expected the model's mediapipe"):
        zoo.create("st_gcn", 2, skeleton="mediapipe", **TINY).create_numpy_dataset(DATA)


def test_mirrored_clip_gets_the_models_index_and_each_epoch_differs(lite_model):
    dataset = lite_model.create_numpy_dataset(DATA, augment=zoo.datasets.Augmentation(mirror=1), shuffle=False)
    [(_, targets)] = dataset
    expected = [clip.label.replace("left", "right") for clip in DATA]
    assert [lite_model.labels[target] for target in targets] == expected
    shuffled = lite_model.create_numpy_dataset(DATA, augment=True)
    assert not np.array_equal(next(iter(shuffled))[0], next(iter(shuffled))[0])


@pytest.mark.backend
def test_keras_evaluate_equals_zoo_evaluate_for_another_label_order(shrec_test):
    model = zoo.load("hp_gcn_lite_shrec14")
    data = zoo.datasets.GestureDataset(shrec_test.clips, [clip.label for clip in shrec_test])
    assert data.labels != model.labels
    model.compile(loss="sparse_categorical_crossentropy", metrics=["accuracy"])
    _, accuracy = model.evaluate(model.create_tf_dataset(data), verbose=0)
    assert 100 * accuracy == pytest.approx(zoo.evaluate(model, data).accuracy, abs=1e-3)
    assert accuracy > 0.95
