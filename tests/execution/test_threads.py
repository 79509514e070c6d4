from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import handgcn_zoo as zoo


@pytest.mark.backend
def test_threads_share_a_model():
    model = zoo.load("hp_gcn_lite_shrec14")
    clips = zoo.datasets.synthetic(2).clips
    with ThreadPoolExecutor(4) as executor:
        actual = [prediction.probabilities for prediction in executor.map(model.classify, list(clips) * 10)]
    expected = [prediction.probabilities for prediction in model.classify_batch(clips)]
    np.testing.assert_allclose(actual, expected * 10, atol=1e-5)


@pytest.mark.backend
def test_spotters_on_several_threads_share_a_model():
    model = zoo.load("hp_gcn_live")
    [clip] = zoo.datasets.synthetic(1, ["swipe_left"]).clips
    stream = np.pad(clip, [(30, 60), (0, 0), (0, 0)], "edge")

    def find_labels(_):
        spotter = zoo.Spotter(model, fps=30)
        return [event.label for frame in stream for event in spotter.push(frame)]

    with ThreadPoolExecutor(3) as executor:
        assert list(executor.map(find_labels, range(6))) == [["swipe_left"]] * 6
