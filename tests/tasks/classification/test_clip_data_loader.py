import numpy as np
import pytest

from handgcn_zoo import HandGCNError
from handgcn_zoo.datasets import GestureDataset, synthetic
from handgcn_zoo.presets.manifest import Network
from handgcn_zoo.tasks.base import TaskInputs
from handgcn_zoo.tasks.classification.data_loader import ClipDataLoader

NETWORK = Network(architecture="hp_gcn", frames=8)


def test_targets_blend_the_label_with_the_teacher_probabilities(lite_model):
    clips = synthetic(1, ["swipe_up"]).clips
    dataset = GestureDataset(clips, ["tap"], lite_model.labels)
    loader = ClipDataLoader(TaskInputs(NETWORK, dataset, teachers=[lite_model], teacher_share=0.8, batch_size=1))
    [(x, y)] = loader.generate_epoch(1, seed=(0,))
    expected = 0.8 * lite_model.classify(clips[0]).probabilities + 0.2 * np.eye(14)[1]
    assert x.shape == (1, 8, 22, 3)
    np.testing.assert_allclose(y[0], expected, atol=1e-5)


def test_mixup_blends_clips_and_targets_equally():
    dataset = synthetic(1, ["grab", "shake"])
    [(x, y)] = ClipDataLoader(TaskInputs(NETWORK, dataset, batch_size=6, mixup=1)).generate_epoch(1, seed=(0,))
    clips, _ = dataset.create_batcher(8).create_batch(np.arange(2))
    assert y.max(axis=1).min() < 0.9
    np.testing.assert_allclose(x, np.tensordot(y, clips, 1), atol=1e-6)


@pytest.mark.parametrize("live", [False, True])
def test_streams_alone_are_an_error(live):
    streams = GestureDataset.from_streams(synthetic(1, ["grab", "shake"]))
    with pytest.raises(HandGCNError, match="holds unsegmented streams"):
        ClipDataLoader(TaskInputs(NETWORK, streams, live=live))
